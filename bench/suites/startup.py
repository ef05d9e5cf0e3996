"""The time from after `import polars` to the first count."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from bench import datasets
from bench.contenders import RUST_ENVIRONMENT, US, counting_case, load_expression, load_rust_count
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, chosen, compare, provenance
from bench.worker import Case, Figures, Operation

TEXT = "How long does the first count take?"


def first_count(load: Callable[[str], Operation], case: Case) -> Figures:
    start = time.perf_counter()
    counts = load(case.tokenizer)(pl.DataFrame({"text": [TEXT]}))
    return {"first": time.perf_counter() - start, "digest": digest_counts(counts)}


OURS = Contender(US, partial(first_count, partial(load_expression, "count")))
PEERS = (
    Contender("rust-plugin", partial(first_count, load_rust_count), environment=RUST_ENVIRONMENT),
)


def run(options: Options) -> Iterator[Row]:
    for tokenizer in options.tokenizer:
        case = counting_case(datasets.dataset("one-sentence", lambda: [TEXT]), tokenizer)
        entries = compare([OURS, *chosen(PEERS, options)], case, options)
        for runs in entries:
            yield {
                "contender": runs.contender.name,
                "startup_ms": runs.median("first", 1e3),
                "our_lead": runs.ratio(entries[0]),
                **provenance(runs),
            }
