"""The stages that rewrite a text. Unless noted, each is its namesake in `tokenizers`."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .node import Node
from .patterns import Pattern


@dataclass(frozen=True)
class UnicodeForm(Node, kind="unicode form"):
    form: Literal["NFC", "NFD", "NFKC", "NFKD"]


@dataclass(frozen=True)
class Lowercase(Node, kind="lowercase"):
    pass


@dataclass(frozen=True)
class StripAccents(Node, kind="strip accents"):
    pass


@dataclass(frozen=True)
class Nmt(Node, kind="nmt"):
    pass


@dataclass(frozen=True)
class BertNormalizer(Node, kind="bert normalizer"):
    cleans_text: bool
    pads_chinese: bool
    strips_accents: bool
    lowercases: bool


@dataclass(frozen=True)
class Strip(Node, kind="strip"):
    left: bool
    right: bool


@dataclass(frozen=True)
class Prepend(Node, kind="prepend"):
    """An empty text stays empty. The pre-tokenizers that add a prefix need the two options."""

    prefix: str
    unless_present: bool = False
    # Only before text that comes from the row's first character.
    first_only: bool = False


@dataclass(frozen=True)
class Replace(Node, kind="replace"):
    pattern: Pattern
    content: str


@dataclass(frozen=True)
class ByteSpelling(Node, kind="byte spelling"):
    """Write each byte in GPT-2's alphabet, as the normalizer `ByteLevel` does."""


@dataclass(frozen=True)
class Precompiled(Node, kind="precompiled"):
    charsmap: bytes


@dataclass(frozen=True)
class SentencePieceNormalizer(Node, kind="sentencepiece normalizer"):
    """As `sentencepiece` runs it, on the longest prefix that `charsmap` has a rule for."""

    charsmap: bytes
    adds_space: bool
    removes_extra_spaces: bool
    escapes_spaces: bool
    space_is_suffix: bool = False
    # The user-defined pieces, which it leaves alone.
    protected: tuple[str, ...] = ()


Normalizer: TypeAlias = (
    UnicodeForm
    | Lowercase
    | StripAccents
    | Nmt
    | BertNormalizer
    | Strip
    | Prepend
    | Replace
    | ByteSpelling
    | Precompiled
    | SentencePieceNormalizer
)
