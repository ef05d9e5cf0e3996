"""Which tokenizer each model uses and what its tokens cost. Data files are read on first use."""

from ._models import (
    MODEL_REGISTRY_VERSION,
    is_model,
    models,
    require_model,
    tokenizer_name_of,
    tokenizer_names,
)
from ._prices import PRICE_REGISTRY_VERSION, PRICE_SNAPSHOT_DATE, PriceInfo, price_info, prices
from ._rates import Rate, resolve_rate

__all__ = [
    "MODEL_REGISTRY_VERSION",
    "PRICE_REGISTRY_VERSION",
    "PRICE_SNAPSHOT_DATE",
    "PriceInfo",
    "Rate",
    "is_model",
    "models",
    "price_info",
    "prices",
    "require_model",
    "resolve_rate",
    "tokenizer_name_of",
    "tokenizer_names",
]
