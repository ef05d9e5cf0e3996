"""The normalizer that replaces one string by another."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

from ..base.buffer cimport Buffer
from ..base.interrupts cimport should_stop_at
from ..engine.engine cimport Text
from .normalizer cimport FAILED, NEIGHBOUR_BYTES, Normalizer, NormalizerOwner, Outcome
from .rewriting cimport Rewriter, replace_match, rewriter_finish, rewriter_start

# So that the search is linear, and `leaves_alone` sees every match.
MAX_LITERAL_BYTES = NEIGHBOUR_BYTES


cdef struct Tables:
    const uint8_t* literal
    size_t size
    const uint8_t* content
    size_t content_size


cdef inline size_t find(
    const Tables* tables, const uint8_t* text, size_t at, size_t stop
) noexcept nogil:
    """Where the first match within text[at:stop] starts, or `stop`."""
    cdef const uint8_t* found
    cdef size_t same
    while stop - at >= tables.size:
        found = <const uint8_t*>memchr(text + at, tables.literal[0], stop - at - tables.size + 1)
        if found == NULL:
            break
        same = 1
        while same < tables.size and found[same] == tables.literal[same]:
            same += 1
        if same == tables.size:
            return found - text
        at = found - text + 1
    return stop


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>normalizer.tables
    cdef Rewriter rewriter = rewriter_start(text, out, edits)
    cdef size_t at, matches = 0
    while True:
        at = find(tables, text.data, rewriter.done, text.length)
        if at == text.length:
            return rewriter_finish(&rewriter)
        matches += 1
        if should_stop_at(matches) or not replace_match(
            &rewriter, at, at + tables.size, tables.content, tables.content_size
        ):
            return FAILED


cdef bint leaves_alone(
    const Normalizer* normalizer, const Text* text, size_t start, size_t stop
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>normalizer.tables
    stop = min(stop + tables.size - 1, <size_t>text.length)
    return find(tables, text.data, start - min(start, tables.size - 1), stop) == stop


cdef class LiteralReplacer(NormalizerOwner):
    cdef Tables tables
    cdef bytes literal, content

    def __cinit__(self, str literal not None, str content not None):
        self.literal, self.content = literal.encode(), content.encode()
        if not 0 < len(self.literal) <= NEIGHBOUR_BYTES:
            raise ValueError(f"a literal must have 1 to {NEIGHBOUR_BYTES} bytes")
        self.tables = Tables(self.literal, len(self.literal), self.content, len(self.content))
        self.normalizer.tables = &self.tables
        self.normalizer.rewrite = rewrite
        self.normalizer.leaves_alone = leaves_alone
        self.normalizer.leaves_gaps = len(literal) > 1 or not content
