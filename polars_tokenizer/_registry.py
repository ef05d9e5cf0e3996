"""Engines by reference: the name that a request, or a serialized plan, knows an engine by.

A reference says what the engine's content is, never where it lives in memory. A bundled
vocabulary's reference is its name.
"""

import os
import threading

from . import _bundled
from ._catalog import is_model, tokenizer_name_of
from ._native.engine import EngineOwner

DEFAULT_NAME = "o200k_base"

_engines: dict[str, EngineOwner] = {}
# Polars' threads all meet an engine at once, and only one of them should load it.
_loading = threading.Lock()


def bundled_name(name: object, model: str | None) -> str:
    """Return the bundled vocabulary that a tokenizer's or a model's name selects."""
    if model is not None:
        if name is not None:
            raise ValueError("pass tokenizer or model, not both")
        return tokenizer_name_of(model)
    if name is None:
        return DEFAULT_NAME
    if not isinstance(name, str):
        raise ValueError(f"tokenizer must be a name or a Tokenizer, not {type(name).__name__}")
    if name in _bundled.NAMES:
        return name
    if is_model(name):
        raise ValueError(f"{name!r} is a model, not a tokenizer; pass model={name!r}")

    from difflib import get_close_matches

    nearest = get_close_matches(name.lower(), _bundled.NAMES, n=len(_bundled.NAMES), cutoff=0)
    raise ValueError(f"unknown tokenizer {name!r}; the nearest names are {', '.join(nearest)}")


def find_engine(reference: str) -> EngineOwner:
    """Return an engine, loading it on first use. It then lives as long as the process."""
    if reference not in _engines:
        with _loading:
            if reference not in _engines:
                _engines[reference] = _bundled.load_engine(bundled_name(reference, None))
    return _engines[reference]


def keep_engine(reference: str, engine: EngineOwner) -> None:
    """Keep an engine that a request names, since a lazy plan can outlive its `Tokenizer`."""
    _engines.setdefault(reference, engine)


def loaded_names() -> list[str]:
    """Return the bundled vocabularies that have been loaded so far."""
    return [name for name in _bundled.NAMES if name in _engines]


def _reset_lock() -> None:
    """Forget a load that was under way, on another thread, when the process forked."""
    global _loading
    _loading = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)
