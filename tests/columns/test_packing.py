"""`batch_id` of counts and by best fit, and `pack` of ids."""

import random
from collections import defaultdict

import polars as pl
import pyarrow as pa
import pytest

from polars_tokenizer import compute
from support import INTEGER_TYPES


def best_fit_decreasing(sizes, limit, max_rows):
    batches = []
    for size in sorted(sizes, reverse=True):
        fitting = [each for each in batches if sum(each) + size <= limit and len(each) < max_rows]
        if fitting:
            max(fitting, key=sum).append(size)
        else:
            batches.append([size])
    return batches


@pytest.mark.parametrize("seed", range(30))
def test_best_fit_against_brute_force(seed):
    rng = random.Random(seed)
    limit, max_rows = rng.choice([7, 100, 70_000, 2**31]), rng.choice([None, None, 3])
    sizes = [
        rng.choice([None, *[rng.randint(0, limit // rng.choice([1, 3]))] * 9]) for _ in range(150)
    ]
    column = pa.chunked_array([sizes[:40], sizes[40:]], pa.int64())
    ids = compute.batch_id(column, limit, max_rows=max_rows, strategy="best_fit").to_pylist()
    assert [id is None for id in ids] == [size is None for size in sizes]
    batches = defaultdict(list)
    for id, size in zip(ids, sizes, strict=True):
        batches[id].append(size)
    batches.pop(None, None)
    assert sorted(batches) == list(range(len(batches)))
    assert all(sum(each) <= limit and len(each) <= (max_rows or 150) for each in batches.values())
    if max_rows is None:
        expected = best_fit_decreasing([size for size in sizes if size is not None], limit, 150)
        assert sorted(map(sum, batches.values())) == sorted(map(sum, expected))


@pytest.mark.parametrize("strategy", ["sequential", "best_fit"])
@pytest.mark.parametrize("kind", INTEGER_TYPES)
def test_counts_and_ids_stand_for_their_text(kind, strategy):
    texts = ["a", None, "a!b!c", "", "a!", "b"]
    counts, ids = (
        compute.count(texts).cast(kind),
        compute.encode(texts).cast(pa.list_(pa.type_for_alias(kind))),
    )
    expected = compute.batch_id(texts, 5, strategy=strategy)
    assert compute.batch_id(counts, 5, strategy=strategy) == expected
    assert pl.Series(counts).tokens.batch_id(5, strategy=strategy).to_list() == expected.to_pylist()
    assert compute.pack(ids, 3, separator=9, pad=0) == compute.pack(texts, 3, separator=9, pad=0)


def test_ids_are_joined_as_they_are():
    lists = pl.Series([[1, 2], None, [], [3, 4, 5]])
    assert lists.tokens.pack(2, pad=0).to_list() == [[1, 2], [3, 4], [5, 0]]
    with pytest.raises(ValueError, match="give the separator"):
        compute.pack(["a"], 2)


def test_bad_counts_and_ids():
    with pytest.raises(ValueError, match="row 1 has -2 as its token count"):
        compute.batch_id([1, -2], 5)
    with pytest.raises(ValueError, match="row 0 has 6 tokens"):
        compute.batch_id([6], 5, strategy="best_fit")
    assert compute.batch_id([1, -2], 5, strict=False).to_pylist() == [0, None]
    for bad in (None, -1, 2**32):
        with pytest.raises(ValueError, match=r"row 1 has an id .* position 1"):
            compute.pack([[1], [2, bad]], 1)
        assert compute.pack([[1], [2, bad], [3]], 1, strict=False).to_pylist() == [[1], [3]]
