"""Counting with open tokenizers on one thread."""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

from bench import datasets
from bench.contenders import (
    TOKENIZERS,
    US,
    as_awkward,
    as_frame,
    as_list,
    import_ours,
    load_expression,
)
from bench.open_oracle import reference_ids
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Case, Operation, Passes
from tools.open_tokenizers import JSON_NAMES, MODEL_NAMES, fetch

DEFAULT_NAMES = ("llama3", "qwen3", "gemma3", "mistral-v3")


def load_ours(name: str) -> Operation:
    return load_expression("count", import_ours().Tokenizer.from_file(fetch(name)))


def load_gigatoken(name: str) -> Operation:
    import awkward
    import gigatoken

    encode = partial(gigatoken.Tokenizer(fetch(name)).encode_batch, parallel=False)
    return lambda rows: awkward.to_numpy(awkward.num(encode(rows)))


def load_tokenizers(name: str) -> Operation:
    import tokenizers

    library: Any = tokenizers  # Another major version than the one installed beside us.
    library.set_max_threads(1)
    compiled = library.Tokenizer.from_file(str(fetch(name))).compile()
    return partial(compiled.encode_batch, add_special_tokens=False)


def load_sentencepiece(name: str) -> Operation:
    from sentencepiece import SentencePieceProcessor

    return partial(SentencePieceProcessor(model_file=str(fetch(name))).encode, num_threads=1)


def digest_lengths(rows: Any) -> str:
    return digest_counts(map(len, rows))


OURS = Contender(US, Passes(as_frame, load_ours, digest_counts, second_pass=False))
JSON_PEERS = (
    Contender("gigatoken", Passes(as_awkward, load_gigatoken, digest_counts, second_pass=False)),
    Contender(
        TOKENIZERS.name,
        Passes(as_list, load_tokenizers, digest_lengths, second_pass=False),
        environment=TOKENIZERS,
    ),
)
MODEL_PEERS = (
    Contender(
        "sentencepiece", Passes(as_list, load_sentencepiece, digest_lengths, second_pass=False)
    ),
)
PEERS = (*JSON_PEERS, *MODEL_PEERS)


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--open",
        nargs="+",
        choices=(*JSON_NAMES, *MODEL_NAMES),
        default=DEFAULT_NAMES,
        help=f"({' '.join(DEFAULT_NAMES)})",
    )


def run(options: Options) -> Iterator[Row]:
    for name, corpus in product(options.open, options.corpus):
        dataset = datasets.corpus(corpus, options.megabytes)
        case = Case(dataset, name, digest_counts(reference_ids(dataset, name).list.len()))
        peers = chosen(JSON_PEERS if name in JSON_NAMES else MODEL_PEERS, options)
        yield from throughput_rows(corpus, compare([OURS, *peers], case, options))
