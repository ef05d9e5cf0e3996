"""Loading a `tokenizer.json`: what is refused, damaged files, and the Hub."""

import json
import random
import sys

import pytest

import open_shapes as shapes
import texts
from open_shapes import DIGITS, LLAMA3, NFC, PREPEND, REPLACE, add, byte_level, metaspace, sequence
from polars_tokenizer import Tokenizer
from support import assert_rows_equal

TEXT = "It's 9:41, 猫!"


def plain(**parts):
    return shapes.bytes_document(byte_level()) | parts


def model(document=None, **fields):
    document = document or plain()
    document["model"].update(fields)
    return document


def vocab(entries, document=None):
    document = document or plain()
    document["model"]["vocab"].update(entries)
    return document


def fallback(**fields):
    return model(shapes.fallback_document(metaspace("first")), **fields)


def splitting(*steps):
    return plain(pre_tokenizer=sequence(*steps))


UNSUPPORTED = {
    "model Future": lambda: model(type="Future"),
    "dropout": lambda: model(dropout=0.1),
    "normalizer Future": lambda: plain(normalizer={"type": "Future"}),
    "pre_tokenizer Future": lambda: plain(pre_tokenizer={"type": "Future"}),
    "behavior 'Future'": lambda: plain(pre_tokenizer=shapes.split("a", behavior="Future")),
    "decoder Future": lambda: plain(decoder={"type": "Future"}),
    "template": lambda: plain(post_processor={"type": "TemplateProcessing", "single": []}),
}
# Each differs in one way from a shape that has a fast path.
NEAR_MISSES = {
    "suffix": lambda: model(end_of_word_suffix="</w>"),
    "NFKC": lambda: plain(normalizer={"type": "NFKC"}),
    "lowercase": lambda: plain(normalizer=sequence(NFC, {"type": "Lowercase"}, of="normalizers")),
    "NFC and metaspace": lambda: fallback() | {"normalizer": NFC},
    "four digits": lambda: plain(pre_tokenizer=shapes.split_by(LLAMA3.replace("1,3", "1,4"))),
    "removed": lambda: plain(pre_tokenizer=shapes.split_by(LLAMA3, behavior="Removed")),
    "runs of digits": lambda: splitting(DIGITS | {"individual_digits": False}, byte_level()),
    "digits twice": lambda: splitting(DIGITS, DIGITS, byte_level()),
    "two patterns": lambda: splitting(shapes.split(LLAMA3), byte_level()),
    "a prefix for each piece": lambda: splitting(DIGITS, byte_level(prefix=True)),
    "no pre-tokenizer": lambda: plain(pre_tokenizer=None),
    "unknown byte": lambda: model(shapes.without(plain(), "Ā"), unk_token="a"),
    "no fallback": lambda: fallback(byte_fallback=False),
    "ignore_merges": lambda: fallback(ignore_merges=True),
    "partial fallback": lambda: shapes.without(fallback(), "F"),
    "no space": lambda: shapes.without(fallback(), "▁"),
    "merged byte": lambda: vocab({"a<0xE7>": 9999}, fallback(merges=[["a", "<0xE7>"]])),
    "crossed split": lambda: shapes.fallback_document(metaspace("first", splits=True)),
    "underscore": lambda: shapes.fallback_document(metaspace("first") | {"replacement": "_"}),
    "lstrip": lambda: add(plain(), ["<a>"], lstrip=True),
    "rstrip": lambda: add(add(plain(), ["<a>"], rstrip=True), ["  "]),
    "single_word": lambda: add(plain(), ["<a>"], single_word=True),
    "normalized": lambda: add(plain(normalizer=NFC), ["<a>"], normalized=True),
    "normalized prefix": lambda: add(
        shapes.fallback_document(None, sequence(PREPEND, REPLACE, of="normalizers")),
        ["<a>"],
        normalized=True,
    ),
    "overlap": lambda: add(add(plain(), ["<a>"]), ["x<"], normalized=True),
    "empty token": lambda: vocab({"": 9999}),
}
INCONSISTENT = {
    "'model' of the file must be an object": lambda: plain(model=[]),
    "'vocab' of the model must be an object": lambda: model(vocab=[]),
    "has no 'merges'": lambda: model(merges=None),
    "vocabulary is empty": lambda: model(vocab={}),
    "not -1": lambda: vocab({"a": -1}),
    "not 4000000000": lambda: vocab({"a": 4_000_000_000}),
    "not '7'": lambda: vocab({"a": "7"}),
    "not True": lambda: vocab({"a": True}),
    "both have id 3": lambda: vocab({"<new>": 3}),
    "lone surrogate": lambda: vocab({"\ud800": 9999}),
    "needs the token 'nowhere'": lambda: model(merges=[["a", "nowhere"]]),
    "needs the token '~q'": lambda: model(merges=["~ q"]),
    "pair of tokens, not .'a', 'b', 'c'": lambda: model(merges=["a b c"]),
    "pair of tokens, not 5": lambda: model(merges=[5]),
    "each token a string": lambda: model(merges=[["a", ["b"]]]),
    "normalizer must be an object": lambda: plain(normalizer="NFC"),
    "has id 1000000000000": lambda: add(plain(), ["<a>"], id=10**12),
    "listed twice": lambda: add(plain(), ["<a>", "<a>"]),
    "'<a>' and .* both have id": lambda: add(shapes.without(plain(), "a"), ["<a>"]),
    "1 to 1,024 bytes": lambda: add(plain(), ["a" * 2000]),
}


