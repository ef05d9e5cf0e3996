"""Best-fit packing of a million lengths: the prose corpus's own, and uniform ones."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from bench import datasets
from bench.contenders import import_ours
from bench.options import Options
from bench.protocol import Contender, Row, compare, provenance
from bench.worker import Case, Figures

ROWS, LIMIT = 1_000_000, 4096


def pack_lengths(kind: str, case: Case) -> Figures:
    tokens, rng = import_ours(), np.random.default_rng(0)
    lengths = np.arange(1, LIMIT // 2)
    if kind == "prose":
        counts = pl.select(tokens.count(case.column())).to_series().to_numpy()
        lengths = counts[counts < LIMIT // 2]
    frame = pl.DataFrame({"length": rng.choice(lengths, ROWS).astype(np.int64)})
    start = time.perf_counter()
    ids = frame.select(tokens.batch_id("length", LIMIT, strategy="best_fit"))["length"]
    seconds = time.perf_counter() - start
    return {"first": seconds, "fill": frame["length"].sum() / (ids.n_unique() * LIMIT)}


def run(options: Options) -> Iterator[Row]:
    case = Case(datasets.corpus("prose", options.megabytes), "o200k_base", None)
    contenders = [Contender(kind, partial(pack_lengths, kind)) for kind in ("prose", "uniform")]
    for runs in compare(contenders, case, options):
        yield {
            "lengths": runs.contender.name,
            "seconds": runs.median("first"),
            "unfilled_pct": runs.median(lambda run: 1 - run["fill"], 100),
            **provenance(runs),
        }
