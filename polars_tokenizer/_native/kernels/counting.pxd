from libc.stdint cimport uint32_t

from ..runtime.call cimport Call
from ..runtime.drivers cimport Block
from ..runtime.tasks cimport Worker


# The `Measure` that counts tokens.
cdef bint count_block(
    const Call* call, Worker* worker, const Block* block, uint32_t* counts
) noexcept nogil

cdef bint count_describe(Call* call) noexcept nogil
cdef bint count_run(Call* call) noexcept nogil
