"""`polars-tokenizer models`: the names that --model takes, with tokenizers and prices."""

from __future__ import annotations

import argparse
import json
from decimal import Decimal
from typing import Any

from polars_tokenizer import PRICE_SNAPSHOT_DATE, PriceInfo, models, price_info
from polars_tokenizer._catalog._snapshots import CATEGORIES

from ..display.layout import aligned


def register(subparsers: argparse._SubParsersAction[Any]) -> None:
    summary = "list the models, with their tokenizers and prices"
    parser = subparsers.add_parser("models", help=summary, description=f"{summary.capitalize()}.")
    parser.add_argument(
        "filter",
        nargs="?",
        default="",
        metavar="FILTER",
        help="part of a model's or a tokenizer's name, in any letter case",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    wanted = arguments.filter.casefold()
    found = [
        entry
        for entry in models().iter_rows(named=True)
        if wanted in entry["model"].casefold() or wanted in entry["tokenizer"]
    ]
    if not found:
        raise ValueError(f"no model or tokenizer has {arguments.filter!r} in its name")
    if arguments.json:
        print(json.dumps([_record(entry) for entry in found]), flush=True)
    else:
        print(*_table(found), sep="\n", flush=True)
    return 0


def _prices(model: str) -> dict[str, PriceInfo]:
    return {category: price for category in CATEGORIES if (price := find_price(model, category))}


def find_price(model: str, category: str) -> PriceInfo | None:
    """Return a known model's current price, if it has one."""
    try:
        return price_info(model, category)
    except ValueError:
        return None


def dollars(price: Decimal) -> str:
    """Write a price exactly, with two decimals or more."""
    return f"{price:.2f}" if price == round(price, 2) else f"{price.normalize():f}"


def _record(entry: dict[str, str]) -> dict[str, object]:
    prices = _prices(entry["model"])
    return {
        **entry,
        "price_snapshot_date": PRICE_SNAPSHOT_DATE,
        "usd_per_million_tokens": {
            category: float(prices[category].price_per_unit) if category in prices else None
            for category in CATEGORIES
        },
        "tiers": [
            {"threshold": threshold, **{name: float(price) for name, price in tier.items()}}
            for threshold, tier in _tiers(prices).items()
        ],
    }


def _tiers(prices: dict[str, PriceInfo]) -> dict[int, dict[str, Decimal]]:
    """Return the prices by category above each threshold."""
    tiers: dict[int, dict[str, Decimal]] = {}
    for category, listed in prices.items():
        for threshold, price in listed.tiers:
            tiers.setdefault(threshold, {})[category] = price
    return dict(sorted(tiers.items()))


def _table(entries: list[dict[str, str]]) -> list[str]:
    def cells(prices: dict[str, Decimal]) -> list[str]:
        return [dollars(prices[name]) if name in prices else "-" for name in CATEGORIES]

    rows = [["model", "tokenizer", *CATEGORIES]]
    for entry in entries:
        prices = _prices(entry["model"])
        base = {category: listed.price_per_unit for category, listed in prices.items()}
        rows.append([entry["model"], entry["tokenizer"], *cells(base)])
        for threshold, tier in _tiers(prices).items():
            rows.append([f"  over {threshold:,} input tokens", "", *cells(tier)])
    note = f"Prices are US dollars per million tokens, as of {PRICE_SNAPSHOT_DATE}."
    return [*aligned(rows, names=2), "", note]
