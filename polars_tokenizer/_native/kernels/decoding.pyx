"""The kernel that turns ids into text."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from ..arrow.abi cimport ArrowArray, ArrowSchema, has_format, type_name
from ..arrow.integers cimport (
    Integers, clamping_note, integer_at, integer_is_null, integers_open, is_integer_type,
)
from ..arrow.lists cimport Lists, is_list_type, list_is_null, list_start, list_stop, lists_open
from ..arrow.writer cimport Builder, builder_end_row, builder_mark_null
from ..base.buffer cimport Buffer, buffer_append, buffer_free
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..base.status cimport BAD_TYPE, NULL_ADVICE, fail, fail_memory, fail_row, fail_stopped
from ..base.utf8 cimport utf8_repair, utf8_valid_prefix
from ..decode.decoder cimport DecodeOptions, decode_ids
from ..decode.steps cimport TOO_LONG
from ..engine.engine cimport MAX_TEXT_BYTES, take_refusal
from ..runtime.call cimport call_load_engine, call_make_parts, call_result
from ..runtime.request cimport FIRST_OWN_ARGUMENT, STRICT_ARGUMENT, request_int
from ..runtime.tasks cimport (
    ROW_WEIGHT, STEP_WEIGHT, Plan, Task, Worker, plan_add, plan_finish, plan_run,
)
from .table cimport add_kernel


cdef enum:
    REPAIRS_ARGUMENT = FIRST_OWN_ARGUMENT
    SKIPS_SPECIAL_ARGUMENT = FIRST_OWN_ARGUMENT + 1


cdef bint append_row(
    Worker* worker, const Integers* ids, size_t start, size_t stop, DecodeOptions options,
    size_t row, Buffer* out,
) noexcept nogil:
    cdef size_t first_null = stop
    cdef int64_t id
    cdef const char* refusal
    if ids.validity != NULL or ids.letter == c"n":
        first_null = start
        while first_null < stop and not integer_is_null(ids, first_null):
            first_null += 1
    cdef Py_ssize_t at = decode_ids(worker.engine, ids, start, first_null, options, out)
    if at == TOO_LONG:
        return fail_row(
            &worker.status, row, NULL_ADVICE,
            "row {row} decodes to too many bytes: a text must be smaller than 2 GiB",
        )
    if at < 0:
        refusal = take_refusal()
        if refusal != NULL:
            return fail_row(&worker.status, row, NULL_ADVICE, "row {row} %s", refusal)
        return fail_memory(&worker.status)
    if <size_t>at < first_null:
        id = integer_at(ids, at)
        return fail_row(
            &worker.status, row, NULL_ADVICE,
            "unknown token id %lld%s in row {row} at position %zu",
            <long long>id, clamping_note(id), at - start,
        )
    return first_null == stop or fail_row(
        &worker.status, row, NULL_ADVICE, "null token id in row {row} at position %zu", at - start
    )


cdef bint finish_text(
    Worker* worker, size_t start, DecodeOptions options, size_t row, Buffer* out
) noexcept nogil:
    """Refuse or repair the row that `out` holds from `start` on."""
    if out.size == start:
        return True
    cdef size_t fault = start + utf8_valid_prefix(out.data + start, out.size - start)
    if fault < out.size:
        if not options.repairs:
            return fail_row(
                &worker.status, row, "errors='replace' gives U+FFFD instead",
                "invalid UTF-8 in row {row} at byte %zu", fault - start,
            )
        worker.spare.size = 0
        if not utf8_repair(out.data + fault, out.size - fault, &worker.spare):
            return fail_memory(&worker.status)
        out.size = fault
        if not buffer_append(out, worker.spare.data, worker.spare.size):
            return fail_memory(&worker.status)
    return out.size - start <= MAX_TEXT_BYTES or fail_row(
        &worker.status, row, NULL_ADVICE,
        "row {row} decodes to %zu bytes, but a text must be smaller than 2 GiB", out.size - start,
    )


cdef bint decode_task(void* context, Worker* worker, const Task* task, size_t index) noexcept nogil:
    cdef Call* call = <Call*>context
    cdef Builder* out = &call.parts[index]
    cdef const ArrowArray* array = call.inputs[0].chunks[task.chunk]
    cdef Lists lists = lists_open(call.inputs[0].schema, array)
    cdef Integers ids
    cdef size_t row, start, stop, text_start, next_look = STEPS_PER_LOOK
    cdef DecodeOptions options = DecodeOptions(
        request_int(&call.request, SKIPS_SPECIAL_ARGUMENT),
        request_int(&call.request, REPAIRS_ARGUMENT),
    )
    if not lists.is_all_null:
        ids = integers_open(call.inputs[0].schema.children[0], array.children[0])
    for row in range(task.start, task.stop):
        if row - task.start + out.data.size >= next_look:
            next_look = row - task.start + out.data.size + STEPS_PER_LOOK
            if should_stop():
                return fail_stopped(&worker.status)
        if list_is_null(&lists, row):
            if not builder_mark_null(out, row - task.start):
                return fail_memory(&worker.status)
        else:
            start, stop = list_start(&lists, row), list_stop(&lists, row)
            text_start = out.data.size
            if start < stop and not (
                append_row(worker, &ids, start, stop, options, task.base + row, &out.data)
                and finish_text(worker, text_start, options, task.base + row, &out.data)
            ):
                if worker.status.advice == NULL or request_int(&call.request, STRICT_ARGUMENT):
                    return False
                memset(&worker.status, 0, sizeof(worker.status))
                out.data.size = text_start
                if not builder_mark_null(out, row - task.start):
                    return fail_memory(&worker.status)
        if not builder_end_row(out, out.data.size):
            return fail_memory(&worker.status)
    return True


cdef bint plan_lists(Call* call, Plan* plan, bint* has_ids) noexcept nogil:
    """Weigh an id as one byte of text, since decoding it takes about as long as encoding that."""
    cdef size_t base = 0, i, rows, start, row, weight
    cdef Lists lists
    for i in range(call.inputs[0].chunk_count):
        lists = lists_open(call.inputs[0].schema, call.inputs[0].chunks[i])
        rows, row = call.inputs[0].chunks[i].length, 0
        while row < rows:
            start, weight = row, 0
            while row < rows and weight < STEP_WEIGHT:
                if not list_is_null(&lists, row):
                    weight += list_stop(&lists, row) - list_start(&lists, row)
                weight += ROW_WEIGHT
                row += 1
            if weight > (row - start) * ROW_WEIGHT:
                has_ids[0] = True
            if not plan_add(plan, Task(i, base, start, row, weight)):
                return fail_memory(&call.status)
        base += rows
    return True


cdef bint decode_describe(Call* call) noexcept nogil:
    cdef const ArrowSchema* schema = call.inputs[0].schema
    cdef const char* expected = "expected a List or Array of integer token ids"
    if is_list_type(schema):
        if not is_integer_type(schema.children[0]):
            return fail(
                &call.status, BAD_TYPE, "%s, got %s(%s)",
                expected, type_name(schema), type_name(schema.children[0]),
            )
    elif not has_format(schema, "n"):
        return fail(&call.status, BAD_TYPE, "%s, got %s", expected, type_name(schema))
    return call_result(call, "U", 0)


cdef bint decode_run(Call* call) noexcept nogil:
    cdef Plan plan
    cdef bint has_ids = False
    memset(&plan, 0, sizeof(plan))
    cdef bint ok = (
        plan_lists(call, &plan, &has_ids)
        and (not has_ids or call_load_engine(call))
        and call_make_parts(call, plan_finish(&plan))
        and plan_run(&plan, call, decode_task, call)
    )
    buffer_free(&plan.tasks)
    return ok


add_kernel("decode", decode_describe, decode_run)
