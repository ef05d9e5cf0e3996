# What both entrances call. Either function is used once on a call, and `call_free` follows.

from ..runtime.call cimport Call

# Check the inputs' types and set `result`. Reads no rows and loads no engine.
cdef bint kernel_describe(Call* call) noexcept nogil
# Do the same, and then fill `parts`.
cdef bint kernel_run(Call* call) noexcept nogil
