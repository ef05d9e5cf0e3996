from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner

@disjoint_base
class CharacterBpeEngine(EngineOwner):
    def __new__(
        cls,
        spellings: tuple[str, ...],
        *,
        merges: bytes,
        unknown_id: int | None,
        drops_unknown: bool,
        fuses_unknown: bool,
        has_byte_fallback: bool,
        prefix: bytes,
        suffix: bytes,
        ignores_merges: bool,
        whole_spellings: tuple[str, ...],
    ) -> Self: ...
