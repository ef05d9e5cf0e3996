"""The models that work on characters, against those of `tokenizers`."""

import random

import pytest

from model_shapes import SHAPES, expected_tokens, random_piece
from polars_tokenizer._build.models import build_model
from polars_tokenizer._native import strings


@pytest.mark.parametrize("shape", SHAPES)
def test_random_models(shape, full_sweep):
    for seed in range(3000 if full_sweep else 150):
        rng = random.Random(seed)
        model, twin = shape(rng)
        engine = build_model(model)
        for _ in range(12):
            piece = random_piece(rng, model.vocabulary.spellings)
            expected = expected_tokens(twin, piece)
            if expected is None:
                with pytest.raises((ValueError, MemoryError)):
                    strings.encode(engine, piece)
            else:
                assert strings.encode(engine, piece) == [token.id for token in expected], seed
                assert strings.count(engine, piece) == len(expected)
