"""Counting across rows, length, cardinality, content, dtype, tokenizer and threads.

Each case is one process. Its content is a corpus, cut into rows of the wanted length.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import product

from bench import corpora, datasets, oracle
from bench.contenders import counting_case, our_count
from bench.options import Options, positive_float, positive_int
from bench.protocol import Contender, Row, Runs, alternate, provenance

ON_REQUEST = True
DTYPES = ("String", "Binary", "Categorical", "Enum")


class TooLargeError(Exception):
    """A case is skipped for its size."""


def share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 1")
    return float(text)


def add_arguments(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--rows", nargs="+", type=positive_int, default=[1000, 100_000], help="(1000 100000)")
    add("--length", nargs="+", type=positive_int, default=[64, 4096], help="bytes a row (64 4096)")
    add("--cardinality", nargs="+", type=share, default=[1.0, 0.01], help="distinct share (1 0.01)")
    add("--dtype", nargs="+", choices=DTYPES, default=DTYPES[::2], help="(String Categorical)")
    add("--threads", nargs="+", type=positive_int, default=[1, 2], help="(1 2)")
    add("--size-limit", type=positive_float, default=64, metavar="MB", help="skip above this (64)")


@cache
def corpus_bytes(corpus: str) -> bytes:
    return "\n".join(corpora.load(corpus)).encode()


def distinct_values(corpus: str, length: int, count: int) -> list[str]:
    """Different stretches of `length` bytes, less any character that a cut breaks."""
    text = corpus_bytes(corpus)
    values: set[str] = set()
    for start in range(0, len(text) - length + 1, length):
        values.add(text[start : start + length].decode(errors="ignore"))
        if len(values) == count:
            return sorted(values)
    raise TooLargeError("the corpus has too little distinct text")


def make_dataset(corpus: str, rows: int, length: int, distinct: int) -> datasets.Dataset:
    return datasets.dataset(
        f"{corpus}-{rows}x{length}B-{distinct}-distinct",
        lambda: datasets.repeated(distinct_values(corpus, length, distinct), rows),
    )


def measure(dataset: datasets.Dataset, options: Options) -> Iterator[Row]:
    for tokenizer, dtype, threads in product(options.tokenizer, options.dtype, options.threads):
        contender = Contender(f"{dtype} on {threads}", our_count(dtype), threads)
        runs = Runs(contender, counting_case(dataset, tokenizer))
        alternate([runs], 1, options.timeout)
        yield {
            "dtype": dtype,
            "threads": threads,
            "bytes": dataset.bytes,
            "rows_s": runs.rate(dataset.rows),
            "first_mb_s": runs.mb_per_s(),
            "tokens_s": runs.rate(oracle.answer(dataset, tokenizer).tokens),
            "cores_busy": runs.median(lambda run: run["cpu"] / run["first"]),
            "load_ms": runs.median("load", 1e3),
            "first_ms": runs.median("first", 1e3),
            "second_ms": runs.median("second", 1e3),
            "added_mb": runs.median("memory"),
            "peak_mb": runs.median("peak_memory"),
            **provenance(runs),
        }


def run(options: Options) -> Iterator[Row]:
    shapes = product(options.corpus, options.rows, options.length, options.cardinality)
    for corpus, rows, length, cardinality in shapes:
        distinct = max(1, round(rows * cardinality))
        shape: Row = {"corpus": corpus, "rows": rows, "length": length, "distinct": distinct}
        try:
            if rows * length > options.size_limit * 1e6:
                raise TooLargeError(f"over --size-limit {options.size_limit:g}")
            dataset = make_dataset(corpus, rows, length, distinct)
        except TooLargeError as reason:
            yield shape | {"skipped": str(reason)}
        else:
            yield from (shape | row for row in measure(dataset, options))
