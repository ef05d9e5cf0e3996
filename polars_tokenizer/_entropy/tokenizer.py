"""`EOTTokenizer`. What needs numpy is imported on use, which keeps importing the package quick."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

from .._files import FilePath, check_size, write_atomically
from .._native import strings
from .._registry import content_reference, keep_engine
from .._tokenizer import Text, Tokenizer
from .settings import (
    DEFAULT_CONTEXT_WEIGHT,
    DEFAULT_MODE,
    Mode,
    checked_context_weight,
    checked_mode,
    checked_special_tokens,
)

if TYPE_CHECKING:
    from .._arrow import ArrowArray, ArrowStream
    from .._native.engine import EngineOwner
    from .model import Model
    from .tables import Tables

_TRAINED_NAME = "eot"


class EOTTokenizer(Tokenizer):
    """A lossless tokenizer, trained on `corpus`. Ids 0 to 255 are the bytes, so it takes any bytes.

    Args:
        corpus: A string, bytes, an iterable of them, or a Polars or Arrow column. No token is
            learned across two documents.
        vocab_size: The number of tokens, the 256 bytes included. A corpus too small to fill it
            warns and gives fewer.
        context_weight: How much the token before counts in the "likely" mode, from 0 to 10.
        verbose: Whether to report on the phases of training.
        show_progress: Whether to show progress, on a terminal only.
        special_tokens: Names that get the ids after the learned ones. Text never gives them.
        method: "dense", whose tokens may span words, or "words".
    """

    __slots__ = ("_mode", "_path", "_tables")

    def __init__(
        self,
        corpus: Text | Iterable[Text | None] | ArrowArray | ArrowStream,
        vocab_size: int = 8192,
        context_weight: float = DEFAULT_CONTEXT_WEIGHT,
        verbose: bool = False,
        show_progress: bool = True,
        special_tokens: Iterable[str] | None = None,
        *,
        method: str = "dense",
    ) -> None:
        context_weight = checked_context_weight(context_weight)
        names = () if special_tokens is None else checked_special_tokens(special_tokens)

        from .tables import build_tables
        from .trainer import train

        model = train(
            corpus, vocab_size, method=method, verbose=verbose, show_progress=show_progress
        )
        tables = build_tables(replace(model, special_tokens=names), context_weight)
        self._set_up(tables, DEFAULT_MODE, _TRAINED_NAME, None)

    @classmethod
    def from_file(  # type: ignore[override]
        cls, path: FilePath, context_weight: float | None = None
    ) -> EOTTokenizer:
        """Load a model that `save` or the package entropy-tokenizer wrote.

        `context_weight` replaces the saved weight, which is 0.3 in a file that holds none.
        """
        from .._loaders import eot, load

        if context_weight is not None:
            context_weight = checked_context_weight(context_weight)
        tokenizer = cast(EOTTokenizer, load(path, [eot]))
        return tokenizer._with_settings(context_weight=context_weight)

    def __len__(self) -> int:
        return self.vocab_size

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._name!r}: {len(self)} tokens, {self._mode}>"

    def __reduce__(self) -> tuple[Callable[..., Tokenizer], tuple[object, ...]]:
        tables = self._tables
        state = (tables.model, tables.context_weight, self._mode, self._name, self._path)
        return type(self)._unpickle, state

    @property
    def mode(self) -> Mode:
        """How `encode`, `count` and the column functions choose tokens."""
        return self._mode

    def with_mode(self, mode: Mode) -> Self:
        """Return a copy in another mode, which shares this one's tables.

        "likely" takes the most probable tokens, "dense" the fewest, and "greedy" the longest at
        each step.
        """
        return self._with_settings(mode=checked_mode(mode))

    def encode(self, text: Text, greedy: bool = False) -> list[int]:
        """Return the ids of `text` in this tokenizer's mode, or by the longest match."""
        return strings.encode(self._engine_for(greedy), text)

    def encode_with_offsets(
        self, text: Text, greedy: bool = False
    ) -> tuple[list[int], list[tuple[int, int]]]:
        """Return what `encode` does, and each token's half-open range in the text's bytes."""
        return strings.encode_with_offsets(self._engine_for(greedy), text)

    def encode_dense(self, text: Text) -> list[int]:
        """Return the fewest ids that spell `text`, whatever the mode."""
        return strings.encode(self._tables.engines["dense"], text)

    def get_special_token_id(self, name: str) -> int | None:
        """Return a special token's id, or None if there is none of that name."""
        return self._special_tokens.get(name)

    def save(self, path: FilePath) -> None:
        """Write the model, its context weight and its mode. A failure leaves an old file whole."""
        from . import model_file

        content = model_file.write(self._tables.model, self._tables.context_weight, self._mode)
        check_size(len(content))
        write_atomically(path, content)

    def to_huggingface(self, path: FilePath) -> None:
        """Write a `tokenizer.json` that gives this tokenizer's ids. The mode must be "dense"."""
        from . import huggingface

        if self._mode != "dense":
            raise ValueError(
                f"a tokenizer.json gives the ids of the dense mode, not those of the {self._mode} "
                'mode; use with_mode("dense"), both to export and to encode'
            )
        write_atomically(path, huggingface.write(self._tables.model))

    @classmethod
    def _from_model(
        cls,
        model: Model,
        context_weight: float = DEFAULT_CONTEXT_WEIGHT,
        mode: Mode = DEFAULT_MODE,
        *,
        name: str = _TRAINED_NAME,
        path: str | None = None,
    ) -> Self:
        """`model` must be valid, and `path` the absolute path of a file that holds it."""
        from .tables import build_tables

        return cls.__new__(cls)._set_up(build_tables(model, context_weight), mode, name, path)

    @classmethod
    def _unpickle(
        cls, model: Model, context_weight: float, mode: Mode, name: str, path: str | None
    ) -> Self:
        tokenizer = cls._from_model(model, context_weight, mode, name=name, path=path)
        # A serialized plan that names this tokenizer can now run here.
        keep_engine(tokenizer._reference, tokenizer._engine)
        return tokenizer

    def _with_settings(self, **settings: Any) -> Self:
        from .tables import build_tables

        tables, weight = self._tables, settings.get("context_weight")
        if weight is not None and weight != tables.context_weight:
            tables = build_tables(tables.model, checked_context_weight(weight))
        mode = settings.get("mode", self._mode)
        return type(self).__new__(type(self))._set_up(tables, mode, self._name, self._path)

    def _set_up(self, tables: Tables, mode: Mode, name: str, path: str | None) -> Self:
        self._tables, self._mode, self._path = tables, mode, path
        reference = content_reference(
            f"eot-{mode}-{tables.digest}", path, mode=mode, context_weight=tables.context_weight
        )
        specials = enumerate(tables.model.special_tokens, len(tables.model.tokens))
        super().__init__(
            name=name,
            reference=reference,
            engine=tables.engines[mode],
            special_tokens={special: id for id, special in specials},
        )
        return self

    def _engine_for(self, greedy: bool) -> EngineOwner:
        return self._tables.engines["greedy"] if greedy else self._engine
