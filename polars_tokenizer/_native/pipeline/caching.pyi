from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner

@disjoint_base
class CachingEngine(EngineOwner):
    def __new__(
        cls, inner: EngineOwner, edges: bytes | None = None, start_matters: bool = False
    ) -> Self: ...
