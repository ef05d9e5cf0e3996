"""The normalizer for a Unicode normalization form."""

from libc.string cimport memcmp

from ..base.buffer cimport Buffer
from ..base.interrupts cimport should_stop_at
from ..base.unicode cimport is_continuation
from ..engine.engine cimport Text
from .form_tables cimport Form, form_append, form_find, form_is_stable, form_weigh
from .normalizer cimport FAILED, Normalizer, NormalizerOwner, Outcome, note_edit
from .rewriting cimport Rewriter, keep_until, rewriter_finish, rewriter_start


cdef bint note_characters(
    const void* form, const Rewriter* rewriter, size_t stop, size_t written
) noexcept nogil:
    """Note a changed stretch as the shortest runs of characters that decompose to one length."""
    cdef size_t read = rewriter.done, read_before = read, written_before = written
    cdef size_t read_parts = 0, written_parts = 0, end = rewriter.out.size
    while read < stop or written < end:
        if written == end or (read < stop and read_parts <= written_parts):
            read += form_weigh(form, rewriter.text + read, stop - read, &read_parts)
        else:
            written += form_weigh(form, rewriter.out.data + written, end - written, &written_parts)
        if read_parts != written_parts and (read < stop or written < end):
            continue
        if read - read_before != written - written_before or memcmp(
            rewriter.text + read_before, rewriter.out.data + written_before, read - read_before
        ):
            if not note_edit(
                rewriter.edits, written_before - rewriter.base, written - rewriter.base,
                read_before, read,
            ):
                return False
        read_before, written_before = read, written
    return True


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    cdef const void* form = normalizer.tables
    cdef Rewriter rewriter = rewriter_start(text, out, edits)
    cdef size_t start = 0, stop = 0, stretches = 0, written
    while form_find(form, text.data + rewriter.done, text.length - rewriter.done, &start, &stop):
        start, stop = rewriter.done + start, rewriter.done + stop
        stretches += 1
        if should_stop_at(stretches) or not keep_until(&rewriter, start):
            return FAILED
        written = out.size
        if not form_append(form, text.data + start, stop - start, work, out):
            return FAILED
        if edits != NULL and not note_characters(form, &rewriter, stop, written):
            return FAILED
        rewriter.done = stop
        rewriter.has_changed = rewriter.has_changed or (
            out.size - written != stop - start
            or memcmp(out.data + written, text.data + start, stop - start) != 0
        )
    if not rewriter.has_changed:
        out.size = rewriter.base
    return rewriter_finish(&rewriter)


cdef bint leaves_alone(
    const Normalizer* normalizer, const Text* text, size_t start, size_t stop
) noexcept nogil:
    cdef size_t at
    # The character after the stretch could combine with its last one.
    for at in range(start, min(stop + 1, <size_t>text.length)):
        if not (
            is_continuation(text.data[at])
            or form_is_stable(normalizer.tables, text.data + at, text.length - at)
        ):
            return False
    return True


cdef class FormNormalizer(NormalizerOwner):
    cdef Form form

    def __cinit__(self, str form not None):
        self.form = Form(form)
        self.normalizer.tables = self.form.tables
        self.normalizer.rewrite = rewrite
        self.normalizer.leaves_alone = leaves_alone
        self.normalizer.reorders = True
