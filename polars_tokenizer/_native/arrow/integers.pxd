# Read Arrow integers of any width in place: ids, counts and dictionary indices.

from libc.stdint cimport (
    INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport strchr, strcmp, strncmp

from .abi cimport ArrowArray, ArrowSchema, is_valid, validity_of


cdef struct Integers:
    # Arrow's letter for the type, "x" and "X" for 128 bits, or "y" for 256. Type Null is "n".
    char letter
    const void* values
    const uint8_t* validity
    size_t offset


cdef inline char _decimal_letter(const char* format) noexcept nogil:
    """A decimal of scale 0 is a signed integer. Its format is "d:precision,scale[,bits]"."""
    cdef const char* rest = strchr(format, c",")
    if rest == NULL:
        return 0
    if strcmp(rest, ",0") == 0 or strcmp(rest, ",0,128") == 0:
        return c"x"
    if strcmp(rest, ",0,256") == 0:
        return c"y"
    if strcmp(rest, ",0,64") == 0:
        return c"l"
    return c"i" if strcmp(rest, ",0,32") == 0 else 0


cdef inline char integer_letter(const char* format) noexcept nogil:
    """The value of `Integers.letter` for a format, or 0 if it does not hold integers."""
    if strncmp(format, "d:", 2) == 0:
        return _decimal_letter(format)
    if strcmp(format, "_pli128") == 0:
        return c"x"
    if strcmp(format, "_plu128") == 0:
        return c"X"
    return format[0] if format[0] and not format[1] and strchr("ncCsSiIlL", format[0]) else 0


cdef inline bint is_integer_type(const ArrowSchema* schema) noexcept nogil:
    return schema.dictionary == NULL and integer_letter(schema.format) != 0


cdef inline Integers integers_open(
    const ArrowSchema* schema, const ArrowArray* array
) noexcept nogil:
    cdef char letter = integer_letter(schema.format)
    if letter == c"n":
        return Integers(letter, NULL, NULL, 0)
    return Integers(letter, array.buffers[1], validity_of(array), array.offset)


cdef inline bint integer_is_null(const Integers* integers, size_t row) noexcept nogil:
    return integers.letter == c"n" or not is_valid(integers.validity, integers.offset + row)


cdef inline int64_t _clamped(const int64_t* words, size_t count, bint is_signed) noexcept nogil:
    cdef bint is_negative = is_signed and words[count - 1] < 0
    cdef bint fits = (words[0] < 0) == is_negative
    cdef size_t index
    for index in range(1, count):
        fits &= words[index] == (-1 if is_negative else 0)
    if fits:
        return words[0]
    return INT64_MIN if is_negative else INT64_MAX


cdef inline int64_t integer_at(const Integers* integers, size_t row) noexcept nogil:
    """The value of a row that is not null, clamped to 64 signed bits."""
    cdef size_t at = integers.offset + row
    cdef const void* values = integers.values
    if integers.letter == c"I":
        return (<const uint32_t*>values)[at]
    if integers.letter == c"l":
        return (<const int64_t*>values)[at]
    if integers.letter == c"i":
        return (<const int32_t*>values)[at]
    if integers.letter == c"C":
        return (<const uint8_t*>values)[at]
    if integers.letter == c"c":
        return (<const int8_t*>values)[at]
    if integers.letter == c"S":
        return (<const uint16_t*>values)[at]
    if integers.letter == c"s":
        return (<const int16_t*>values)[at]
    if integers.letter == c"L":
        return min((<const uint64_t*>values)[at], <uint64_t>INT64_MAX)
    if integers.letter == c"y":
        return _clamped(<const int64_t*>values + 4 * at, 4, True)
    return _clamped(<const int64_t*>values + 2 * at, 2, integers.letter == c"x")


cdef inline const char* clamping_note(int64_t value) noexcept nogil:
    """What a message must add after a value from `integer_at`."""
    if value == INT64_MAX or value == INT64_MIN:
        return " or beyond"
    return ""
