from typing import Self

from typing_extensions import disjoint_base

from ..regex.matcher import Matcher
from .divider import DividerOwner

CLASSES: dict[str, int]

@disjoint_base
class MatchSplit(DividerOwner):
    def __new__(
        cls, sought: Matcher | bytes | tuple[bytes, str], behavior: str, invert: bool
    ) -> Self: ...
