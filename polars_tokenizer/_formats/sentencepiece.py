"""SentencePiece's `.model` files: BPE with byte fallback, on text that is not normalized."""

import math
import struct
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from .._native.models.bpe.canonical import ANY_ID
from .._spec.decoders import StripDecoder
from .._spec.models import MAX_VOCAB_SIZE, ByteBpe
from .._spec.normalizers import Prepend, Replace
from .._spec.stages import AddedToken, Stages
from .file import TokenizerFile
from .protobuf import FIXED32, Message

DESCRIPTION = "a SentencePiece model"

# Field numbers in sentencepiece_model.proto: of the model, a piece, the trainer and a normalizer.
_PIECES, _TRAINER, _NORMALIZER, _DENORMALIZER = 1, 2, 3, 5
_TEXT, _SCORE, _KIND = 1, 2, 3
_MODEL_TYPE, _WHITESPACE_AS_SUFFIX, _BYTE_FALLBACK = 3, 24, 35
_NAME, _CHARSMAP, _ADD_DUMMY_PREFIX, _REMOVE_EXTRA_WHITESPACES, _ESCAPE_WHITESPACES = range(1, 6)
_UNIGRAM, _BPE = 1, 2
_OTHER_MODEL_TYPES = {_UNIGRAM: "Unigram", 3: "word", 4: "character"}

_SPACE = "▁"
_BYTE_OF_PIECE = {f"<0x{byte:02X}>": byte for byte in range(256)}
# SentencePiece looks at no more matches of user-defined pieces at one place.
_MAX_NESTED_PIECES = 64


