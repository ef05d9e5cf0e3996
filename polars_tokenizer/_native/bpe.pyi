from typing import Self

from typing_extensions import disjoint_base

from .engine import EngineOwner

@disjoint_base
class BpeEngine(EngineOwner):
    def __new__(
        cls,
        *,
        blob: bytes,
        offsets: bytes,
        byte_ids: bytes,
        merges: bytes,
        pattern: str,
        classes: bytes,
    ) -> Self: ...
    def reference_encode(self, text: bytes) -> list[int]: ...
