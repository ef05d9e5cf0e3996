"""The time from a tokenizer.json on disk to the first count, in a process that has no library yet.

`tokenizers` 1.0 is timed with its `compile`, which it needs for its speed.
"""

from collections.abc import Iterator

from bench import datasets
from bench.open_oracle import reference_ids
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Row, chosen, compare, provenance
from bench.suites.open import OURS, RUST
from bench.worker import Case

NAMES = ("llama3", "qwen3", "gemma3", "xlm-r")
PEERS = (RUST,)
# Only to check that what was loaded counts rightly.
MEGABYTES = 0.05


def run(options: Options) -> Iterator[Row]:
    dataset = datasets.corpus("prose", MEGABYTES)
    for name in NAMES:
        case = Case(dataset, name, digest_counts(reference_ids(dataset, name).list.len()))
        entries = compare([OURS, *chosen(PEERS, options)], case, options)
        for runs in entries:
            yield {
                "contender": runs.contender.name,
                "load_ms": runs.median("load", 1e3),
                "our_lead": runs.ratio(entries[0], "load"),
                "added_mb": runs.median("load_memory"),
                **provenance(runs),
            }
