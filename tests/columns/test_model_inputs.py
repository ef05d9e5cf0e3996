"""`model_inputs`, against the truncation and padding of `tokenizers`."""

import itertools
import json
import random

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import tokenizers

import open_shapes
import polars_tokenizer as tokens
import random_pipelines
from manual import examples, read, run_examples
from polars_tokenizer import compute
from support import ROOT

FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
SIDES = list(itertools.product(["start", "end"], ["left", "right"]))
SMALL = {"max_length": 4, "pad_id": 7}


def expected(oracle, texts, pairs, length, keep="start", side="right", pad_id=0, fixed=True):
    oracle.enable_truncation(length, direction="right" if keep == "start" else "left")
    oracle.enable_padding(direction=side, pad_id=pad_id, length=length if fixed else None)
    rows = oracle.encode_batch(list(zip(texts, pairs, strict=True)) if pairs else texts)
    return {field: np.array([getattr(row, name) for row in rows]) for field, name in FIELDS.items()}


def matrices(column):
    return {field: column.struct.field(field).to_numpy(allow_copy=False) for field in FIELDS}


def check(tokenizer, oracle, texts, length, keep, side):
    options = {"max_length": length, "keep": keep, "pad_side": side, "pad_id": length % 3}
    for pairs in (None, texts[::-1]):
        case = (oracle, texts, pairs, length, keep, side, length % 3)
        column = pl.Series(texts).tokens.model_inputs(
            tokenizer, pair=pairs and pl.Series(pairs), **options
        )
        np.testing.assert_equal(matrices(column), expected(*case))
        ragged = tokenizer.model_inputs(texts, pairs, **options)
        np.testing.assert_equal(ragged, expected(*case, fixed=False))


def small(seed, folder):
    document = random_pipelines.document(seed)
    frame = {"cls": ["a", 3], "sep": ["b", 5]}
    if seed % 5 < 2:
        frame |= {"trim_offsets": False, "add_prefix_space": False}
    kind = ("BertProcessing", "RobertaProcessing", None)[seed % 3]
    document["post_processor"] = kind and {"type": kind, **frame}
    oracle = open_shapes.oracle_of(document)
    return tokens.Tokenizer.from_file(open_shapes.save(document, folder)), oracle


@pytest.mark.parametrize("seed", range(24))
def test_small_tokenizers(seed, tmp_path):
    rng = random.Random(seed)
    texts = ["", *(random_pipelines.text(rng, rng.choice([1, 3, 8, 90])) for _ in range(16))]
    texts += [" " * 300 + texts[1] + " " * 300, ""]
    tokenizer, oracle = small(seed, tmp_path)
    for length in (11, 12, 41):
        check(tokenizer, oracle, texts, length, *SIDES[seed % 4])


@pytest.mark.parametrize("name", ["bert", "roberta", "xlm-r", "t5", "llama2", "llama3"])
def test_open_tokenizers(name, open_tokenizer_file):
    path, rng = open_tokenizer_file(name), random.Random(0)
    tokenizer, oracle = tokens.Tokenizer.from_file(path), tokenizers.Tokenizer.from_file(str(path))
    oracle.encode_special_tokens = True
    manual = read(ROOT / "docs" / "api.md")
    starts = rng.sample(range(len(manual)), 16)
    texts = ["", *(manual[at : at + rng.choice([9, 60, 250, 900])] for at in starts)]
    for length, sides in itertools.product((31, 32, 127), SIDES):
        check(tokenizer, oracle, texts, length, *sides)


def test_open_minilm_gives_the_same_vectors(open_tokenizer_file, tmp_path, monkeypatch):
    oracle = tokenizers.Tokenizer.from_file(str(open_tokenizer_file("minilm")))
    page, recipe = ROOT / "docs" / "retrieval.md", {}
    monkeypatch.chdir(tmp_path)
    run_examples(page, examples(page, downloads=True), recipe)
    texts = recipe["passages"]["text"].to_list()
    theirs = recipe["embed"](expected(oracle, texts, None, 256, fixed=False))
    np.testing.assert_array_equal(recipe["vectors"], theirs)

    texts = [read(page)[:size] for size in (0, 40, 400, 4000)]
    ours = matrices(pl.Series(texts).tokens.model_inputs(recipe["minilm"]))
    np.testing.assert_array_equal(
        recipe["embed"](ours), recipe["embed"](expected(oracle, texts, None, 256))
    )


