from ..runtime.call cimport Call

# A List or Array of integers to String. Its own arguments are whether broken UTF-8 becomes U+FFFD,
# and whether special tokens are left out.
cdef bint decode_describe(Call* call) noexcept nogil
cdef bint decode_run(Call* call) noexcept nogil
