"""Which tokenizer each model uses and what its tokens cost. Data files are read on first use."""

from ._cards import ListedModel, PriceCard
from ._lookup import find_model
from ._models import (
    MODEL_REGISTRY_VERSION,
    is_model,
    models,
    require_model,
    tokenizer_name_of,
    tokenizer_names,
)
from ._prices import PriceInfo, price_info, prices
from ._rates import Rate, checked_price_source, resolve_rate
from ._snapshots import PRICE_REGISTRY_VERSION, PRICE_SNAPSHOT_DATE, snapshot_day

__all__ = [
    "MODEL_REGISTRY_VERSION",
    "PRICE_REGISTRY_VERSION",
    "PRICE_SNAPSHOT_DATE",
    "ListedModel",
    "PriceCard",
    "PriceInfo",
    "Rate",
    "checked_price_source",
    "find_model",
    "is_model",
    "models",
    "price_info",
    "prices",
    "require_model",
    "resolve_rate",
    "snapshot_day",
    "tokenizer_name_of",
    "tokenizer_names",
]
