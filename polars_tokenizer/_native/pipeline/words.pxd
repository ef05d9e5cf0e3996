# Cut text into *words*: stretches that a whole pipeline tokenizes alone as it does in their text.
#
# A table has a byte for each code point. A word starts where the high half of one character's byte
# and the low half of the next one's share a bit. `_build/words.py` proves such cuts.
#
# An ASCII character with the bit BLANK gives no tokens. Before another ASCII character it is in no
# word, so that a word is the same however it is indented.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from ..base.compiler cimport load64
from ..base.unicode cimport is_continuation
from ..engine.engine cimport Text
from ..engine.stage cimport Stage, stage_words
from ..split.characters cimport class_after, class_before
from ..split.splitter cimport translate_stage


cdef enum:
    BLANK_BIT = 3


cdef inline bint starts_word(const uint8_t* edges, const Text* text, size_t at) noexcept nogil:
    """0 < at < length."""
    cdef uint8_t before, after
    if is_continuation(text.data[at]):
        return False
    class_after(edges, text.data, at, text.length, &after)
    if not after & 0x0F:
        return False
    class_before(edges, text.data, at, &before)
    return (before >> 4) & after


cdef inline uint64_t _gather_top_bits(uint64_t eight) noexcept nogil:
    return ((eight & 0x8080808080808080ULL) * 0x0002040810204081ULL) >> 56


cdef inline void mark_words(const uint8_t* edges, Stage* stage, uint64_t* blanks) noexcept nogil:
    """Set `stage.starts` wherever `starts_word`, as if the stage were one text, and `blanks`."""
    cdef const uint8_t* text = stage.text
    # One for each byte, after a zero: a character's low half on its first, its high on its last.
    cdef uint8_t* halves = stage.wide_classes + 1
    cdef size_t groups = 8 * stage_words(stage), at, index, stop
    cdef uint64_t eight
    cdef uint8_t found
    for index in range(translate_stage(edges, stage, halves)):
        at = stage.positions[index]
        stop = class_after(edges, text, at, at + 4, &found)
        halves[at], halves[stop - 1] = found & 0x0F, found & 0xF0
    memset(halves + stage.size, 0, 8 * groups - stage.size)
    for index in range(groups):
        eight = load64(halves + 8 * index)
        (<uint8_t*>blanks)[index] = _gather_top_bits(
            (eight << (7 - BLANK_BIT)) & ~load64(text + 8 * index + 1)
        )
        eight &= load64(halves + 8 * index - 1) >> 4
        eight = (eight & 0x0F0F0F0F0F0F0F0FULL) + 0x7F7F7F7F7F7F7F7FULL
        (<uint8_t*>stage.starts)[index] = _gather_top_bits(eight)
