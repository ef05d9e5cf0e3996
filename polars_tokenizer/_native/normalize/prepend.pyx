"""The normalizer that puts a prefix before a text."""

from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from ..base.buffer cimport Buffer
from ..engine.engine cimport CONTINUES, Text, head_size
from .normalizer cimport FAILED, UNCHANGED, Normalizer, NormalizerOwner, Outcome
from .rewriting cimport Rewriter, replace_range, rewriter_finish, rewriter_start


cdef struct Tables:
    const uint8_t* prefix
    size_t size
    bint unless_present
    bint first_only


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>normalizer.tables
    if text.place == CONTINUES or (tables.first_only and head_size(text) == 0):
        return UNCHANGED
    if (
        tables.unless_present and text.length >= tables.size
        and memcmp(text.data, tables.prefix, tables.size) == 0
    ):
        return UNCHANGED
    cdef Rewriter rewriter = rewriter_start(text, out, edits)
    if not replace_range(&rewriter, 0, 0, tables.prefix, tables.size):
        return FAILED
    return rewriter_finish(&rewriter)


cdef bint leaves_alone(
    const Normalizer* normalizer, const Text* text, size_t start, size_t stop
) noexcept nogil:
    return True


cdef class Prepender(NormalizerOwner):
    cdef Tables tables
    cdef bytes prefix

    def __cinit__(self, str prefix not None, bint unless_present, bint first_only):
        self.prefix = prefix.encode()
        self.tables = Tables(self.prefix, len(self.prefix), unless_present, first_only)
        self.normalizer.tables = &self.tables
        self.normalizer.rewrite = rewrite
        # A cut inside a longer prefix would hide that it is present.
        if len(prefix) == 1 or not unless_present:
            self.normalizer.leaves_alone = leaves_alone
