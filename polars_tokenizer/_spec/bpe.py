"""What every BPE file format is read into."""

from array import array
from dataclasses import dataclass
from typing import Literal

from .alphabet import UTF8_BYTES
from .node import Node

# A file's ids must be below this, so that a few bytes can't ask for gigabytes.
MAX_VOCAB_SIZE = 1 << 22


@dataclass(frozen=True)
class BpeSpec(Node, kind="bpe"):
    """A BPE tokenizer, whatever file it came from. Every id is an index of `tokens`."""

    # What each id decodes to, special and added ones too; empty if it is not in use. Where the file
    # writes a space as U+2581, it is a space here, and a byte-fallback token is its byte.
    tokens: tuple[bytes, ...]
    # The id that each byte starts as. None if the byte is dropped.
    byte_ids: tuple[int | None, ...]
    # An array("I") of the left, right and merged id of each merge, by falling priority. With
    # `canonical.ANY_ID` on the left, any two tokens that spell the merged one will do.
    merges: "array[int]"
    # A key of `bpe_engine.PATTERNS`. With "none", no byte may be dropped.
    pattern: str
    # The ids of the characters of several bytes that start as one symbol, as in SentencePiece.
    characters: tuple[int, ...] = ()
    # The ids that a piece becomes at once if it spells them, even if merging would not get there.
    whole_pieces: tuple[int, ...] = ()
    # Matched in the raw text, leftmost and then longest. A shadow is matched but stays text.
    added: tuple[tuple[bytes, int], ...] = ()
    shadows: tuple[bytes, ...] = ()
    specials: tuple[tuple[str, int], ...] = ()
    nfc: bool = False
    # Whether U+2581 in a text is a space.
    has_metaspace: bool = False
    # Where a space is put: before the whole text, or before the first or each of the passages
    # between added tokens. Unless `prefixes_a_space`, not before a passage that starts with one.
    prefix: Literal["text", "first passage", "passage"] | None = None
    prefixes_a_space: bool = False
    # Whether decoding takes one space off the start.
    drops_first_space: bool = False

    @property
    def special_tokens(self) -> dict[str, int]:
        return dict(self.specials)

    @property
    def is_lossless(self) -> bool:
        can_drop = any(self.byte_ids[byte] is None for byte in UTF8_BYTES)
        return not (self.nfc or self.has_metaspace or self.prefix or can_drop) and all(
            self.tokens[id] == text for text, id in self.added
        )
