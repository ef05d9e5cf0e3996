from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner

@disjoint_base
class UnigramEngine(EngineOwner):
    def __new__(
        cls,
        spellings: tuple[str, ...],
        *,
        scores: bytes,
        unknown_id: int | None,
        unknown_score: float,
        has_byte_fallback: bool,
        is_sentencepiece: bool,
        unmatched_ids: tuple[int, ...],
    ) -> Self: ...
