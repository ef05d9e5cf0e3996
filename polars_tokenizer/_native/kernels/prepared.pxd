# The first steps of `batch_id` and `pack`, which take text or what has been made of it already.
# Their arguments are those of `count` and `encode`.

from ..runtime.call cimport Call


# Text or integers to UInt32.
cdef bint counts_describe(Call* call) noexcept nogil
cdef bint counts_run(Call* call) noexcept nogil

# Text or lists of integers to List(UInt32).
cdef bint ids_describe(Call* call) noexcept nogil
cdef bint ids_run(Call* call) noexcept nogil
# The same without text, for rows that nothing would keep apart.
cdef bint only_ids_describe(Call* call) noexcept nogil
