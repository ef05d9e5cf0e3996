"""Mistral's tekken.json gives the ids of `mistral-common`."""

import json
import random
from base64 import b64encode
from importlib.resources import files

import pytest

import texts
from polars_tokenizer import Tokenizer

PATTERN = r" ?\p{L}+|\p{N}|\s+"
WORDS = [b"he", b" t", b" the", b"ll", b"hell", b"12", b"unreachable", b"e ", b"cut off"]


def document(**config):
    tokens = [bytes([byte]) for byte in range(256)] + WORDS
    sizes = {"default_vocab_size": 30 + len(tokens) - 1, "default_num_special_tokens": 30}
    return {
        "config": {"pattern": PATTERN, "version": "v3", **sizes, **config},
        "vocab": [
            {"rank": rank, "token_bytes": b64encode(token).decode(), "token_str": None}
            for rank, token in enumerate(tokens)
        ],
    }


def listing(*names):
    listed = [{"rank": i, "token_str": name, "is_control": True} for i, name in enumerate(names)]
    return document(version="v11") | {"special_tokens": listed}


def save(content, folder):
    (folder / "tekken.json").write_text(json.dumps(content))
    return folder / "tekken.json"


def assert_same(path, source):
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    oracle, tokenizer = Tekkenizer.from_file(path), Tokenizer.from_file(source)
    rng = random.Random(0)
    rows = ["unreachable", "hello the 12, <s>[INST]", *texts.SENTENCES]
    rows += [texts.tricky_text(rng, 6) for _ in range(500)]
    ids = [oracle.encode(row, bos=False, eos=False) for row in rows]
    assert tokenizer.encode_batch(rows) == ids
    assert tokenizer.decode_batch(ids) == list(map(oracle.decode, ids))
    for name in ("bos_id", "eos_id", "pad_id", "unk_id"):
        assert getattr(tokenizer, name) == getattr(oracle, name)
    assert tokenizer.vocab_size == oracle.n_words
    special_ids = range(oracle.num_special_tokens)
    assert tokenizer.special_tokens() == [(oracle.id_to_piece(id), id) for id in special_ids]


@pytest.mark.parametrize("content", [document(), listing("<pad>", "</s>", "<s>", "<unk>", "[X]")])
def test_a_small_file(content, tmp_path):
    assert_same(save(content, tmp_path), tmp_path)


@pytest.mark.parametrize("name", ["tekken_240718.json", "tekken_240911.json"])
def test_open_files_of_mistral(name, request):
    if not request.config.getoption("--open-tokenizers"):
        pytest.skip("needs --open-tokenizers")
    path = files("mistral_common") / "data" / name
    assert_same(path, path)


def with_token(index, **fields):
    content = document()
    content["vocab"][index] |= fields
    return content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (document(default_vocab_size=10**12), "default_vocab_size is"),
        (document(default_num_special_tokens=10**9), "default_num_special_tokens must"),
        (document(version="v11"), "no 'special_tokens'"),
        (document(pattern=None), "no 'pattern'"),
        (listing("<s>", "<s>"), "listed twice"),
        (with_token(257, rank=3), "token 257 must have that rank"),
        (with_token(257, token_bytes="!"), "base64"),
        (with_token(257, token_bytes="aGU="), "repeats"),
        (with_token(0, token_bytes="aGU="), "single byte 0x00"),
    ],
)
def test_a_damaged_file(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        Tokenizer.from_file(save(content, tmp_path))
