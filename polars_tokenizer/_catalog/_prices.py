"""Dated price snapshots, one file each. A published snapshot never changes."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ._models import require_model

if TYPE_CHECKING:
    import polars as pl

CATEGORIES = ("input", "cached_input", "output")
CURRENCY = "USD"
UNIT_TOKENS = 1_000_000
SNAPSHOT_DATES = ("2026-09-24", "2026-09-25", "2026-12-25")

PRICE_SNAPSHOT_DATE = max(SNAPSHOT_DATES)
PRICE_REGISTRY_VERSION = f"openai-{PRICE_SNAPSHOT_DATE}"


@dataclass(frozen=True)
class PriceInfo:
    """One price in one snapshot: `price_per_unit` of `currency` for every `unit_tokens` tokens.

    `tiers` are pairs of threshold and price, ascending. A request with more input tokens than a
    threshold pays that tier's price for all its tokens.
    """

    model: str
    serving_provider: str
    category: str
    currency: str
    price_per_unit: Decimal
    unit_tokens: int
    snapshot_date: str
    registry_version: str
    source_url: str
    batch: bool = False
    tiers: tuple[tuple[int, Decimal], ...] = ()

    @property
    def price_per_token(self) -> Decimal:
        """The price of a single token."""
        return self.price_per_unit / self.unit_tokens


def price_info(
    model: str,
    category: str = "input",
    *,
    snapshot_date: str | date | None = None,
    batch: bool = False,
) -> PriceInfo:
    """Return a model's price for "input", "cached_input" or "output" tokens.

    `snapshot_date` picks a bundled snapshot by its exact date; the default is the newest.
    `batch=True` gives the Batch API's price. A price that the snapshot lacks is a ValueError.
    """
    require_model(model)
    require_category(category)
    require_batch(batch)
    day = _snapshot_day(snapshot_date)
    listed = _snapshot(day).get((model, category, batch))
    if listed is None:
        raise ValueError(
            f"the snapshot of {day} has no {'batch ' if batch else ''}{category} price for "
            f"{model!r}; the cost functions take your own as usd_per_million_tokens="
        )
    return listed


def prices(snapshot_date: str | date | None = None) -> "pl.DataFrame":
    """Return a snapshot (by default the newest) with a row per price and `PriceInfo`'s fields.

    Prices are Decimal, and `tiers` is a list of structs of `threshold` and `price_per_unit`.
    """
    import polars as pl

    # Six places hold every bundled price exactly.
    money = pl.Decimal(18, 6)
    schema = pl.Schema(
        {
            "model": pl.String(),
            "serving_provider": pl.String(),
            "category": pl.String(),
            "currency": pl.String(),
            "price_per_unit": money,
            "unit_tokens": pl.Int64(),
            "snapshot_date": pl.String(),
            "registry_version": pl.String(),
            "source_url": pl.String(),
            "batch": pl.Boolean(),
            "tiers": pl.List(pl.Struct({"threshold": pl.Int64(), "price_per_unit": money})),
        }
    )
    rows = [
        vars(listed)
        | {"tiers": [{"threshold": at, "price_per_unit": price} for at, price in listed.tiers]}
        for listed in _snapshot(_snapshot_day(snapshot_date)).values()
    ]
    return pl.DataFrame(rows, schema=schema)


def require_batch(batch: object) -> None:
    """Raise ValueError unless `batch` is True or False."""
    if not isinstance(batch, bool):
        raise ValueError(f"batch must be True or False, not {batch!r}")


def require_category(category: object) -> None:
    """Raise ValueError unless `category` is a kind of token that has a price."""
    if not isinstance(category, str) or category not in CATEGORIES:
        raise ValueError(f"category must be one of {', '.join(CATEGORIES)}, not {category!r}")


def _snapshot_day(snapshot_date: object) -> str:
    if snapshot_date is None:
        return PRICE_SNAPSHOT_DATE
    day = snapshot_date.isoformat() if isinstance(snapshot_date, date) else snapshot_date
    if not isinstance(day, str) or day not in SNAPSHOT_DATES:
        raise ValueError(
            f"snapshot_date must be the date of a bundled snapshot "
            f"({', '.join(SNAPSHOT_DATES)}), not {day!r}"
        )
    return day


@cache
def _snapshot(day: str) -> dict[tuple[str, str, bool], PriceInfo]:
    """Return a snapshot's prices by model, category and whether they are for batches."""
    snapshot = json.loads(Path(__file__).with_name(f"prices-{day}.json").read_bytes())
    return {
        (model, category, batch): PriceInfo(
            model=model,
            serving_provider=entry["serving_provider"],
            category=category,
            currency=CURRENCY,
            price_per_unit=Decimal(price),
            unit_tokens=UNIT_TOKENS,
            snapshot_date=day,
            registry_version=snapshot["registry_version"],
            source_url=entry["source_url"],
            batch=batch,
            tiers=tuple(
                (threshold, Decimal(tier_price))
                for threshold, tier_price in card.get("tiers", {}).get(category, ())
            ),
        )
        for model, entry in snapshot["models"].items()
        for batch, card in ((False, entry), (True, entry.get("batch", {})))
        for category, price in card.get("prices", {}).items()
    }
