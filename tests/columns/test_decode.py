"""Decoding columns of ids. Round trips of real text are in test_exactness.py."""

import random

import polars as pl
import pyarrow as pa
import pytest

import polars_tokenizer as tokens
from polars_tokenizer import compute
from support import INTEGER_TYPES

IDS = [[64, 65], None, [], [66], [71, 72, 0]]
TEXTS = ["ab", None, "", "c", "hi!"]


@pytest.mark.parametrize("list_type", [pa.list_, pa.large_list])
@pytest.mark.parametrize("integer", INTEGER_TYPES)
def test_lists_of_any_integer(list_type, integer):
    array = pa.array(IDS, list_type(pa.type_for_alias(integer)))
    for start in range(len(IDS) + 1):
        assert compute.decode(array[start:]).to_pylist() == TEXTS[start:]
    assert compute.decode(pa.chunked_array([array[:2], array[2:]])).to_pylist() == TEXTS
    assert pl.Series(array).tokens.decode().to_list() == TEXTS


def test_fixed_size_lists():
    array = pa.array([[64, 65], None, [66, 67]], pa.list_(pa.int32(), 2))
    assert compute.decode(array[1:]).to_pylist() == [None, "cd"]
    assert pl.Series(array).tokens.decode().to_list() == ["ab", None, "cd"]


def test_a_slice_of_a_polars_array_with_nulls():
    # Polars 1.30 exports this with an offset, although it has sliced the values already.
    ids = pl.Series([[64, 65], [72, 73], None, [66, 67], [68, 69]], dtype=pl.Array(pl.Int32, 2))
    assert ids[1:].tokens.decode().to_list() == ["ij", None, "cd", "ef"]


def test_a_list_whose_values_are_a_slice():
    array = pa.ListArray.from_arrays([0, 1, 3], pa.array([None, 64, 65, 66])[1:])
    assert compute.decode(array).to_pylist() == ["a", "bc"]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_spellings_agree(engine):
    frame = pl.LazyFrame({"ids": IDS})
    for expression in (tokens.decode("ids"), pl.col("ids").tokens.decode()):
        decoded = frame.select(expression).collect(engine=engine)
        assert decoded.schema == {"ids": pl.String}
        assert decoded["ids"].to_list() == TEXTS


def test_random_ids_decode_as_in_tiktoken(vocabulary, oracle):
    rng = random.Random(0)
    special = [oracle.encode_single_token(name) for name in sorted(oracle.special_tokens_set)]
    # The first 256 ids are single bytes, which make every kind of broken UTF-8.
    pools = [range(256), range(94, 256), range(50_000), [*special, 64]]
    rows = [rng.choices(rng.choice(pools), k=rng.randrange(12)) for _ in range(5000)]
    decoded = compute.decode(pa.array(rows), vocabulary)
    decoded.validate(full=True)
    expected = [oracle.decode(row) for row in rows]
    assert decoded.to_pylist() == expected
    assert pl.Series(rows).tokens.decode(vocabulary).to_list() == expected
    assert tokens.get_tokenizer(vocabulary).decode_batch(rows) == expected


def test_strict_errors_refuse_broken_utf8(vocabulary, oracle):
    cat = [oracle.encode_single_token(bytes([byte])) for byte in "猫".encode()]
    assert compute.decode(pa.array([cat]), vocabulary, errors="strict").to_pylist() == ["猫"]
    with pytest.raises(ValueError, match=r"UTF-8.*row 1"):
        compute.decode(pa.array([cat, cat[:2]]), vocabulary, errors="strict")


# 199998 lies in the gap below o200k's special tokens; 2**32 + 64 would wrap to a valid id.
@pytest.mark.parametrize("bad", [-1, 199_998, 200_019, 2**32 + 64, -(2**63), None])
def test_an_unknown_or_null_id_is_named(bad):
    message = "null" if bad is None else str(bad)
    array = pa.array([[64], [65, bad]], pa.list_(pa.int64()))
    with pytest.raises(ValueError, match=message):
        compute.decode(array)
    with pytest.raises(pl.exceptions.ComputeError, match=message):
        pl.select(tokens.decode(pl.Series(array)))


@pytest.mark.parametrize("rows", [["text"], [1], [[1.5]], [["a"]]])
def test_other_types_are_refused(rows):
    with pytest.raises(TypeError):
        compute.decode(pa.array(rows))
    with pytest.raises(pl.exceptions.ComputeError):
        pl.LazyFrame({"x": rows}).select(tokens.decode("x")).collect_schema()


def test_an_unknown_error_mode_is_refused():
    with pytest.raises(ValueError, match="errors"):
        tokens.decode("ids", errors="ignore")
