"""Counting a column on one thread."""

from collections.abc import Iterator
from itertools import product

from bench import datasets
from bench.contenders import (
    GIGATOKEN_COUNT,
    RUST_ENVIRONMENT,
    TIKTOKEN,
    US,
    as_frame,
    counting_case,
    load_rust_count,
    our_count,
)
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Passes

RUST_COUNT = Passes(as_frame, load_rust_count, digest_counts)
PEERS = (
    Contender("gigatoken", GIGATOKEN_COUNT),
    Contender("rust-plugin", RUST_COUNT, environment=RUST_ENVIRONMENT),
    TIKTOKEN,
)


def run(options: Options) -> Iterator[Row]:
    contenders = [Contender(US, our_count()), *chosen(PEERS, options)]
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        case = counting_case(datasets.corpus(corpus, options.megabytes), tokenizer)
        yield from throughput_rows(corpus, compare(contenders, case, options))
