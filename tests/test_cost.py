"""The model registry, the price snapshots and the cost functions."""

import dataclasses
import datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
import tiktoken

import polars_tokenizer as tokens

FRAME = pl.DataFrame({"text": ["one two three", None, ""]})
MODELS = [
    "gpt-4.1", "gpt-4o", "gpt-5", "o1", "o3", "o4-mini", "babbage-002", "davinci-002",
    "gpt-3.5-turbo", "gpt-4", "text-embedding-3-large", "text-embedding-3-small",
    "text-embedding-ada-002",
]  # fmt: skip
DETAILS = {
    "token_count": 3,
    "cost_usd": pytest.approx(3e-5),
    "token_count_mode": "exact",
    "model": "gpt-5",
    "model_registry_version": tokens.MODEL_REGISTRY_VERSION,
    "serving_provider": "openai",
    "category": "output",
    "currency": "USD",
    "price_per_unit": "10.00",
    "unit_tokens": 1_000_000,
    "price_source": "registry",
    "price_snapshot_date": "2026-09-24",
    "price_registry_version": "openai-2026-09-24",
    "price_source_url": "https://developers.openai.com/api/docs/models/gpt-5",
    "batch": False,
}


@pytest.mark.parametrize("model", MODELS)
def test_models_use_the_tokenizer_that_tiktoken_names(model):
    assert tokens.get_tokenizer(model=model).name == tiktoken.encoding_name_for_model(model)


@pytest.mark.parametrize(
    ("day", "model", "prices"),
    [
        ("2026-09-24", "gpt-5", ["1.25", "0.125", "10.00"]),
        ("2026-09-25", "gpt-5", ["1.25", "0.125", "10.00"]),
        ("2026-09-25", "gpt-4.1", ["2.00", "0.50", "8.00"]),
        ("2026-09-25", "gpt-4o", ["2.50", "1.25", "10.00"]),
    ],
)
def test_published_snapshots_never_change(day, model, prices):
    for category, price in zip(["input", "cached_input", "output"], prices, strict=True):
        info = tokens.price_info(model, category, snapshot_date=datetime.date.fromisoformat(day))
        assert dataclasses.asdict(info) == {
            "model": model,
            "serving_provider": "openai",
            "category": category,
            "currency": "USD",
            "price_per_unit": Decimal(price),
            "unit_tokens": 1_000_000,
            "snapshot_date": day,
            "registry_version": f"openai-{day}",
            "source_url": f"https://developers.openai.com/api/docs/models/{model}",
            "batch": False,
            "tiers": (),
        }
        assert info.price_per_token * 1_000_000 == Decimal(price)


def test_the_default_snapshot_is_the_one_that_the_constants_name():
    info = tokens.price_info("gpt-5")
    assert isinstance(info, tokens.PriceInfo)
    assert info.snapshot_date == tokens.PRICE_SNAPSHOT_DATE
    assert info.registry_version == tokens.PRICE_REGISTRY_VERSION
    with pytest.raises(dataclasses.FrozenInstanceError):
        info.model = "other"


def spellings(function, series, **arguments):
    """The result of `function` in each of its spellings, as a Series."""
    frame, name = series.to_frame(), series.name
    results = [
        frame.select(getattr(tokens, function)(name, **arguments))[name],
        frame.lazy().select(getattr(pl.col(name).tokens, function)(**arguments)).collect()[name],
        getattr(series.tokens, function)(**arguments),
    ]
    for array in (series.to_arrow(), pa.chunked_array([series.to_arrow()])):
        result = getattr(tokens.compute, function)(array, **arguments)
        assert isinstance(result, pa.ChunkedArray) == isinstance(array, pa.ChunkedArray)
        results.append(pl.Series(name, result))
    assert all((r.name, r.dtype) == (name, results[0].dtype) for r in results)
    return results


def test_estimate_cost():
    for costs in spellings("estimate_cost", FRAME["text"], model="gpt-4o"):
        assert costs.dtype == pl.Float64
        assert costs.to_list() == [pytest.approx(7.5e-6), None, 0]


def test_cost_of_counts():
    counts = pl.Series("n", [5_000_000_000, None, 0])
    for costs in spellings("cost", counts, model="gpt-5", category="cached_input"):
        assert costs.to_list() == [625, None, 0]


def test_details():
    arguments = {"model": "gpt-5", "category": "output", "snapshot_date": "2026-09-24"}
    for details in spellings("estimate_cost_details", FRAME["text"], **arguments):
        assert details.struct.fields == list(DETAILS)
        assert details.struct.schema["token_count"] == pl.UInt32
        assert details[0] == DETAILS
        assert details[1] == {**DETAILS, "token_count": None, "cost_usd": None}


@pytest.mark.parametrize(
    ("price", "written"),
    [(2, "2"), (0.1, "0.1"), (Decimal("2.50"), "2.50"), (1e-7, "0.0000001"), (-0.0, "0.0")],
)
def test_an_override_prices_any_known_model(price, written):
    arguments = {"model": "o3", "category": "output", "usd_per_million_tokens": price}
    for details in spellings("estimate_cost_details", FRAME["text"], **arguments):
        assert details.struct.schema["serving_provider"] == pl.String
        assert details[0] == {
            **DETAILS,
            "cost_usd": pytest.approx(3 * float(price) / 1e6, abs=0, rel=1e-12),
            "model": "o3",
            "serving_provider": None,
            "price_per_unit": written,
            "price_source": "caller_override",
            "price_snapshot_date": None,
            "price_registry_version": None,
            "price_source_url": None,
        }


def test_details_of_no_rows():
    for details in spellings("estimate_cost_details", FRAME["text"].clear(), model="gpt-5"):
        assert details.to_list() == []


def test_text_is_not_a_column_of_counts():
    with pytest.raises(TypeError):
        tokens.compute.cost(pa.array(["12"]), model="gpt-5")
    with pytest.raises(pl.exceptions.PolarsError):
        pl.DataFrame({"n": ["12"]}).select(tokens.cost("n", model="gpt-5"))


@pytest.mark.parametrize(
    "function", [tokens.estimate_cost, tokens.estimate_cost_details, tokens.cost]
)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "gpt5"}, "gpt-5"),
        ({"model": "gpt5", "usd_per_million_tokens": 1}, "gpt-5"),
        ({"model": "gpt-4o", "snapshot_date": "2026-09-24"}, "no input price"),
        ({"category": "prompt"}, "cached_input"),
        ({"category": "prompt", "usd_per_million_tokens": 1}, "cached_input"),
        ({"snapshot_date": "2026-09-23"}, "2026-09-24"),
        ({"snapshot_date": "2026-09-24", "usd_per_million_tokens": 1}, "not both"),
        *[
            ({"usd_per_million_tokens": bad}, "finite, non-negative")
            for bad in (-1, float("nan"), float("inf"), Decimal("sNaN"), 10**400, True, "2")
        ],
    ],
)
def test_bad_price_arguments(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function("text", **{"model": "gpt-5", **arguments})
