from typing import Self

from typing_extensions import disjoint_base

from .segmenter import Segmenter

@disjoint_base
class GainCounter:
    def __new__(
        cls, segmenter: Segmenter, worths: bytes, slot_count: int, longest: int
    ) -> Self: ...
    def add(self, text: bytes, ends: bytes) -> None: ...
    def candidates(self, least_gain: float) -> bytes: ...
