from typing import Self

from typing_extensions import disjoint_base

from .divider import DividerOwner

@disjoint_base
class ScriptSplit(DividerOwner):
    def __new__(cls, scripts: bytes) -> Self: ...

@disjoint_base
class LengthSplit(DividerOwner):
    def __new__(cls, length: int) -> Self: ...
