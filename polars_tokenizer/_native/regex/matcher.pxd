from libc.stdint cimport uint8_t

from ..base.buffer cimport Buffer
from .program cimport Program


cdef class Matcher:
    cdef Program program
    # The program points into these.
    cdef tuple tables


# Append a `Range` for each match, as `tokenizers` finds them: an empty match counts unless another
# has just ended there, and an empty text has none. `work` is overwritten. Returns false when out of
# memory, when told to stop, or after `refuse_text`.
cdef bint regex_find_all(
    const Program* program, const uint8_t* text, size_t size, Buffer* work, Buffer* matches
) noexcept nogil
