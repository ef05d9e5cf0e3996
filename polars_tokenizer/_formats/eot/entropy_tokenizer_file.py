"""Read the model files of the package `entropy-tokenizer`."""

import reprlib
from typing import Any

from ..._spec.trained import Model
from .validation import check_id, check_token_count, checked_model, field, typed_field

_UNSEEN_BIGRAM_LOG_PROB = -10.0


def recognizes(document: dict[str, Any]) -> bool:
    return "format" not in document and "tokens" in document and "version" in document


def read(document: dict[str, Any]) -> Model:
    typed_field(document, "version", str)
    rows = typed_field(document, "tokens", list)
    specials = typed_field({"special_tokens": [], **document}, "special_tokens", list)
    # Special tokens are also the last rows of `tokens`.
    ordinary = len(rows) - len(specials)
    check_token_count(max(ordinary, 0))
    tokens = []
    for position, row in enumerate(rows):
        check_id(field(row, "id", f"token {position}"), position)
        tokens.append(_bytes(row, f"token {position}"))
    if (stated := typed_field(document, "vocab_size", int)) != len(rows):
        raise ValueError(f"vocab_size is {stated:,}, but there are {len(rows):,} tokens")
    bigrams = typed_field(document, "bigrams", list)
    return checked_model(
        tokens=tokens[:ordinary],
        log_probs=_column(rows[:ordinary], "log_prob", "token"),
        lefts=_column(bigrams, "left", "bigram"),
        rights=_column(bigrams, "right", "bigram"),
        bigram_log_probs=_column(bigrams, "log_prob", "bigram"),
        unseen_bigram_log_prob=_UNSEEN_BIGRAM_LOG_PROB,
        special_tokens=_special_names(specials, tokens),
    )


def _column(rows: list[Any], key: str, noun: str) -> list[Any]:
    return [field(row, key, f"{noun} {index}") for index, row in enumerate(rows)]


def _bytes(row: object, where: str) -> bytes:
    values = typed_field(row, "bytes", list, where)
    if not all(type(value) is int and 0 <= value < 256 for value in values):
        raise ValueError(f"the bytes of {where} must be from 0 to 255, not {reprlib.repr(values)}")
    return bytes(values)


def _special_names(specials: list[Any], tokens: list[bytes]) -> list[str]:
    """Return the names in order of id."""
    first = len(tokens) - len(specials)
    names: dict[int, str] = {}
    for index, row in enumerate(specials):
        name = typed_field(row, "name", str, f"special token {index}")
        where = f"the special token {reprlib.repr(name)}"
        id = typed_field(row, "id", int, where)
        if not first <= id < len(tokens) or id in names:
            raise ValueError(
                f"{where} has the id {id}, but special tokens must take the last ids, "
                f"{first} to {len(tokens) - 1}, one each"
            )
        if not _bytes(row, where) == tokens[id] == name.encode(errors="surrogatepass"):
            raise ValueError(f"the bytes of {where} and of token {id} must spell its name")
        names[id] = name
    return [names[id] for id in sorted(names)]
