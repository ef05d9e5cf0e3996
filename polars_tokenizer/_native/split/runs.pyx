"""Divide a text into runs of one script, or of one length."""

from libc.stdint cimport uint8_t

from ..base.buffer cimport Buffer
from ..base.interrupts cimport should_stop_at
from ..base.unicode cimport CODE_POINTS, is_continuation
from ..engine.engine cimport Text
from .characters cimport class_after
from .divider cimport TEXT_PART, Divider, DividerOwner, add_part


cdef bint divide_by_script(
    const Divider* divider, const Text* text, Buffer* work, Buffer* parts
) noexcept nogil:
    """A character of script 0 goes with the run before it, and is dropped if there is none."""
    cdef size_t start = text.length, at = 0, steps = 0, stop
    cdef uint8_t current = 0, script
    while at < text.length:
        stop = class_after(<const uint8_t*>divider.tables, text.data, at, text.length, &script)
        if script and script != current:
            if not add_part(parts, start, at, TEXT_PART):
                return False
            start, current = at, script
        at = stop
        steps += 1
        if should_stop_at(steps):
            return False
    return add_part(parts, start, at, TEXT_PART)


cdef bint divide_by_length(
    const Divider* divider, const Text* text, Buffer* work, Buffer* parts
) noexcept nogil:
    cdef size_t length = (<const size_t*>divider.tables)[0], start = 0, characters = 0, at
    for at in range(text.length):
        characters += not is_continuation(text.data[at])
        if characters > length:
            if not add_part(parts, start, at, TEXT_PART):
                return False
            start, characters = at, 1
        if should_stop_at(at):
            return False
    return add_part(parts, start, text.length, TEXT_PART)


cdef class ScriptSplit(DividerOwner):
    """`scripts` has a number for each code point."""

    cdef bytes scripts

    def __cinit__(self, bytes scripts not None):
        if len(scripts) != CODE_POINTS:
            raise ValueError("a tokenizer table has the wrong size")
        self.scripts = scripts
        self.divider.tables = <const char*>scripts
        self.divider.divide = divide_by_script
        self.divider.leaves_gaps = True


cdef class LengthSplit(DividerOwner):
    """Runs of `length` characters."""

    cdef size_t length

    def __cinit__(self, size_t length):
        self.length = length
        self.divider.tables = &self.length
        self.divider.divide = divide_by_length
