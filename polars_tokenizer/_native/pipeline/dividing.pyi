from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner
from ..split.divider import DividerOwner

@disjoint_base
class DividingEngine(EngineOwner):
    def __new__(
        cls, owner: DividerOwner, inner: EngineOwner, is_normalized: bool = False
    ) -> Self: ...
