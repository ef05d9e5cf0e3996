# The contract of a normalizer. Broken UTF-8 gives meaningless results but is memory-safe.

from libc.stdint cimport uint32_t

from ..base.buffer cimport Buffer, buffer_append
from ..engine.engine cimport Range, Text


cdef enum Outcome:
    # Out of memory, told to stop, or after `refuse_text`.
    FAILED
    UNCHANGED
    CHANGED


cdef struct Edit:
    # These bytes of the normal form stand for those of the text. One of the two may be empty.
    Range normal
    Range source


cdef struct Normalizer:
    # If a text of at least one byte changes, append its normal form, perhaps empty, to `out`, which
    # the text does not lie in. Unless `edits` is NULL, append an `Edit` for each change, in order
    # and as small as characters allow, with `normal` counted from the normal form's own start.
    # Text between edits is the same on both sides. `work` is the normalizer's to use.
    #
    # A text whose place is CONTINUES gets nothing that is meant for a text's start.
    Outcome (*rewrite)(
        const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
    ) noexcept nogil

    # Whether text[start:stop], which is whole characters, stays as it is, so that the text can be
    # normalized in two parts that meet at any character strictly inside it. This must also hold in
    # any slice of the text that includes the stretch. It may read NEIGHBOUR_BYTES on each side,
    # and false is always safe. NULL if it never knows.
    bint (*leaves_alone)(
        const Normalizer* normalizer, const Text* text, size_t start, size_t stop
    ) noexcept nogil

    # What the functions above read.
    const void* tables
    # As in `Engine`.
    bint reorders
    bint leaves_gaps
    bint can_refuse


cdef enum:
    NEIGHBOUR_BYTES = 32


cdef class NormalizerOwner:
    # Subclasses own the tables, which never change once built, and fill in this struct.
    cdef Normalizer normalizer


cdef inline bint note_edit(
    Buffer* edits, uint32_t start, uint32_t stop, uint32_t source_start, uint32_t source_stop
) noexcept nogil:
    cdef Edit edit = Edit(Range(start, stop), Range(source_start, source_stop))
    return edits == NULL or buffer_append(edits, &edit, sizeof(edit))
