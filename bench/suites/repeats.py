"""Speedup over plain counting from `cache_capacity` and from a Categorical, as rows repeat.

The cache has room for every distinct value, and the Categorical is built outside the timing.
"""

from collections.abc import Iterator
from itertools import product

from bench import corpora, datasets
from bench.contenders import counting_case, our_count
from bench.options import Options
from bench.protocol import Contender, Row, compare, provenance

MEGABYTES = 5
CORPORA = ("short", "prose")
COPIES = (1, 1.25, 2, 16)
LARGEST_CACHE = 65_536


def with_repeats(corpus: str, megabytes: float, copies: float) -> datasets.Dataset:
    def build() -> list[str]:
        values = list(datasets.head(corpora.load(corpus), megabytes / copies))
        return datasets.repeated(values, round(len(values) * copies))

    return datasets.dataset(f"{corpus}-{megabytes:g}MB-{copies:g}-copies", build)


def run(options: Options) -> Iterator[Row]:
    names = [name for name in CORPORA if name in options.corpus] or options.corpus
    for tokenizer, corpus, copies in product(options.tokenizer, names, COPIES):
        dataset = with_repeats(corpus, min(MEGABYTES, options.megabytes), copies)
        distinct = round(dataset.rows / copies)
        contenders = [
            Contender("plain", our_count()),
            Contender("cache", our_count(cache_capacity=min(distinct, LARGEST_CACHE))),
            Contender("Categorical", our_count("Categorical")),
        ]
        plain, cache, categorical = compare(contenders, counting_case(dataset, tokenizer), options)
        yield {
            "corpus": corpus,
            "rows": dataset.rows,
            "distinct": distinct,
            "repeated_percent": round(100 - 100 / copies),
            "plain_mb_s": plain.mb_per_s(),
            "cache_speedup": plain.ratio(cache),
            "categorical_speedup": plain.ratio(categorical),
            **provenance(plain, cache, categorical),
        }
