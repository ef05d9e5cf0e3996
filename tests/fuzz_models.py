"""Fuzz the models that work on characters: odd vocabularies, batches and broken UTF-8."""

import contextlib

import pyarrow as pa

import texts
from model_shapes import SHAPES, expected_tokens, random_piece
from polars_tokenizer import Tokenizer, compute
from polars_tokenizer._spec import Origin
from polars_tokenizer._spec.stages import Stages
from support import assert_rows_equal, fenced_array


def broken(rng, piece):
    value = bytearray(piece.encode())
    for _ in range(rng.choice([1, 2, 20])):
        at = rng.choice([len(value), rng.randint(0, len(value))])
        junk = rng.choice([b"", rng.randbytes(1), rng.choice(texts.INVALID_UTF8)])
        value[at : at + rng.randint(0, 2)] = junk
    return bytes(value[: rng.choice([None, rng.randint(0, len(value))])])


def model_case(rng):
    """Run one case, and return how many bytes of text it had."""
    model, twin = rng.choice(SHAPES)(rng)
    tokenizer = Tokenizer._of(Stages(model), Origin("fuzzed"))
    pieces = [random_piece(rng, model.vocabulary.spellings) for _ in range(rng.choice([3, 60]))]
    expected = {piece: expected_tokens(twin, piece) for piece in pieces} | {"": []}
    rows = [piece for piece in [*pieces, "", *pieces[:3]] if expected[piece] is not None]
    rng.shuffle(rows)
    ids = [[token.id for token in expected[row]] for row in rows]
    array = fenced_array([row.encode() for row in rows], pa.string())
    assert_rows_equal(compute.encode(array, tokenizer).to_pylist(), ids, rows)
    assert_rows_equal(compute.count(array, tokenizer).to_pylist(), list(map(len, ids)), rows)

    # A string array promises valid UTF-8. One that lies may get any answer, but no crash.
    for piece in pieces[:8]:
        lying = fenced_array([broken(rng, piece)], pa.string(), at_end=rng.random() < 0.8)
        with contextlib.suppress(ValueError):
            compute.encode(lying, tokenizer)
        with contextlib.suppress(ValueError):
            compute.truncate(lying, 13, tokenizer=tokenizer)
    return array.nbytes
