"""The kernel that turns text into ids."""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memmove

from ..arrow.writer cimport Builder, builder_end_row
from ..base.buffer cimport Buffer, buffer_reserve
from ..base.pages cimport will_fill
from ..base.status cimport fail_memory
from ..runtime.call cimport call_field, call_result
from ..runtime.drivers cimport BLOCK_ROWS, Block, build_result, require_text
from ..runtime.request cimport request_int
from ..runtime.tasks cimport Worker, worker_tokenize
from .table cimport add_kernel


cdef enum:
    LARGE_TASK_BYTES = 2 << 20


cdef bint add_frames(
    const Call* call, const Block* block, uint32_t* counts, Buffer* ids
) noexcept nogil:
    """Spread the block's ids, which end `ids`, from the last row to the first."""
    cdef size_t before = request_int(&call.request, BEFORE_ARGUMENT), row, i
    cdef size_t size = before + request_int(&call.request, AFTER_ARGUMENT)
    if not buffer_reserve(ids, block.size * size * sizeof(uint32_t)):
        return False
    cdef uint32_t* source = <uint32_t*>(ids.data + ids.size)
    for row in range(block.size):
        ids.size += 0 if block.is_null[row] else size * sizeof(uint32_t)
    cdef uint32_t* target = <uint32_t*>(ids.data + ids.size)
    for row in reversed(range(block.size)):
        if block.is_null[row]:
            continue
        source -= counts[row]
        target -= counts[row] + size
        memmove(target + before, source, counts[row] * sizeof(uint32_t))
        for i in range(size):
            target[i if i < before else counts[row] + i] = request_int(
                &call.request, FRAME_IDS_ARGUMENT + i
            )
        counts[row] += size
    return True


cdef bint encode_block(
    const Call* call, Worker* worker, const Block* block, Builder* out
) noexcept nogil:
    cdef uint32_t counts[BLOCK_ROWS]
    cdef Buffer* ids = &out.children[0].data
    cdef int64_t end = ids.size // sizeof(uint32_t)
    cdef bint is_framed = call.request.argument_count > FRAME_IDS_ARGUMENT
    cdef size_t i
    # One guess at the task's ids, so that they get huge pages and never move. The excess is never
    # touched, and is given back in the end.
    if ids.size == 0 and worker.weight >= LARGE_TASK_BYTES:
        if buffer_reserve(ids, worker.weight + worker.weight // 2):
            will_fill(ids.data, ids.capacity)
    if not worker_tokenize(worker, block.texts, block.size, counts, ids):
        return False
    if is_framed and not add_frames(call, block, counts, ids):
        return fail_memory(&worker.status)
    for i in range(block.size):
        end += counts[i]
        if not builder_end_row(out, end):
            return fail_memory(&worker.status)
    return True


cdef bint encode_describe(Call* call) noexcept nogil:
    return (
        require_text(call, call.inputs[0].schema)
        and call_result(call, "+L", 1)
        and call_field(call, call.result.children[0], "I", "item", 0)
    )


cdef bint encode_run(Call* call) noexcept nogil:
    return build_result(call, encode_block, False)


add_kernel("encode", encode_describe, encode_run)