class _Kind(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class _Piece(NamedTuple):
    text: str
    score: float
    kind: int


def recognizes(file: TokenizerFile) -> bool:
    """Whether the file starts with a piece: a short text, and then its score or kind."""
    content = file.content
    if len(content) < 4 or content[0:3:2] != b"\n\n":
        return False
    return content[4 + content[3] : 5 + content[3]] in (b"\x15", b"\x18")


def load(file: TokenizerFile) -> Stages:
    model = Message(file.content)
    _check_settings(model)
    if len(model.repeated(_PIECES)) > MAX_VOCAB_SIZE:
        raise ValueError(f"the model has more pieces than the limit of {MAX_VOCAB_SIZE:,}")
    pieces = [_read_piece(id, Message(each)) for id, each in enumerate(model.repeated(_PIECES))]
    ids: dict[int, dict[str, int]] = {kind: {} for kind in _Kind}
    for id, piece in enumerate(pieces):
        ids[piece.kind][piece.text] = id
    _check_consistent(pieces, ids)
    _check_reproducible(ids)

    normal, user_defined = ids[_Kind.NORMAL], ids[_Kind.USER_DEFINED]
    tokens = [_decoded(piece) for piece in pieces]
    characters = [id for text, id in normal.items() if len(text) == 1]
    byte_ids = [ids[_Kind.BYTE][text] for text in _BYTE_OF_PIECE]
    for id in characters:
        if len(tokens[id]) == 1:
            byte_ids[tokens[id][0]] = id
    merged = _by_priority(pieces, normal, _user_defined_runs(user_defined))
    has_prefix = bool(model.message(_NORMALIZER).number(_ADD_DUMMY_PREFIX, default=True))
    specials = ids[_Kind.UNKNOWN] | ids[_Kind.CONTROL]
    return Stages(
        model=ByteBpe(
            tokens=tuple(tokens),
            byte_ids=tuple(byte_ids),
            merges=array("I", [part for id in merged for part in (ANY_ID, ANY_ID, id)]),
            characters=tuple(id for id in characters if len(tokens[id]) > 1),
        ),
        added=(
            *(AddedToken(text, id, is_special=True, hides=False) for text, id in specials.items()),
            *(
                AddedToken(text, id, is_normalized=True, is_normal_form=True)
                for text, id in user_defined.items()
                if _SPACE not in text
            ),
        ),
        normalizers=(Replace(_SPACE, " "), *[Prepend(" ")] * has_prefix),
        decoders=(StripDecoder(" ", 1, 0),) * has_prefix,
    )


def _unsupported(part: str) -> ValueError:
    return ValueError(f"a SentencePiece model with {part} is not supported")


def _check_settings(model: Message) -> None:
    if not (model.repeated(_TRAINER) and model.repeated(_NORMALIZER)):
        raise ValueError("the file is cut short: the SentencePiece model's settings are missing")
    trainer, normalizer = model.message(_TRAINER), model.message(_NORMALIZER)
    model_type = trainer.number(_MODEL_TYPE, default=_UNIGRAM)
    if model_type != _BPE:
        name = _OTHER_MODEL_TYPES.get(model_type, model_type)
        raise ValueError(f"SentencePiece's {name} model type is not supported, only BPE")
    rule = normalizer.string(_NAME).decode(errors="replace")
    is_present = {
        f"a precompiled_charsmap (the normalization {rule!r})": normalizer.string(_CHARSMAP),
        "remove_extra_whitespaces": normalizer.number(_REMOVE_EXTRA_WHITESPACES, default=True),
        "escape_whitespaces off": not normalizer.number(_ESCAPE_WHITESPACES, default=True),
        "treat_whitespace_as_suffix": trainer.number(_WHITESPACE_AS_SUFFIX),
        "byte_fallback off": not trainer.number(_BYTE_FALLBACK),
        "a denormalizer": model.message(_DENORMALIZER).string(_CHARSMAP),
    }
    if parts := [part for part, present in is_present.items() if present]:
        raise _unsupported(" and ".join(parts))


def _read_piece(id: int, piece: Message) -> _Piece:
    try:
        text = piece.string(_TEXT).decode()
    except UnicodeDecodeError:
        raise ValueError(f"piece {id} is not UTF-8") from None
    (score,) = struct.unpack("<f", piece.string(_SCORE, FIXED32) or bytes(4))
    kind = piece.number(_KIND, default=_Kind.NORMAL)
    if not text:
        raise ValueError(f"piece {id} is empty")
    if math.isnan(score):
        raise ValueError(f"the score of piece {id} is not a number")
    if not _Kind.NORMAL <= kind <= _Kind.BYTE:
        raise ValueError(f"piece {id} has the unknown type {kind}")
    return _Piece(text, score, kind)


def _check_consistent(pieces: Iterable[_Piece], ids: Mapping[int, Mapping[str, int]]) -> None:
    for text, count in Counter(piece.text for piece in pieces).items():
        if count > 1:
            raise ValueError(f"the piece {text!r} is defined {count} times")
    if len(ids[_Kind.UNKNOWN]) != 1:
        raise ValueError(f"the model has {len(ids[_Kind.UNKNOWN])} unknown pieces instead of one")
    if odd := ids[_Kind.BYTE].keys() ^ _BYTE_OF_PIECE.keys():
        fault = "missing" if min(odd) in _BYTE_OF_PIECE else "not a byte"
        raise ValueError(f"the byte piece {min(odd)!r} is {fault}")


def _check_reproducible(ids: Mapping[int, Mapping[str, int]]) -> None:
    normal, user_defined = ids[_Kind.NORMAL], ids[_Kind.USER_DEFINED]
    if _SPACE not in normal:
        raise _unsupported(f"no normal piece {_SPACE!r}")
    faults: dict[str, Iterable[str]] = {
        "an unused piece": ids[_Kind.UNUSED],
        # SentencePiece would give its id for that character in a text.
        "a control piece of one character": (
            text for text in (*ids[_Kind.CONTROL], *ids[_Kind.UNKNOWN]) if len(text) == 1
        ),
        "a plain space in a piece": (text for text in (*normal, *user_defined) if " " in text),
        # SentencePiece merges such a character before it falls back to bytes.
        "a character that occurs only within longer pieces": sorted(
            set("".join(normal)).difference(normal, user_defined)
        ),
        f"over {_MAX_NESTED_PIECES} user-defined pieces that start alike": _too_nested(
            user_defined
        ),
    }
    for part, examples in faults.items():
        for example in examples:
            raise _unsupported(f"{part} ({example!r})")


def _too_nested(texts: Iterable[str]) -> Iterable[str]:
    prefixes: list[str] = []
    for text in sorted(texts):
        while prefixes and not text.startswith(prefixes[-1]):
            prefixes.pop()
        prefixes.append(text)
        if len(prefixes) > _MAX_NESTED_PIECES:
            yield text


def _decoded(piece: _Piece) -> bytes:
    if piece.kind == _Kind.BYTE:
        return bytes([_BYTE_OF_PIECE[piece.text]])
    if piece.kind in (_Kind.CONTROL, _Kind.UNKNOWN):
        return piece.text.encode()
    return piece.text.replace(_SPACE, " ").encode()


def _user_defined_runs(user_defined: Mapping[str, int]) -> list[int]:
    """Return the ids of the user-defined runs of spaces, longest first.

    Added tokens are matched before a space and U+2581 become one, so these can't be among them.
    But if they have every length from two up, merging them first takes the longest match too.
    """
    runs = sorted((text for text in user_defined if _SPACE in text), key=len)
    for length, text in enumerate(runs, start=2):
        if text != _SPACE * length:
            raise _unsupported(f"{_SPACE!r} in a user-defined piece ({text!r})")
    return [user_defined[text] for text in reversed(runs)]


def _by_priority(
    pieces: list[_Piece], normal: Mapping[str, int], runs: Collection[int]
) -> list[int]:
    """Return the ids that merging makes, by falling priority."""
    # User-defined runs merge no further, and they leave no two spaces for a normal piece.
    merged = [
        pieces[id]
        for text, id in normal.items()
        if len(text) > 1 and not (runs and 2 * _SPACE in text)
    ]
    merged.sort(key=lambda piece: (-piece.score, -len(piece.text)))
    harmless = _tied_runs(merged)
    for first, second in pairwise(merged):
        if first.score == second.score and not {first, second} <= harmless:
            raise _unsupported(f"pieces of equal score ({first.text!r} and {second.text!r})")
    return [*runs, *(normal[piece.text] for piece in merged)]


def _tied_runs(merged: Iterable[_Piece]) -> set[_Piece]:
    """Return the runs of spaces if they share one score, and no other piece holds two spaces.

    SentencePiece merges the leftmost of tied pairs; we merge the longest. Here that is the same:
    such runs merge only with each other and from the left, so the choice is between the newest
    token with the one before it, that token with one space, and two spaces. Those come in the
    order of both place and length, and two of equal length are one piece.
    """
    runs = {piece for piece in merged if 2 * _SPACE in piece.text}
    is_tied = len({piece.score for piece in runs}) == 1
    return runs if is_tied and not any(piece.text.strip(_SPACE) for piece in runs) else set()
