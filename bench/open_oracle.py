"""The reference libraries' ids for an open tokenizer, cached by dataset hash."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from bench.cache import cached
from bench.datasets import Dataset, read_column, write_column
from tools.open_tokenizers import MODEL_NAMES, fetch

BATCH_ROWS = 1000


def reference_encoder(name: str) -> Callable[[list[str]], list[list[int]]]:
    if name in MODEL_NAMES:
        from sentencepiece import SentencePieceProcessor

        processor = SentencePieceProcessor(model_file=str(fetch(name)))
        return lambda texts: processor.encode(texts, num_threads=1)

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch(name)))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return lambda texts: [
        row.ids for row in tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    ]


def reference_ids(dataset: Dataset, name: str) -> pl.Series:
    def write(path: Path) -> None:
        encode, texts = reference_encoder(name), read_column(dataset.path)
        batches = (texts[at : at + BATCH_ROWS] for at in range(0, len(texts), BATCH_ROWS))
        ids = (pl.Series(encode(batch.to_list()), dtype=pl.List(pl.UInt32)) for batch in batches)
        write_column(pl.concat(ids), path)

    return read_column(cached(f"answers/{name}-{dataset.sha256[:24]}.arrow", write))
