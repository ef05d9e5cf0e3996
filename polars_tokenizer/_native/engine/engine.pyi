from typing_extensions import disjoint_base

@disjoint_base
class EngineOwner:
    @property
    def vocab_size(self) -> int: ...
