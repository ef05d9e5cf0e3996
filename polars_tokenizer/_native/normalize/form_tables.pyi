from typing import Self

from typing_extensions import disjoint_base

@disjoint_base
class Form:
    def __new__(cls, form: str) -> Self: ...
