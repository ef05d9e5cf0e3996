from ..runtime.call cimport Call

# Text to List(UInt32).
cdef bint encode_describe(Call* call) noexcept nogil
cdef bint encode_run(Call* call) noexcept nogil
