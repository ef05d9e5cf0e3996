"""Take added tokens out of a text: the leftmost first, and of those the longest."""

from libc.stdint cimport uint8_t, uint32_t

from ..base.buffer cimport Buffer
from ..base.interrupts cimport should_stop_at
from ..base.unicode cimport CODE_POINTS
from ..engine.engine cimport Text
from ..engine.lexicon cimport Lexicon, Words, words_longest, words_next_start
from .characters cimport WHITESPACE, WORD, class_after, class_before
from .divider cimport TEXT_PART, Divider, DividerOwner, add_part


cdef enum:
    # A word's value in the lexicon is its id, and these bits.
    ID_MASK = (1 << 24) - 1
    # It hides what it overlaps, but stays text.
    IS_SHADOW = 1 << 24
    STRIPS_LEFT = 1 << 25
    STRIPS_RIGHT = 1 << 26
    IS_SINGLE_WORD = 1 << 27


cdef struct Tables:
    const Words* words
    # NULL unless a word looks at the characters around it.
    const uint8_t* classes


cdef inline bint stands_alone(
    const Tables* tables, const Text* text, size_t start, size_t stop
) noexcept nogil:
    cdef uint8_t before = 0, after = 0
    if start:
        class_before(tables.classes, text.data, start, &before)
    if stop < text.length:
        class_after(tables.classes, text.data, stop, text.length, &after)
    return not (before | after) & WORD


cdef inline size_t space_start(
    const Tables* tables, const Text* text, size_t lowest, size_t at
) noexcept nogil:
    cdef uint8_t found
    cdef size_t start
    while at > lowest:
        start = class_before(tables.classes, text.data, at, &found)
        if not found & WHITESPACE:
            break
        at = start
    return max(at, lowest)


cdef inline size_t space_stop(const Tables* tables, const Text* text, size_t at) noexcept nogil:
    cdef uint8_t found
    cdef size_t stop
    while at < text.length:
        stop = class_after(tables.classes, text.data, at, text.length, &found)
        if not found & WHITESPACE:
            break
        at = stop
    return at


cdef bint divide(
    const Divider* divider, const Text* text, Buffer* work, Buffer* parts
) noexcept nogil:
    # As in `tokenizers`, the search goes on inside the whitespace that a token has taken.
    cdef const Tables* tables = <const Tables*>divider.tables
    cdef size_t at = 0, done = 0, spaces_end = 0, steps = 0, start, stop, size
    cdef uint32_t value
    while True:
        at = words_next_start(tables.words, text.data, at, text.length)
        if at == text.length:
            return add_part(parts, done, at, TEXT_PART)
        size = words_longest(tables.words, text.data + at, text.length - at, &value)
        start, stop = at, at + size
        at += max(size, <size_t>1)
        steps += 1
        if should_stop_at(steps):
            return False
        if size == 0 or value & IS_SHADOW:
            continue
        if value & IS_SINGLE_WORD and not stands_alone(tables, text, start, stop):
            continue
        if value & STRIPS_LEFT:
            start = space_start(tables, text, done, start)
        if value & STRIPS_RIGHT:
            stop = spaces_end = space_stop(tables, text, max(stop, spaces_end))
        if not add_part(parts, done, start, TEXT_PART):
            return False
        if start < stop and not add_part(parts, start, stop, value & ID_MASK):
            return False
        done = stop


cdef bint passes_over(const Divider* divider, const Text* text, size_t at) noexcept nogil:
    """No word touches `at`, and none can take the whitespace before it."""
    cdef const Tables* tables = <const Tables*>divider.tables
    cdef size_t start, size
    cdef uint32_t value
    cdef uint8_t before
    if tables.classes != NULL:
        class_before(tables.classes, text.data, at, &before)
        if before & WHITESPACE:
            return False
    for start in range(at - min(at, tables.words.trie.longest), at + 1):
        if tables.words.is_first[text.data[start]]:
            size = words_longest(tables.words, text.data + start, text.length - start, &value)
            if size and start + size >= at:
                return False
    return True


def word_value(
    uint32_t id, *, bint is_shadow, bint strips_left, bint strips_right, bint is_single_word
):
    """Return what the lexicon of an `AddedTokens` holds for a word."""
    if is_shadow:
        return <int>IS_SHADOW
    return (
        id | strips_left * STRIPS_LEFT | strips_right * STRIPS_RIGHT
        | is_single_word * IS_SINGLE_WORD
    )


cdef class AddedTokens(DividerOwner):
    """`words` has a `word_value` for each token. `get_classes` returns the split classes."""

    cdef Tables tables
    cdef Lexicon lexicon
    cdef bytes classes

    def __cinit__(self, dict words not None, get_classes):
        self.lexicon = Lexicon(words)
        self.tables.words = &self.lexicon.words
        if max(words.values()) >= STRIPS_LEFT:
            self.classes = get_classes()
            if len(self.classes) != CODE_POINTS:
                raise ValueError("a tokenizer table has the wrong size")
            self.tables.classes = self.classes
        self.divider.tables = &self.tables
        self.divider.divide = divide
        self.divider.passes_over = passes_over
        self.divider.context = self.lexicon.words.trie.longest + 1
