"""The stages that turn tokens' spellings into text, as in `tokenizers`."""

from dataclasses import dataclass
from typing import TypeAlias

from .node import Node
from .normalizers import Replace


@dataclass(frozen=True)
class ByteLevelDecoder(Node, kind="byte level decoder"):
    pass


@dataclass(frozen=True)
class ByteFallback(Node, kind="byte fallback"):
    pass


@dataclass(frozen=True)
class Fuse(Node, kind="fuse"):
    pass


@dataclass(frozen=True)
class StripDecoder(Node, kind="strip decoder"):
    character: str
    start: int
    stop: int


@dataclass(frozen=True)
class MetaspaceDecoder(Node, kind="metaspace decoder"):
    replacement: str
    drops_prefix: bool


@dataclass(frozen=True)
class WordPieceDecoder(Node, kind="wordpiece decoder"):
    prefix: str
    cleans_up: bool


@dataclass(frozen=True)
class SuffixDecoder(Node, kind="suffix decoder"):
    """`BPEDecoder`."""

    suffix: str


@dataclass(frozen=True)
class CtcDecoder(Node, kind="ctc decoder"):
    padding: str
    word_delimiter: str
    cleans_up: bool


Decoder: TypeAlias = (
    ByteLevelDecoder
    | ByteFallback
    | Fuse
    | StripDecoder
    | MetaspaceDecoder
    | WordPieceDecoder
    | SuffixDecoder
    | CtcDecoder
    | Replace
)
