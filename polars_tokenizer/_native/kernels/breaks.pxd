# Where text may be cut with the least harm to its sense.

from libc.stdint cimport uint8_t, uint32_t

from ..base.unicode cimport is_continuation
from ..engine.engine cimport Text


cdef enum Break:
    NO_BREAK
    WORD_BREAK
    SENTENCE_BREAK
    LINE_BREAK
    PARAGRAPH_BREAK


cdef inline bint _is_space(uint8_t byte) noexcept nogil:
    return byte == c" " or c"\t" <= byte <= c"\r"


cdef inline uint32_t _code_at(const Text* row, size_t at) noexcept nogil:
    """The character at `at` if it has up to three bytes, or else 0."""
    cdef const uint8_t* text = row.data + at
    if text[0] < 0x80:
        return text[0]
    if text[0] < 0xE0 and at + 2 <= row.length:
        return (text[0] & 0x1F) << 6 | text[1] & 0x3F
    if text[0] < 0xF0 and at + 3 <= row.length:
        return (text[0] & 0x0F) << 12 | (text[1] & 0x3F) << 6 | text[2] & 0x3F
    return 0


cdef inline bint _is_closer(uint32_t code) noexcept nogil:
    """Quotes and brackets that belong to the sentence whose stop they follow."""
    return code in (0x22, 0x27, 0x29, 0x5D, 0xBB, 0x2019, 0x201D, 0x300D, 0x300F, 0x3011, 0xFF09)


cdef inline bint _is_wide_stop(uint32_t code) noexcept nogil:
    """The stops of Chinese and Japanese, which need no space after them."""
    return code in (0x3002, 0xFF01, 0xFF1F, 0xFF61)


cdef inline bint _is_spaced_stop(uint32_t code) noexcept nogil:
    """Latin stops and the ellipsis, and the Armenian, Arabic, Indic and Ethiopic ones."""
    return code in (0x21, 0x2E, 0x3F, 0x2026, 0x589, 0x61F, 0x6D4, 0x964, 0x965, 0x1362)


cdef inline uint32_t _last_but_closers(const Text* row, size_t at) noexcept nogil:
    cdef uint32_t code = 0
    for _ in range(3):
        if at == 0:
            break
        at -= 1
        while at and is_continuation(row.data[at]):
            at -= 1
        code = _code_at(row, at)
        if not _is_closer(code):
            break
    return code


cdef inline Break _line_break(const Text* row, size_t at) noexcept nogil:
    """`at` follows a line feed."""
    at -= 1
    while at and row.data[at - 1] != c"\n" and _is_space(row.data[at - 1]):
        at -= 1
    return PARAGRAPH_BREAK if at and row.data[at - 1] == c"\n" else LINE_BREAK


cdef inline Break break_at(const Text* row, size_t at) noexcept nogil:
    """0 < at < length. A line's break follows its end; a space goes with the word after it."""
    cdef uint8_t before = row.data[at - 1], after = row.data[at]
    cdef uint32_t last, next
    if before == c"\n":
        return _line_break(row, at)
    if before == c"\r" and after != c"\n":
        return LINE_BREAK
    if is_continuation(after) or _is_space(before) or (before < 0x80 and not _is_space(after)):
        return NO_BREAK
    last = _last_but_closers(row, at)
    if _is_space(after):
        return SENTENCE_BREAK if _is_spaced_stop(last) or _is_wide_stop(last) else WORD_BREAK
    next = _code_at(row, at)
    if _is_wide_stop(last) and not (_is_closer(next) or _is_wide_stop(next)):
        return SENTENCE_BREAK
    # The ideographic space and comma, and the full-width comma and semicolon.
    return WORD_BREAK if next == 0x3000 or last in (0x3001, 0xFF0C, 0xFF1B) else NO_BREAK


cdef inline size_t best_break(const Text* row, size_t lowest, size_t highest) noexcept nogil:
    """The last of the best breaks from `lowest` to `highest`, both in (0, length). Else 0."""
    cdef size_t at = highest, found = 0
    cdef Break best = NO_BREAK, here
    while at >= lowest and best != PARAGRAPH_BREAK:
        if best < SENTENCE_BREAK or row.data[at - 1] <= c"\r":
            here = break_at(row, at)
            if here > best:
                best, found = here, at
        at -= 1
    return found


cdef inline size_t first_break(const Text* row, size_t start, size_t stop) noexcept nogil:
    """The first break of any kind in [start, stop), or else `start`. 0 < start."""
    cdef size_t at
    for at in range(start, stop):
        if break_at(row, at) != NO_BREAK:
            return at
    return start


cdef inline bint _is_white(uint32_t code) noexcept nogil:
    if code < 0x80:
        return _is_space(code)
    return 0x2000 <= code <= 0x200A or code in (
        0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000
    )


cdef inline size_t skip_whitespace(const Text* row, size_t at, size_t stop) noexcept nogil:
    """The first character in [at, stop) that is not whitespace, or else `stop`."""
    while at < stop and (is_continuation(row.data[at]) or _is_white(_code_at(row, at))):
        at += 1
    return at


cdef inline size_t trim_whitespace(const Text* row, size_t start, size_t at) noexcept nogil:
    """Where the last character in [start, at) that is not whitespace starts, or else `start`."""
    while at > start:
        at -= 1
        if not (is_continuation(row.data[at]) or _is_white(_code_at(row, at))):
            break
    return at
