"""Decoding a column of tiktoken's ids on one thread, in MB of text produced."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from bench import datasets, oracle
from bench.contenders import US, as_frame, as_list, load_expression
from bench.datasets import digest_texts
from bench.options import Options
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Case, Operation, Passes


def load_tiktoken_batch(tokenizer: str) -> Operation:
    return partial(oracle.tiktoken_encoding(tokenizer).decode_batch, num_threads=1)


def load_tiktoken_loop(tokenizer: str) -> Operation:
    """Spares tiktoken the future that `decode_batch` makes for each row."""
    decode = oracle.tiktoken_encoding(tokenizer).decode
    return lambda rows: [decode(ids) for ids in rows]


OURS = Contender(US, Passes(as_frame, partial(load_expression, "decode"), digest_texts))
PEERS = (
    Contender("tiktoken", Passes(as_list, load_tiktoken_batch, digest_texts)),
    Contender("tiktoken-loop", Passes(as_list, load_tiktoken_loop, digest_texts), on_request=True),
)


def run(options: Options) -> Iterator[Row]:
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        dataset = datasets.corpus(corpus, options.megabytes)
        case = Case(dataset, tokenizer, dataset.sha256, oracle.answer(dataset, tokenizer).ids_path)
        yield from throughput_rows(corpus, compare([OURS, *chosen(PEERS, options)], case, options))
