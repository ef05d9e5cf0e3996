"""The stages that turn a piece into tokens. Unless noted, each is as in `tokenizers`."""

from array import array
from collections.abc import Set
from dataclasses import dataclass
from itertools import compress, count
from typing import TypeAlias

from .node import Node

# A file's ids must be below this, so that a few bytes can't ask for gigabytes.
MAX_VOCAB_SIZE = 1 << 22
# In a Unigram model, an unknown character scores this much less than any token.
UNKNOWN_PENALTY = 10.0


@dataclass(frozen=True)
class Vocabulary(Node, kind="vocabulary"):
    # By id, as the file spells them. Empty for an id that is not in use.
    spellings: tuple[str, ...]
    # The ids that are in use although their spelling is empty.
    empty_ids: tuple[int, ...] = ()

    def ids_of(self, wanted: Set[str]) -> dict[str, int]:
        """Return the ids of those of these spellings that are in use, but for the empty one.

        Of equal spellings, the last counts.
        """
        found = compress(count(), map(wanted.__contains__, self.spellings))
        return {self.spellings[id]: id for id in found if self.spellings[id]}


@dataclass(frozen=True)
class Bpe(Node, kind="spelled bpe"):
    vocabulary: Vocabulary
    # An array("I") of the left, right and merged id of each merge, by falling priority.
    merges: "array[int]"
    unknown: str | None = None
    fuses_unknown: bool = False
    has_byte_fallback: bool = False
    # Before each character of a piece but the first, and after the last.
    prefix: str = ""
    suffix: str = ""
    ignores_merges: bool = False
    # The tokens that start as one symbol, longest first, as SentencePiece's user-defined pieces do.
    whole_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class ByteBpe(Node, kind="byte bpe"):
    """BPE whose tokens are the text's own bytes, as in tiktoken. It has the fastest engine."""

    # By id. Empty for one that is not in use. A byte-fallback token is its byte.
    tokens: tuple[bytes, ...]
    # The id that each byte starts as. None if the byte is dropped.
    byte_ids: tuple[int | None, ...]
    # As in `Bpe`. With `canonical.ANY_ID` on the left, any two tokens that spell the merged one do.
    merges: "array[int]"
    # The ids of the characters of several bytes that start as one symbol, as in SentencePiece.
    characters: tuple[int, ...] = ()
    # The ids that a piece becomes at once if it spells them, even if merging would not get there.
    whole_pieces: tuple[int, ...] = ()


@dataclass(frozen=True)
class WordPiece(Node, kind="wordpiece"):
    vocabulary: Vocabulary
    unknown: str
    prefix: str
    max_characters: int


@dataclass(frozen=True)
class WordLevel(Node, kind="wordlevel"):
    vocabulary: Vocabulary
    unknown: str


@dataclass(frozen=True)
class Unigram(Node, kind="unigram"):
    vocabulary: Vocabulary
    # An array("d"), by id.
    scores: "array[float]"
    unknown_id: int | None
    has_byte_fallback: bool = False
    # Whether sums are 32-bit and unknown characters are not looked up again, as in `sentencepiece`.
    is_sentencepiece: bool = False
    # The ids whose spelling in a text does not give them.
    unmatched_ids: tuple[int, ...] = ()
    # The score of an unknown character. None to derive it from the lowest of `scores`.
    unknown_score: float | None = None


Model: TypeAlias = Bpe | ByteBpe | WordPiece | WordLevel | Unigram
