"""A model in the form that the native engine takes."""

import hashlib
from dataclasses import dataclass

import numpy as np

from .._native.optimal import TrieEngine, TrieModel
from .model import SCORE_SCALE, Model
from .settings import MODES, Mode


@dataclass(frozen=True, eq=False)
class Tables:
    """All that a tokenizer shares with its copies in other modes."""

    model: Model
    context_weight: float
    engines: dict[Mode, TrieEngine]
    # Of everything that the engines were built from.
    digest: str


def build_tables(model: Model, context_weight: float) -> Tables:
    tokens = [*model.tokens, *(name.encode() for name in model.special_tokens)]
    # Every token is charged for an unseen bigram, and a seen one gets the difference back.
    unseen = model.unseen_bigram_log_prob
    scores = np.rint((model.log_probs + context_weight * unseen) * SCORE_SCALE)
    bonuses = np.rint(context_weight * (model.bigram_log_probs - unseen) * SCORE_SCALE)
    arrays = {
        "blob": b"".join(tokens),
        "offsets": np.cumsum([0, *map(len, tokens)], dtype=np.uint32).tobytes(),
        "scores": scores.astype(np.int32).tobytes(),
        "pairs": np.column_stack([model.bigrams, bonuses]).astype(np.int32).tobytes(),
    }
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(len(array).to_bytes(8, "little"))
        digest.update(array)
    native = TrieModel(**arrays)
    engines = {mode: TrieEngine(native, mode) for mode in MODES}
    return Tables(model, context_weight, engines, digest.hexdigest())
