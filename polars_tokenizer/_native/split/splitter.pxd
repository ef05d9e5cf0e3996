from libc.stdint cimport uint16_t, uint64_t

from ..engine.stage cimport Excerpt, Stage
from .pattern cimport Pattern


# Set `stage.starts` for the excerpts that fill the stage. Only the last may stop short of its
# text's end: it is then shortened, with the stage, to the pieces that it holds whole.
cdef void split_stage(
    const Pattern* pattern, Stage* stage, Excerpt* excerpts, size_t excerpt_count
) noexcept nogil

# List the set bits of `words`, and return how many there are. Up to 8 more entries are scribbled.
cdef size_t list_bits(const uint64_t* words, size_t word_count, uint16_t* positions) noexcept nogil
