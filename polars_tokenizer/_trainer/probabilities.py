"""Estimate the probabilities of tokens and of pairs from a corpus's shortest segmentation."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .._spec.trained import Model
from .pruning import segmenter_for
from .workers import in_order

if TYPE_CHECKING:
    from .corpus import Block

# A pair is stored if it occurs this often and is likelier than an unseen one.
LEAST_PAIR_COUNT = 3
# To leave room for unseen pairs, this is taken from each pair's count,
DISCOUNT = 0.75
# and this, times the vocabulary's size, is added to the count of its left token.
PRIOR = 0.02


def estimate(tokens: list[bytes], blocks: list[Block]) -> Model:
    segmenter = segmenter_for(tokens)
    size = len(tokens)
    # The id `size` follows each document.
    segmented = in_order(lambda block: segmenter.segment(*block), blocks)
    ids = np.concatenate([np.frombuffer(data, np.uint32) for data in segmented])
    counts = np.bincount(ids, minlength=size + 1)[:size]
    log_probs = np.log((counts + 1) / (counts.sum() + size))

    keys, pair_counts = np.unique(ids[:-1].astype(np.int64) << 32 | ids[1:], return_counts=True)
    left, right = keys >> 32, keys & 0xFFFFFFFF
    is_common = (pair_counts >= LEAST_PAIR_COUNT) & (left < size) & (right < size)
    left, right, pair_counts = left[is_common], right[is_common], pair_counts[is_common]
    pair_log_probs = np.log((pair_counts - DISCOUNT) / (counts[left] + PRIOR * size))
    # Seen pairs hold most of the probability, so an unseen one gets less than an even share.
    unseen = -math.log(size) - 1
    is_stored = pair_log_probs > unseen
    return Model(
        tokens=tuple(tokens),
        log_probs=log_probs,
        bigrams=np.column_stack([left, right])[is_stored].astype(np.uint32),
        bigram_log_probs=pair_log_probs[is_stored],
        unseen_bigram_log_prob=unseen,
    )
