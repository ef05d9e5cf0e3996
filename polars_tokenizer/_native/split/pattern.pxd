# The reference splitter: the three split patterns, one piece at a time, in the order of their
# alternatives. docs/engine.md gives the regular expressions.

from libc.stdint cimport uint8_t

from ..base.unicode cimport (
    DIGIT, LETTER, LOWER, MARK, OTHER, SPACE, UPPER, Character, character_at, is_newline,
)


cdef enum Family:
    GPT2
    CL100K
    O200K
    # No pattern: a text is cut wherever no token holds the two bytes that meet.
    UNSPANNED
    # A text is one piece.
    WHOLE


cdef struct Pattern:
    Family family
    # The most digits in a piece. GPT2 has no limit (0), or 1, and then a digit also ends the
    # text before it as far as whitespace is concerned.
    int digit_run
    # Whitespace that ends the text is one piece, even if it holds a line break.
    bint keeps_final_space_whole
    const uint8_t* classes
    # For UNSPANNED, by first | second << 8: 1 if a piece ends between two bytes.
    const uint8_t* splits


cdef inline const uint8_t* _skip(
    const Pattern* pattern, const uint8_t* at, const uint8_t* stop, int kinds
) noexcept nogil:
    cdef Character character
    while at < stop:
        character = character_at(pattern.classes, at, stop)
        if not character.kind & kinds:
            break
        at += character.size
    return at


cdef inline size_t contraction_size(
    const uint8_t* at, const uint8_t* stop, bint any_case
) noexcept nogil:
    """The bytes of 's, 'd, 'm, 't, 'll, 've or 're at `at`, or 0."""
    if stop - at < 2 or at[0] != c"'":
        return 0
    cdef uint8_t fold = 0x20 if any_case else 0
    cdef uint8_t first = at[1] | fold
    if first in b"sdmt":
        return 2
    if stop - at < 3:
        return 0
    cdef uint8_t second = at[2] | fold
    if (first == c"l" and second == c"l") or (first in b"vr" and second == c"e"):
        return 3
    # U+017F, the long s, folds to s.
    return 3 if any_case and at[1] == 0xC5 and at[2] == 0xBF else 0


cdef inline const uint8_t* _space_end(
    const Pattern* pattern, const uint8_t* start, const uint8_t* stop
) noexcept nogil:
    cdef const uint8_t* at = start
    cdef const uint8_t* last = start
    cdef const uint8_t* after_newline = NULL
    cdef Character character
    while at < stop:
        character = character_at(pattern.classes, at, stop)
        if not character.kind & SPACE:
            break
        last = at
        at += character.size
        if is_newline(last[0]):
            after_newline = at
    if at < stop and pattern.family == GPT2 and pattern.digit_run and character.kind & DIGIT:
        return at
    if at == stop and pattern.keeps_final_space_whole:
        return at
    if after_newline != NULL and pattern.family != GPT2:
        return after_newline
    return at if at == stop or last == start else last


cdef inline const uint8_t* _gpt2_end(
    const Pattern* pattern, const uint8_t* start, const uint8_t* stop
) noexcept nogil:
    cdef size_t contraction = contraction_size(start, stop, False)
    if contraction:
        return start + contraction
    cdef const uint8_t* body = start + (start[0] == c" " and stop - start > 1)
    cdef Character character = character_at(pattern.classes, body, stop)
    cdef int kind = character.kind
    if kind & DIGIT and pattern.digit_run:
        return body if body > start else body + character.size
    if kind & SPACE:
        return _space_end(pattern, start, stop)
    return _skip(pattern, body, stop, LETTER if kind & LETTER else kind)


cdef inline const uint8_t* _cased_word_end(
    const Pattern* pattern, const uint8_t* start, const uint8_t* stop
) noexcept nogil:
    """Capitals, then small letters, then a contraction. Caseless letters and marks are both."""
    cdef const uint8_t* at = start
    cdef const uint8_t* after_caseless = NULL
    cdef Character character
    while at < stop:
        character = character_at(pattern.classes, at, stop)
        if not character.kind & (UPPER | MARK):
            break
        at += character.size
        if character.kind & (LOWER | MARK):
            after_caseless = at
    cdef const uint8_t* end = _skip(pattern, at, stop, LOWER | MARK)
    if end == at and after_caseless != NULL:
        end = after_caseless
    return end + contraction_size(end, stop, True) if end > start else start


cdef inline uint8_t splits_before(const Pattern* pattern, const uint8_t* at) noexcept nogil:
    return pattern.splits[(at - 1)[0] | at[0] << 8]


cdef inline const uint8_t* piece_end(
    const Pattern* pattern, const uint8_t* start, const uint8_t* stop
) noexcept nogil:
    """The end of the piece at `start`, in a text that ends at `stop`. It is after `start`."""
    if pattern.family == GPT2:
        return _gpt2_end(pattern, start, stop)
    if pattern.family == WHOLE:
        return stop
    if pattern.family == UNSPANNED:
        start += 1
        while start < stop and not splits_before(pattern, start):
            start += 1
        return start

    cdef bint cased = pattern.family == O200K
    cdef size_t contraction = 0 if cased else contraction_size(start, stop, True)
    if contraction:
        return start + contraction

    cdef Character character = character_at(pattern.classes, start, stop)
    cdef const uint8_t* end = start
    if character.kind & DIGIT:
        for _ in range(pattern.digit_run):
            if end < stop:
                character = character_at(pattern.classes, end, stop)
                end += character.size if character.kind & DIGIT else 0
        return end

    cdef const uint8_t* body = start
    if not (character.kind & (LETTER | MARK if cased else LETTER) or is_newline(start[0])):
        body += character.size
    end = _cased_word_end(pattern, body, stop) if cased else _skip(pattern, body, stop, LETTER)
    if end > body:
        return end

    body = start + (start[0] == c" ")
    end = _skip(pattern, body, stop, OTHER)
    if end == body:
        return _space_end(pattern, start, stop)
    while end < stop and (is_newline(end[0]) or (cased and end[0] == c"/")):
        end += 1
    return end


cdef inline bint always_splits(int before, int after, uint8_t first_byte_after) noexcept nogil:
    """Whether every pattern ends a piece between two characters, and looks no further."""
    if before & SPACE:
        return False
    if after & SPACE:
        return before & (LETTER | DIGIT) or not is_newline(first_byte_after)
    if before & LETTER:
        return not after & (LETTER | MARK) and first_byte_after != c"'"
    return before & DIGIT and not after & DIGIT
