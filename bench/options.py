"""The options that all suites share."""

import argparse
import math

from bench.corpora import CORPORA, LARGE

TOKENIZERS = ("o200k_base", "cl100k_base", "p50k_base", "r50k_base")


class Options(argparse.Namespace):
    pairs: int
    corpus: list[str]
    tokenizer: list[str]
    peer: list[str] | None
    megabytes: float
    timeout: float
    python312: str


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not positive and finite")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser, peers: list[str]) -> None:
    add = parser.add_argument
    add("--pairs", type=positive_int, default=5, metavar="N", help="runs of each contender (5)")
    corpora = (*CORPORA, LARGE)
    add("--corpus", nargs="+", choices=corpora, default=list(CORPORA), help=f"(all but {LARGE})")
    add("--tokenizer", nargs="+", choices=TOKENIZERS, default=["o200k_base"], help="(o200k_base)")
    add("--peer", nargs="*", choices=peers, help="only these peers; with no name, only us")
    add("--megabytes", type=positive_float, default=50, metavar="MB", help="cut corpora to this")
    add("--timeout", type=positive_float, default=60, metavar="S", help="for one process (60)")
    add("--python312", default="python3.12", metavar="PATH", help="for entropy-tokenizer")
