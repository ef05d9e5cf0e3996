from collections.abc import Collection
from typing import Any

from typing_extensions import disjoint_base

@disjoint_base
class EngineOwner:
    is_lossless: bool
    parts: Any
    @property
    def decoder(self) -> object: ...
    @property
    def leaves_gaps(self) -> bool: ...
    @property
    def vocab_size(self) -> int: ...
    def mark_special(self, ids: Collection[int]) -> None: ...
