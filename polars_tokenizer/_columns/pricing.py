"""Price tokens. _native/kernels/pricing.pxd describes the requests."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from .._arguments import require_bool, require_int
from .._catalog import Rate, resolve_rate, tokenizer_names
from .._request import Argument, pack_request
from .column import Column, ColumnLike
from .counting import count
from .row_models import Record, model_table_request, require_models

_MILLION = 1_000_000
# A float holds every integer up to this.
_EXACT_INTEGERS = 2**53
_MAX_TOKENS = 2**63 - 1


def cost(
    column: Column,
    *,
    model: str | ColumnLike,
    category: str = "input",
    usd_per_million_tokens: float | Decimal | None = None,
    snapshot_date: str | date | None = None,
    batch: bool = False,
    input_tokens: int | ColumnLike | None = None,
    strict: bool = True,
) -> Column:
    """Price an integer column of token counts, as Float64 US dollars. Null gives null.

    Args:
        model: A model's exact name, or a column of names, such as `pl.col("model")`.
        category: "input", "cached_input" or "output".
        usd_per_million_tokens: Your own price, instead of a bundled one.
        snapshot_date: The date of a bundled price snapshot. The newest is the default.
        batch: Whether to use the provider's batch prices.
        input_tokens: The input tokens of each row's whole request, as an int or a column. They
            select the long-context tier that prices the row. Without them, "input" goes by the
            row's own count, and the other categories pay the base rate.
        strict: Whether an unknown or unpriced name in a column of models is an error. If not, it
            gives null.
    """
    terms = _Terms(category, usd_per_million_tokens, snapshot_date, batch)
    request, others = _prepare(column, _models(column, model), terms, input_tokens, strict)
    return column.apply(request, *others)


def estimate_cost(
    column: Column,
    *,
    model: str | ColumnLike,
    category: str = "input",
    usd_per_million_tokens: float | Decimal | None = None,
    snapshot_date: str | date | None = None,
    batch: bool = False,
    input_tokens: int | ColumnLike | None = None,
    cache_capacity: int | None = None,
    strict: bool = True,
) -> Column:
    """Price each row's raw text, as Float64 US dollars. Null gives null.

    What a request adds around the text is not counted. The arguments are `cost`'s and `count`'s.
    """
    terms = _Terms(category, usd_per_million_tokens, snapshot_date, batch)
    models = _models(column, model)
    request, others = _prepare(column, models, terms, input_tokens, strict)
    counts = count(column, model=models, cache_capacity=cache_capacity, strict=strict)
    return counts.apply(request, *others)


def estimate_cost_details(
    column: Column,
    *,
    model: str | ColumnLike,
    category: str = "input",
    usd_per_million_tokens: float | Decimal | None = None,
    snapshot_date: str | date | None = None,
    batch: bool = False,
    input_tokens: int | ColumnLike | None = None,
    cache_capacity: int | None = None,
    strict: bool = True,
) -> Column:
    """Give a struct of each row's `token_count` and `cost_usd`, the rate applied and its source.

    The text is counted once. The arguments are `estimate_cost`'s.
    """
    terms = _Terms(category, usd_per_million_tokens, snapshot_date, batch)
    models = _models(column, model)
    request, others = _prepare(column, models, terms, input_tokens, strict, details=True)
    counts = count(column, model=models, cache_capacity=cache_capacity, strict=strict)
    return counts.apply(request, *others)


@dataclass(frozen=True)
class _Terms:
    """The arguments that select a rate, given a model."""

    category: str
    override: float | Decimal | None
    snapshot_date: str | date | None
    batch: bool

    def rate(self, model: str) -> Rate:
        return resolve_rate(model, self.category, self.override, self.snapshot_date, self.batch)

    def rates(self) -> tuple[dict[str, Rate], dict[str, str]]:
        """Return the rate of each model that has one, and why each of the others has none."""
        rates, refusals = {}, {}
        for model in tokenizer_names():
            try:
                rates[model] = self.rate(model)
            except ValueError as error:
                refusals[model] = str(error)
        if not rates:
            # The fault then lies with the terms.
            raise ValueError(next(iter(refusals.values())))
        return rates, refusals

    def input_rates(self, models: Iterable[str]) -> dict[str, Rate]:
        """Return the input rate of those of the models that have one."""
        rates = {}
        for model in models:
            with suppress(ValueError):
                rates[model] = replace(self, category="input").rate(model)
        return rates


def _models(column: Column, model: object) -> str | Column:
    return model if isinstance(model, str) else require_models(column, model)


def _prepare(
    column: Column,
    models: str | Column,
    terms: _Terms,
    input_tokens: object,
    strict: bool,
    *,
    details: bool = False,
) -> tuple[bytes, list[Column]]:
    """Return the request that prices counts, and the columns that it reads beside them."""
    require_bool("strict", strict)
    others = []
    if (per_row := column.beside(input_tokens)) is not None:
        others.append(per_row)
        fixed_tokens = None
    elif input_tokens is not None:
        fixed_tokens = require_int("input_tokens", input_tokens, 0, _MAX_TOKENS)
    else:
        fixed_tokens = None if terms.category == "input" else 0

    rates, refusals = (
        ({models: terms.rate(models)}, {}) if isinstance(models, str) else terms.rates()
    )
    kernel = "cost_details" if details else "cost"
    labels = list(next(iter(rates.values())).labels) if details else []
    arguments = (fixed_tokens, len(labels), *labels)
    records = {model: _record(rate, labels) for model, rate in rates.items()}
    if isinstance(models, str):
        return pack_request(kernel, None, strict, *arguments, *records[models]), others
    table: dict[str, Record | str] = {**refusals, **records}
    for model, rate in terms.input_rates(refusals).items():
        table[model] = _unpriced_record(rate, terms.category, refusals[model], labels)
    return model_table_request(kernel, strict, arguments, table), [models, *others]


def _unpriced_record(input_rate: Rate, category: str, reason: str, labels: list[str]) -> Record:
    """A priced model lacks this category, so only a count of 0 has a cost."""
    values = input_rate.labels | {"category": category, "price_per_unit": None}
    return (_MAX_TOKENS, reason, None, *(values[name] for name in labels))


def _record(rate: Rate, labels: list[str]) -> Record:
    ceilings = [*(threshold for threshold, _ in rate.tiers), _MAX_TOKENS]
    prices = [rate.price, *(price for _, price in rate.tiers)]
    record: list[Argument] = []
    for ceiling, price in zip(ceilings, prices, strict=True):
        values = rate.labels | {"price_per_unit": f"{price:f}"}
        record += [ceiling, *_dollars_and_tokens(price), *(values[name] for name in labels)]
    return tuple(record)


def _dollars_and_tokens(per_million: Decimal) -> tuple[float, float]:
    """Return a token's price as a fraction, of whole numbers where floats can hold them.

    `count * dollars / tokens` is then the float nearest to the true cost.
    """
    price = float(per_million)
    if 1 / _EXACT_INTEGERS < price < _EXACT_INTEGERS:
        dollars, millions = per_million.as_integer_ratio()
        if max(dollars, millions * _MILLION) <= _EXACT_INTEGERS:
            return float(dollars), float(millions * _MILLION)
    return price / _MILLION, 1.0
