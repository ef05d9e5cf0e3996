from collections.abc import Collection

from typing_extensions import disjoint_base

@disjoint_base
class EngineOwner:
    @property
    def decoder(self) -> object: ...
    @property
    def vocab_size(self) -> int: ...
    def mark_special(self, ids: Collection[int]) -> None: ...
