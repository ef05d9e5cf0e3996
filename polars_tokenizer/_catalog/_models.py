"""The model registry: exact model names and their tokenizers."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Changes whenever models.json does.
MODEL_REGISTRY_VERSION = "2026-09-24"


@cache
def _registry() -> dict[str, dict[str, str]]:
    entries: dict[str, dict[str, str]] = json.loads(
        Path(__file__).with_name("models.json").read_bytes()
    )
    return entries


def tokenizer_names() -> dict[str, str]:
    """Return every known model's name, sorted, with the name of its bundled tokenizer."""
    return {model: entry["tokenizer"] for model, entry in _registry().items()}


def models() -> "pl.DataFrame":
    """Return the names that `model=` accepts, as columns `model`, `owner` and `tokenizer`."""
    import polars as pl

    return pl.DataFrame([{"model": model, **entry} for model, entry in _registry().items()])


def is_model(name: object) -> bool:
    """Return whether the registry has exactly this name."""
    return isinstance(name, str) and name in _registry()


def require_model(model: object) -> None:
    """Raise ValueError, with the nearest names, unless the registry has `model`."""
    if is_model(model):
        return
    if not isinstance(model, str):
        raise ValueError(f"model must be a model's name, not {type(model).__name__}")
    if any(model == entry["tokenizer"] for entry in _registry().values()):
        raise ValueError(f"{model!r} is a tokenizer, not a model; pass it as tokenizer=")

    from difflib import get_close_matches

    nearest = get_close_matches(model.lower(), _registry(), n=3, cutoff=0)
    raise ValueError(f"unknown model {model!r}; the nearest names are {', '.join(nearest)}")


def tokenizer_name_of(model: str) -> str:
    """Return the name of the bundled tokenizer that `model` uses."""
    require_model(model)
    return _registry()[model]["tokenizer"]
