"""Encoding a column to an Arrow array of ids on one thread."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from bench import datasets, oracle
from bench.contenders import US, as_arrow, as_awkward, load_compute, load_gigatoken_encode
from bench.options import Options
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Case, Passes


def digest_awkward_ids(rows: Any) -> str:
    import awkward

    return oracle.digest_ids(awkward.to_arrow(rows, extensionarray=False))


OURS = Contender(US, Passes(as_arrow, partial(load_compute, "encode"), oracle.digest_ids))
PEERS = (Contender("gigatoken", Passes(as_awkward, load_gigatoken_encode, digest_awkward_ids)),)


def run(options: Options) -> Iterator[Row]:
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        dataset = datasets.corpus(corpus, options.megabytes)
        case = Case(dataset, tokenizer, oracle.answer(dataset, tokenizer).ids_digest)
        yield from throughput_rows(corpus, compare([OURS, *chosen(PEERS, options)], case, options))
