from .call cimport Call

# Text to UInt32. Its own argument is the capacity of the value cache, or None for no cache.
cdef bint count_describe(Call* call) noexcept nogil
cdef bint count_run(Call* call) noexcept nogil
