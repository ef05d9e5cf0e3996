"""`polars_tokenizer.tiktoken` gives the results and the kinds of error that tiktoken gives."""

import pickle
import random

import pytest
import tiktoken as real
from tiktoken.model import MODEL_PREFIX_TO_ENCODING, MODEL_TO_ENCODING

from polars_tokenizer import tiktoken

PARTS = ["hello", " ", "\n", "é", "語", "🦜", "\ud83d", "\udc4d", "<|", "|>", "<|x|>", "12"]
PARTS += ["<|endoftext|>", "<|fim_prefix|>", "<|start|>", "<|reserved_200500|>"]


def outcome(target, method, *args, **options):
    try:
        result = getattr(target, method)(*args, **options)
    except Exception as error:
        return type(error)
    return result.tolist() if method == "encode_to_numpy" else result


def test_names():
    assert tiktoken.list_encoding_names() == real.list_encoding_names()
    for model in [*MODEL_TO_ENCODING, *MODEL_PREFIX_TO_ENCODING]:
        for name in (model, model + "-x", model[:-1]):
            call = "encoding_name_for_model", name
            assert outcome(tiktoken, *call) == outcome(real, *call)
    assert outcome(tiktoken, "get_encoding", "gpt-4o") is ValueError


@pytest.mark.parametrize("name", tiktoken.list_encoding_names())
def test_methods(name, tiktoken_encoding):
    # tiktoken loads gpt2, which equals r50k_base, from files that are not bundled.
    ours, theirs = tiktoken.get_encoding(name), tiktoken_encoding(name.replace("gpt2", "r50k_base"))

    def check(*call, **options):
        assert outcome(ours, *call, **options) == outcome(theirs, *call, **options), (call, options)

    assert pickle.loads(pickle.dumps(ours)) is ours
    for attribute in ("n_vocab", "max_token_value", "eot_token", "special_tokens_set"):
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    check("token_byte_values")
    check("encode_batch", ["some words " * 3000, "a<|endoftext|>", "b"], allowed_special="all")
    check("encode_ordinary_batch", ["a"], num_threads=0)
    for text in (None, b"a", 1):
        check("encode", text)
        check("encode_ordinary", text)
    for id in (-1, 0, 1.0, 50256, 50283, 100256, 199998, 201087, 201088, 2**32):
        check("decode_single_token_bytes", id)
        check("decode", [id])
    rng = random.Random(0)
    for _ in range(60):
        text = "".join(rng.choices(PARTS, k=rng.randrange(7)))
        options = {
            "allowed_special": rng.choice(["all", set(), {"<|endoftext|>", "<|x|>"}]),
            "disallowed_special": rng.choice(["all", (), {"<|endoftext|>", "12"}]),
        }
        check("encode", text, **options)
        check("encode_batch", [text, "a"], **options)
        check("encode_to_numpy", text.encode(errors="replace").decode(), **options)
        check("encode_ordinary", text)
        check("encode_single_token", rng.choice(PARTS))
        ids = theirs.encode(text, allowed_special="all")[rng.randrange(2) :]
        for method in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
            check(method, ids)
        check("decode_batch", [ids], errors="strict")
        check("decode_bytes_batch", [ids])
        assert [*map(ours.is_special_token, ids)] == [*map(theirs.is_special_token, ids)]
