"""The Tokenizer object, for single strings and Python lists."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, SupportsIndex

from ._build import build_engine
from ._errors import after_rows
from ._native import strings
from ._native.engine.engine import EngineOwner
from ._registry import bundled_name, find_engine, keep_engine, reference_of, shared_engine
from ._request import pack_request
from ._spec import BundledSpec, Origin, Spec
from ._text import Text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ._files import FilePath
    from ._view import TokenView


class Tokenizer:
    """Turns text into token ids and back. See `get_tokenizer`, `from_file` and `from_pretrained`.

    It is immutable, picklable and safe to share between threads. Text is `str`, or bytes-like and
    UTF-8. A lone surrogate counts as U+FFFD, and text that looks like a special token is ordinary
    text.
    """

    __slots__ = ("_engine", "_origin", "_reference", "_spec")

    # The subclass for each kind of spec that has one.
    _CLASSES: ClassVar[dict[type, type[Tokenizer]]] = {}

    def __init__(self) -> None:
        raise TypeError("use get_tokenizer, Tokenizer.from_file or Tokenizer.from_pretrained")

    @classmethod
    def _of(cls, spec: Spec, origin: Origin) -> Self:
        return cls.__new__(cls)._set_up(spec, origin)

    def _set_up(self, spec: Spec, origin: Origin) -> Self:
        self._spec, self._origin = spec, origin
        self._reference = reference_of(spec, origin)
        self._engine = shared_engine(self._reference, self._build)
        return self

    def _build(self) -> EngineOwner:
        return build_engine(self._spec)

    @classmethod
    def from_file(cls, path: FilePath, *, pattern: str | None = None) -> Tokenizer:
        """Load a tokenizer from a file, whose format is recognized by its content.

        It reads a BPE `tokenizer.json`, a SentencePiece BPE `.model`, an EOT model, or a
        `.tiktoken` rank file, for which `pattern` names the bundled tokenizer whose split it uses.
        A file that would not be reproduced exactly is a ValueError that names the part.
        """
        from ._formats import load

        return _tokenizer_of(load(path, pattern=pattern), origin_of(path, pattern))

    @classmethod
    def from_pretrained(cls, repo_id: str, *, revision: str | None = None) -> Tokenizer:
        """Load the `tokenizer.json` of a repository on the Hugging Face Hub.

        It needs the extra `hub`. The cache, the login and the errors of a download are those of
        `huggingface_hub`. `revision` is a branch, a tag or a commit.
        """
        from ._formats import load
        from ._formats.hub import download

        path = download(repo_id, revision)
        return _tokenizer_of(load(path), Origin(repo_id, os.path.realpath(path)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def __reduce__(self) -> tuple[Callable[..., Tokenizer], tuple[object, ...]]:
        if isinstance(self._spec, BundledSpec):
            return get_tokenizer, (self._spec.name,)
        from ._spec.encoding import encode

        origin = self._origin
        return unpickle, (type(self), encode(self._spec), origin.name, origin.path, origin.pattern)

    @property
    def name(self) -> str:
        """The tokenizer's name, such as "o200k_base"."""
        return self._origin.name

    @property
    def vocab_size(self) -> int:
        """The highest id plus one, special tokens included."""
        return self._engine.vocab_size

    @property
    def is_lossless(self) -> bool:
        """Whether decoding a text's ids always gives that text back."""
        return self._engine.is_lossless

    def special_tokens(self) -> list[tuple[str, int]]:
        """Return each special token's name and id, in order of id."""
        return sorted(self._spec.special_tokens.items(), key=lambda token: token[1])

    def count(self, text: Text) -> int:
        """Return the number of tokens in `text`, without building their ids."""
        return strings.count(self._engine, text)

    def encode(self, text: Text) -> list[int]:
        """Return the ids of `text`."""
        return strings.encode(self._engine, text)

    def encode_to_numpy(self, text: Text) -> NDArray[np.uint32]:
        """Return the ids of `text` as a uint32 array."""
        import numpy as np

        return np.frombuffer(strings.encode_packed(self._engine, text), dtype=np.uint32)

    def encode_with_offsets(self, text: Text) -> tuple[list[int], list[tuple[int, int]]]:
        """Return the ids of `text`, and each token's half-open range in its UTF-8 bytes."""
        return strings.encode_with_offsets(self._engine, text)

    def decode(self, ids: Iterable[SupportsIndex], *, skip_special_tokens: bool = False) -> str:
        """Return the text that `ids` stand for, with U+FFFD for broken UTF-8."""
        return strings.decode(self._engine, ids, skip_special_tokens)

    def decode_bytes(
        self, ids: Iterable[SupportsIndex], *, skip_special_tokens: bool = False
    ) -> bytes:
        """Return the bytes that `ids` stand for."""
        return strings.decode_bytes(self._engine, ids, skip_special_tokens)

    def count_batch(self, texts: Iterable[Text]) -> list[int]:
        """Return each text's number of tokens, using several threads for a large batch."""
        return self._run_batch("count", texts)

    def encode_batch(self, texts: Iterable[Text]) -> list[list[int]]:
        """Return each text's ids, using several threads for a large batch."""
        return self._run_batch("encode", texts)

    def decode_batch(
        self, rows: Iterable[Iterable[SupportsIndex]], *, skip_special_tokens: bool = False
    ) -> list[str]:
        """Return the text that each row of ids stands for."""
        return [strings.decode(self._engine, ids, skip_special_tokens) for ids in rows]

    def id_to_token(self, id: SupportsIndex) -> str:
        """Return one token's text, with U+FFFD for broken UTF-8."""
        return self.decode([id])

    def id_to_bytes(self, id: SupportsIndex) -> bytes:
        """Return one token's bytes."""
        return self.decode_bytes([id])

    def show(self, text: Text) -> TokenView:
        """Return a view of `text` cut into its tokens: coloured in a notebook, plain when printed.

        A long text is cut short, with a note.
        """
        from ._view import view_of

        return view_of(self.name, self.count(text), self.encode_with_offsets, text)

    def _run_batch(self, kernel: str, texts: Iterable[Text]) -> list[Any]:
        if isinstance(texts, Text):
            raise TypeError(f"{kernel}_batch takes a list of texts; for one text, use {kernel}")
        request = pack_request(kernel, self._reference, True)
        with after_rows(0):
            return strings.run_batch(self._engine, request, texts)


