from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner

@disjoint_base
class WordLevelEngine(EngineOwner):
    def __new__(cls, spellings: tuple[str, ...], *, unknown_id: int | None) -> Self: ...
