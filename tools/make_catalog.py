"""Write the model registry and the price snapshot of one day.

    python -m tools.make_catalog 2026-12-25

Names and prices come from the data inside the installed genai-prices, and tokenizers from
tiktoken. Afterwards, put the day into MODEL_REGISTRY_VERSION and SNAPSHOT_DATES.
"""

import argparse
import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import version
from typing import Any

import tiktoken
from genai_prices.data import providers
from genai_prices.types import ClauseEquals, ClauseOr, ModelInfo, ModelPrice, TieredPrices

from tools.data_files import DATA, write_atomically

CATALOG = DATA.parent / "_catalog"
OPENAI = next(provider for provider in providers if provider.id == "openai")
SOURCE_FIELDS = {"input": "input_mtok", "cached_input": "cache_read_mtok", "output": "output_mtok"}
BATCH = {"processing": "batch"}

# o200k_harmony is o200k_base with more special tokens. The encodings left out belong to models
# that OpenAI has retired.
TOKENIZERS = {
    "cl100k_base": "cl100k_base",
    "o200k_base": "o200k_base",
    "o200k_harmony": "o200k_base",
}
NOT_TEXT_MODELS = re.compile(r"-(image|realtime|transcribe|tts)\b")
# genai-prices matches these by a prefix, so it doesn't spell them out.
UNLISTED_NAMES = (
    "gpt-3.5-turbo-instruct",
    "gpt-4.5-preview",
    "gpt-4.5-preview-2025-02-27",
    "gpt-4o-audio-preview",
    "gpt-4o-audio-preview-2024-10-01",
    "gpt-4o-audio-preview-2024-12-17",
    "gpt-4o-audio-preview-2025-06-03",
    "gpt-4o-mini-audio-preview",
    "gpt-4o-mini-audio-preview-2024-12-17",
    "gpt-5-nano-2025-08-07",
)
# Azure spells gpt-3.5 without the dot, and genai-prices lists only some of those names.
AZURE_SPELLING = ("gpt-3.5-turbo", "gpt-35-turbo")
# Its prices for these are a reseller's, not OpenAI's.
UNPRICED_PREFIX = "gpt-oss-"


def exact_names(clause: object) -> Iterator[str]:
    if isinstance(clause, ClauseEquals):
        yield clause.equals
    elif isinstance(clause, ClauseOr):
        for alternative in clause.or_:
            yield from exact_names(alternative)


def openai_names() -> set[str]:
    names = {name for model in OPENAI.models for name in exact_names(model.match)}
    return names.union(UNLISTED_NAMES)


def azure_names() -> set[str]:
    """Return the names that only Azure has, and for which OpenAI therefore states no price."""
    names = openai_names()
    return {name.replace(*AZURE_SPELLING) for name in names} - names


def registry() -> dict[str, dict[str, str]]:
    entries = {}
    for name in sorted(openai_names() | azure_names()):
        try:
            encoding = tiktoken.encoding_name_for_model(name)
        except KeyError:
            continue
        if encoding in TOKENIZERS and not NOT_TEXT_MODELS.search(name):
            entries[name] = {"owner": "openai", "tokenizer": TOKENIZERS[encoding]}
    return entries


def written(price: Decimal) -> str:
    """Return a price with all its digits, and with cents at least."""
    return f"{price:.2f}" if price == round(price, 2) else f"{price.normalize():f}"


def price_card(source: ModelPrice, fields: dict[str, str]) -> dict[str, Any]:
    prices, tiers = {}, {}
    for category, field in fields.items():
        price = getattr(source, field, None)
        if isinstance(price, TieredPrices):
            tiers[category] = sorted((tier.start, written(tier.price)) for tier in price.tiers)
            price = price.base
        if price is not None:
            prices[category] = written(price)
    return {"prices": prices} | ({"tiers": tiers} if tiers else {})


def batch_fields(model: ModelInfo, moment: datetime) -> dict[str, str]:
    """Return the categories that have a batch price of their own.

    genai-prices fills the others in with standard prices, which would pass for batch prices.
    """
    fields: dict[str, str] = {}
    for variant in model.price_variants or ():
        if variant.when == BATCH and (not variant.constraint or variant.constraint.active(moment)):
            stated = {
                category: field
                for category, field in SOURCE_FIELDS.items()
                if getattr(variant.prices, field, None) is not None
            }
            # A variant that changes nothing records a batch price equal to the standard one.
            fields |= stated or SOURCE_FIELDS
    return fields


def snapshot(day: date) -> dict[str, Any]:
    moment = datetime.combine(day, time(), UTC)
    assert OPENAI.pricing_urls
    entries = {}
    unpriced = azure_names()
    for name in registry():
        if name.startswith(UNPRICED_PREFIX) or name in unpriced:
            continue
        model = OPENAI.find_model(name)
        if model is None:
            raise ValueError(f"genai-prices no longer has {name}")
        entries[name] = {
            "serving_provider": OPENAI.id,
            "source_url": OPENAI.pricing_urls[0],
            **price_card(model.get_prices(moment), SOURCE_FIELDS),
        }
        if fields := batch_fields(model, moment):
            entries[name]["batch"] = price_card(model.get_prices(moment, BATCH), fields)
    return {
        "registry_version": f"openai-{day}",
        "provenance": f"OpenAI's prices, as recorded by genai-prices {version('genai-prices')}",
        "models": entries,
    }


def one_per_line(entries: dict[str, Any], indent: str = "") -> str:
    """Return a JSON object with a line for each model, so that two versions diff well."""
    lines = (
        f"{indent}  {json.dumps(key)}: "
        + (one_per_line(value, "  ") if key == "models" else json.dumps(value))
        for key, value in entries.items()
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the model registry and a price snapshot.")
    parser.add_argument("day", type=date.fromisoformat, help="the snapshot's date, as YYYY-MM-DD")
    day = parser.parse_args().day
    path = CATALOG / f"prices-{day}.json"
    content = f"{one_per_line(snapshot(day))}\n".encode()
    if path.exists() and path.read_bytes() != content:
        parser.error(f"{path.name} has other contents, and a published snapshot never changes")
    write_atomically(path, content)
    write_atomically(CATALOG / "models.json", f"{one_per_line(registry())}\n".encode())


if __name__ == "__main__":
    main()
