"""The Tokenizer object."""

import pickle
import random
from itertools import accumulate, pairwise

import numpy as np
import pytest

import polars_tokenizer as tokens
import texts

_rng = random.Random(0)
ROWS = ["", *texts.SENTENCES, *(texts.tricky_text(_rng, 20) for _ in range(100))]


@pytest.fixture
def tokenizer(vocabulary):
    return tokens.get_tokenizer(vocabulary)


@pytest.fixture
def o200k():
    return tokens.get_tokenizer()


def test_single_texts(tokenizer, oracle, cpu_path):
    for text in [*ROWS, texts.document(40_000)]:
        ids = oracle.encode_ordinary(text)
        assert tokenizer.count(text) == len(ids)
        assert tokenizer.encode(text) == ids
        assert tokenizer.decode(ids) == text
        assert tokenizer.decode_bytes(ids) == text.encode()
        array = tokenizer.encode_to_numpy(text)
        assert (array.dtype, array.tolist()) == (np.uint32, ids)
        assert tokenizer.decode(array) == text


def test_batches(tokenizer, oracle, cpu_path):
    ids = [oracle.encode_ordinary(text) for text in ROWS]
    assert tokenizer.count_batch(ROWS) == [len(row) for row in ids]
    assert tokenizer.encode_batch(ROWS) == ids
    assert tokenizer.encode_batch(text.encode() for text in ROWS) == ids
    assert tokenizer.decode_batch(ids) == ROWS
    assert tokenizer.count_batch([]) == tokenizer.encode_batch([]) == []
    assert tokenizer.decode_batch([]) == []


def test_offsets_are_half_open_byte_ranges(tokenizer, oracle):
    for text in ROWS:
        ids, offsets = tokenizer.encode_with_offsets(text)
        assert ids == oracle.encode_ordinary(text)
        ends = accumulate(map(len, oracle.decode_tokens_bytes(ids)), initial=0)
        assert offsets == list(pairwise(ends))


def test_the_vocabulary(tokenizer, oracle):
    assert tokenizer.name == oracle.name
    assert tokenizer.vocab_size == oracle.n_vocab
    assert tokenizer.is_lossless is True
    special = {name: oracle.encode_single_token(name) for name in oracle.special_tokens_set}
    assert sorted(tokenizer.special_tokens()) == sorted(special.items())
    for token in [*range(300), *range(300, 50_000, 97), *special.values()]:
        assert tokenizer.id_to_bytes(token) == oracle.decode_single_token_bytes(token)
        assert tokenizer.id_to_token(token) == oracle.decode([token])


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_like_text(o200k, kind):
    text = "naïve 猫"
    assert o200k.encode(kind(text.encode())) == o200k.encode(text)
    for method in (o200k.count, o200k.encode, lambda value: o200k.count_batch(["a", value])):
        with pytest.raises(ValueError, match=r"UTF-8.*byte 2"):
            method(kind(b"ab\xff"))


def test_surrogates_are_treated_as_in_tiktoken(o200k, tiktoken_encoding):
    assert o200k.encode("a\ud83db") == [64, 3251, 65]
    rows = ["\udc00", "\ud83d\ude00", "\ude00\ud83d", "x\ud83d"]
    ids = [tiktoken_encoding("o200k_base").encode_ordinary(row) for row in rows]
    assert [o200k.encode(row) for row in rows] == o200k.encode_batch(rows) == ids
    assert [o200k.count(row) for row in rows] == o200k.count_batch(rows) == list(map(len, ids))


@pytest.mark.parametrize("value", [None, 5, ["a"]])
def test_other_values_are_not_text(o200k, value):
    for method in (o200k.count, o200k.encode):
        with pytest.raises(TypeError):
            method(value)


def test_one_string_is_not_a_batch(o200k):
    for method in (o200k.count_batch, o200k.encode_batch):
        with pytest.raises((TypeError, ValueError)):
            method("text")


@pytest.mark.parametrize("bad", [-1, 199_998, 200_019, 2**32 + 64, 2**70])
def test_an_unknown_id_is_named(o200k, bad):
    for call in (
        lambda: o200k.decode([64, bad]),
        lambda: o200k.decode_bytes([bad]),
        lambda: o200k.decode_batch([[64], [bad]]),
        lambda: o200k.id_to_bytes(bad),
        lambda: o200k.id_to_token(bad),
    ):
        with pytest.raises(ValueError, match=str(bad)):
            call()


def test_a_bundled_tokenizer_pickles_without_its_vocabulary(tokenizer):
    pickled = pickle.dumps(tokenizer)
    assert len(pickled) < 1000
    assert pickle.loads(pickled).encode(ROWS[1]) == tokenizer.encode(ROWS[1])


def test_it_is_immutable(o200k):
    assert isinstance(o200k, tokens.Tokenizer)
    for attribute in ("name", "vocab_size"):
        with pytest.raises(AttributeError):
            setattr(o200k, attribute, 1)
    o200k.special_tokens().clear()
    assert o200k.special_tokens()


@pytest.mark.parametrize("method", ["count", "encode", "encode_with_offsets"])
@pytest.mark.parametrize("dtype", [str, object])
def test_an_array_of_strings_is_not_a_text(method, dtype):
    with pytest.raises(TypeError, match="not ndarray"):
        getattr(tokens.get_tokenizer(), method)(np.array(["hello world"], dtype))