def test_threads_chunks_and_a_literal_pair(tmp_path, set_threads):
    set_threads(4)
    tokenizer, oracle = small(0, tmp_path)
    rng = random.Random(0)
    texts = [random_pipelines.text(rng, rng.randint(1, 60)) for _ in range(20)]
    pair = max(texts, key=len)[:-9]
    once = expected(oracle, texts, [pair] * 20, 16)
    frame = pl.concat([pl.DataFrame({"text": texts * 150})] * 3, rechunk=False)
    options = {"max_length": 16, "pad_id": 0}
    for column in (pl.col("text"), pl.col("text").cast(pl.Categorical)):
        result = frame.select(column.tokens.model_inputs(tokenizer, pair=pl.lit(pair), **options))
        np.testing.assert_equal(
            matrices(result.to_series().rechunk()),
            {field: np.tile(matrix, (450, 1)) for field, matrix in once.items()},
        )


def test_nulls_and_bad_rows():
    frame = pl.DataFrame({"a": [b"a", None, b"a", b"a"], "b": [b"b", b"b", None, b"\xff"]})
    row = dict(zip(FIELDS, ([64, 65, 7, 7], [1, 1, 0, 0], [0, 1, 0, 0]), strict=True))
    lenient = {"tokenizer": "o200k_base", "strict": False, **SMALL}
    result = frame.select(tokens.model_inputs("a", pair="b", **lenient))["a"]
    arrow = compute.model_inputs(frame["a"].to_list(), pair=frame["b"], **lenient)
    assert result.to_list() == arrow.to_pylist() == [row, None, None, None]
    tokenizer = tokens.get_tokenizer()
    with pytest.raises(ValueError, match="UTF-8 in row 1"):
        tokenizer.model_inputs(["a", "a"], ["b", b"\xff"], **SMALL)
    ids = tokenizer.model_inputs(["a", b"\xff"], strict=False, **SMALL)["input_ids"]
    assert ids.tolist() == [[64], [7]]
    assert ids.flags.writeable
    assert tokenizer.model_inputs([], **SMALL)["input_ids"].shape == (0, 0)
    assert tokenizer.model_inputs([""], **SMALL)["input_ids"].shape == (1, 0)
    assert len(compute.model_inputs(pa.array([], pa.string()), tokenizer, **SMALL)) == 0


def test_bad_arguments(tmp_path):
    tokenizer, _ = small(0, tmp_path)
    for options, message in [
        ({"max_length": None}, "pass max_length"),
        ({"pad_id": None}, "pass pad_id"),
        ({"max_length": 2}, "no room"),
        ({"max_length": 2**40}, "max_length must be"),
        ({"pad_side": "start"}, "pad_side must be"),
        ({"pair": ["a", "b"], "max_length": 9}, "differ in length"),
    ]:
        with pytest.raises(ValueError, match=message):
            compute.model_inputs(["a"], tokenizer, **SMALL | options)
    for pair in ("a", [1]):
        with pytest.raises(TypeError):
            compute.model_inputs(["a"], tokenizer, pair=pair, max_length=9, pad_id=0)
    for texts in ("a", [None]):
        with pytest.raises(TypeError, match="texts must"):
            tokenizer.model_inputs(texts, **SMALL)


def test_defaults_come_from_the_files(tmp_path):
    oracle = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "?": 1}, "?"))
    oracle.add_special_tokens(["<x>", "<y>"])
    oracle.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "config.json").write_text(json.dumps({"pad_token_id": 2, "eos_token_id": [2]}))
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 3}')
    result = compute.model_inputs(["a"], tokens.Tokenizer.from_file(tmp_path))
    assert result.field("input_ids").to_pylist() == [[0, 2, 2]]
    oracle.enable_padding(pad_id=3, pad_token="<y>")
    oracle.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 8193}')
    tokenizer = tokens.Tokenizer.from_file(tmp_path)
    assert tokenizer.pad_id == 3
    with pytest.raises(ValueError, match="8,193"):
        tokens.model_inputs("text", tokenizer)