@pytest.mark.parametrize("part", UNSUPPORTED)
def test_what_is_not_exact_is_refused_by_name(part, tmp_path):
    with pytest.raises(ValueError, match=f"tokenizer.json: .*{part}.* is not supported"):
        Tokenizer.from_file(shapes.save(UNSUPPORTED[part](), tmp_path))


@pytest.mark.parametrize("shape", NEAR_MISSES)
def test_a_near_miss_of_a_fast_path_is_exact(shape, tmp_path):
    document, rng = NEAR_MISSES[shape](), random.Random(0)
    parts = [*texts.ATOMS, *["<a>", " ", "x", "\u0338", "12345"] * 20]
    rows = ["".join(rng.choices(parts, k=rng.randint(1, 12))) for _ in range(300)]
    expected = [each.ids for each in shapes.oracle_of(document).encode_batch(rows)]
    actual = Tokenizer.from_file(shapes.save(document, tmp_path)).encode_batch(rows)
    assert_rows_equal(actual, expected, rows)


@pytest.mark.parametrize("cause", INCONSISTENT)
def test_an_inconsistent_file_names_the_cause(cause, tmp_path):
    with pytest.raises(ValueError, match=f"tokenizer.json: .*{cause}"):
        Tokenizer.from_file(shapes.save(INCONSISTENT[cause](), tmp_path))


def test_a_truncated_file(tmp_path):
    path = shapes.save(plain(), tmp_path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="cut short"):
        Tokenizer.from_file(path)


def fields_of(node):
    for key in list(node)[:9] if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from fields_of(node[key])


@pytest.mark.parametrize("shape", ["qwen", "llama2", "metaspace first"])
def test_any_wrong_type_is_harmless_or_a_value_error(shape, tmp_path):
    document = shapes.SHAPES[shape]()
    del document["model"]["merges"][20:]
    expected = Tokenizer.from_file(shapes.save(document, tmp_path)).encode(TEXT)
    for node, key in fields_of(document):
        original = node[key]
        for value in (-1.5, [[]], {"type": {}}):
            node[key] = value
            try:
                tokenizer = Tokenizer.from_file(shapes.save(document, tmp_path))
            except ValueError:
                continue
            assert tokenizer.encode(TEXT) == expected, (key, value)
        node[key] = original


def test_added_tokens_of_both_passes_are_exact(tmp_path):
    rng = random.Random(0)
    for _ in range(60):
        document = model(merges=[], vocab={letter: id for id, letter in enumerate("abcde")})
        words = {"".join(rng.choices("abcde", k=rng.randint(2, 3))) for _ in range(4)}
        for word in sorted(words):
            add(document, [word], special=rng.random() < 0.4, normalized=rng.random() < 0.5)
        tokenizer = Tokenizer.from_file(shapes.save(document, tmp_path))
        text = "".join(rng.choices("abcde", k=5000))
        assert tokenizer.encode(text) == shapes.oracle_of(document).encode(text).ids, words


def test_padding_truncation_and_templates_are_ignored(tmp_path):
    from tokenizers.processors import TemplateProcessing

    oracle = shapes.oracle_of(plain())
    expected = oracle.encode(TEXT).ids
    oracle.enable_padding(length=128)
    oracle.enable_truncation(2)
    oracle.post_processor = TemplateProcessing(single="a $A", special_tokens=[("a", 5)])
    path = shapes.save(json.loads(oracle.to_str()), tmp_path)
    assert Tokenizer.from_file(path).encode(TEXT) == expected


def test_from_pretrained_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ImportError, match=r"\[hub\]"):
        Tokenizer.from_pretrained("owner/model")


def test_from_pretrained_on_the_hub(open_tokenizer_file):
    expected = Tokenizer.from_file(open_tokenizer_file("gpt2")).encode(TEXT)
    assert Tokenizer.from_pretrained("openai-community/gpt2").encode(TEXT) == expected
