from ..runtime.call cimport Call


cdef bint messages_describe(Call* call) noexcept nogil
cdef bint messages_run(Call* call) noexcept nogil
