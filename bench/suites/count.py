"""Counting a column on one thread."""

from collections.abc import Iterator
from itertools import product

from bench import datasets
from bench.contenders import (
    GIGATOKEN_COUNT,
    OTHERS,
    RUST_ENVIRONMENT,
    TIKTOKEN,
    US,
    as_frame,
    as_list,
    counting_case,
    load_fastokens_count,
    load_rust_count,
    our_count,
    peers_for,
)
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, compare, throughput_rows
from bench.worker import Passes

RUST_COUNT = Passes(as_frame, load_rust_count, digest_counts)
FASTOKENS_COUNT = Passes(as_list, load_fastokens_count, digest_counts)
PEERS = (
    Contender("gigatoken", GIGATOKEN_COUNT),
    Contender("fastokens", FASTOKENS_COUNT, environment=OTHERS, may_differ=True),
    Contender("rust-plugin", RUST_COUNT, environment=RUST_ENVIRONMENT),
    TIKTOKEN,
)


def run(options: Options) -> Iterator[Row]:
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        contenders = [Contender(US, our_count()), *peers_for(tokenizer, PEERS, options)]
        case = counting_case(datasets.corpus(corpus, options.megabytes), tokenizer)
        yield from throughput_rows(corpus, compare(contenders, case, options))
