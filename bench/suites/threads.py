"""Counting with two threads against one, on the first corpus chosen and on one huge row.

The calls of growing size show from where threads pay. Below the size at which the package starts
them, the speedup is 1 by design.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import polars as pl

from bench import datasets
from bench.contenders import as_halves, counting_case, digest_count_arrays, load_compute, our_count
from bench.options import Options
from bench.protocol import Contender, Row, compare, provenance
from bench.worker import Operation, Passes

HUGE_ROW_MEGABYTES = 50
CALL_KILOBYTES = (64, 160, 320, 1000, 4000)
ALL_CALLS_MEGABYTES = 12


def as_batches(kilobytes: int, column: pl.Series) -> list[Any]:
    array = column.to_arrow()
    rows = max(1, round(len(array) * kilobytes * 1e3 / int(column.str.len_bytes().sum())))
    return [array[start : start + rows] for start in range(0, len(array), rows)]


def as_one_batch(column: pl.Series) -> list[Any]:
    return [column.to_arrow()]


def load_serial(tokenizer: str) -> Operation:
    count = load_compute("count", tokenizer)
    return lambda arrays: [count(array) for array in arrays]


def load_python_threads(tokenizer: str) -> Operation:
    count, pool = load_compute("count", tokenizer), ThreadPoolExecutor(2)
    return lambda arrays: list(pool.map(count, arrays))


def native_threads(job: Passes) -> list[Contender]:
    return [Contender("one thread", job), Contender("two threads", job, threads=2)]


# Polars copies the value of a one-row frame, on one thread, before it runs any expression.
ARROW_COUNT = Passes(as_one_batch, load_serial, digest_count_arrays)

# The package's own limit stays at one, so that any gain comes from releasing the GIL.
PYTHON_THREADS = [
    Contender("one thread", Passes(as_halves, load_serial, digest_count_arrays)),
    Contender("two threads", Passes(as_halves, load_python_threads, digest_count_arrays)),
]


def run(options: Options) -> Iterator[Row]:
    corpus = options.corpus[0]
    column = datasets.corpus(corpus, options.megabytes)
    row = datasets.huge_row(min(HUGE_ROW_MEGABYTES, options.megabytes))
    sample = datasets.corpus(corpus, min(ALL_CALLS_MEGABYTES, options.megabytes))
    row_name = f"one {row.bytes / 1e6:.2g} MB row"
    workloads = [
        (f"{corpus} column", column, native_threads(our_count())),
        (f"{row_name}, Polars", row, native_threads(our_count())),
        (f"{row_name}, Arrow", row, native_threads(ARROW_COUNT)),
        (f"{corpus}, Python threads", column, PYTHON_THREADS),
    ]
    for kilobytes in CALL_KILOBYTES:
        if kilobytes * 1e3 <= sample.bytes:
            job = Passes(partial(as_batches, kilobytes), load_serial, digest_count_arrays)
            workloads.append((f"{corpus}, {kilobytes} KB a call", sample, native_threads(job)))

    for tokenizer in options.tokenizer:
        for name, dataset, contenders in workloads:
            one, two = compare(contenders, counting_case(dataset, tokenizer), options)
            yield {
                "workload": name,
                "one_thread_mb_s": one.mb_per_s(),
                "two_threads_mb_s": two.mb_per_s(),
                "speedup": one.ratio(two),
                "second_speedup": one.ratio(two, "second"),
                "cores_busy": two.median(lambda run: run["cpu"] / run["first"]),
                **provenance(one, two),
            }
