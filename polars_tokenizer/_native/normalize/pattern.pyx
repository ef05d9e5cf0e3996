"""The normalizer that replaces each match of a regular expression by a string."""

from libc.stdint cimport uint8_t

from ..base.buffer cimport Buffer, buffer_empty, buffer_free
from ..engine.engine cimport Range, Text
from ..regex.matcher cimport Matcher, regex_find_all
from ..regex.program cimport Program
from .normalizer cimport FAILED, Normalizer, NormalizerOwner, Outcome
from .rewriting cimport Rewriter, replace_match, rewriter_finish, rewriter_start


cdef struct Tables:
    const Program* program
    const uint8_t* content
    size_t size


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>normalizer.tables
    cdef Rewriter rewriter = rewriter_start(text, out, edits)
    cdef Buffer matches = buffer_empty()
    cdef bint ok = regex_find_all(tables.program, text.data, text.length, work, &matches)
    cdef Range match
    cdef size_t index
    for index in range(matches.size // sizeof(Range)):
        match = (<const Range*>matches.data)[index]
        if ok and (tables.size or match.start < match.stop):
            ok = replace_match(&rewriter, match.start, match.stop, tables.content, tables.size)
    buffer_free(&matches)
    return rewriter_finish(&rewriter) if ok else FAILED


cdef class PatternReplacer(NormalizerOwner):
    cdef Tables tables
    cdef Matcher matcher
    cdef bytes content

    def __cinit__(self, Matcher matcher not None, str content not None):
        self.matcher, self.content = matcher, content.encode()
        self.tables = Tables(&matcher.program, self.content, len(self.content))
        self.normalizer.tables = &self.tables
        self.normalizer.rewrite = rewrite
        self.normalizer.leaves_gaps = True
        self.normalizer.can_refuse = matcher.can_refuse
