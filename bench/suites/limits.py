"""`fits(512)` and `truncate(512)` against `count`, on all chosen corpora joined into 1 MB rows."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import polars as pl

from bench import corpora, datasets, oracle
from bench.contenders import as_frame, load_expression, our_count
from bench.options import Options
from bench.protocol import Contender, Row, compare, provenance
from bench.worker import Case, Passes

MAX_TOKENS = 512
ROW_MEGABYTES = 1


def long_rows(names: list[str], megabytes: float) -> datasets.Dataset:
    def build() -> Iterator[str]:
        texts = chain.from_iterable(datasets.head(corpora.load(name), megabytes) for name in names)
        while row := list(datasets.head(texts, ROW_MEGABYTES)):
            yield "\n\n".join(row)

    return datasets.dataset(f"long-rows-{'-'.join(names)}-{megabytes:g}MB", build)


def check_none_fit(answers: pl.Series) -> str:
    # The last row is what was left over, and may be short.
    if answers[:-1].any():
        raise RuntimeError("a long row was said to fit")
    return ""


def check_truncated(tokenizer: str, texts: pl.Series) -> str:
    encode = oracle.tiktoken_encoding(tokenizer).encode_ordinary
    if not all(MAX_TOKENS - 8 <= len(encode(text)) <= MAX_TOKENS for text in texts[:-1]):
        raise RuntimeError("a truncated row is over the limit, or far below it")
    return ""


def run(options: Options) -> Iterator[Row]:
    dataset = long_rows(options.corpus, options.megabytes)
    load = partial(load_expression, max_tokens=MAX_TOKENS)
    for tokenizer in options.tokenizer:
        kept = partial(check_truncated, tokenizer)
        jobs = {
            "count": our_count(),
            "fits": Passes(as_frame, partial(load, "fits"), check_none_fit),
            "truncate": Passes(as_frame, partial(load, "truncate"), kept),
            'truncate(keep="end")': Passes(as_frame, partial(load, "truncate", keep="end"), kept),
        }
        contenders = [Contender(name, job) for name, job in jobs.items()]
        count, *others = compare(contenders, Case(dataset, tokenizer, None), options)
        for runs in others:
            yield {
                "function": runs.contender.name,
                "rows": dataset.rows,
                "first_us_per_row": runs.median("first", 1e6 / dataset.rows),
                "lead_over_count": count.ratio(runs),
                "second_lead": count.ratio(runs, "second"),
                **provenance(runs, count),
            }
