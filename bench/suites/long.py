"""One row without breaks, at 10 MB against a tenth of that: a `growth` of 10 is linear."""

import random
import string
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from bench import datasets
from bench.contenders import GIGATOKEN_COUNT, US, counting_case, our_count
from bench.options import Options
from bench.protocol import Contender, Row, Runs, alternate, chosen, provenance

MEGABYTES = 10
# Rows are drawn at random from an alphabet whose characters have the same size in UTF-8.
ALPHABETS = {
    "a": "a",
    "spaces": " ",
    "newlines": "\n",
    "dashes": "-",
    "digits": string.digits,
    "base64": string.ascii_letters + string.digits + "+/",
    "dna": "ACGT",
    "cjk": "".join(map(chr, range(0x4E00, 0x9FA6))),
    "emoji": "".join(map(chr, range(0x1F600, 0x1F650))),
}
OURS = Contender(US, replace(our_count(), second_pass=False))
PEERS = (Contender("gigatoken", replace(GIGATOKEN_COUNT, second_pass=False)),)


def long_row(kind: str, megabytes: float) -> datasets.Dataset:
    alphabet = ALPHABETS[kind]
    length = max(1, round(megabytes * 1e6 / len(alphabet[0].encode())))
    return datasets.dataset(
        f"long-{kind}-{megabytes:g}MB",
        lambda: ["".join(random.Random(0).choices(alphabet, k=length))],
    )


def run(options: Options) -> Iterator[Row]:
    megabytes = min(MEGABYTES, options.megabytes)
    for tokenizer, kind in product(options.tokenizer, ALPHABETS):
        case = counting_case(long_row(kind, megabytes), tokenizer)
        whole = Runs(OURS, case)
        tenth = Runs(OURS, counting_case(long_row(kind, megabytes / 10), tokenizer))
        peers = [Runs(peer, case) for peer in chosen(PEERS, options)]
        alternate([tenth, whole, *peers], options.pairs, options.timeout)
        row = {
            "text": kind,
            "row_mb": case.dataset.bytes / 1e6,
            "tenth_ms": tenth.median("first", 1e3),
            "whole_ms": whole.median("first", 1e3),
            "growth": whole.ratio(tenth),
            "extra_mb": whole.median(lambda run: run["memory"] - run["load_memory"]),
        }
        for peer in peers:
            row[f"{peer.contender.name}_ms"] = peer.median("first", 1e3)
            row[f"lead_over_{peer.contender.name}"] = peer.ratio(whole)
        yield row | provenance(whole, tenth, *peers)
