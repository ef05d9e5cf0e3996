"""The native reader of a `tokenizer.json`'s tables, against the general one."""

import json
import random

import pytest

import open_shapes
import random_pipelines
from polars_tokenizer._formats import tokenizer_json
from polars_tokenizer._formats.file import TokenizerFile

JUNK = [
    b"",
    b'"',
    b"\\",
    b"\\ud800",
    b"\\u00e9",
    b",",
    b" ",
    b"]",
    b"}",
    b"0",
    b"e",
    b"\xff",
    b"\0",
]


def outcome(file):
    try:
        return file.document and tokenizer_json.load(file)
    except ValueError as error:
        return str(error)


def both(content):
    fast, general = TokenizerFile(content), TokenizerFile(content)
    general.parse(content)
    return fast.tables is not None, outcome(fast), outcome(general)


@pytest.mark.parametrize("options", [{}, {"ensure_ascii": False, "indent": "\t"}])
def test_the_same_stages(options):
    documents = [open_shapes.SHAPES[name]() for name in ("gpt2", "qwen", "llama2", "shuffled")]
    documents += map(random_pipelines.document, range(20))
    results = [both(json.dumps(document, **options).encode()) for document in documents]
    assert all(fast == general and not isinstance(fast, str) for _, fast, general in results)
    assert 15 < sum(is_native for is_native, _, _ in results) < len(results)


def test_changed_bytes_give_the_same_stages_or_error():
    rng = random.Random(0)
    models = [
        {"vocab": {"a": 0, "b": 1, "ab": 2, "👍\n": 3}, "merges": ["a b"]},
        {"type": "BPE", "vocab": {"a": 0, " ": 1, "a ": 2}, "merges": [["a", " "]]},
        {"unk_id": 0, "vocab": [["a", -1.5], ["b", -2e-3], ["", 0]]},
    ]
    for _ in range(3000):
        content = bytearray(json.dumps({"model": rng.choice(models), "x": [{"y": "]"}]}).encode())
        at = rng.randrange(len(content))
        content[at : at + rng.choice([0, 1, 1, 200])] = rng.choice(JUNK)
        _, fast, general = both(bytes(content))
        assert fast == general, content