def origin_of(path: FilePath, pattern: str | None = None) -> Origin:
    return Origin(Path(path).stem, os.path.realpath(path), pattern)


def _tokenizer_of(spec: Spec, origin: Origin) -> Tokenizer:
    return Tokenizer._CLASSES.get(type(spec), Tokenizer)._of(spec, origin)


def unpickle(
    kind: type[Tokenizer], content: bytes, name: str, path: str | None, pattern: str | None
) -> Tokenizer:
    """Users' pickles name this function, so it keeps its place and its arguments."""
    from ._spec.encoding import decode

    return kept(kind._of(decode(content), Origin(name, path, pattern)))


def kept(tokenizer: Tokenizer) -> Tokenizer:
    """Keep a tokenizer's engine for good, so that any plan that names it can run here."""
    keep_engine(tokenizer._reference, tokenizer._engine)
    return tokenizer


_bundled_tokenizers: dict[str, Tokenizer] = {}


def get_tokenizer(name: str | None = None, *, model: str | None = None) -> Tokenizer:
    """Return a bundled tokenizer, by its own name or by the exact name of a model that uses it.

    The names are o200k_base (the default), cl100k_base, p50k_base and r50k_base.
    """
    if isinstance(name, Tokenizer):
        raise ValueError("get_tokenizer takes a name; this is a Tokenizer already")
    name = bundled_name(name, model)
    if name not in _bundled_tokenizers:
        find_engine(name)
        _bundled_tokenizers.setdefault(name, Tokenizer._of(BundledSpec(name), Origin(name)))
    return _bundled_tokenizers[name]


def engine_reference(tokenizer: str | Tokenizer | None, model: str | None) -> str:
    """Return the reference that a column function's arguments select, loading nothing."""
    if isinstance(tokenizer, Tokenizer) and model is None:
        return tokenizer._reference
    return bundled_name(tokenizer, model)
