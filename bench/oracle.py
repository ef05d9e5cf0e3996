"""tiktoken's answers, cached by dataset hash, and the digests by which results are compared."""

import hashlib
import json
import os
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from bench.cache import cached, tiktoken_cache
from bench.datasets import Dataset, read_column, write_column

if TYPE_CHECKING:
    from tiktoken import Encoding


@dataclass(frozen=True)
class Answer:
    ids_path: Path
    tokens: int
    counts_digest: str
    ids_digest: str


def digest_counts(counts: Iterable[int]) -> str:
    return hashlib.sha256(array("I", counts)).hexdigest()


def digest_ids(rows: Any) -> str:
    """The digest of an Arrow array of id lists."""
    digest = hashlib.sha256(rows.value_lengths().to_numpy().astype("uint32"))
    digest.update(rows.flatten().to_numpy().astype("uint32"))
    return digest.hexdigest()


def tiktoken_encoding(tokenizer: str) -> "Encoding":
    import tiktoken

    os.environ["TIKTOKEN_CACHE_DIR"] = str(tiktoken_cache())
    return tiktoken.get_encoding(tokenizer)


def _encode(encoding: "Encoding", text: str) -> list[int]:
    # tiktoken's regex overflows on a huge run of one blank, which every pattern leaves whole.
    if text.isspace() and len(set(text)) == 1:
        return encoding._encode_single_piece(text)
    return encoding.encode_ordinary(text)


def answer(dataset: Dataset, tokenizer: str) -> Answer:
    def write(folder: Path) -> None:
        import numpy as np
        import pyarrow as pa

        encoding = tiktoken_encoding(tokenizer)
        rows = [np.array(_encode(encoding, text), np.uint32) for text in read_column(dataset.path)]
        ids = pa.array(rows, pa.large_list(pa.uint32()))
        folder.mkdir()
        write_column(pl.Series(ids), folder / "ids.arrow")
        facts = {
            "tokens": sum(map(len, rows)),
            "counts_digest": digest_counts(map(len, rows)),
            "ids_digest": digest_ids(ids),
        }
        (folder / "facts.json").write_text(json.dumps(facts))

    folder = cached(f"answers/{version('tiktoken')}-{tokenizer}-{dataset.sha256[:24]}", write)
    return Answer(folder / "ids.arrow", **json.loads((folder / "facts.json").read_text()))
