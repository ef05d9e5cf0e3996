"""Dated price snapshots, one file each. A published snapshot never changes."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from ._models import require_model

CATEGORIES = ("input", "cached_input", "output")
CURRENCY = "USD"
UNIT_TOKENS = 1_000_000
SNAPSHOT_DATES = ("2026-09-24", "2026-09-25")

PRICE_SNAPSHOT_DATE = max(SNAPSHOT_DATES)
PRICE_REGISTRY_VERSION = f"openai-{PRICE_SNAPSHOT_DATE}"


@dataclass(frozen=True)
class PriceInfo:
    """One price in one snapshot: `price_per_unit` of `currency` for every `unit_tokens` tokens."""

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
    model: str, category: str = "input", *, snapshot_date: str | date | None = None
) -> PriceInfo:
    """Return a model's price for "input", "cached_input" or "output" tokens.

    `snapshot_date` picks a bundled snapshot by its exact date; the default is the newest.
    """
    require_model(model)
    require_category(category)
    day = _snapshot_day(snapshot_date)
    snapshot = _snapshot(day)
    entry = snapshot["models"].get(model)
    if entry is None or category not in entry["prices"]:
        raise ValueError(
            f"the snapshot of {day} has no {category} price for {model!r}; "
            "the cost functions take your own as usd_per_million_tokens="
        )
    return PriceInfo(
        model=model,
        serving_provider=entry["serving_provider"],
        category=category,
        currency=CURRENCY,
        price_per_unit=Decimal(entry["prices"][category]),
        unit_tokens=UNIT_TOKENS,
        snapshot_date=day,
        registry_version=snapshot["registry_version"],
        source_url=entry["source_url"],
    )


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
def _snapshot(day: str) -> Any:
    return json.loads(Path(__file__).with_name(f"prices-{day}.json").read_bytes())
