# The contract of a stage that divides a text. Broken UTF-8 gives meaningless parts but is
# memory-safe.

from libc.stdint cimport uint32_t

from ..base.buffer cimport Buffer, buffer_reserve
from ..engine.engine cimport Text


cdef enum:
    # The id of a part that is text for the later stages.
    TEXT_PART = 0x7FFFFFFF


cdef struct Part:
    uint32_t start
    uint32_t stop
    uint32_t id


cdef struct Divider:
    # Append the parts of a text of at least one byte, in order. `work` is two buffers for the
    # divider to use. It fails as `Engine.tokenize` does.
    bint (*divide)(
        const Divider* divider, const Text* text, Buffer* work, Buffer* parts
    ) noexcept nogil
    # Whether the text on each side of `at` is divided alone as it is in the whole, but that one
    # text part is then two. It reads within `context` bytes. NULL if it never knows.
    bint (*passes_over)(const Divider* divider, const Text* text, size_t at) noexcept nogil
    size_t context
    const void* tables
    # As in `Engine`.
    bint leaves_gaps
    bint can_refuse


cdef class DividerOwner:
    # Subclasses own the tables, which never change once built, and fill in this struct.
    cdef Divider divider


cdef inline bint add_part(Buffer* parts, size_t start, size_t stop, uint32_t id) noexcept nogil:
    """An empty text part is left out."""
    if start >= stop and id == TEXT_PART:
        return True
    if not buffer_reserve(parts, sizeof(Part)):
        return False
    (<Part*>(parts.data + parts.size))[0] = Part(start, stop, id)
    parts.size += sizeof(Part)
    return True
