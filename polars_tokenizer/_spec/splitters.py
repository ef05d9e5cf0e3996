"""The stages that divide a text. Unless noted, each is a pre-tokenizer of `tokenizers`."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .node import Node
from .normalizers import Prepend, Replace
from .patterns import Pattern

METASPACE = "\N{LOWER ONE EIGHTH BLOCK}"

# What becomes of a match.
Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
Scheme = Literal["always", "first", "never"]


@dataclass(frozen=True)
class Split(Node, kind="split"):
    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


@dataclass(frozen=True)
class ClassSplit(Node, kind="class split"):
    """Each character of a class is a match.

    `Whitespace`, `WhitespaceSplit`, `Punctuation`, `Digits` and `BertPreTokenizer` are made of it.
    """

    characters: Literal["whitespace", "punctuation", "numeric", "word"]
    behavior: Behavior


@dataclass(frozen=True)
class KnownSplit(Node, kind="known split"):
    """A split that has a fast path, by its key in `bpe_engine.PATTERNS`. It needs a `ByteBpe`."""

    name: str


@dataclass(frozen=True)
class Metaspace(Node, kind="metaspace"):
    replacement: str
    scheme: Scheme
    splits: bool


@dataclass(frozen=True)
class ByteLevel(Node, kind="byte level"):
    adds_space: bool
    splits: bool


@dataclass(frozen=True)
class UnicodeScripts(Node, kind="unicode scripts"):
    pass


@dataclass(frozen=True)
class FixedLength(Node, kind="fixed length"):
    length: int


# Metaspace and ByteLevel rewrite their pieces too, and the optimizer spells that out.
Splitter: TypeAlias = (
    Split
    | ClassSplit
    | KnownSplit
    | Metaspace
    | ByteLevel
    | UnicodeScripts
    | FixedLength
    | Prepend
    | Replace
)
