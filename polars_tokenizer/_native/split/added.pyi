from collections.abc import Callable
from typing import Self

from typing_extensions import disjoint_base

from .divider import DividerOwner

def word_value(
    id: int, *, is_shadow: bool, strips_left: bool, strips_right: bool, is_single_word: bool
) -> int: ...

@disjoint_base
class AddedTokens(DividerOwner):
    def __new__(cls, words: dict[bytes, int], get_classes: Callable[[], bytes]) -> Self: ...
