"""Turn a tree into the instructions that both matchers follow."""

from enum import IntEnum
from typing import NamedTuple

from .sets import CharacterSet, union
from .tree import Atomic, Choice, Look, OneOf, Repeat, SearchStart, Sequence, Tree, widths

MAX_INSTRUCTIONS = 50_000


class Operation(IntEnum):
    """As in _native/regex/program.pxd."""

    TAKE = 0
    PEEK = 1
    PEEK_BACK = 2
    FORK = 3
    AT_SEARCH_START = 4
    STEP_BACK = 5
    LOOK = 6
    LOOK_NOT = 7
    ATOMIC = 8
    ACCEPT = 9


class Instruction(NamedTuple):
    operation: Operation
    next: int = 0
    argument: int = 0


class TooLargeError(Exception):
    pass


class Code:
    """Instructions for any number of trees. Place 0 accepts, and ends every body."""

    def __init__(self) -> None:
        self.instructions = [Instruction(Operation.ACCEPT)]
        # The number of each test: a set, and whether it is negated. Only a negated one passes at
        # the edge of the text.
        self.tests: dict[tuple[CharacterSet, bool], int] = {}
        # The places of the forks that repeat without limit.
        self.loops: list[int] = []
        self._visits = 0

    def add(self, tree: Tree, then: int = 0) -> int:
        """Return the place at which to start, to match `tree` and go on at `then`."""
        self._visits += 1
        if max(len(self.instructions), self._visits // 4) > MAX_INSTRUCTIONS:
            raise TooLargeError
        match tree:
            case OneOf(members):
                return self._emit(Operation.TAKE, then, self._test(members, False))
            case Sequence(parts):
                for part in reversed(parts):
                    then = self.add(part, then)
                return then
            case Choice(parts):
                *earlier, place = [self.add(part, then) for part in parts]
                for first in reversed(earlier):
                    place = self._emit(Operation.FORK, first, place)
                return place
            case Repeat():
                return self._repeat(tree, then)
            case Atomic(body):
                return self._emit(Operation.ATOMIC, then, self.add(body))
            case Look():
                return self._look(tree, then)
            case SearchStart():
                return self._emit(Operation.AT_SEARCH_START, then)

    def _emit(self, operation: Operation, then: int, argument: int = 0) -> int:
        self.instructions.append(Instruction(operation, then, argument))
        return len(self.instructions) - 1

    def _test(self, members: CharacterSet, is_negated: bool) -> int:
        return self.tests.setdefault((members, is_negated), len(self.tests))

    def _repeat(self, repeat: Repeat, then: int) -> int:
        def fork(again: int) -> tuple[int, int]:
            return (then, again) if repeat.is_lazy else (again, then)

        place, required = then, repeat.least
        if repeat.most is None:
            loop = self._emit(Operation.FORK, 0)
            body = self.add(repeat.body, loop)
            self.instructions[loop] = Instruction(Operation.FORK, *fork(body))
            self.loops.append(loop)
            place, required = (body, required - 1) if required else (loop, 0)
        else:
            for _ in range(repeat.most - repeat.least):
                place = self._emit(Operation.FORK, *fork(self.add(repeat.body, place)))
        for _ in range(required):
            place = self.add(repeat.body, place)
        return place

    def _look(self, look: Look, then: int) -> int:
        branches = look.body.parts if isinstance(look.body, Choice) else (look.body,)
        singles = [branch.members for branch in branches if isinstance(branch, OneOf)]
        if len(singles) == len(branches):
            self._visits += sum(map(len, singles)) // 16
            operation = Operation.PEEK_BACK if look.is_behind else Operation.PEEK
            return self._emit(operation, then, self._test(union(singles), look.is_negated))
        body = self.add(look.body)
        if look.is_behind:
            body = self._emit(Operation.STEP_BACK, body, widths(look.body)[0])
        return self._emit(Operation.LOOK_NOT if look.is_negated else Operation.LOOK, then, body)
