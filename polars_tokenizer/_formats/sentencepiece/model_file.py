"""Read a `.model` file, and check what SentencePiece itself requires of it."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum

from ..._spec.models import MAX_VOCAB_SIZE
from ..._spec.normalizers import SentencePieceNormalizer
from ..protobuf import BYTES, FIXED32, Message, read_field

# Field numbers in sentencepiece_model.proto: of the model, a piece, the trainer and a normalizer.
_PIECES, _TRAINER, _NORMALIZER, _DENORMALIZER = 1, 2, 3, 5
_TEXT, _SCORE, _KIND = 1, 2, 3
_MODEL_TYPE, _WHITESPACE_AS_SUFFIX, _BYTE_FALLBACK, _UNKNOWN_SURFACE = 3, 24, 35, 44
_CONTROL_FIELDS = {"bos_token": (46, "<s>"), "eos_token": (47, "</s>"), "pad_token": (48, "<pad>")}
_CHARSMAP, _ADD_DUMMY_PREFIX, _REMOVE_EXTRA_WHITESPACES, _ESCAPE_WHITESPACES = range(2, 6)
_UNIGRAM, _BPE = 1, 2
_OTHER_MODEL_TYPES = {3: "word", 4: "character"}

BYTE_OF_PIECE = {f"<0x{byte:02X}>": byte for byte in range(256)}
# SentencePiece looks at no more matches of user-defined pieces at one place.
_MAX_NESTED_PIECES = 64


class Kind(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


@dataclass(frozen=True)
class ModelFile:
    is_bpe: bool
    # The pieces, by id. The scores are an array("f").
    texts: tuple[str, ...]
    scores: "array[float]"
    # The ids of the pieces of each kind, by text.
    ids: Mapping[int, Mapping[str, int]]
    has_byte_fallback: bool
    normalizer: SentencePieceNormalizer
    # The ids of "unk_token", and of "bos_token", "eos_token" and "pad_token" where they exist.
    named_ids: Mapping[str, int]
    # What the unknown piece decodes to.
    unknown_surface: str


def unsupported(part: str) -> ValueError:
    return ValueError(f"a SentencePiece model with {part} is not supported")


def read_model(content: bytes) -> ModelFile:
    encoded, scores, other_kinds, settings = _read_fields(content)
    if not (settings.repeated(_TRAINER) and settings.repeated(_NORMALIZER)):
        raise ValueError("the file is cut short: the SentencePiece model's settings are missing")
    trainer, normalizer = settings.message(_TRAINER), settings.message(_NORMALIZER)
    model_type = trainer.number(_MODEL_TYPE, default=_UNIGRAM)
    if model_type not in (_UNIGRAM, _BPE):
        name = _OTHER_MODEL_TYPES.get(model_type, model_type)
        raise ValueError(
            f"SentencePiece's {name} model type is not supported, only BPE and Unigram"
        )
    if settings.message(_DENORMALIZER).string(_CHARSMAP):
        raise unsupported("a denormalizer")
    if any(map(math.isnan, scores)):
        id = list(map(math.isnan, scores)).index(True)
        raise ValueError(f"the score of piece {id} is not a number")
    texts = _decoded(encoded)
    ids = _ids_by_kind(texts, other_kinds)
    has_byte_fallback = bool(trainer.number(_BYTE_FALLBACK))
    _check_kinds(ids, has_byte_fallback)
    return ModelFile(
        is_bpe=model_type == _BPE,
        texts=texts,
        scores=scores,
        ids=ids,
        has_byte_fallback=has_byte_fallback,
        normalizer=SentencePieceNormalizer(
            charsmap=normalizer.string(_CHARSMAP),
            adds_space=bool(normalizer.number(_ADD_DUMMY_PREFIX, default=True)),
            removes_extra_spaces=bool(normalizer.number(_REMOVE_EXTRA_WHITESPACES, default=True)),
            escapes_spaces=bool(normalizer.number(_ESCAPE_WHITESPACES, default=True)),
            space_is_suffix=bool(trainer.number(_WHITESPACE_AS_SUFFIX)),
            protected=tuple(ids[Kind.USER_DEFINED]),
        ),
        named_ids=_named_ids(trainer, ids),
        unknown_surface=[" ⁇ ".encode(), *trainer.repeated(_UNKNOWN_SURFACE)][-1].decode(
            errors="replace"
        ),
    )


def _read_fields(content: bytes) -> "tuple[list[bytes], array[float], dict[int, int], Message]":
    """Return the pieces' texts, their scores, the kinds that are not normal, and all the rest."""
    texts: list[bytes] = []
    scores, rest = bytearray(), bytearray()
    other_kinds = {}
    at, end = 0, len(content)
    while at < end:
        # Nearly every piece is a short text and then a score, which needs no general parser.
        size = content[at + 1] if at + 1 < end else 0
        stop = at + 2 + size
        if (
            7 <= size < 0x80
            and stop <= end
            and content[at] == content[at + 2] == 0x0A
            and content[at + 3] == size - 7
            and content[stop - 5] == 0x15
        ):
            texts.append(content[at + 4 : stop - 5])
            scores += content[stop - 4 : stop]
        else:
            field, wire_type, value, stop = read_field(content, at)
            if (field, wire_type) == (_PIECES, BYTES) and isinstance(value, bytes):
                piece = Message(value)
                if (kind := piece.number(_KIND, default=Kind.NORMAL)) != Kind.NORMAL:
                    other_kinds[len(texts)] = kind
                texts.append(piece.string(_TEXT))
                scores += piece.string(_SCORE, FIXED32) or bytes(4)
            else:
                rest += content[at:stop]
        if len(texts) > MAX_VOCAB_SIZE:
            raise ValueError(f"the model has more pieces than the limit of {MAX_VOCAB_SIZE:,}")
        at = stop
    return texts, array("f", scores), other_kinds, Message(bytes(rest))


