"""Checks on the arguments of column functions, made when an expression is built."""

import operator
from typing import SupportsIndex

from .._request import Argument, pack_request
from .._tokenizer import Tokenizer, engine_reference

MAX_LIMIT = 2**62


def engine_request(
    kernel: str,
    tokenizer: str | Tokenizer | None,
    model: str | None,
    strict: bool,
    *arguments: Argument,
) -> bytes:
    """Return the request for a kernel that uses a tokenizer."""
    require_bool("strict", strict)
    require_one_model(model)
    return pack_request(kernel, engine_reference(tokenizer, model), strict, *arguments)


def require_one_model(model: object) -> None:
    """Raise ValueError if a function that takes a single model is given anything but a name."""
    if model is not None and not isinstance(model, str):
        raise ValueError(
            f"model must be a model's name, not {type(model).__name__}; only count, total, "
            "count_messages and the cost functions take a model per row"
        )


def require_bool(name: str, value: object) -> None:
    """Raise ValueError unless `value` is True or False."""
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be True or False, not {value!r}")


def require_int(name: str, value: object, lowest: int, highest: int) -> int:
    """Return `value` as an int if it is an integer in this inclusive range. A bool is not."""
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        number = operator.index(value)
        if lowest <= number <= highest:
            return number
    raise ValueError(f"{name} must be an integer from {lowest:,} to {highest:,}, not {value!r}")


def require_limit(name: str, value: object) -> int:
    """Return a limit of at least 1. One too large to matter is lowered to fit 64 bits."""
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        number = operator.index(value)
        if number >= 1:
            return min(number, MAX_LIMIT)
    raise ValueError(f"{name} must be an integer of at least 1, not {value!r}")


def require_choice(name: str, value: object, *choices: str) -> None:
    """Raise ValueError unless `value` is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
