"""The base of every part of a spec."""

from typing import ClassVar


class Node:
    """A frozen dataclass that `encoding` can store.

    Its `kind`, its fields' names and their defaults are in users' pickles, so they never change. A
    new field needs a default that keeps the old meaning.
    """

    KINDS: ClassVar[dict[str, type["Node"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind = kind
        Node.KINDS[kind] = cls
