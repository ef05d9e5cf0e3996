"""Grapheme cluster boundaries against the `regex` package."""

import random
from itertools import accumulate

import regex

from polars_tokenizer._native.base.graphemes import boundaries

# One or two of each kind.
ATOMS = "a \r\n\x01猫\u0301\ufe0f\u200d\u0e33\u0600🇫🇷😀©\U0001f3fb\u1100\u1161\u11a8가각"


def expected(text):
    return [0, *accumulate(len(each.encode()) for each in regex.findall(r"\X", text))]


def test_random_texts():
    rng = random.Random(0)
    for _ in range(10_000):
        text = "".join(rng.choices(rng.sample(ATOMS, 4), k=rng.randrange(9)))
        assert boundaries(text.encode()) == expected(text), ascii(text)


def test_conjuncts():
    clusters = ["क्षि", "क\u093c\u094d\u200dष", "क\u093c", "ष", "a\u094d", "क"]
    ends = accumulate(len(each.encode()) for each in clusters)
    assert boundaries("".join(clusters).encode()) == [0, *ends]


def test_long_runs():
    assert len(boundaries(("😀" + "\u0301" * 100_000 + "\u200d😀").encode())) == 2
    flags = boundaries("🇫🇷".encode() * 10_000)
    assert flags[:129] == list(range(0, 129 * 8, 8))
    assert set(flags) >= set(range(0, 80_001, 8))
