"""Choosing a tokenizer, and bad arguments, in every spelling."""

import polars as pl
import pyarrow as pa
import pytest

import polars_tokenizer as tokens

TEXT = "今天早上下了一场大雨,        it's 12345"

SPELLINGS = {
    "function": lambda *a, **k: tokens.count(pl.lit(TEXT), *a, **k),
    "expression": lambda *a, **k: pl.lit(TEXT).tokens.count(*a, **k),
    "series": lambda *a, **k: pl.Series([TEXT]).tokens.count(*a, **k),
    "compute": lambda *a, **k: pl.Series(tokens.compute.count(pa.array([TEXT]), *a, **k)),
}


@pytest.fixture(params=SPELLINGS)
def count(request):
    return SPELLINGS[request.param]


def test_a_tokenizer_by_name_or_as_an_object(count, vocabulary, oracle):
    for tokenizer in (vocabulary, tokens.get_tokenizer(vocabulary)):
        assert pl.select(count(tokenizer)).item() == len(oracle.encode(TEXT))


def test_a_tokenizer_by_model_or_by_default(count, tiktoken_encoding):
    o200k, cl100k = (len(tiktoken_encoding(n).encode(TEXT)) for n in ("o200k_base", "cl100k_base"))
    assert o200k != cl100k
    assert pl.select(count()).item() == pl.select(count(model="gpt-5")).item() == o200k
    assert pl.select(count(model="gpt-4")).item() == cl100k


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tokenizer": "o200k_base", "model": "gpt-5"}, "both"),
        ({"tokenizer": "cl100k"}, "cl100k_base"),
        ({"tokenizer": "gpt-4o"}, "model="),
        ({"tokenizer": 5}, "tokenizer"),
        ({"tokenizer": ""}, "tokenizer"),
        ({"model": "gpt4o"}, "gpt-4o"),
        ({"model": "gpt-4o-no-such-suffix"}, "unknown model"),
        ({"model": "o200k_base"}, "tokenizer="),
        ({"model": {"gpt-5"}}, "model"),
        *[({"cache_capacity": bad}, "cache_capacity") for bad in (0, -1, 65_537, True, 1.0, "8")],
    ],
)
def test_a_bad_argument_fails_when_the_expression_is_built(count, arguments, message):
    with pytest.raises(ValueError, match=message):
        count(**arguments)
