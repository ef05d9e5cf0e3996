"""What a user chooses for a tokenizer beside its model, checked alike in arguments and files."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from numbers import Real

from .trained import MAX_CONTEXT_WEIGHT, MAX_TOKEN_BYTES, Mode

MODES: tuple[Mode, ...] = ("likely", "dense", "greedy")
DEFAULT_MODE: Mode = "likely"
DEFAULT_CONTEXT_WEIGHT = 0.3
MAX_SPECIAL_TOKENS = 1 << 16


def checked_mode(value: object) -> Mode:
    for mode in MODES:
        if isinstance(value, str) and value == mode:
            return mode
    raise ValueError(f"mode must be 'likely', 'dense' or 'greedy', not {reprlib.repr(value)}")


def checked_context_weight(value: object) -> float:
    # NaN fails the last comparison.
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or value < 0
        or not value <= MAX_CONTEXT_WEIGHT
    ):
        raise ValueError(
            f"context_weight must be a number from 0 to {MAX_CONTEXT_WEIGHT:g}, "
            f"not {reprlib.repr(value)}"
        )
    return float(value)


def checked_special_tokens(value: object) -> tuple[str, ...]:
    # A set's order, and so its ids, would change from run to run. A mapping's ids would be lost.
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Set | Mapping):
        raise ValueError(f"special_tokens must be a list of strings, not {type(value).__name__}")
    names: dict[str, None] = {}
    for name in value:
        if not isinstance(name, str):
            raise ValueError(f"special_tokens must hold strings, not {reprlib.repr(name)}")
        subject = f"the special token {reprlib.repr(name)}"
        try:
            size = len(name.encode())
        except UnicodeEncodeError:
            raise ValueError(f"{subject} has a lone surrogate") from None
        if not 1 <= size <= MAX_TOKEN_BYTES:
            raise ValueError(f"{subject} must have 1 to {MAX_TOKEN_BYTES:,} bytes, not {size:,}")
        if name in names:
            raise ValueError(f"{subject} is listed twice")
        if len(names) == MAX_SPECIAL_TOKENS:
            raise ValueError(f"special_tokens can hold at most {MAX_SPECIAL_TOKENS:,} names")
        names[str(name)] = None
    return tuple(names)
