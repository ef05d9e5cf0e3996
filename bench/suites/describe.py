"""The memory that `describe` takes to stream a Parquet file of copies of the first corpus."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from bench import datasets, oracle
from bench.cache import cached
from bench.contenders import import_ours
from bench.options import Options
from bench.protocol import Contender, Row, Runs, alternate, provenance
from bench.worker import Case, Figures, MemoryMeter

COPIES = (10, 30)
ROW_GROUP_BYTES = 8e6


def parquet_copies(dataset: datasets.Dataset, copies: int) -> Path:
    def write(path: Path) -> None:
        import pyarrow.parquet as pq

        table = datasets.read_column(dataset.path).to_frame().to_arrow()
        group_rows = max(1, round(dataset.rows * ROW_GROUP_BYTES / dataset.bytes))
        with pq.ParquetWriter(path, table.schema) as writer:
            for _ in range(copies):
                writer.write_table(table, group_rows)

    return cached(f"files/{dataset.name}-{copies}-copies.parquet", write)


def describe_file(path: Path, case: Case) -> Figures:
    memory, start = MemoryMeter(), time.perf_counter()
    table = import_ours().describe(pl.scan_parquet(path), tokenizer=case.tokenizer)
    seconds = time.perf_counter() - start
    return {"first": seconds, "memory": memory.peak_added(), "digest": str(table["total"].item())}


def run(options: Options) -> Iterator[Row]:
    dataset, tokenizer = datasets.corpus(options.corpus[0], options.megabytes), options.tokenizer[0]
    for copies in COPIES:
        path = parquet_copies(dataset, copies)
        case = Case(dataset, tokenizer, str(copies * oracle.answer(dataset, tokenizer).tokens))
        runs = Runs(Contender("describe", partial(describe_file, path)), case)
        alternate([runs], 1, options.timeout)
        yield {
            "text_mb": copies * dataset.bytes / 1e6,
            "file_mb": path.stat().st_size / 1e6,
            "seconds": runs.median("first"),
            "added_mb": runs.median("memory"),
            **provenance(runs),
        }
