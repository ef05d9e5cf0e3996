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


cdef inline Character character_at(
    const uint8_t* classes, const uint8_t* at, const uint8_t* stop
) noexcept nogil:
    """The character that starts at `at`, before `stop`. Broken UTF-8 gets some class and size."""
    cdef Character character
    cdef uint32_t code = at[0]
    cdef int size = 1, index
    character.kind = OTHER
    character.size = 1
    if code >= 0x80:
        size = 2 + (code >= 0xE0) + (code >= 0xF0)
        if code < 0xC0 or size > stop - at:
            return character
        code &= 0x7F >> size
        for index in range(1, size):
            code = code << 6 | at[index] & 0x3F
        if code >= CODE_POINTS:
            return character
    character.kind = classes[code]
    character.size = size
    return character
