"""What a stage can look for in a text."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .node import Node


@dataclass(frozen=True)
class Regex(Node, kind="regex"):
    source: str
    # Whose syntax it is in: that of `tokenizers`, or that of tiktoken's patterns.
    dialect: Literal["oniguruma", "tiktoken"] = "oniguruma"


# A string stands for itself.
Pattern: TypeAlias = str | Regex
