"""The reference libraries' ids for an open tokenizer, cached by dataset hash."""

import json
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from bench.cache import cached
from bench.datasets import Dataset, read_column, write_column
from tools.open_tokenizers import MODEL_NAMES, fetch

BATCH_ROWS = 1000


# Qwen 3 with another limit on digits, which no library has a fast path for.
UNKNOWN_PATTERN = "qwen3-unknown-pattern"


def plain_file(name: str) -> Path:
    """The tokenizer's file without stored padding and truncation, which some peers would apply."""
    if name in MODEL_NAMES:
        return fetch(name)

    def write(path: Path) -> None:
        document = json.loads(fetch(name.removesuffix("-unknown-pattern")).read_bytes())
        if name == UNKNOWN_PATTERN:
            pattern = document["pre_tokenizer"]["pretokenizers"][0]["pattern"]
            pattern["Regex"] = pattern["Regex"].replace(r"|\p{N}|", r"|\p{N}{1,2}|_+|")
        elif not (document["padding"] or document["truncation"]):
            shutil.copy(fetch(name), path)
            return
        document |= {"padding": None, "truncation": None}
        path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")

    return cached(f"plain-tokenizers/{name}.json", write)


@lru_cache(maxsize=1)
def reference_tokenizer(name: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(plain_file(name)))
    tokenizer.encode_special_tokens = True
    return tokenizer


def reference_encoder(name: str) -> Callable[[list[str]], list[list[int]]]:
    if name in MODEL_NAMES:
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_file=str(fetch(name)))
        return lambda texts: processor.encode(texts, num_threads=1)
    encode = reference_tokenizer(name).encode_batch_fast
    return lambda texts: [row.ids for row in encode(texts, add_special_tokens=False)]


def reference_ids(dataset: Dataset, name: str) -> pl.Series:
    def write(path: Path) -> None:
        encode, texts = reference_encoder(name), read_column(dataset.path)
        batches = (texts[at : at + BATCH_ROWS] for at in range(0, len(texts), BATCH_ROWS))
        ids = (pl.Series(encode(batch.to_list()), dtype=pl.List(pl.UInt32)) for batch in batches)
        write_column(pl.concat(ids), path)

    return read_column(cached(f"answers/{name}-{dataset.sha256[:24]}.arrow", write))
