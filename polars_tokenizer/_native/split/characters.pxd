# The classes that `tokenizers` divides by. tools/make_split_classes.py writes a byte of these bits
# for each code point.

from libc.stdint cimport uint8_t, uint32_t

from ..base.unicode cimport decode_character, is_continuation


cdef enum:
    WHITESPACE = 1
    PUNCTUATION = 2
    NUMERIC = 4
    WORD = 8


cdef inline size_t class_after(
    const uint8_t* classes, const uint8_t* text, size_t at, size_t size, uint8_t* found
) noexcept nogil:
    """Look up the character that starts at `at` < `size`, and return where it ends."""
    cdef uint32_t code
    cdef size_t width = decode_character(text + at, text + size, &code)
    found[0] = classes[code] if width else 0
    return at + max(width, <size_t>1)


cdef inline size_t class_before(
    const uint8_t* classes, const uint8_t* text, size_t at, uint8_t* found
) noexcept nogil:
    """Look up the character that ends at `at` > 0, and return where it starts."""
    cdef size_t start = at - 1
    while start and at - start < 4 and is_continuation(text[start]):
        start -= 1
    class_after(classes, text, start, at, found)
    return start
