"""What a pattern's matches can hold, for proofs about where a text may be cut."""

from dataclasses import dataclass

from .._spec.patterns import Pattern
from . import sets
from .parser import parse
from .tree import Look, OneOf, SearchStart, walk, widths


@dataclass(frozen=True)
class Reach:
    """Every answer errs towards what may happen."""

    members: sets.CharacterSet
    # Whether a match can depend on text outside it, or on where the text or the search starts.
    has_assertions: bool
    can_be_empty: bool

    def consumes(self, code: int) -> bool:
        return sets.contains(self.members, code)

    def consumes_only(self, characters: str) -> bool:
        allowed = sets.set_of(characters)
        return sets.union([self.members, allowed]) == allowed


def reach_of(pattern: Pattern) -> Reach:
    tree = parse(pattern)
    nodes = list(walk(tree, into_looks=False))
    return Reach(
        members=sets.union({node.members for node in nodes if isinstance(node, OneOf)}),
        has_assertions=any(isinstance(node, Look | SearchStart) for node in nodes),
        can_be_empty=widths(tree)[0] == 0,
    )
