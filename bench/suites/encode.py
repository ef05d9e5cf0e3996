"""Encoding a column to an Arrow array of ids on one thread."""

import hashlib
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from bench import datasets, oracle
from bench.contenders import (
    OTHERS,
    US,
    as_arrow,
    as_awkward,
    as_list,
    flat_lengths,
    load_compute,
    load_fastokens_encode,
    load_gigatoken_encode,
    peers_for,
)
from bench.options import Options
from bench.protocol import Contender, Row, compare, throughput_rows
from bench.worker import Case, Passes


def digest_awkward_ids(rows: Any) -> str:
    import awkward

    return oracle.digest_ids(awkward.to_arrow(rows, extensionarray=False))


def digest_flat_ids(result: tuple[bytes, bytes]) -> str:
    """As `oracle.digest_ids`, in an environment without PyArrow."""
    return hashlib.sha256(flat_lengths(result).astype("uint32").tobytes() + result[0]).hexdigest()


OURS = Contender(US, Passes(as_arrow, partial(load_compute, "encode"), oracle.digest_ids))
FASTOKENS_ENCODE = Passes(as_list, load_fastokens_encode, digest_flat_ids)
PEERS = (
    Contender("gigatoken", Passes(as_awkward, load_gigatoken_encode, digest_awkward_ids)),
    Contender("fastokens", FASTOKENS_ENCODE, environment=OTHERS, may_differ=True),
)


def run(options: Options) -> Iterator[Row]:
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        dataset = datasets.corpus(corpus, options.megabytes)
        case = Case(dataset, tokenizer, oracle.answer(dataset, tokenizer).ids_digest)
        contenders = [OURS, *peers_for(tokenizer, PEERS, options)]
        yield from throughput_rows(corpus, compare(contenders, case, options))
