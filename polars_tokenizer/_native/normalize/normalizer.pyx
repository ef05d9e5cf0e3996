"""The owner of a normalizer."""

from ..base.buffer cimport buffer_empty, buffer_free
from ..engine.engine cimport ROW_START, take_refusal


cdef class NormalizerOwner:
    """Keeps a normalizer's tables alive."""

    def normalize(self, bytes text not None):
        """Return the normal form of a whole text."""
        cdef Buffer work = buffer_empty(), out = buffer_empty()
        cdef Text whole = Text(text, len(text), ROW_START)
        cdef Outcome outcome = UNCHANGED
        cdef const char* reason
        try:
            if text:
                outcome = self.normalizer.rewrite(&self.normalizer, &whole, &work, &out, NULL)
            if outcome == FAILED:
                reason = take_refusal()
                if reason == NULL:
                    raise MemoryError()
                raise ValueError(f"the text {reason.decode()}")
            return text if outcome == UNCHANGED else (<const char*>out.data)[:out.size]
        finally:
            buffer_free(&work)
            buffer_free(&out)
