"""What keeps a tokenizer in memory, and what doesn't."""

import gc
import weakref

import polars as pl
import pyarrow as pa
import pytest

import polars_tokenizer as tokens

TEXTS = pl.Series("text", ["one two", None])
USES = {
    "compute": lambda tokenizer: tokens.compute.chunk(pa.array(TEXTS), 3, tokenizer=tokenizer),
    "series": lambda tokenizer: TEXTS.tokens.count(tokenizer),
    "total": lambda tokenizer: TEXTS.tokens.total(tokenizer),
    "describe": lambda tokenizer: tokens.describe(TEXTS.to_frame(), tokenizer=tokenizer),
    "batch": lambda tokenizer: tokenizer.encode_batch(["one"]),
}


def train(word):
    return tokens.EOTTokenizer(f"{word} lives here. " * 40, 260, show_progress=False)


@pytest.mark.parametrize("use", USES)
def test_a_dropped_tokenizer_is_freed(use):
    tokenizer = train(use)
    USES[use](tokenizer)
    engine = weakref.ref(tokenizer._engine)
    del tokenizer
    gc.collect()
    assert engine() is None


def test_an_expression_outlives_its_tokenizer():
    tokenizer = train("plan")
    expected, expr = tokenizer.count("one two"), tokens.count("text", tokenizer)
    del tokenizer
    gc.collect()
    assert TEXTS.to_frame().select(expr)["text"].to_list() == [expected, None]


def test_a_tokenizer_outlives_its_equal():
    first, second = train("twin"), train("twin")
    expected = TEXTS.tokens.count(first)
    del first
    gc.collect()
    assert TEXTS.tokens.count(second).equals(expected)
