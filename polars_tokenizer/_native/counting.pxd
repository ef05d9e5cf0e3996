from libc.stdint cimport uint32_t

from .call cimport Call
from .drivers cimport Block
from .tasks cimport Worker


# The `Measure` that counts tokens.
cdef bint count_block(
    const Call* call, Worker* worker, const Block* block, uint32_t* counts
) noexcept nogil

cdef bint count_describe(Call* call) noexcept nogil
cdef bint count_run(Call* call) noexcept nogil
