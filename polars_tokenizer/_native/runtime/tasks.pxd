# Divide a column's rows into tasks of about equal size, and run them on threads.

from libc.stdint cimport uint32_t

from ..base.buffer cimport Buffer, buffer_append
from ..base.status cimport Status
from ..engine.engine cimport Engine, Text
from .call cimport Call


cdef enum:
    # A plan is drawn up in steps of about this weight, which `plan_finish` joins into tasks.
    STEP_WEIGHT = 32 * 1024
    # A row's weight is its bytes of text plus this.
    ROW_WEIGHT = 8


cdef struct Task:
    # The rows [start, stop) of one chunk, whose own first row is row `base` of the column.
    size_t chunk
    size_t base
    size_t start
    size_t stop
    size_t weight


cdef struct Plan:
    # All zeros is an empty plan. Its maker frees `tasks`, which holds `Task`s in row order.
    Buffer tasks
    size_t weight


cdef struct Worker:
    # What one thread uses while it runs tasks. All zeros but for `engine` is a new worker.
    const Engine* engine
    void* scratch
    Status status
    # The weight of the task in hand.
    size_t weight
    # If the failure is that the engine refused a text, its reason.
    const char* refusal
    # For the kernel to use as it likes from task to task. They are freed with the call's workers.
    Buffer state
    Buffer spare


# Returns false after recording the cause in the worker's status.
ctypedef bint (*TaskRunner)(
    void* context, Worker* worker, const Task* task, size_t task_index
) noexcept nogil


cdef inline bint plan_add(Plan* plan, Task step) noexcept nogil:
    plan.weight += step.weight
    return buffer_append(&plan.tasks, &step, sizeof(step))


# Join steps into tasks, many for each thread, and return how many there are.
cdef size_t plan_finish(Plan* plan) noexcept nogil

# Run every task, unless an earlier one fails. The call gets the failure with the lowest row.
cdef bint plan_run(const Plan* plan, Call* call, TaskRunner runner, void* context) noexcept nogil

# `Engine.tokenize` with the worker's scratch, sharing any huge text among threads. The engine may
# be NULL if every text is empty.
cdef bint worker_tokenize(
    Worker* worker, const Text* texts, size_t text_count, uint32_t* counts, Buffer* ids
) noexcept nogil

# `Engine.trace` with the worker's scratch.
cdef bint worker_trace(Worker* worker, const Text* text, Buffer* ranges) noexcept nogil

# Give the worker's scratch back to its engine. `plan_run` does this after each task.
cdef void worker_rest(Worker* worker) noexcept nogil
