"""Validate and repair UTF-8 with a state machine that takes one lookup and shift per byte.

A state is a bit position. `transitions[byte]` holds, at each state's position, the next state.
"""

from libc.stdint cimport uint64_t

from .buffer cimport buffer_append
from .compiler cimport load64


cdef enum:
    BROKEN = 0  # Every transition that is not listed leads here, and none leads out.
    BOUNDARY = 6
    NEEDS_ONE = 12
    NEEDS_TWO = 18
    NEEDS_THREE = 24
    # After these lead bytes the second byte's range is narrower, which rules out overlong forms,
    # surrogates and code points past U+10FFFF.
    AFTER_E0 = 30
    AFTER_ED = 36
    AFTER_F0 = 42
    AFTER_F4 = 48
    STATE_MASK = 63
    STRIDE = 16

cdef uint64_t transitions[256]


cdef void allow(int state, int first_byte, int last_byte, uint64_t next_state) noexcept:
    cdef int byte
    for byte in range(first_byte, last_byte + 1):
        transitions[byte] |= next_state << state


allow(BOUNDARY, 0x00, 0x7F, BOUNDARY)
allow(BOUNDARY, 0xC2, 0xDF, NEEDS_ONE)
allow(BOUNDARY, 0xE0, 0xE0, AFTER_E0)
allow(BOUNDARY, 0xE1, 0xEC, NEEDS_TWO)
allow(BOUNDARY, 0xED, 0xED, AFTER_ED)
allow(BOUNDARY, 0xEE, 0xEF, NEEDS_TWO)
allow(BOUNDARY, 0xF0, 0xF0, AFTER_F0)
allow(BOUNDARY, 0xF1, 0xF3, NEEDS_THREE)
allow(BOUNDARY, 0xF4, 0xF4, AFTER_F4)
allow(NEEDS_ONE, 0x80, 0xBF, BOUNDARY)
allow(NEEDS_TWO, 0x80, 0xBF, NEEDS_ONE)
allow(NEEDS_THREE, 0x80, 0xBF, NEEDS_TWO)
allow(AFTER_E0, 0xA0, 0xBF, NEEDS_ONE)
allow(AFTER_ED, 0x80, 0x9F, NEEDS_ONE)
allow(AFTER_F0, 0x90, 0xBF, NEEDS_TWO)
allow(AFTER_F4, 0x80, 0x8F, NEEDS_TWO)


cdef inline uint64_t advance(uint64_t state, const uint8_t* data, size_t size) noexcept nogil:
    cdef size_t i
    for i in range(size):
        state = transitions[data[i]] >> (state & STATE_MASK)
    return state & STATE_MASK


cdef inline bint is_ascii_stride(const uint8_t* data) noexcept nogil:
    return (load64(data) | load64(data + 8)) & 0x8080808080808080ULL == 0


cdef size_t utf8_valid_prefix(const uint8_t* data, size_t size) noexcept nogil:
    cdef uint64_t state = BOUNDARY, after
    cdef size_t at = 0
    while size - at >= STRIDE:
        if state != BOUNDARY or not is_ascii_stride(data + at):
            after = advance(state, data + at, STRIDE)
            if after == BROKEN:
                return find_fault(data, size, at, state)
            state = after
        at += STRIDE
    if at and state == BOUNDARY and is_ascii_stride(data + size - STRIDE):
        return size
    if advance(state, data + at, size - at) == BOUNDARY:
        return size
    return find_fault(data, size, at, state)


cdef size_t find_fault(const uint8_t* data, size_t size, size_t at, uint64_t state) noexcept nogil:
    """Find where the broken sequence starts, given the state before `at`, which is not BROKEN."""
    cdef size_t start = at
    if state != BOUNDARY:
        start -= 1
        while data[start] < 0xC0:
            start -= 1
    while at < size and state != BROKEN:
        state = advance(state, data + at, 1)
        at += 1
        if state == BOUNDARY:
            start = at
    return start


cdef size_t broken_length(const uint8_t* data, size_t size) noexcept nogil:
    """The bytes that one U+FFFD stands for: the longest start of a character, or one byte."""
    cdef uint64_t state = BOUNDARY
    cdef size_t length = 0
    while length < size:
        state = advance(state, data + length, 1)
        if state == BROKEN:
            break
        length += 1
    return max(length, <size_t>1)


cdef bint utf8_repair(const uint8_t* data, size_t size, Buffer* out) noexcept nogil:
    cdef const char* replacement = b"\xEF\xBF\xBD"
    cdef size_t at = 0, valid
    while at < size:
        valid = utf8_valid_prefix(data + at, size - at)
        if not buffer_append(out, data + at, valid):
            return False
        at += valid
        if at < size:
            if not buffer_append(out, replacement, 3):
                return False
            at += broken_length(data + at, size - at)
    return True
