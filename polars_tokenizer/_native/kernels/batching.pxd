# The kernels that depend on row order. Each must be given its whole column in one call.

from ..runtime.call cimport Call


# From `count`'s result. The arguments are `max_tokens` and `max_rows`.
cdef bint batch_id_describe(Call* call) noexcept nogil
cdef bint batch_id_run(Call* call) noexcept nogil

# From `encode`'s result. The arguments are `length`, `separator` and `pad`.
cdef bint pack_describe(Call* call) noexcept nogil
cdef bint pack_run(Call* call) noexcept nogil
