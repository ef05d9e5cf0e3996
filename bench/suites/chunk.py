"""`chunk(512, overlap=64)` on one thread. Each library cuts by its own rules."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import polars as pl

from bench import datasets, oracle
from bench.contenders import US, as_frame, as_list, load_expression
from bench.options import Options
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Case, Operation, Passes

MAX_TOKENS, OVERLAP = 512, 64
CHECKED_CHUNKS = 1000


def check_counts(tokenizer: str, rows: pl.Series) -> str:
    chunks = rows.explode().drop_nulls()
    encode = oracle.tiktoken_encoding(tokenizer).encode_ordinary
    for chunk in chunks.gather_every(len(chunks) // CHECKED_CHUNKS + 1):
        if not len(encode(chunk["text"])) == chunk["token_count"] <= MAX_TOKENS:
            raise RuntimeError("a chunk is miscounted or over the limit")
    return str(len(chunks))


def count_chunks(rows: list[list[Any]]) -> str:
    return str(sum(map(len, rows)))


def load_semchunk(tokenizer: str) -> Operation:
    import semchunk

    chunker = semchunk.chunkerify(oracle.tiktoken_encoding(tokenizer), MAX_TOKENS)
    return partial(chunker, overlap=OVERLAP)


def load_chonkie(tokenizer: str) -> Operation:
    from chonkie import TokenChunker

    chunker = TokenChunker(oracle.tiktoken_encoding(tokenizer), MAX_TOKENS, OVERLAP)
    return lambda texts: [chunker.chunk(text) for text in texts]


def load_langchain(tokenizer: str) -> Operation:
    from langchain_text_splitters import TokenTextSplitter

    oracle.tiktoken_encoding(tokenizer)
    splitter = TokenTextSplitter(
        tokenizer, disallowed_special=(), chunk_size=MAX_TOKENS, chunk_overlap=OVERLAP
    )
    return lambda texts: [splitter.split_text(text) for text in texts]


PEERS = tuple(
    Contender(name, Passes(as_list, load, count_chunks, second_pass=False))
    for name, load in [
        ("semchunk", load_semchunk),
        ("chonkie", load_chonkie),
        ("langchain", load_langchain),
    ]
)


def ours(tokenizer: str) -> Contender:
    load = partial(load_expression, "chunk", max_tokens=MAX_TOKENS, overlap=OVERLAP)
    return Contender(US, Passes(as_frame, load, partial(check_counts, tokenizer)))


def run(options: Options) -> Iterator[Row]:
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        case = Case(datasets.corpus(corpus, options.megabytes), tokenizer, None)
        contenders = [ours(tokenizer), *chosen(PEERS, options)]
        yield from throughput_rows(corpus, compare(contenders, case, options))
    for tokenizer, megabytes in product(
        options.tokenizer, (options.megabytes / 10, options.megabytes)
    ):
        case = Case(datasets.huge_row(megabytes), tokenizer, None)
        yield from throughput_rows(
            f"one {megabytes:g} MB row", compare([ours(tokenizer)], case, options)
        )
