from typing import Self

from typing_extensions import disjoint_base

from .normalizer import NormalizerOwner

MAX_LITERAL_BYTES: int

@disjoint_base
class LiteralReplacer(NormalizerOwner):
    def __new__(cls, literal: str, content: str) -> Self: ...
