from collections.abc import Iterable
from typing import Self

from typing_extensions import disjoint_base

from .normalizer import NormalizerOwner

@disjoint_base
class PrefixNormalizer(NormalizerOwner):
    def __new__(
        cls,
        charsmap: bytes,
        *,
        adds_space: bool,
        removes_extra_spaces: bool,
        escapes_spaces: bool,
        space_is_suffix: bool,
        protected: Iterable[str],
    ) -> Self: ...
