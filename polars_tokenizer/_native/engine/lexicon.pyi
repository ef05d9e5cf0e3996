from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class Lexicon:
    def __new__(cls, words: dict[bytes, int]) -> Self: ...
