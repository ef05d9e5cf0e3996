"""Resident memory that counting adds on one thread, and its growth over 10,000 calls.

Memory hardly varies between runs, so each row is measured once.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from bench import datasets
from bench.contenders import counting_case, import_ours, load_compute, load_expression
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, Runs, alternate, provenance
from bench.worker import Case, Figures, MemoryMeter, Operation

CALLS, SETTLING_CALLS = 10_000, 1_000
CALL_MEGABYTES = 0.002
ERRORS = (ValueError, TypeError, pl.exceptions.ComputeError)


def count_all(cases: list[Case], _: Case) -> Figures:
    """Count corpus after corpus in one process, and note the peak so far after each."""
    frames = [case.column().to_frame() for case in cases]
    memory = MemoryMeter()
    count = load_expression("count", cases[0].tokenizer)
    results, peaks = [], []
    for frame in frames:
        results.append(count(frame))
        peaks.append(memory.peak_added())
    if list(map(digest_counts, results)) != [case.expected for case in cases]:
        raise RuntimeError("wrong result")
    return {"peaks": peaks, "digest": cases[0].expected}


def through_polars(tokenizer: str) -> Operation:
    count = load_expression("count", tokenizer)
    return lambda column: count(column.to_frame())


def through_arrow(tokenizer: str) -> Operation:
    count = load_compute("count", tokenizer)
    return lambda column: count(column.to_arrow()).to_pylist()


def through_strings(tokenizer: str) -> Operation:
    count = import_ours().get_tokenizer(tokenizer).count
    return lambda column: [count(value) for value in column]


def call_repeatedly(load: Callable[[str], Operation], case: Case) -> Figures:
    """Make every call on fresh buffers, so that a reference kept to an input shows as growth."""
    count, texts = load(case.tokenizer), case.column().to_list()
    bad_inputs: list[list[Any]] = [[*map(str.encode, texts), b"\xff"], [1.5] * len(texts)]

    def call(times: int) -> None:
        for index in range(times):
            count(pl.Series("text", texts))
            try:
                count(pl.Series("text", bad_inputs[index % 2]))
            except ERRORS:
                continue
            raise RuntimeError("bad input was accepted")

    call(SETTLING_CALLS)
    memory = MemoryMeter()
    call(CALLS)
    return {"growth": memory.added(), "digest": digest_counts(count(case.column()))}


ENTRANCES = {"Polars": through_polars, "Arrow": through_arrow, "Tokenizer": through_strings}


def run(options: Options) -> Iterator[Row]:
    for tokenizer in options.tokenizer:
        corpora = [datasets.corpus(name, options.megabytes) for name in options.corpus]
        cases = [counting_case(dataset, tokenizer) for dataset in corpora]
        runs = Runs(Contender("all corpora", partial(count_all, cases)), cases[0])
        alternate([runs], 1, options.timeout)
        for index, dataset in enumerate(corpora):
            yield {
                "workload": f"{'then' if index else 'load and count'} {options.corpus[index]}",
                "added_mb": runs.samples[0]["peaks"][index] if runs.samples else None,
                **provenance(runs),
                "dataset_bytes": dataset.bytes,
                "dataset_sha256": dataset.sha256,
            }

        case = counting_case(datasets.corpus("short", CALL_MEGABYTES), tokenizer)
        for name, load in ENTRANCES.items():
            runs = Runs(Contender(name, partial(call_repeatedly, load)), case)
            alternate([runs], 1, options.timeout)
            yield {
                "workload": f"{name}: {CALLS:,} calls and as many failing ones",
                "added_mb": runs.median("growth"),
                **provenance(runs),
            }
