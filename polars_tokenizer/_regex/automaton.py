"""Build the deterministic automaton of an expression that looks one character to each side.

A state lists the places that a backtracker could be at, in the order in which it would try them.
Once one accepts, those after it are dropped, so the last match seen is the backtracker's.
"""

from dataclasses import dataclass
from typing import TypeAlias

from .alphabet import Alphabet
from .instructions import Code, Operation

_MAX_STATES = 4096
_MAX_STEPS = 500_000
_OPERATIONS = tuple(Operation)
_NESTING = {Operation.LOOK, Operation.LOOK_NOT, Operation.ATOMIC}

# The places, the tests that the character before passed, and whether the search starts here.
_State: TypeAlias = tuple[tuple[int, ...], int, bool]
_DEAD: _State = ((), 0, False)


@dataclass(frozen=True)
class Automaton:
    # For each state and class: the next state, and whether a match ends before the character.
    # State 0 is dead.
    rows: list[list[tuple[int, bool]]]
    # By twice the class before, plus 1 where the search starts.
    first_states: list[int]


def build_automaton(code: Code, entry: int, alphabet: Alphabet) -> Automaton | None:
    """None if the code needs a backtracker, or if its automaton is too large."""
    operations = {instruction.operation for instruction in code.instructions}
    if operations & _NESTING:
        return None
    behind = sum(
        {1 << test for operation, _, test in code.instructions if operation == Operation.PEEK_BACK}
    )
    sees_start = Operation.AT_SEARCH_START in operations
    states, numbers = [_DEAD], {_DEAD: 0}

    def number(state: _State) -> int:
        if state not in numbers:
            numbers[state] = len(states)
            states.append(state)
        return numbers[state]

    first_states = [
        number(((entry,), passed & behind, is_start and sees_start))
        for passed in alphabet.passes
        for is_start in (False, True)
    ]
    rows, steps = [], 0
    for state in states:
        row = []
        for passed in alphabet.passes:
            places, accepts, visited = _step(code, state, passed)
            row.append((number((places, passed & behind, False)) if places else 0, accepts))
            steps += visited + 1
            if steps > _MAX_STEPS or len(states) > _MAX_STATES:
                return None
        rows.append(row)
    return Automaton(rows, first_states)


def _step(code: Code, state: _State, passed: int) -> tuple[tuple[int, ...], bool, int]:
    """The places after a character, whether a match ends before it, and the work that took."""
    take, peek, peek_back, fork, at_search_start, *_ = _OPERATIONS
    places, passed_before, is_start = state
    pending, seen = list(reversed(places)), set()
    reached: dict[int, None] = {}
    while pending:
        if (place := pending.pop()) in seen:
            continue
        seen.add(place)
        operation, then, argument = code.instructions[place]
        if operation is take:
            if passed >> argument & 1:
                reached[then] = None
        elif operation is fork:
            pending += (argument, then)
        elif place == 0:
            return tuple(reached), True, len(seen)
        elif (
            (operation is peek and passed >> argument & 1)
            or (operation is peek_back and passed_before >> argument & 1)
            or (operation is at_search_start and is_start)
        ):
            pending.append(then)
    return tuple(reached), False, len(seen)


def match_alike(first: Automaton, second: Automaton) -> bool:
    """Whether two automata over one alphabet find the same matches in every text."""
    first_ends, second_ends = _final_matches(first), _final_matches(second)
    seen = set(zip(first.first_states, second.first_states, strict=True))
    pending = list(seen)
    while pending:
        one, other = pending.pop()
        if first_ends[one] != second_ends[other]:
            return False
        pairs = zip(first.rows[one], second.rows[other], strict=True)
        new = {(left, right) for (left, _), (right, _) in pairs} - seen
        seen |= new
        pending += new
    return True


def _final_matches(automaton: Automaton) -> list[list[bool]]:
    """For each state and class, whether a match ends there that no later one is sure to replace."""
    sources: list[list[int]] = [[] for _ in automaton.rows]
    for state, row in enumerate(automaton.rows):
        for after, accepts in row:
            if not accepts:
                sources[after].append(state)
    # The states from which some text ends without another match. The edge leads to the dead one.
    can_fail, pending = {0}, [0]
    while pending:
        new = set(sources[pending.pop()]) - can_fail
        can_fail |= new
        pending += new
    return [[accepts and after in can_fail for after, accepts in row] for row in automaton.rows]
