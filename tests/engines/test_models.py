"""The models that work on characters, against those of `tokenizers`."""

import random
from array import array

import pytest

from fuzz_models import model_case
from model_shapes import SHAPES, expected_tokens, random_piece
from polars_tokenizer._build.models import build_model
from polars_tokenizer._native import strings
from polars_tokenizer._spec.models import Bpe, Unigram, Vocabulary, WordPiece


@pytest.mark.parametrize("shape", SHAPES)
def test_random_models(shape, full_sweep):
    for seed in range(3000 if full_sweep else 80):
        rng = random.Random(seed)
        model, twin = shape(rng)
        engine = build_model(model)
        for _ in range(12):
            piece = random_piece(rng, model.vocabulary.spellings)
            expected = expected_tokens(twin, piece)
            if expected is None:
                with pytest.raises(ValueError, match="has no unknown token"):
                    strings.encode(engine, piece)
                continue
            ids, ranges = strings.encode_with_offsets(engine, piece)
            assert ids == [token.id for token in expected], seed
            assert strings.count(engine, piece) == len(ranges) == len(ids)
            bounds = [0, *(bound for pair in ranges for bound in pair), len(piece.encode())]
            assert bounds == sorted(bounds), seed
            # The offsets of `tokenizers` are not exact for fallback bytes or dropped characters.
            drops = isinstance(model, Bpe) and model.unknown is None
            if not (drops or getattr(model, "has_byte_fallback", False)):
                assert ranges == [token.offsets for token in expected], seed


def test_batches_and_broken_text():
    for seed in range(40):
        model_case(random.Random(seed))


def test_dropped_characters_are_in_no_range():
    engine = build_model(Bpe(Vocabulary(("a", "b")), array("I")))
    assert strings.encode_with_offsets(engine, "éa中b!") == ([0, 1], [(2, 3), (6, 7)])


RUNS = Vocabulary(("?", "a", "aa", "##a", "##aa"))


@pytest.mark.parametrize(
    "model",
    [
        WordPiece(RUNS, "?", "##", 10**30),
        Unigram(RUNS, array("d", [-1] * 5), 0),
        Bpe(RUNS, array("I", [1, 1, 2])),
    ],
    ids=lambda model: model.kind,
)
def test_a_long_piece(model):
    assert strings.count(build_model(model), "a" * 1_000_000) == 500_000


LONG = Vocabulary(("?", "a" * 1025))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (WordPiece(LONG, "?", "##", 2000), "limit of 1,024 characters"),
        (WordPiece(RUNS, "?", "##", -1), "negative"),
        (Unigram(LONG, array("d", [0, 0]), 0), "limit of 1,024 characters"),
        (Unigram(RUNS, array("d", [0]), 0), "one score for each"),
        (Unigram(RUNS, array("d", [0] * 5), 5), "not in the vocabulary"),
        (Unigram(RUNS, array("d", [0, float("nan"), 0, 0, 0]), 0), "token 1 is not a finite"),
        (Bpe(RUNS, array("I", [1, 1, 5])), "not in the vocabulary"),
        (Bpe(RUNS, array("I"), prefix="#" * 257), "limit of 256 bytes"),
    ],
)
def test_bad_models_are_refused(model, cause):
    with pytest.raises(ValueError, match=cause):
        build_model(model)