def _decoded(encoded: list[bytes]) -> tuple[str, ...]:
    if b"" in encoded:
        raise ValueError(f"piece {encoded.index(b'')} is empty")
    try:
        return tuple(map(bytes.decode, encoded))
    except UnicodeDecodeError as error:
        raise ValueError(f"piece {encoded.index(error.object)} is not UTF-8") from None


def _ids_by_kind(
    texts: tuple[str, ...], other_kinds: Mapping[int, int]
) -> dict[int, dict[str, int]]:
    ids: dict[int, dict[str, int]] = {kind: {} for kind in Kind}
    normal = ids[Kind.NORMAL] = dict(zip(texts, range(len(texts)), strict=True))
    if len(normal) < len(texts):
        text, count = Counter(texts).most_common(1)[0]
        raise ValueError(f"the piece {text!r} is defined {count} times")
    for id, kind in other_kinds.items():
        if kind not in ids:
            raise ValueError(f"piece {id} has the unknown type {kind}")
        ids[kind][texts[id]] = normal.pop(texts[id])
    return ids


def _check_kinds(ids: Mapping[int, Mapping[str, int]], has_byte_fallback: bool) -> None:
    if len(ids[Kind.UNKNOWN]) != 1:
        raise ValueError(f"the model has {len(ids[Kind.UNKNOWN])} unknown pieces instead of one")
    if ids[Kind.BYTE] and not has_byte_fallback:
        raise ValueError("the model has byte pieces, but its byte_fallback is off")
    if has_byte_fallback and (odd := ids[Kind.BYTE].keys() ^ BYTE_OF_PIECE.keys()):
        fault = "missing" if min(odd) in BYTE_OF_PIECE else "not a byte"
        raise ValueError(f"the byte piece {min(odd)!r} is {fault}")
    for text in _too_nested(ids[Kind.USER_DEFINED]):
        raise unsupported(
            f"over {_MAX_NESTED_PIECES} user-defined pieces that start alike ({text!r})"
        )


def _too_nested(texts: Iterable[str]) -> Iterable[str]:
    prefixes: list[str] = []
    for text in sorted(texts):
        while prefixes and not text.startswith(prefixes[-1]):
            prefixes.pop()
        prefixes.append(text)
        if len(prefixes) > _MAX_NESTED_PIECES:
            yield text


def _named_ids(trainer: Message, ids: Mapping[int, Mapping[str, int]]) -> dict[str, int]:
    named = {"unk_token": min(ids[Kind.UNKNOWN].values())}
    for name, (field, default) in _CONTROL_FIELDS.items():
        text = trainer.string(field).decode(errors="replace") or default
        if text in ids[Kind.CONTROL]:
            named[name] = ids[Kind.CONTROL][text]
    return named
