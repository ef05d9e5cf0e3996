from typing import Self

from .normalizer import NormalizerOwner

class ByteSpeller(NormalizerOwner):
    def __new__(cls) -> Self: ...
