from typing import Self

from typing_extensions import disjoint_base

from .normalizer import NormalizerOwner

@disjoint_base
class SpaceRunReplacer(NormalizerOwner):
    def __new__(cls, content: str) -> Self: ...
