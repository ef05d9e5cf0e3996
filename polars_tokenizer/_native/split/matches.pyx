"""Divide a text at the matches of a pattern, or at the characters of a class."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp

from ..base.buffer cimport Buffer
from ..base.interrupts cimport should_stop_at
from ..base.unicode cimport CODE_POINTS
from ..engine.engine cimport Range, Text
from ..regex.matcher cimport Matcher, Program, regex_find_all
from .characters cimport NUMERIC, PUNCTUATION, WHITESPACE, WORD, class_after
from .divider cimport TEXT_PART, Divider, DividerOwner, add_part


cdef struct Rule:
    # A text is a row of stretches, of which some are matches. These go by whether a stretch is one:
    # if it is left out, and if it joins the stretch after it.
    bint is_removed[2]
    bint joins[2][2]


cdef struct Tables:
    Rule rule
    const Program* program
    const uint8_t* classes
    uint8_t wanted
    # Whether a wanted character can start with a byte.
    uint8_t is_first[256]
    const uint8_t* character
    size_t character_size


cdef struct Progress:
    const Rule* rule
    Buffer* parts
    # The part in hand, which is not yet in `parts`, and whether it ends with a match.
    size_t start
    size_t stop
    bint is_match


cdef inline bint finish_part(Progress* self) noexcept nogil:
    return self.rule.is_removed[self.is_match] or add_part(
        self.parts, self.start, self.stop, TEXT_PART
    )


cdef inline bint add_stretch(Progress* self, size_t stop, bint is_match) noexcept nogil:
    if not self.rule.joins[self.is_match][is_match]:
        if not finish_part(self):
            return False
        self.start = self.stop
    self.stop, self.is_match = stop, is_match
    return True


cdef inline bint add_match(Progress* self, size_t start, size_t stop) noexcept nogil:
    return (start == self.stop or add_stretch(self, start, False)) and add_stretch(self, stop, True)


cdef inline bint finish(Progress* self, size_t size) noexcept nogil:
    return (size == self.stop or add_stretch(self, size, False)) and finish_part(self)


cdef bint divide_by_pattern(
    const Divider* divider, const Text* text, Buffer* work, Buffer* parts
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>divider.tables
    cdef Progress progress = Progress(&tables.rule, parts, 0, 0, False)
    cdef size_t index
    work.size = 0
    if not regex_find_all(tables.program, text.data, text.length, work + 1, work):
        return False
    cdef const Range* matches = <const Range*>work.data
    for index in range(work.size // sizeof(Range)):
        if not add_match(&progress, matches[index].start, matches[index].stop):
            return False
    return finish(&progress, text.length)


cdef bint divide_by_class(
    const Divider* divider, const Text* text, Buffer* work, Buffer* parts
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>divider.tables
    cdef Progress progress = Progress(&tables.rule, parts, 0, 0, False)
    cdef const uint8_t* data = text.data
    cdef size_t at = 0, size = text.length, steps = 0, stop
    cdef uint8_t found
    while at < size:
        if not tables.is_first[data[at]]:
            at += 1
            continue
        stop = class_after(tables.classes, data, at, size, &found)
        steps += 1
        if should_stop_at(steps) or (found & tables.wanted and not add_match(&progress, at, stop)):
            return False
        at = stop
    return finish(&progress, size)


cdef bint divide_by_character(
    const Divider* divider, const Text* text, Buffer* work, Buffer* parts
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>divider.tables
    cdef Progress progress = Progress(&tables.rule, parts, 0, 0, False)
    cdef size_t at = 0, width = tables.character_size
    cdef const void* found
    while at + width <= text.length:
        found = memchr(text.data + at, tables.character[0], text.length - width + 1 - at)
        if found == NULL:
            break
        at = <const uint8_t*>found - text.data
        if memcmp(found, tables.character, width):
            at += 1
        elif add_match(&progress, at, at + width):
            at += width
        else:
            return False
    return finish(&progress, text.length)


CLASSES = {"whitespace": WHITESPACE, "punctuation": PUNCTUATION, "numeric": NUMERIC, "word": WORD}
# The pairs of neighbours that join, by whether each is a match.
_JOINS = {
    "Removed": (),
    "Isolated": (),
    "MergedWithPrevious": ((0, 1),),
    "MergedWithNext": ((1, 0),),
    "Contiguous": ((0, 0), (1, 1)),
}


cdef class MatchSplit(DividerOwner):
    """`sought` is a `Matcher`, one character's bytes, or the split classes and a key of CLASSES."""

    cdef Tables tables
    cdef object sought

    def __cinit__(self, sought, str behavior not None, bint invert):
        cdef Tables* tables = &self.tables
        cdef int before, after
        self.sought = sought
        for before, after in _JOINS[behavior]:
            tables.rule.joins[before ^ invert][after ^ invert] = True
        tables.rule.is_removed[not invert] = self.divider.leaves_gaps = behavior == "Removed"
        self.divider.tables = tables
        if isinstance(sought, Matcher):
            tables.program = &(<Matcher>sought).program
            self.divider.divide = divide_by_pattern
            self.divider.can_refuse = sought.can_refuse
        elif isinstance(sought, bytes):
            tables.character, tables.character_size = <bytes>sought, len(sought)
            self.divider.divide = divide_by_character
        else:
            classes, name = sought
            want_class(tables, classes, CLASSES[name])
            self.divider.divide = divide_by_class


cdef int want_class(Tables* tables, bytes classes, uint8_t wanted) except -1:
    cdef uint32_t code
    if len(classes) != CODE_POINTS:
        raise ValueError("a tokenizer table has the wrong size")
    tables.classes, tables.wanted = classes, wanted
    for code in range(0x10000):
        if tables.classes[code] & wanted:
            if code < 0x80:
                tables.is_first[code] = True
            else:
                tables.is_first[0xC0 | (code >> 6) if code < 0x800 else 0xE0 | (code >> 12)] = True
    for code in range(0xF0, 0xF5):
        tables.is_first[code] = True
    return 0
