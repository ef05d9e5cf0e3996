"""`Tokenizer.count` on one short string, averaged over many distinct ones."""

from collections.abc import Iterator

from bench import datasets
from bench.contenders import TIKTOKEN, US, as_list, counting_case, import_ours
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, chosen, compare, provenance
from bench.worker import Operation, Passes

MEGABYTES = 4


def load_ours(tokenizer: str) -> Operation:
    count = import_ours().get_tokenizer(tokenizer).count
    return lambda texts: [count(text) for text in texts]


OURS = Contender(US, Passes(as_list, load_ours, digest_counts))
PEERS = (TIKTOKEN,)


def run(options: Options) -> Iterator[Row]:
    dataset = datasets.corpus("short", min(MEGABYTES, options.megabytes))
    for tokenizer in options.tokenizer:
        case = counting_case(dataset, tokenizer)
        entries = compare([OURS, *chosen(PEERS, options)], case, options)
        for runs in entries:
            yield {
                "contender": runs.contender.name,
                "strings": dataset.rows,
                "first_ns": runs.median("first", 1e9 / dataset.rows),
                "our_lead": runs.ratio(entries[0]),
                "second_ns": runs.median("second", 1e9 / dataset.rows),
                "our_second_lead": runs.ratio(entries[0], "second"),
                "load_ms": runs.median("load", 1e3),
                **provenance(runs),
            }
