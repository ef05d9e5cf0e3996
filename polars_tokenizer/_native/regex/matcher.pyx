"""Find every match of a regular expression in a text."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from ..base.buffer cimport Buffer, buffer_empty, buffer_free, buffer_reserve
from ..base.compiler cimport unlikely
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..engine.engine cimport MAX_TEXT_BYTES, Range, refuse_text, take_refusal
from .automaton cimport NO_MATCH, first_state, notes_size, scan
from .backtracker cimport ABORTED, Backtracker, backtrack
from .program cimport Instruction, Program, class_at


cdef enum:
    # How many times over the automaton may read a text before it takes notes.
    READINGS_WITHOUT_NOTES = 4


cdef struct Scanner:
    Buffer* work
    uint8_t* notes
    uint64_t steps
    uint64_t next_review


ctypedef fused Searcher:
    Scanner
    Backtracker


cdef bint review(Scanner* self, const Program* program, size_t size) noexcept nogil:
    """Whether to go on."""
    self.next_review = self.steps + STEPS_PER_LOOK
    if self.notes == NULL and self.steps > READINGS_WITHOUT_NOTES * <uint64_t>size:
        if not buffer_reserve(self.work, notes_size(program, size)):
            return False
        self.notes = self.work.data
        memset(self.notes, 0, notes_size(program, size))
    return not should_stop()


cdef inline bint search(
    Searcher* self, const Program* program, const uint8_t* text, size_t size, Buffer* matches
) noexcept nogil:
    cdef size_t at = 0, search_start = 0, reached, state
    cdef int64_t end, last_end = NO_MATCH
    while True:
        while at < size and not program.can_start[text[at]]:
            at += 1
        if Searcher is Scanner:
            reached = at
            state = first_state(program, text, at, at == search_start)
            if unlikely(self.notes != NULL):
                end = scan(program, text, size, &reached, state, self.notes)
            else:
                end = scan(program, text, size, &reached, state, NULL)
            self.steps += reached - at + 1
            if unlikely(self.steps >= self.next_review) and not review(self, program, size):
                return False
        else:
            self.search_start = search_start
            end = backtrack(self, program.entry, at, False)
            if end == ABORTED:
                return False

        if end > last_end and end >= <int64_t>at:
            if not buffer_reserve(matches, sizeof(Range)):
                return False
            (<Range*>(matches.data + matches.size))[0] = Range(at, end)
            matches.size += sizeof(Range)
            at = search_start = last_end = end
        elif at == size:
            return True
        else:
            at += class_at(program, text + at, text + size).size
            if end != NO_MATCH:
                search_start = at


cdef bint regex_find_all(
    const Program* program, const uint8_t* text, size_t size, Buffer* work, Buffer* matches
) noexcept nogil:
    cdef Scanner scanner
    cdef Backtracker backtracker
    if size == 0:
        return True
    if size > MAX_TEXT_BYTES:
        return refuse_text("is too long for a regular expression")
    work.size = 0
    if program.transitions != NULL:
        scanner = Scanner(work, NULL, 0, STEPS_PER_LOOK)
        return search(&scanner, program, text, size, matches)
    backtracker = Backtracker(program, text, size, 0, work, 0, STEPS_PER_LOOK, NULL)
    cdef bint is_done = search(&backtracker, program, text, size, matches)
    free(backtracker.outcomes)
    return is_done


cdef class Matcher:
    """The tables of a `Program`, which are trusted: only `_regex` makes them."""

    def __cinit__(
        self, *, bytes pages not None, bytes classes not None, size_t class_count,
        bytes can_start not None, bytes transitions not None = b"",
        bytes first_states not None = b"", bytes instructions not None = b"", uint32_t entry=0,
        size_t memo_count=0, bytes members not None = b"",
    ):
        cdef Program* program = &self.program
        self.tables = (pages, classes, can_start, transitions, first_states, instructions, members)
        program.pages = <const uint16_t*><const char*>pages
        program.classes = <const uint16_t*><const char*>classes
        program.class_count = class_count
        program.can_start = can_start
        if transitions:
            program.transitions = <const uint32_t*><const char*>transitions
            program.state_count = len(transitions) // sizeof(uint32_t) // class_count
            program.first_states = <const uint32_t*><const char*>first_states
            program.has_one_first_state = len(set(memoryview(first_states).cast("I"))) == 1
        program.instructions = <const Instruction*><const char*>instructions
        program.entry, program.memo_count, program.members = entry, memo_count, members

    @property
    def can_refuse(self):
        """Whether a text can take too many steps."""
        return self.program.transitions == NULL

    def find_all(self, bytes text not None):
        """The start and stop of each match, in bytes."""
        cdef Buffer work = buffer_empty(), matches = buffer_empty()
        cdef const Range* ranges
        cdef const char* reason
        try:
            if not regex_find_all(&self.program, text, len(text), &work, &matches):
                reason = take_refusal()
                raise ValueError(f"the text {reason.decode()}") if reason else MemoryError()
            ranges = <const Range*>matches.data
            return [(ranges[i].start, ranges[i].stop) for i in range(matches.size // sizeof(Range))]
        finally:
            buffer_free(&work)
            buffer_free(&matches)
