"""Replace for the pattern " {2,}", which follows `Precompiled` in most files that have it."""

from libc.stdint cimport uint8_t, uint64_t

from ..base.buffer cimport Buffer
from ..base.compiler cimport load64
from ..base.interrupts cimport should_stop_at
from ..engine.engine cimport Text
from .normalizer cimport FAILED, Normalizer, NormalizerOwner, Outcome
from .rewriting cimport Rewriter, replace_match, rewriter_finish, rewriter_start


cdef struct Tables:
    const uint8_t* content
    size_t size


cdef inline size_t find_run(const uint8_t* text, size_t at, size_t stop) noexcept nogil:
    """Where the first two spaces within text[at:stop] start, or `stop`."""
    cdef uint64_t ones = 0x0101010101010101ULL, pairs
    while stop - at > sizeof(pairs):
        # A byte is zero where it and the next are spaces.
        pairs = (load64(text + at) ^ 0x20 * ones) | (load64(text + at + 1) ^ 0x20 * ones)
        if (pairs - ones) & ~pairs & 0x80 * ones:
            break
        at += sizeof(pairs)
    while at + 1 < stop:
        if text[at] == c" " and text[at + 1] == c" ":
            return at
        at += 1
    return stop


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>normalizer.tables
    cdef Rewriter rewriter = rewriter_start(text, out, edits)
    cdef size_t start, stop, runs = 0
    while True:
        stop = start = find_run(text.data, rewriter.done, text.length)
        if start == text.length:
            return rewriter_finish(&rewriter)
        while stop < text.length and text.data[stop] == c" ":
            stop += 1
        runs += 1
        if should_stop_at(runs) or not replace_match(
            &rewriter, start, stop, tables.content, tables.size
        ):
            return FAILED


cdef bint leaves_alone(
    const Normalizer* normalizer, const Text* text, size_t start, size_t stop
) noexcept nogil:
    stop = min(stop + 1, <size_t>text.length)
    return find_run(text.data, start - (start > 0), stop) == stop


cdef class SpaceRunReplacer(NormalizerOwner):
    cdef Tables tables
    cdef bytes content

    def __cinit__(self, str content not None):
        self.content = content.encode()
        self.tables = Tables(self.content, len(self.content))
        self.normalizer.tables = &self.tables
        self.normalizer.rewrite = rewrite
        self.normalizer.leaves_alone = leaves_alone
        self.normalizer.leaves_gaps = True
