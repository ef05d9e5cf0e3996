from ..runtime.call cimport Call

ctypedef bint (*Step)(Call* call) noexcept nogil

# What a kernel's module calls as it is imported. `name` must be static.
cdef int add_kernel(const char* name, Step describe, Step run) except -1

# What the entrances call. Either function is used once on a call, and `call_free` follows.
# Check the inputs' types and set `result`. Reads no rows and loads no engine.
cdef bint kernel_describe(Call* call) noexcept nogil
# Do the same, and then fill `parts`.
cdef bint kernel_run(Call* call) noexcept nogil
