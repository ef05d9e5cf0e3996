from typing import Self

from typing_extensions import disjoint_base

from ..regex.matcher import Matcher
from .normalizer import NormalizerOwner

@disjoint_base
class PatternReplacer(NormalizerOwner):
    def __new__(cls, matcher: Matcher, content: str) -> Self: ...
