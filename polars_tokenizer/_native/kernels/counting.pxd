from libc.stdint cimport uint32_t

from ..runtime.call cimport Call
from ..runtime.drivers cimport Block
from ..runtime.request cimport FIRST_OWN_ARGUMENT
from ..runtime.tasks cimport Worker


cdef enum:
    CAPACITY_ARGUMENT = FIRST_OWN_ARGUMENT
    # How many special tokens go around each text.
    FRAME_SIZE_ARGUMENT = FIRST_OWN_ARGUMENT + 1


# The `Measure` that counts tokens.
cdef bint count_block(
    const Call* call, Worker* worker, const Block* block, uint32_t* counts
) noexcept nogil

cdef bint count_describe(Call* call) noexcept nogil
cdef bint count_run(Call* call) noexcept nogil
