# Match by trying each choice in turn, for the expressions that have no automaton.
#
# Whether a fork at a position leads to the end of its body depends on nothing else. Once a text has
# taken many steps, those outcomes are remembered, so that no loop is walked twice.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc

from ..base.buffer cimport Buffer, buffer_reserve
from ..base.compiler cimport unlikely
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..engine.engine cimport refuse_text
from .automaton cimport NO_MATCH
from .program cimport (
    ACCEPT, ATOMIC, AT_SEARCH_START, EDGE, FORK, LOOK_NOT, PEEK, PEEK_BACK, STEP_BACK, TAKE,
    Classed, Instruction, Program, character_before, class_at, class_before,
)


cdef enum:
    ABORTED = -2
    # The limits for a text are these times its size, after adding SPARE_BYTES to that.
    STEPS_PER_BYTE = 1024
    STEPS_PER_BYTE_UNREMEMBERED = 32
    CHOICES_PER_BYTE = 8
    SPARE_BYTES = 1 << 14
    # An outcome has two bits.
    FAILED = 1
    SUCCEEDED = 2
    # Added to a choice's fork once its second branch is being tried.
    IS_LAST_TRY = 1 << 30


cdef struct Choice:
    uint32_t fork
    uint32_t at


cdef struct Backtracker:
    const Program* program
    const uint8_t* text
    size_t size
    size_t search_start
    Buffer* choices
    uint64_t steps
    uint64_t next_review
    # Owned, and NULL at first.
    uint8_t* outcomes


cdef inline bint _refuse() noexcept nogil:
    return refuse_text("takes the tokenizer's regular expression too many steps to match")


cdef inline bint _review(Backtracker* self) noexcept nogil:
    """Whether to go on."""
    cdef uint64_t allowance = <uint64_t>self.size + SPARE_BYTES
    self.next_review = self.steps + STEPS_PER_LOOK
    if self.steps > STEPS_PER_BYTE * allowance:
        return _refuse()
    if self.choices.size > CHOICES_PER_BYTE * sizeof(Choice) * allowance:
        return _refuse()
    if self.outcomes == NULL and self.steps > STEPS_PER_BYTE_UNREMEMBERED * <uint64_t>self.size:
        self.outcomes = <uint8_t*>calloc((self.size + 1) * self.program.memo_count // 4 + 1, 1)
        if self.outcomes == NULL:
            return False
    return not should_stop()


cdef inline bint _remembers(const Backtracker* self, size_t memo, size_t at) noexcept nogil:
    # Where the search starts, an outcome can depend on that.
    return self.outcomes != NULL and memo and at != self.search_start


cdef inline int _recall(const Backtracker* self, size_t memo, size_t at) noexcept nogil:
    cdef size_t index = at * self.program.memo_count + memo - 1
    return self.outcomes[index // 4] >> index % 4 * 2 & 3 if _remembers(self, memo, at) else 0


cdef inline void _remember(Backtracker* self, const Choice* choice, int outcome) noexcept nogil:
    cdef size_t memo = self.program.instructions[choice.fork % IS_LAST_TRY].memo
    cdef size_t index = choice.at * self.program.memo_count + memo - 1
    if _remembers(self, memo, choice.at):
        self.outcomes[index // 4] |= outcome << index % 4 * 2


cdef inline int64_t backtrack(
    Backtracker* self, size_t place, size_t at, bint is_look
) noexcept nogil:
    """Where the body at `place` ends if run from `at`, NO_MATCH or ABORTED.

    If `is_look`, any position will do for a match. The parser limits the depth of recursion.
    """
    cdef const Program* program = self.program
    cdef const Instruction* instruction
    cdef Buffer* choices = self.choices
    cdef size_t base = choices.size, left
    cdef Choice* choice
    cdef Classed character
    cdef int64_t end
    cdef int outcome
    cdef bint holds
    while True:
        self.steps += 1
        if unlikely(self.steps >= self.next_review) and not _review(self):
            return ABORTED
        instruction = program.instructions + place
        if instruction.operation == TAKE or instruction.operation == PEEK:
            character = Classed(EDGE, 0)
            if at < self.size:
                character = class_at(program, self.text + at, self.text + self.size)
            holds = program.members[instruction.argument * program.class_count + character.kind]
            at += character.size if instruction.operation == TAKE else 0
        elif instruction.operation == FORK:
            outcome = _recall(self, instruction.memo, at)
            if outcome == SUCCEEDED:
                break
            holds = outcome != FAILED
            if holds:
                if not buffer_reserve(choices, sizeof(Choice)):
                    return ABORTED
                (<Choice*>(choices.data + choices.size))[0] = Choice(place, at)
                choices.size += sizeof(Choice)
        elif instruction.operation == ACCEPT:
            break
        elif instruction.operation == PEEK_BACK:
            holds = program.members[
                instruction.argument * program.class_count + class_before(program, self.text, at)
            ]
        elif instruction.operation == AT_SEARCH_START:
            holds = at == self.search_start
        elif instruction.operation == STEP_BACK:
            left = instruction.argument
            self.steps += left
            while left and at:
                at, left = character_before(self.text, at), left - 1
            holds = left == 0
        else:
            end = backtrack(self, instruction.argument, at, instruction.operation != ATOMIC)
            if end == ABORTED:
                return ABORTED
            holds = (end == NO_MATCH) == (instruction.operation == LOOK_NOT)
            at = end if instruction.operation == ATOMIC else at

        place = instruction.next
        while not holds:
            if choices.size == base:
                return NO_MATCH
            choice = <Choice*>(choices.data + choices.size) - 1
            holds = choice.fork < IS_LAST_TRY
            if holds:
                place, at = program.instructions[choice.fork].argument, choice.at
                choice.fork += IS_LAST_TRY
            else:
                _remember(self, choice, FAILED)
                choices.size -= sizeof(Choice)

    # The choices that are left are the forks on the path that matched.
    while is_look and self.outcomes != NULL and choices.size > base:
        choices.size -= sizeof(Choice)
        _remember(self, <Choice*>(choices.data + choices.size), SUCCEEDED)
    choices.size = base
    return at
