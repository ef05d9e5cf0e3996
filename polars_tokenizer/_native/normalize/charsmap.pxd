# SentencePiece's rules for normalizing: a double array in the layout of darts-clone, which maps
# keys to strings. Building checks all that can be reached, so a walk needs no bounds, every key is
# whole characters, and every string is UTF-8.

from libc.stdint cimport uint8_t, uint32_t


cdef enum:
    # The bits of a character's role.
    IS_KEY = 1
    IS_SECOND = 2  # It is the second character of some key.
    # For the owner's own reasons to stop at a character.
    IS_WATCHED = 4
    EVERY_ROLE = 7
    # Characters from here on are taken to have every role.
    ROLE_CODES = 0x10000
    MAX_KEY_BYTES = 256
    # The bits of a unit.
    ENDS_KEY = 0x100


cdef struct Rules:
    const uint32_t* units
    # Each string ends with a zero byte.
    const uint8_t* strings
    size_t longest
    uint8_t roles[ROLE_CODES]


cdef struct Match:
    # The key's size, or 0 if there is none.
    size_t size
    const uint8_t* string


cdef class Charsmap:
    cdef Rules rules
    cdef bytes content


cdef inline uint32_t label_of(uint32_t unit) noexcept nogil:
    """A unit that holds a value has its top bit set, and so matches no byte."""
    return unit & 0x800000FFU


cdef inline uint32_t base_of(const uint32_t* units, uint32_t index) noexcept nogil:
    """A unit's child for byte b is at `base ^ b`, and the value of its key is at `base`."""
    return index ^ (units[index] >> 10 << ((units[index] & 0x200) >> 6))


cdef inline Match match_key(
    const Rules* rules, const uint8_t* text, size_t size, bint longest
) noexcept nogil:
    """The longest or else the shortest key that the text starts with."""
    cdef Match match = Match(0, NULL)
    cdef uint32_t base = base_of(rules.units, 0), index
    cdef size_t at
    for at in range(size):
        index = base ^ text[at]
        if text[at] == 0 or label_of(rules.units[index]) != text[at]:
            break
        base = base_of(rules.units, index)
        if rules.units[index] & ENDS_KEY:
            match = Match(at + 1, rules.strings + (rules.units[base] & 0x7FFFFFFF))
            if not longest:
                break
    return match


cdef inline size_t next_role(
    const Rules* rules, const uint8_t* text, size_t at, size_t size, uint8_t* role
) noexcept nogil:
    """Where the next character with a role starts, or `size`. Any key has one in its first two."""
    cdef const uint8_t* roles = &rules.roles[0]
    cdef size_t lead, step
    cdef uint8_t found = 0
    while at < size:
        lead = text[at]
        if lead < 0x80:
            found, step = roles[lead], 1
        elif lead < 0xE0 and size - at >= 2:
            found, step = roles[(lead & 0x1F) << 6 | text[at + 1] & 0x3F], 2
        elif lead < 0xF0 and size - at >= 3:
            found = roles[(lead & 0xF) << 12 | (text[at + 1] & 0x3F) << 6 | text[at + 2] & 0x3F]
            step = 3
        else:
            found, step = EVERY_ROLE, 0
        if found:
            break
        at += step
    role[0] = found
    return at
