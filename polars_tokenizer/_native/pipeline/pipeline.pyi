from typing import Self

from typing_extensions import disjoint_base

from ..engine.engine import EngineOwner
from ..engine.lexicon import Lexicon
from ..normalize.nfc import Nfc

PREFIXES: dict[str | None, int]
SHADOW_ID: int

@disjoint_base
class PipelineEngine(EngineOwner):
    def __new__(
        cls,
        inner: EngineOwner,
        *,
        added: Lexicon | None = None,
        nfc: Nfc | None = None,
        prefix: str | None = None,
        prefixes_a_space: bool = False,
        has_metaspace: bool = False,
        drops_first_space: bool = False,
    ) -> Self: ...
