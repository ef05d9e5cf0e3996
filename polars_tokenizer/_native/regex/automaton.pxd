# Match by a deterministic automaton, from one start at a time.
#
# A scan can run far past the match that it finds, and the next one can do so again. Once that has
# wasted a few times the text's size, scans note their state at checkpoints. No later scan starts
# before the end of a match, so a noted state ahead of it led nowhere, and it stops there. That
# keeps the work linear.

from libc.stdint cimport int64_t, uint8_t, uint32_t

from .program cimport EDGE, Classed, Program, class_at, class_before


cdef enum:
    CHECKPOINT_BYTES = 64
    NO_MATCH = -1


cdef inline uint32_t first_state(
    const Program* program, const uint8_t* text, size_t at, bint starts_search
) noexcept nogil:
    if program.has_one_first_state:
        return program.first_states[0]
    return program.first_states[2 * class_before(program, text, at) + starts_search]


cdef inline size_t notes_size(const Program* program, size_t size) noexcept nogil:
    return (size // CHECKPOINT_BYTES + 1) * program.state_count // 8 + 1


cdef inline int64_t scan(
    const Program* program, const uint8_t* text, size_t size, size_t* position, size_t state,
    uint8_t* notes,
) noexcept nogil:
    """The end of the match at `position`, or NO_MATCH. `position` moves to where reading ended."""
    cdef const uint32_t* transitions = program.transitions
    cdef size_t at = position[0], entry, note
    cdef int64_t end = NO_MATCH
    cdef Classed character
    while at < size:
        character = class_at(program, text + at, text + size)
        entry = transitions[state + character.kind]
        end = <int64_t>at if entry & 1 else end
        state = entry >> 1
        if state == 0:
            break
        at += character.size
        if notes != NULL and at % CHECKPOINT_BYTES < character.size:
            note = at // CHECKPOINT_BYTES * program.state_count + state // program.class_count
            if notes[note // 8] >> note % 8 & 1:
                break
            notes[note // 8] |= 1 << note % 8
    else:
        end = <int64_t>at if transitions[state + EDGE] & 1 else end
    position[0] = at
    return end
