from ..runtime.call cimport Call


cdef bint approx_count_run(Call* call) noexcept nogil
