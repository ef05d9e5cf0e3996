from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class Matcher:
    def __new__(
        cls,
        *,
        pages: bytes,
        classes: bytes,
        class_count: int,
        can_start: bytes,
        transitions: bytes = b"",
        first_states: bytes = b"",
        instructions: bytes = b"",
        entry: int = 0,
        memo_count: int = 0,
        members: bytes = b"",
    ) -> Self: ...
    @property
    def can_refuse(self) -> bool: ...
    def find_all(self, text: bytes) -> list[tuple[int, int]]: ...
