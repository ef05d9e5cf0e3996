"""The trie engine against brute force, on small random models."""

import random
from itertools import pairwise

import numpy as np
import pytest

import polars_tokenizer as tokens
from polars_tokenizer._spec import Origin
from polars_tokenizer._spec.trained import SCORE_SCALE, Model, TrainedSpec

MODES = ["likely", "dense", "greedy"]


class Toy:
    """Few letters and coarse scores, so that tokens overlap and ties are common."""

    def __init__(self, rng, alphabet=b"ab\xff", words=25, longest=6):
        self.alphabet = alphabet
        learned = {bytes(rng.choices(alphabet, k=rng.randint(2, longest))) for _ in range(words)}
        self.tokens = [bytes([byte]) for byte in range(256)] + sorted(learned)
        self.ids = {token: id for id, token in enumerate(self.tokens)}
        self.scores = [-rng.randint(1, 6) for _ in self.tokens]
        used = [*alphabet, *range(256, len(self.tokens))]
        self.bonuses = {
            (rng.choice(used), rng.choice(used)): rng.randint(-4, 4)
            for _ in range(rng.choice([0, 20, 400]))
        }
        self.model = Model(
            tokens=tuple(self.tokens),
            log_probs=np.array(self.scores) / SCORE_SCALE,
            bigrams=np.array(list(self.bonuses), np.uint32).reshape(-1, 2),
            bigram_log_probs=np.array(list(self.bonuses.values())) / SCORE_SCALE,
            unseen_bigram_log_prob=0.0,
        )

    def tokenizer(self, mode):
        return tokens.EOTTokenizer._of(TrainedSpec(self.model, 1.0, mode), Origin(mode))

    def text(self, rng, size):
        return bytes(rng.choices(self.alphabet, k=size))

    def segmentations(self, text):
        if not text:
            yield []
        for size in range(1, len(text) + 1):
            if text[:size] in self.ids:
                yield from (
                    [self.ids[text[:size]], *ids] for ids in self.segmentations(text[size:])
                )

    def score(self, ids):
        pairs = sum(self.bonuses.get(pair, 0) for pair in pairwise(ids))
        return pairs + sum(self.scores[id] for id in ids)

    def brute_force(self, text, mode):
        def preference(ids):
            sizes = [len(self.tokens[id]) for id in ids]
            if mode == "greedy":
                return sizes
            return self.score(ids) if mode == "likely" else -len(ids), sizes[::-1]

        return max(self.segmentations(text), key=preference)

    def best_score(self, text, mode):
        """By a search over every prefix and last token, without pruning or restarts."""
        best = [{None: 0}] + [{} for _ in text]
        for stop in range(1, len(text) + 1):
            for start in range(max(0, stop - 12), stop):
                if (id := self.ids.get(text[start:stop])) is None:
                    continue
                best[stop][id] = max(
                    score + (-1 if mode == "dense" else self.scores[id] + self.bonus(last, id))
                    for last, score in best[start].items()
                )
        return max(best[-1].values())

    def bonus(self, left, right):
        return self.bonuses.get((left, right), 0)


@pytest.mark.parametrize("mode", MODES)
def test_short_texts_equal_brute_force_ties_included(mode):
    rng = random.Random(mode)
    for _ in range(60):
        toy = Toy(rng)
        tokenizer = toy.tokenizer(mode)
        for size in range(13):
            text = toy.text(rng, size)
            ids = toy.brute_force(text, mode)
            assert (tokenizer.encode(text), tokenizer.count(text)) == (ids, len(ids))


@pytest.mark.parametrize("mode", ["likely", "dense"])
@pytest.mark.parametrize("alphabet", [b"a", b"ab", b"abcdef"])
def test_longer_texts_reach_the_optimum(mode, alphabet):
    rng = random.Random(alphabet)
    for size in [*range(28, 70), 1000, 40_000 if len(alphabet) > 1 else 3000]:
        toy = Toy(rng, alphabet, words=40, longest=rng.choice([3, 12]))
        text = toy.text(rng, size)
        ids = toy.tokenizer(mode).encode(text)
        assert b"".join(toy.tokens[id] for id in ids) == text
        assert (toy.score(ids) if mode == "likely" else -len(ids)) == toy.best_score(text, mode)


def test_remembered_pieces_equal_brute_force_between_any_neighbours():
    """With few tokens, a text falls into short pieces, which recur beside many others."""
    rng = random.Random(0)
    for _ in range(40):
        toy = Toy(rng, b"abc", words=rng.choice([3, 6, 12]), longest=rng.choice([2, 4]))
        texts = [toy.text(rng, rng.randint(1, 10)) for _ in range(100)]
        expected = [toy.brute_force(text, "likely") for text in texts]
        assert toy.tokenizer("likely").encode_batch(texts * 3) == expected * 3


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("alphabet", [b"a", b"abcd", bytes(range(256))])
def test_ids_do_not_depend_on_threads(mode, alphabet, set_threads):
    rng = random.Random(mode)
    toy = Toy(rng, alphabet, words=3000 if len(alphabet) > 4 else 40)
    tokenizer, text = toy.tokenizer(mode), toy.text(rng, 700_000)
    results = []
    for threads in (1, 2, 5):
        set_threads(threads)
        results.append(tokenizer.encode(text))
    assert results[0] == results[1] == results[2]
    assert tokenizer.decode_bytes(results[0]) == text


def test_every_token_of_a_wide_vocabulary_is_found():
    toy = Toy(random.Random(0), bytes(range(256)), words=30_000, longest=4)
    for mode in ("dense", "greedy"):
        assert toy.tokenizer(mode).encode_batch(toy.tokens) == [[id] for id in toy.ids.values()]
