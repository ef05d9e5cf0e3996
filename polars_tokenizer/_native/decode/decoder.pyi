from collections.abc import Iterable
from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner
from ..regex.matcher import Matcher

@disjoint_base
class Decoder:
    holds_bytes: bool
    def __new__(
        cls,
        spellings: list[bytes],
        empty_ids: Iterable[int],
        special_ids: Iterable[int],
        steps: tuple[tuple[str, bytes, bytes, int, int, Matcher | None], ...],
    ) -> Self: ...
    def tabulate(self, step_count: int, drops_first_space: bool) -> None: ...
    def attach(self, owner: EngineOwner) -> None: ...
    @property
    def size(self) -> int: ...

def spelling_of(owner: EngineOwner, id: int, /) -> bytes | None: ...
