from typing import Self

from typing_extensions import disjoint_base

from ...engine.engine import EngineOwner

@disjoint_base
class TrieModel:
    def __new__(cls, *, blob: bytes, offsets: bytes, scores: bytes, pairs: bytes) -> Self: ...

@disjoint_base
class TrieEngine(EngineOwner):
    def __new__(cls, model: TrieModel, mode: str) -> Self: ...
