"""The normalizer that writes each byte as a character of GPT-2's alphabet."""

from libc.stdint cimport uint8_t, uint32_t

from ..base.buffer cimport Buffer, buffer_reserve
from ..base.interrupts cimport should_stop_at
from ..base.unicode cimport is_continuation
from ..engine.engine cimport Text
from .normalizer cimport CHANGED, FAILED, UNCHANGED, Normalizer, NormalizerOwner, Outcome, note_edit
from .rewriting cimport check_normal_size, write_character


cdef inline bint spells_itself(uint8_t byte) noexcept nogil:
    return c"!" <= byte <= c"~"


cdef inline uint32_t letter_of(uint8_t byte) noexcept nogil:
    """The bytes that Latin-1 does not print take the code points from U+0100 on, in order."""
    if byte <= 0x20:
        return 0x100 + byte
    if 0x7F <= byte <= 0xA0:
        return 0x121 + byte - 0x7F
    return 0x143 if byte == 0xAD else byte


cdef bint leaves_alone(
    const Normalizer* normalizer, const Text* text, size_t start, size_t stop
) noexcept nogil:
    while start < stop and spells_itself(text.data[start]):
        start += 1
    return start == stop


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    if leaves_alone(normalizer, text, 0, text.length):
        return UNCHANGED
    if not buffer_reserve(out, 2 * <size_t>text.length):
        return FAILED
    cdef uint8_t* normal = out.data + out.size
    cdef size_t size = 0, start = 0, normal_start = 0, at
    for at in range(text.length):
        if should_stop_at(at):
            return FAILED
        size += write_character(letter_of(text.data[at]), normal + size)
        if edits != NULL and (at + 1 == text.length or not is_continuation(text.data[at + 1])):
            if size - normal_start > 1 and not note_edit(edits, normal_start, size, start, at + 1):
                return FAILED
            normal_start, start = size, at + 1
    out.size += size
    return CHANGED if check_normal_size(size) else FAILED


cdef class ByteSpeller(NormalizerOwner):
    def __cinit__(self):
        self.normalizer.rewrite = rewrite
        self.normalizer.leaves_alone = leaves_alone
