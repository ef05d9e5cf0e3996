from typing import Self

from typing_extensions import disjoint_base

from .normalizer import NormalizerOwner

@disjoint_base
class Prepender(NormalizerOwner):
    def __new__(cls, prefix: str, unless_present: bool, first_only: bool) -> Self: ...
