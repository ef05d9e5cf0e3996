"""The owner of a normalizer."""

from libc.stdint cimport uint32_t

from ..base.buffer cimport buffer_empty, buffer_free
from ..engine.engine cimport CONTINUES, HEAD, MAX_TEXT_BYTES, ROW_START, take_refusal


cdef object run(const Normalizer* normalizer, bytes text, uint32_t place, Buffer* edits):
    cdef Buffer work = buffer_empty(), out = buffer_empty()
    cdef Text whole = Text(text, len(text), place)
    cdef Outcome outcome = UNCHANGED
    cdef const char* reason
    if len(text) > MAX_TEXT_BYTES:
        raise ValueError("the text is longer than 2 GB")
    try:
        if text:
            outcome = normalizer.rewrite(normalizer, &whole, &work, &out, edits)
        if outcome == FAILED:
            reason = take_refusal()
            if reason == NULL:
                raise MemoryError()
            raise ValueError(f"the text {reason.decode()}")
        return text if outcome == UNCHANGED else (<const char*>out.data)[:out.size]
    finally:
        buffer_free(&work)
        buffer_free(&out)


cdef class NormalizerOwner:
    """Keeps a normalizer's tables alive."""

    def normalize(self, bytes text not None):
        """Return the normal form of a whole text."""
        return run(&self.normalizer, text, ROW_START, NULL)

    def trace(self, bytes text not None, bint continues=False, head=None):
        """Show tests the normal form, and the four numbers of each edit."""
        cdef Buffer edits = buffer_empty()
        place = CONTINUES if continues else ROW_START if head is None else HEAD + head
        try:
            normal = run(&self.normalizer, text, place, &edits)
            return normal, [
                (edit.normal.start, edit.normal.stop, edit.source.start, edit.source.stop)
                for edit in (<Edit*>edits.data)[:edits.size // sizeof(Edit)]
            ]
        finally:
            buffer_free(&edits)

    def leaves_alone(self, bytes text not None, size_t start, size_t stop):
        """Show tests the function of this name."""
        cdef Text whole = Text(text, len(text), ROW_START)
        if self.normalizer.leaves_alone == NULL or not start < stop <= whole.length:
            return False
        return self.normalizer.leaves_alone(&self.normalizer, &whole, start, stop)
