"""Benchmark inputs, stored uncompressed so that a worker spends no time on reading them."""

import hashlib
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bench import corpora
from bench.cache import cached


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path
    rows: int
    bytes: int
    sha256: str


def read_column(path: Path) -> pl.Series:
    # Not mapped, or the first pass would pay for the page faults.
    return pl.read_ipc(path.read_bytes()).to_series().rechunk()


def write_column(column: pl.Series, path: Path) -> None:
    column.to_frame("text").write_ipc(path)


def digest_texts(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in map(str.encode, texts):
        digest.update(len(text).to_bytes(8, "little"))
        digest.update(text)
    return digest.hexdigest()


def dataset(name: str, build: Callable[[], Iterable[str]]) -> Dataset:
    """The cached rows of `build`. The name must include everything that they depend on."""

    def write(folder: Path) -> None:
        rows = list(build())
        folder.mkdir()
        write_column(pl.Series(rows, dtype=pl.String), folder / "text.arrow")
        size = sum(map(corpora.size, rows))
        facts = {"rows": len(rows), "bytes": size, "sha256": digest_texts(rows)}
        (folder / "facts.json").write_text(json.dumps(facts))

    folder = cached(f"datasets/{name}", write)
    return Dataset(name, folder / "text.arrow", **json.loads((folder / "facts.json").read_text()))


def head(rows: Iterable[str], megabytes: float) -> Iterator[str]:
    """The fewest first rows that reach the size."""
    total = 0
    for row in rows:
        yield row
        total += corpora.size(row)
        if total >= megabytes * 1e6:
            return


def corpus(name: str, megabytes: float) -> Dataset:
    return dataset(f"{name}-{megabytes:g}MB", lambda: head(corpora.load(name), megabytes))


def held_out(name: str, skipped: Dataset, megabytes: float) -> Dataset:
    """The rows of the corpus that follow `skipped`, which is its start."""
    return dataset(
        f"{name}-{megabytes:g}MB-from-row-{skipped.rows}",
        lambda: head(corpora.load(name)[skipped.rows :], megabytes),
    )


def huge_row(megabytes: float) -> Dataset:
    """One row of prose and then code, none of it repeated."""

    def build() -> list[str]:
        rows = itertools.chain.from_iterable(map(corpora.load, ("prose", "code")))
        return ["\n\n".join(head(rows, megabytes))]

    return dataset(f"one-row-{megabytes:g}MB", build)


def repeated(values: list[str], rows: int) -> list[str]:
    """`rows` rows in random order, in which all values are about equally frequent."""
    column = list(itertools.islice(itertools.cycle(values), rows))
    random.Random(0).shuffle(column)
    return column
