# Character classes. A class table holds one byte for each code point (see tools/make_unicode.py).

from libc.stdint cimport uint8_t, uint32_t


cdef enum:
    CODE_POINTS = 0x110000
    # The bits of a class. The first five are numbered as in classify.h.
    UPPER = 1   # Lu, Lt, and the caseless Lm and Lo
    LOWER = 2   # Ll, and the caseless Lm and Lo
    DIGIT = 4   # N
    SPACE = 8   # White_Space
    MARK = 16   # M
    OTHER = 32  # No letter, digit or space. Marks have this bit too.
    LETTER = 3


cdef struct Character:
    uint8_t kind
    uint8_t size


cdef inline bint is_continuation(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline bint is_newline(uint8_t byte) noexcept nogil:
    return byte == c"\n" or byte == c"\r"


cdef inline size_t encoded_size(uint32_t code) noexcept nogil:
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)


cdef inline size_t decode_character(
    const uint8_t* at, const uint8_t* stop, uint32_t* code
) noexcept nogil:
    """Returns the size of the character at `at`, or 0 for some kinds of broken UTF-8."""
    cdef int size = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0), index
    code[0] = at[0]
    if at[0] < 0x80:
        return 1
    if at[0] < 0xC0 or size > stop - at:
        return 0
    code[0] &= 0x7F >> size
    for index in range(1, size):
        code[0] = code[0] << 6 | at[index] & 0x3F
    return size if code[0] < CODE_POINTS else 0


cdef inline Character character_at(
    const uint8_t* classes, const uint8_t* at, const uint8_t* stop
) noexcept nogil:
    """The character that starts at `at`, before `stop`. Broken UTF-8 gets some class and size."""
    cdef uint32_t code
    cdef size_t size = decode_character(at, stop, &code)
    return Character(classes[code], size) if size else Character(OTHER, 1)
