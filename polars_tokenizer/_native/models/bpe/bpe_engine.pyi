from typing import Self

from typing_extensions import disjoint_base

from ...engine.engine import EngineOwner
from ...engine.lexicon import Lexicon

PATTERNS: dict[str, tuple[int, int, bool]]
MISSING_ID: int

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
        characters: bytes = b"",
        unmerged: Lexicon | None = None,
    ) -> Self: ...
    def reference_encode(self, text: bytes) -> list[int]: ...
    def restarts(self, text: bytes) -> list[int]: ...
