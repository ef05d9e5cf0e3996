"""Give normalizers broken UTF-8 and damaged charsmaps. Sanitizers see what assertions cannot."""

import functools

from normalizer_cases import charsmap, check_edits, random_sentencepiece, random_text, simple_nodes
from polars_tokenizer._build.normalizers import build_normalizers
from polars_tokenizer._native.base import graphemes
from polars_tokenizer._spec.normalizers import Precompiled, SentencePieceNormalizer


def scrambled(rng, data, count):
    data = bytearray(data)
    for _ in range(count if data else 0):
        at = rng.randrange(len(data))
        data[at] = rng.choice([data[at] ^ 1 << rng.randrange(8), rng.randrange(256)])
    return bytes(data)


@functools.cache
def simple_owners():
    return [owner for node in simple_nodes() for owner in build_normalizers([node])]


def check_broken_text(rng, owner):
    text = scrambled(rng, random_text(rng).encode(), rng.randrange(5))
    text = text[rng.randrange(3) : len(text) - rng.randrange(3)]
    check_edits(owner, text)
    start = rng.randint(0, len(text))
    owner.leaves_alone(text, start, rng.randint(start, len(text)))
    assert graphemes.boundaries(text)[-1] == len(text)
    return len(text)


def check_damaged_charsmap(rng):
    rules = scrambled(rng, charsmap(), rng.choice([1, 1, 3, 100]))
    rules = rules[: rng.choice([None, None, None, rng.randrange(1, len(rules))])]
    node = rng.choice([Precompiled(rules), SentencePieceNormalizer(rules, True, True, True)])
    try:
        (owner,) = build_normalizers([node])
    except ValueError as error:
        assert "charsmap is damaged" in str(error)
        return
    check_edits(owner, "".join(random_text(rng) for _ in range(50)).encode())[0].decode()


def normalizer_case(rng):
    """Run one case, and return the bytes of text that it had."""
    check_damaged_charsmap(rng)
    owners = [*simple_owners(), *build_normalizers([random_sentencepiece(rng)]) * 10]
    return sum(check_broken_text(rng, owner) for owner in owners)
