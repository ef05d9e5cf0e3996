"""`approx_count` against `count` on one thread, and its errors by corpus and by a row's tokens.

The weights were fitted to other packages than the corpora's; see bench/fit_estimates.py.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product

import polars as pl

from bench import datasets, oracle
from bench.contenders import as_frame, load_expression, our_count
from bench.options import Options
from bench.protocol import Contender, Row, compare, provenance
from bench.worker import Case, Passes

# Inclusive ranges of a row's true count.
LENGTHS = {"1–9": (1, 9), "10–29": (10, 29), "30–299": (30, 299), "300+": (300, 2**32 - 1)}
ESTIMATE = Passes(as_frame, partial(load_expression, "approx_count"), oracle.digest_counts)


def estimates_and_counts(dataset: datasets.Dataset, tokenizer: str) -> pl.DataFrame:
    """Each row's estimate beside tiktoken's count."""
    estimate = load_expression("approx_count", tokenizer)
    return pl.DataFrame(
        {
            "estimate": estimate(as_frame(datasets.read_column(dataset.path))),
            "count": datasets.read_column(oracle.answer(dataset, tokenizer).ids_path).list.len(),
        }
    ).cast(pl.Int64)


def errors(rows: pl.DataFrame) -> Row:
    error, count = pl.col("estimate") - pl.col("count"), pl.col("count")
    return rows.select(
        rows=pl.len(),
        median_error_percent=(100 * error.abs() / count).median(),
        p95_error_percent=(100 * error.abs() / count).quantile(0.95),
        total_error_percent=100 * error.sum() / count.sum(),
    ).row(0, named=True)


def run(options: Options) -> Iterator[Row]:
    contenders = [Contender("approx_count", ESTIMATE), Contender("count", our_count())]
    for tokenizer, corpus in product(options.tokenizer, options.corpus):
        dataset = datasets.corpus(corpus, options.megabytes)
        ours, count = compare(contenders, Case(dataset, tokenizer, None), options)
        speed = {
            "first_mb_s": ours.mb_per_s(),
            "lead_over_count": count.ratio(ours),
            "second_lead": count.ratio(ours, "second"),
        }
        rows, source = estimates_and_counts(dataset, tokenizer), provenance(ours, count)
        yield {"corpus": corpus, "tokens": "any", **errors(rows), **speed, **source}
        for length, bounds in LENGTHS.items():
            part = rows.filter(pl.col("count").is_between(*bounds))
            if part.height:
                untimed = dict.fromkeys(speed)
                yield {"corpus": corpus, "tokens": length, **errors(part), **untimed, **source}
