"""What every BPE file format is read into, and the tokenizer that it makes."""

import hashlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import accumulate
from typing import Literal

from .._bundled import unicode_classes
from .._native.bpe import MISSING_ID, BpeEngine
from .._native.canonical import canonical_merges
from .._native.engine import EngineOwner
from .._native.lexicon import Lexicon
from .._native.nfc import Nfc
from .._native.pipeline import MASK_ID, PipelineEngine
from .._registry import content_reference, keep_engine
from .._tokenizer import Tokenizer

# A file's ids must be below this, so that a few bytes can't ask for gigabytes.
MAX_VOCAB_SIZE = 1 << 22


@dataclass(frozen=True)
class Description:
    """A BPE tokenizer, whatever file it came from. Every id is an index of `tokens`."""

    # What each id decodes to, special and added ones too; empty if it is not in use. Where the file
    # writes a space as U+2581, it is a space here, and a byte-fallback token is its byte.
    tokens: Sequence[bytes]
    # The id that each byte starts as. None if the byte is dropped.
    byte_ids: Sequence[int | None]
    # An array("I") of the left, right and merged id of each merge, by falling priority. With
    # `canonical.ANY_ID` on the left, any two tokens that spell the merged one will do.
    merges: "array[int]"
    # A key of `_native.bpe.PATTERNS`. With "none", no byte may be dropped.
    pattern: str
    # The class of each code point, for the pattern.
    classes: bytes = field(default_factory=unicode_classes)
    # The ids of the characters of several bytes that start as one symbol, as in SentencePiece.
    characters: Sequence[int] = ()
    # The ids that a piece becomes at once if it spells them, even if merging would not get there.
    whole_pieces: Sequence[int] = ()
    # Matched in the raw text, leftmost and then longest. A mask is matched but stays text.
    added: Mapping[bytes, int] = field(default_factory=dict)
    masks: Sequence[bytes] = ()
    special_tokens: Mapping[str, int] = field(default_factory=dict)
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
    def is_lossless(self) -> bool:
        can_drop = any(self.byte_ids[byte] is None for byte in _UTF8_BYTES)
        return not (self.nfc or self.has_metaspace or self.prefix or can_drop) and all(
            self.tokens[id] == text for text, id in self.added.items()
        )


_UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))


class FileTokenizer(Tokenizer):
    """A BPE tokenizer from a file. A pickle holds all of it, and needs the file no more."""

    __slots__ = ("_description", "_origin")

    def __init__(
        self, description: Description, name: str, path: str, settings: Mapping[str, str]
    ) -> None:
        """`settings` are what `from_file` needs, besides `path`, to load it again."""
        super().__init__(
            name=name,
            reference=content_reference(_digest(description), path, **settings),
            engine=_build_engine(description),
            special_tokens=dict(description.special_tokens),
        )
        self._description = description
        self._origin = (name, path, dict(settings))

    def __reduce__(self) -> tuple[Callable[..., Tokenizer], tuple[object, ...]]:
        return _unpickle, (self._description, *self._origin)

    @property
    def is_lossless(self) -> bool:
        return self._description.is_lossless


def _unpickle(
    description: Description, name: str, path: str, settings: Mapping[str, str]
) -> Tokenizer:
    tokenizer = FileTokenizer(description, name, path, settings)
    keep_engine(tokenizer._reference, tokenizer._engine)
    return tokenizer


def _digest(description: Description) -> str:
    digest = hashlib.sha256()
    for name in (each.name for each in fields(description)):
        value = getattr(description, name)
        part = bytes(value) if isinstance(value, array | bytes) else repr(value).encode()
        digest.update(len(part).to_bytes(8, "little") + part)
    return digest.hexdigest()


def _build_engine(description: Description) -> EngineOwner:
    engine = _build_bpe(description)
    # Masks matter only where there is something for them to hide.
    words = dict.fromkeys(description.masks, MASK_ID) | dict(description.added)
    if not (
        description.added
        or description.nfc
        or description.has_metaspace
        or description.prefix
        or description.drops_first_space
    ):
        return engine
    return PipelineEngine(
        engine,
        added=Lexicon(words) if description.added else None,
        nfc=Nfc() if description.nfc else None,
        prefix=description.prefix,
        prefixes_a_space=description.prefixes_a_space,
        has_metaspace=description.has_metaspace,
        drops_first_space=description.drops_first_space,
    )


def _build_bpe(description: Description) -> BpeEngine:
    tokens = description.tokens
    byte_ids = [MISSING_ID if id is None else id for id in description.byte_ids]
    tables = {
        "blob": b"".join(tokens),
        "offsets": array("I", accumulate(map(len, tokens), initial=0)).tobytes(),
        "byte_ids": array("I", byte_ids).tobytes(),
        "characters": array("I", description.characters).tobytes(),
    }
    merges = canonical_merges(**tables, candidates=description.merges.tobytes())
    unmerged = set(description.whole_pieces).difference(array("I", merges)[2::3], byte_ids)
    return BpeEngine(
        blob=tables["blob"],
        offsets=tables["offsets"],
        byte_ids=tables["byte_ids"],
        characters=tables["characters"],
        merges=merges,
        pattern=description.pattern,
        classes=description.classes,
        unmerged=Lexicon({tokens[id]: id for id in sorted(unmerged)}) if unmerged else None,
    )
