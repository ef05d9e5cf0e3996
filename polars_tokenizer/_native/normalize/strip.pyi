from typing import Self

from typing_extensions import disjoint_base

from .normalizer import NormalizerOwner

@disjoint_base
class Stripper(NormalizerOwner):
    def __new__(cls, left: bool, right: bool) -> Self: ...
