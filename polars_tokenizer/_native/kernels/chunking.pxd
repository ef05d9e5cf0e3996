from ..runtime.call cimport Call


# The own arguments are `max_tokens`, `overlap`, and whether to cut at breaks in the text.
cdef bint chunk_describe(Call* call) noexcept nogil
cdef bint chunk_run(Call* call) noexcept nogil
