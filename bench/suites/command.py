"""The command line on a large Parquet file, against the same Polars streaming query.

Both use every thread, in a fresh process. The time starts before our package is imported, and the
peak is the whole process's resident memory. Chunks are written to Parquet with Zstandard by both.
"""

import argparse
import hashlib
import io
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import polars as pl

from bench import corpora
from bench.cache import CACHE, cached
from bench.contenders import import_ours
from bench.datasets import Dataset
from bench.options import Options, positive_float
from bench.protocol import Contender, Row, Runs, alternate, provenance
from bench.worker import Case, Figures, MemoryMeter

ON_REQUEST = True
COMMANDS = ("count", "stats", "chunk")
CHUNK_TOKENS = 512
# Seconds. A pass over the file takes longer than those that `--timeout` is for.
TIMEOUT = 1800

# Given a command, a case and a file for chunks, it returns the figures that both ways must share.
Way = Callable[[str, Case, Path], list[int]]
STATISTICS = ("rows", "total", "p50", "p95", "max")


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--file-megabytes", type=positive_float, default=2000, metavar="MB", help="of text (2000)"
    )


def large_file(megabytes: float) -> Dataset:
    """Copies of all the corpora, each shuffled, as Polars writes them by default."""

    def write(path: Path) -> None:
        rows = pl.concat(
            pl.read_parquet(corpora.path(name)).with_columns(corpus=pl.lit(name))
            for name in corpora.CORPORA
        )
        size = pl.col("text").str.len_bytes().cast(pl.Int64)
        copies: list[pl.DataFrame] = []
        missing = megabytes * 1e6
        while missing > 0:
            copy = rows.sample(fraction=1, shuffle=True, seed=len(copies))
            copies.append(copy.filter(size.cum_sum() - size < missing))
            missing -= copies[-1].select(size.sum()).item()
        pl.concat(copies).lazy().with_row_index("id").sink_parquet(path)

    path = cached(f"files/corpora-{megabytes:g}.parquet", write)
    sizes = pl.col("text").str.len_bytes().cast(pl.Int64)
    rows, size = (
        pl.scan_parquet(path).select(pl.len(), sizes.sum()).collect(engine="streaming").row(0)
    )
    with path.open("rb") as file:
        return Dataset(path.stem, path, rows, size, hashlib.file_digest(file, "sha256").hexdigest())


def by_command(command: str, case: Case, output: Path) -> list[int]:
    import_ours()
    from polars_tokenizer._cli import main

    flags = ["-n", str(CHUNK_TOKENS), "-o", str(output)] if command == "chunk" else []
    with redirect_stdout(io.StringIO()) as printed:
        if main([command, str(case.dataset.path), "-t", case.tokenizer, "--json", *flags]):
            raise RuntimeError("the command failed")
    result = json.loads(printed.getvalue())
    return [result[name] for name in {"count": ["tokens"], "stats": STATISTICS}.get(command, [])]


def by_query(command: str, case: Case, output: Path) -> list[int]:
    tokens = import_ours()
    table = pl.scan_parquet(case.dataset.path)
    if command == "count":
        total = tokens.count("text", case.tokenizer).cast(pl.Int64).sum()
        return [table.select(total).collect(engine="streaming").item()]
    if command == "stats":
        summary = tokens.describe(table, "text", tokenizer=case.tokenizer)
        return list(summary.select(STATISTICS).row(0))
    chunks = tokens.chunk("text", CHUNK_TOKENS, tokenizer=case.tokenizer)
    exploded = table.with_row_index("row").with_columns(chunks).explode("text")
    exploded.drop_nulls("text").unnest("text").sink_parquet(output, engine="streaming")
    return []


def measure(way: Way, command: str, case: Case) -> Figures:
    memory = MemoryMeter()
    with tempfile.TemporaryDirectory(dir=CACHE / "files") as folder:
        output = Path(folder, "chunks.parquet")
        start, cpu_start = time.perf_counter(), time.process_time()
        result = way(command, case, output)
        figures: Figures = {
            "first": time.perf_counter() - start,
            "cpu": time.process_time() - cpu_start,
            "peak": memory.baseline + memory.peak_added(),
        }
        if output.exists():
            numbers = pl.col("id", "row", "start", "end", "token_count").cast(pl.Int64)
            digest = pl.struct(numbers, "corpus", "text").hash().sum()
            result = [pl.scan_parquet(output).select(digest).collect(engine="streaming").item()]
    return {**figures, "digest": result}


def run(options: Options) -> Iterator[Row]:
    dataset = large_file(options.file_megabytes)
    threads = os.cpu_count() or 1
    for tokenizer in options.tokenizer:
        case = Case(dataset, tokenizer, None)
        for command in COMMANDS:
            ours, query = (
                Runs(Contender(name, partial(measure, way, command), threads), case)
                for name, way in ((command, by_command), ("Polars", by_query))
            )
            alternate([ours, query], options.pairs, TIMEOUT)
            if len({tuple(run["digest"]) for run in ours.samples + query.samples}) > 1:
                ours.failure = f"{command}: the result differs from the query's"
                ours.samples.clear()
            yield {
                "command": command,
                "seconds": ours.median("first"),
                "polars_seconds": query.median("first"),
                "time_ratio": ours.ratio(query),
                "cpu_ratio": ours.ratio(query, "cpu"),
                "peak_mb": ours.median("peak"),
                "polars_peak_mb": query.median("peak"),
                **provenance(ours, query),
            }
