"""Price tokens."""

from datetime import date
from decimal import Decimal
from itertools import chain

from .._catalog import Rate, resolve_rate
from .._request import pack_request
from .column import Column
from .counting import count

_MILLION = 1_000_000
# A float holds every integer up to this.
_EXACT_INTEGERS = 2**53


def cost(
    column: Column,
    *,
    model: str,
    category: str = "input",
    usd_per_million_tokens: float | Decimal | None = None,
    snapshot_date: str | date | None = None,
) -> Column:
    """Price an integer column of token counts, as Float64 US dollars. Null gives null.

    Args:
        model: A model's exact name.
        category: "input", "cached_input" or "output".
        usd_per_million_tokens: Your own price, instead of a bundled one.
        snapshot_date: The date of a bundled price snapshot. The newest is the default.
    """
    rate = resolve_rate(model, category, usd_per_million_tokens, snapshot_date)
    return column.apply(pack_request("cost", *_dollars_and_tokens(rate)))


def estimate_cost(
    column: Column,
    *,
    model: str,
    category: str = "input",
    usd_per_million_tokens: float | Decimal | None = None,
    snapshot_date: str | date | None = None,
    cache_capacity: int | None = None,
    strict: bool = True,
) -> Column:
    """Price each row's raw text, as Float64 US dollars. Null gives null.

    What a request adds around the text is not counted. The arguments are `cost`'s and `count`'s.
    """
    return cost(
        count(column, model=model, cache_capacity=cache_capacity, strict=strict),
        model=model,
        category=category,
        usd_per_million_tokens=usd_per_million_tokens,
        snapshot_date=snapshot_date,
    )


def estimate_cost_details(
    column: Column,
    *,
    model: str,
    category: str = "input",
    usd_per_million_tokens: float | Decimal | None = None,
    snapshot_date: str | date | None = None,
    cache_capacity: int | None = None,
    strict: bool = True,
) -> Column:
    """Give a struct of each row's `token_count` and `cost_usd`, the rate applied and its source.

    The text is counted once. The arguments are `estimate_cost`'s.
    """
    rate = resolve_rate(model, category, usd_per_million_tokens, snapshot_date)
    labels = chain.from_iterable(rate.labels.items())
    request = pack_request("cost_details", *_dollars_and_tokens(rate), *labels)
    return count(column, model=model, cache_capacity=cache_capacity, strict=strict).apply(request)


def _dollars_and_tokens(rate: Rate) -> tuple[float, float]:
    """Return a token's price as a fraction, of whole numbers where floats can hold them.

    `count * dollars / tokens` is then the float nearest to the true cost.
    """
    price = float(rate.price)
    if 1 / _EXACT_INTEGERS < price < _EXACT_INTEGERS:
        dollars, millions = rate.price.as_integer_ratio()
        if max(dollars, millions * _MILLION) <= _EXACT_INTEGERS:
            return float(dollars), float(millions * _MILLION)
    return price / _MILLION, 1.0
