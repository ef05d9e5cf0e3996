"""Share rows, and the parts of huge rows, among threads."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from ..base.buffer cimport buffer_free
from ..base.interrupts cimport should_stop
from ..base.parallel cimport parallel_limit, parallel_run, parallel_workers
from ..base.status cimport BAD_VALUE, NO_FAILURE, fail, fail_memory, status_merge
from ..base.threads cimport atomic_exchange, atomic_load
from ..engine.engine cimport (
    CONTINUES, engine_trace, refuse_text, scratch_acquire, scratch_release, take_refusal,
)


cdef enum:
    # Enough that threads finish together when some text is slower than the rest.
    TASKS_PER_THREAD = 16
    # A text of this length is divided.
    HUGE_TEXT_BYTES = 256 * 1024


cdef struct PlanRun:
    const Task* tasks
    Worker* workers
    TaskRunner runner
    void* context
    # Any task that failed. Later tasks cannot hold the lowest failing row, so they are skipped.
    int64_t failed_task


cdef struct Part:
    # The part of a huge text between two restarts, and its tokens.
    Text text
    uint32_t count
    Buffer ids
    bint is_done
    const char* refusal


cdef struct PartRun:
    const Engine* engine
    Part* parts
    bint wants_ids


cdef size_t task_weight(size_t total) noexcept nogil:
    cdef size_t workers = parallel_workers(total)
    if workers == 1:
        return total
    return max(total // (workers * TASKS_PER_THREAD), <size_t>STEP_WEIGHT)


cdef size_t plan_finish(Plan* plan) noexcept nogil:
    cdef Task* tasks = <Task*>plan.tasks.data
    cdef size_t target = task_weight(plan.weight), count = 0, i
    for i in range(plan.tasks.size // sizeof(Task)):
        if count and tasks[count - 1].chunk == tasks[i].chunk and tasks[count - 1].weight < target:
            tasks[count - 1].stop = tasks[i].stop
            tasks[count - 1].weight += tasks[i].weight
        else:
            tasks[count] = tasks[i]
            count += 1
    plan.tasks.size = count * sizeof(Task)
    return count


cdef void run_task(void* context, size_t task, size_t worker) noexcept nogil:
    cdef PlanRun* run = <PlanRun*>context
    if <int64_t>task > atomic_load(&run.failed_task):
        return
    run.workers[worker].weight = run.tasks[task].weight
    if not run.runner(run.context, &run.workers[worker], &run.tasks[task], task):
        atomic_exchange(&run.failed_task, task)
    worker_rest(&run.workers[worker])


cdef bint plan_run(const Plan* plan, Call* call, TaskRunner runner, void* context) noexcept nogil:
    cdef size_t worker_count = parallel_workers(plan.weight), i
    cdef Worker* workers = <Worker*>calloc(worker_count, sizeof(Worker))
    cdef PlanRun run = PlanRun(<const Task*>plan.tasks.data, workers, runner, context, INT64_MAX)
    if workers == NULL:
        return fail_memory(&call.status)
    for i in range(worker_count):
        workers[i].engine = call.engine
    parallel_run(plan.tasks.size // sizeof(Task), worker_count, run_task, &run)
    for i in range(worker_count):
        status_merge(&call.status, &workers[i].status)
        buffer_free(&workers[i].state)
        buffer_free(&workers[i].spare)
    free(workers)
    return call.status.failure == NO_FAILURE


cdef void worker_rest(Worker* worker) noexcept nogil:
    if worker.scratch != NULL:
        scratch_release(worker.engine, worker.scratch)
        worker.scratch = NULL


cdef bint fail_engine(Worker* worker) noexcept nogil:
    worker.refusal = take_refusal()
    if worker.refusal == NULL:
        return fail_memory(&worker.status)
    return fail(&worker.status, BAD_VALUE, "the text %s", worker.refusal)


cdef bint worker_tokenize(
    Worker* worker, const Text* texts, size_t text_count, uint32_t* counts, Buffer* ids
) noexcept nogil:
    cdef size_t start = 0, i
    if worker.engine == NULL:
        memset(counts, 0, text_count * sizeof(uint32_t))
        return True
    if parallel_limit() > 1:
        for i in range(text_count):
            if texts[i].length < HUGE_TEXT_BYTES:
                continue
            if not tokenize_alone(worker, texts + start, i - start, counts + start, ids):
                return False
            worker_rest(worker)
            if not tokenize_shared(worker.engine, &texts[i], &counts[i], ids):
                return fail_engine(worker)
            start = i + 1
    return tokenize_alone(worker, texts + start, text_count - start, counts + start, ids)


cdef inline bint take_scratch(Worker* worker) noexcept nogil:
    if worker.scratch == NULL:
        worker.scratch = scratch_acquire(worker.engine)
    return worker.scratch != NULL or fail_memory(&worker.status)


cdef bint tokenize_alone(
    Worker* worker, const Text* texts, size_t text_count, uint32_t* counts, Buffer* ids
) noexcept nogil:
    if text_count == 0:
        return True
    return take_scratch(worker) and (
        worker.engine.tokenize(worker.engine, worker.scratch, texts, text_count, counts, ids)
        or fail_engine(worker)
    )


cdef bint worker_trace(Worker* worker, const Text* text, Buffer* ranges) noexcept nogil:
    return take_scratch(worker) and (
        engine_trace(worker.engine, worker.scratch, text, ranges) or fail_engine(worker)
    )


cdef size_t divide(
    const Engine* engine, const Text* text, size_t stride, Part* parts
) noexcept nogil:
    """Cut at the first restart after every `stride` bytes, and return the number of parts."""
    cdef size_t start = 0, stop, count = 0
    cdef uint32_t place
    while start < text.length:
        stop = text.length
        if start + stride < stop:
            stop = engine.restart(engine, text, start + stride, stop)
        place = CONTINUES if start else text.place
        parts[count].text = Text(text.data + start, stop - start, place)
        count += 1
        start = stop
    return count


cdef void tokenize_part(void* context, size_t task, size_t worker) noexcept nogil:
    cdef PartRun* run = <PartRun*>context
    cdef Part* part = &run.parts[task]
    cdef void* scratch = NULL if should_stop() else scratch_acquire(run.engine)
    if scratch != NULL:
        part.is_done = run.engine.tokenize(
            run.engine, scratch, &part.text, 1, &part.count, &part.ids if run.wants_ids else NULL
        )
        part.refusal = take_refusal()
        scratch_release(run.engine, scratch)


cdef bint tokenize_shared(
    const Engine* engine, const Text* text, uint32_t* count, Buffer* ids
) noexcept nogil:
    cdef size_t stride = task_weight(text.length), part_count, i
    cdef Part* parts = <Part*>calloc(text.length // stride + 1, sizeof(Part))
    cdef PartRun run = PartRun(engine, parts, ids != NULL)
    cdef bint ok = True
    if parts == NULL:
        return False
    part_count = divide(engine, text, stride, parts)
    # The first part appends to the result itself, so a text without restarts is never copied.
    if ids != NULL:
        parts[0].ids = ids[0]
    parallel_run(part_count, parallel_workers(text.length), tokenize_part, &run)
    if ids != NULL:
        ids[0] = parts[0].ids
    count[0] = 0
    for i in range(part_count):
        count[0] += parts[i].count
        ok = ok and (parts[i].is_done or refuse_text(parts[i].refusal))
        if ids != NULL and i > 0:
            ok = ok and buffer_append(ids, parts[i].ids.data, parts[i].ids.size)
            buffer_free(&parts[i].ids)
    free(parts)
    return ok
