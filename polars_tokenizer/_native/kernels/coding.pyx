"""The kernel that turns text into ids."""

from libc.stdint cimport int64_t, uint32_t

from ..arrow.writer cimport Builder, builder_end_row
from ..base.buffer cimport Buffer
from ..base.status cimport fail_memory
from ..runtime.call cimport call_field, call_result
from ..runtime.drivers cimport BLOCK_ROWS, Block, build_result, require_text
from ..runtime.tasks cimport Worker, worker_tokenize


cdef bint encode_block(
    const Call* call, Worker* worker, const Block* block, Builder* out
) noexcept nogil:
    cdef uint32_t counts[BLOCK_ROWS]
    cdef Buffer* ids = &out.children[0].data
    cdef int64_t end = ids.size // sizeof(uint32_t)
    cdef size_t i
    if not worker_tokenize(worker, block.texts, block.size, counts, ids):
        return False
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
