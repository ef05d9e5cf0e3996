"""A parsed regular expression, which has no dialect."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from .sets import CharacterSet


@dataclass(frozen=True)
class OneOf:
    members: CharacterSet
    # The folded character, if this stands for one in any case.
    folded: str = ""


@dataclass(frozen=True)
class Sequence:
    parts: tuple["Tree", ...]


@dataclass(frozen=True)
class Choice:
    parts: tuple["Tree", ...]


@dataclass(frozen=True)
class Repeat:
    body: "Tree"
    least: int
    most: int | None
    is_lazy: bool = False


@dataclass(frozen=True)
class Atomic:
    body: "Tree"


@dataclass(frozen=True)
class Look:
    """A body that looks behind has one width."""

    body: "Tree"
    is_behind: bool = False
    is_negated: bool = False


@dataclass(frozen=True)
class SearchStart:
    pass


Tree: TypeAlias = OneOf | Sequence | Choice | Repeat | Atomic | Look | SearchStart


def sequence(parts: Iterable[Tree]) -> Tree:
    flat = [
        each for part in parts for each in (part.parts if isinstance(part, Sequence) else [part])
    ]
    return flat[0] if len(flat) == 1 else Sequence(tuple(flat))


def choice(parts: list[Tree]) -> Tree:
    return parts[0] if len(parts) == 1 else Choice(tuple(parts))


def atomic(body: Tree) -> Tree:
    """Where it can, this says the same with a look at one character, which an automaton can run."""
    match body:
        case OneOf():
            return body
        case Repeat(OneOf() as one, least, most, False):
            if least == most:
                return body
            ends = Look(one, is_negated=True)
            if most is None:
                return Sequence((body, ends))
            short = Sequence((Repeat(one, least, most - 1), ends))
            return Choice((Repeat(one, most, most), short))
    return Atomic(body)


def widths(tree: Tree) -> tuple[int, int | None]:
    """The fewest and the most characters in a match. None is no limit."""
    match tree:
        case OneOf():
            return 1, 1
        case Sequence(parts) | Choice(parts):
            each = [widths(part) for part in parts]
            lows, highs = [low for low, _ in each], [high for _, high in each if high is not None]
            if isinstance(tree, Sequence):
                return sum(lows), sum(highs) if len(highs) == len(parts) else None
            return min(lows), max(highs) if len(highs) == len(parts) else None
        case Repeat(body, least, most):
            low, high = widths(body)
            return low * least, None if high is None or most is None else high * most
        case Atomic(body):
            return widths(body)
    return 0, 0


def walk(tree: Tree, *, into_looks: bool = True) -> Iterator[Tree]:
    pending = [tree]
    while pending:
        yield (tree := pending.pop())
        if isinstance(tree, Sequence | Choice):
            pending += tree.parts
        elif isinstance(tree, Repeat | Atomic) or (into_looks and isinstance(tree, Look)):
            pending.append(tree.body)
