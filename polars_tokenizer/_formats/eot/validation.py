"""Turn the values in a model file, of either format, into a `Model`, or say what is wrong."""

import reprlib
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..._spec.settings import checked_special_tokens
from ..._spec.trained import LOWEST_LOG_PROB, MAX_TOKEN_BYTES, MAX_VOCAB_SIZE, Model

Kind = TypeVar("Kind")

_KIND_NAMES: dict[type, str] = {list: "a list", dict: "an object", str: "text", int: "an integer"}


def field(record: object, key: str, where: str = "the model") -> Any:
    """Return one member of a JSON object."""
    if not isinstance(record, dict):
        raise ValueError(f"{where} must be an object, not {reprlib.repr(record)}")
    if key not in record:
        raise ValueError(f"{where} has no {key!r}")
    return record[key]


def typed_field(record: object, key: str, kind: type[Kind], where: str = "the model") -> Kind:
    value = field(record, key, where)
    if type(value) is not kind:
        raise ValueError(
            f"{key!r} of {where} must be {_KIND_NAMES[kind]}, not {reprlib.repr(value)}"
        )
    return value


def check_token_count(count: int) -> None:
    if not 256 <= count <= MAX_VOCAB_SIZE:
        raise ValueError(f"a model has 256 to {MAX_VOCAB_SIZE:,} tokens, not {count:,}")


def check_id(stated: object, position: int) -> None:
    if type(stated) is not int:
        raise ValueError(
            f"the id of token {position} must be an integer, not {reprlib.repr(stated)}"
        )
    if stated != position:
        raise ValueError(
            f"the token at position {position} has the id {reprlib.repr(stated)}; "
            "tokens must be in order of id, with none missing"
        )


def checked_model(
    *,
    tokens: Sequence[bytes],
    log_probs: Sequence[Any],
    lefts: Sequence[Any],
    rights: Sequence[Any],
    bigram_log_probs: Sequence[Any],
    unseen_bigram_log_prob: object,
    special_tokens: object,
) -> Model:
    """Bigrams may come in any order."""
    _check_tokens(tokens)
    if not len(lefts) == len(rights) == len(bigram_log_probs):
        raise ValueError(
            f"the bigrams have {len(lefts):,} left ids, {len(rights):,} right ids and "
            f"{len(bigram_log_probs):,} log_probs"
        )
    sides = [_ids(lefts, "left", len(tokens)), _ids(rights, "right", len(tokens))]
    order = np.lexsort(sides[::-1])
    bigrams = np.column_stack(sides)[order]
    repeats = bigrams[1:][(bigrams[1:] == bigrams[:-1]).all(axis=1)]
    if len(repeats):
        raise ValueError(f"the bigram {tuple(repeats[0].tolist())} is listed twice")
    return Model(
        tokens=tuple(tokens),
        log_probs=_log_probs(log_probs, "the log_prob of token {}"),
        bigrams=bigrams,
        bigram_log_probs=_log_probs(bigram_log_probs, "the log_prob of bigram {}")[order],
        unseen_bigram_log_prob=_log_probs([unseen_bigram_log_prob], "unseen_log_prob").item(),
        special_tokens=checked_special_tokens(special_tokens),
    )


def _check_tokens(tokens: Sequence[bytes]) -> None:
    check_token_count(len(tokens))
    ids: dict[bytes, int] = {}
    for id, token in enumerate(tokens):
        if id < 256 and token != bytes([id]):
            raise ValueError(f"token {id} must be the byte {id}, not {reprlib.repr(token)}")
        if not 1 <= len(token) <= MAX_TOKEN_BYTES:
            raise ValueError(
                f"token {id} must have 1 to {MAX_TOKEN_BYTES:,} bytes, not {len(token):,}"
            )
        if ids.setdefault(token, id) != id:
            raise ValueError(f"tokens {ids[token]} and {id} are both {reprlib.repr(token)}")


def _ids(values: Sequence[Any], side: str, token_count: int) -> NDArray[np.uint32]:
    for index, value in enumerate(values):
        if type(value) is not int or not 0 <= value < token_count:
            raise ValueError(
                f"the {side} id of bigram {index} must be from 0 to {token_count - 1}, "
                f"not {reprlib.repr(value)}"
            )
    return np.array(values, np.uint32)


def _log_probs(values: Sequence[Any], subject: str) -> NDArray[np.float64]:
    for index, value in enumerate(values):
        if type(value) not in (float, int) or not LOWEST_LOG_PROB <= value <= 0:
            raise ValueError(
                f"{subject.format(index)} must be a number from {LOWEST_LOG_PROB:g} to 0, "
                f"not {reprlib.repr(value)}"
            )
    return np.array(values, np.float64)
