# The kernels that depend on row order. Each must be given its whole column in one call.

from ..runtime.call cimport Call


# From UInt32 counts. The arguments are `max_tokens`, `max_rows` and whether to fit best.
cdef bint batch_id_describe(Call* call) noexcept nogil
cdef bint batch_id_run(Call* call) noexcept nogil

# From List(UInt32). The arguments are `length`, `separator` (-1 for none) and `pad`.
cdef bint pack_describe(Call* call) noexcept nogil
cdef bint pack_run(Call* call) noexcept nogil
