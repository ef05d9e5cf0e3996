"""Counting with open tokenizers on one thread."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import product
from typing import Any

from bench import datasets
from bench.contenders import (
    OTHERS,
    TOKENIZERS,
    US,
    as_awkward,
    as_frame,
    as_list,
    flat_lengths,
    import_ours,
    load_expression,
)
from bench.open_oracle import UNKNOWN_PATTERN, plain_file, reference_ids, reference_tokenizer
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Case, Operation, Passes
from tools.open_tokenizers import JSON_NAMES, MODEL_NAMES

DEFAULT_NAMES = (
    *("bert", "xlm-r", "llama3", "qwen3", "deepseek_v3", "mistral_nemo", "gemma3", "mistral-v3"),
    UNKNOWN_PATTERN,
)


def load_ours(name: str) -> Operation:
    return load_expression("count", import_ours().Tokenizer.from_file(plain_file(name)))


def load_gigatoken(name: str) -> Operation:
    import awkward
    import gigatoken

    encode = partial(gigatoken.Tokenizer(plain_file(name)).encode_batch, parallel=False)
    return lambda rows: awkward.to_numpy(awkward.num(encode(rows)))


def load_tokenizers(name: str) -> Operation:
    import tokenizers

    library: Any = tokenizers  # Another major version than the one installed beside us.
    library.set_max_threads(1)
    compiled = library.Tokenizer.from_file(str(plain_file(name))).compile()
    return partial(compiled.encode_batch, add_special_tokens=False)


def load_sentencepiece(name: str) -> Operation:
    from sentencepiece import SentencePieceProcessor

    return partial(SentencePieceProcessor(model_file=str(plain_file(name))).encode, num_threads=1)


def digest_lengths(rows: Any) -> str:
    return digest_counts(map(len, rows))


def load_tokie(name: str) -> Operation:
    return import_module("tokie").Tokenizer.from_json(str(plain_file(name))).count_tokens_batch  # type: ignore[no-any-return]


def load_nanotoken(name: str) -> Operation:
    tokenizer = import_module("nanotoken").Tokenizer(str(plain_file(name)))
    return partial(tokenizer.encode_batch, add_special_tokens=False)


def load_splintr(name: str) -> Operation:
    encode = import_module("splintr").from_json(str(plain_file(name))).encode_batch_flat
    # It always adds the template's tokens.
    added = flat_lengths(encode([""]))[0]
    return lambda texts: flat_lengths(encode(texts)) - added


def load_fastokens(name: str) -> Operation:
    tokenizer = import_module("fastokens").Tokenizer.from_file(str(plain_file(name)))
    return lambda texts: flat_lengths(tokenizer.encode_batch_flat(texts))


def _peer(name: str, load: Callable[[str], Operation], digest: Callable[[Any], str]) -> Contender:
    passes = Passes(as_list, load, digest, second_pass=False)
    environment = TOKENIZERS if name == TOKENIZERS.name else OTHERS
    return Contender(name, passes, environment=environment, may_differ=True)


OURS = Contender(US, Passes(as_frame, load_ours, digest_counts, second_pass=False))
GIGATOKEN = Contender(
    "gigatoken",
    Passes(as_awkward, load_gigatoken, digest_counts, second_pass=False),
    may_differ=True,
)
RUST = _peer(TOKENIZERS.name, load_tokenizers, digest_lengths)
TOKIE = _peer("tokie", load_tokie, digest_counts)
NANOTOKEN = _peer("nanotoken", load_nanotoken, digest_lengths)
SPLINTR = _peer("splintr", load_splintr, digest_counts)
FASTOKENS = _peer("fastokens", load_fastokens, digest_counts)
JSON_PEERS = (GIGATOKEN, RUST, TOKIE, NANOTOKEN, SPLINTR, FASTOKENS)
# Those that load each kind of model.
PEERS_OF_MODEL = {
    "WordPiece": (RUST, TOKIE, NANOTOKEN, SPLINTR),
    "Unigram": (RUST, TOKIE, SPLINTR),
    "BPE": (GIGATOKEN, RUST, FASTOKENS),
}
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
        choices=(*JSON_NAMES, *MODEL_NAMES, UNKNOWN_PATTERN),
        default=DEFAULT_NAMES,
        help=f"({' '.join(DEFAULT_NAMES)})",
    )


def _peers_of(name: str) -> tuple[Contender, ...]:
    if name in MODEL_NAMES:
        return MODEL_PEERS
    if name == UNKNOWN_PATTERN:
        return (RUST,)
    return PEERS_OF_MODEL[type(reference_tokenizer(name).model).__name__]


def run(options: Options) -> Iterator[Row]:
    for name, corpus in product(options.open, options.corpus):
        dataset = datasets.corpus(corpus, options.megabytes)
        case = Case(dataset, name, digest_counts(reference_ids(dataset, name).list.len()))
        peers = chosen(_peers_of(name), options)
        yield from throughput_rows(corpus, compare([OURS, *peers], case, options))
