# A compiled regular expression, as `_regex` makes it. docs/patterns.md describes the design.
#
# Characters that the expression can't tell apart share a class. Class 0 is the edge of the text.

from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ..base.compiler cimport likely
from ..base.unicode cimport decode_character, is_continuation


# As in _regex/instructions.py.
cdef enum Operation:
    TAKE
    PEEK
    PEEK_BACK
    FORK
    AT_SEARCH_START
    STEP_BACK
    LOOK
    LOOK_NOT
    ATOMIC
    ACCEPT


cdef enum:
    EDGE = 0
    REPLACEMENT_CHARACTER = 0xFFFD


cdef struct Instruction:
    uint32_t operation
    uint32_t next
    # A set for TAKE and the PEEKs, FORK's second choice, a number of characters, or a body's entry.
    uint32_t argument
    # For a FORK whose outcomes may be remembered, its number from 1.
    uint32_t memo


cdef struct Program:
    # The class of a code point is classes[256 * pages[code // 256] + code % 256]. pages[0] is 0.
    const uint16_t* pages
    const uint16_t* classes
    size_t class_count
    # By a byte: false if no match starts at it.
    const uint8_t* can_start

    # The automaton, or NULL. A state is the offset of its row, and 0 is the dead one. The entry
    # for a class is twice the next state, plus 1 if a match ends before the character.
    const uint32_t* transitions
    size_t state_count
    # By twice the class before, plus 1 where the search starts.
    const uint32_t* first_states
    bint has_one_first_state

    # What the backtracker runs when there is no automaton.
    const Instruction* instructions
    uint32_t entry
    size_t memo_count
    # By set * class_count + class.
    const uint8_t* members


cdef struct Classed:
    uint32_t kind
    uint32_t size


cdef inline Classed class_at(
    const Program* program, const uint8_t* at, const uint8_t* stop
) noexcept nogil:
    """The character at `at`, which is before `stop`."""
    cdef uint32_t code
    if likely(at[0] < 0x80):
        return Classed(program.classes[at[0]], 1)
    cdef size_t size = decode_character(at, stop, &code)
    if size == 0:
        code, size = REPLACEMENT_CHARACTER, 1
    return Classed(program.classes[<size_t>program.pages[code >> 8] << 8 | code & 0xFF], size)


cdef inline size_t character_before(const uint8_t* text, size_t at) noexcept nogil:
    """Where the character that ends at `at` starts. `at` is not 0."""
    cdef size_t start = at - 1
    while start and at - start < 4 and is_continuation(text[start]):
        start -= 1
    return start


cdef inline uint32_t class_before(
    const Program* program, const uint8_t* text, size_t at
) noexcept nogil:
    return class_at(program, text + character_before(text, at), text + at).kind if at else 0
