from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner
from ..normalize.normalizer import NormalizerOwner

@disjoint_base
class RewritingEngine(EngineOwner):
    def __new__(cls, owner: NormalizerOwner, inner: EngineOwner, tracks_head: bool) -> Self: ...
