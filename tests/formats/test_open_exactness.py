"""Every shape of `tokenizer.json` against `tokenizers`, and the real files if asked for."""

import json
import pickle
import random
from itertools import accumulate, chain, pairwise
from types import SimpleNamespace

import polars as pl
import pyarrow as pa
import pytest

import cutting_checks
import open_shapes
import polars_tokenizer as tokens
import texts
from support import assert_rows_equal
from tools.open_tokenizers import JSON_NAMES

# These repeat the stages of another, so only the corpora are run through them.
TWINS = ("minilm", "e5", "ms-marco", "bert-multilingual", "minilm-multilingual")
CASES = [*open_shapes.SHAPES, *(f"real {name}" for name in JSON_NAMES if name not in TWINS)]
NORMALIZED_AWAY = ["▁", "▁▁", " ▁", "\u212b", "\u1112\u1161\u11ab", "\u0338", "q\u0307\u0323"]


def rows_for(added):
    rng = random.Random(0)
    words = rng.sample(added, min(len(added), 40)) + open_shapes.ORDINARY + open_shapes.SPECIAL
    parts = [*words, *(word[:-1] for word in words), *NORMALIZED_AWAY, " ", " ", "a", "x", "<0x41>"]
    return [
        *cutting_checks.hard_rows(),
        *texts.ATOMS,
        # The last is a number only from Unicode 17.0.
        *(f"a {number}{number}'s" for number in "1²\U00011de0"),
        *parts,
        *(texts.tricky_text(rng, rng.randint(1, 30)) for _ in range(300)),
        *(texts.random_characters(rng, 20) for _ in range(100)),
        *("".join(rng.choices(parts, k=rng.randint(2, 8))) for _ in range(300)),
        *("".join(rng.choices(parts + texts.ATOMS, k=12)) for _ in range(200)),
    ]


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory, open_tokenizer_file):
    if request.param in open_shapes.SHAPES:
        document = open_shapes.SHAPES[request.param]()
        path = open_shapes.save(document, tmp_path_factory.mktemp("shape"))
    else:
        path = open_tokenizer_file(request.param.removeprefix("real "))
        document = json.loads(path.read_bytes())
    oracle = open_shapes.oracle_of(document)
    rows = rows_for([token["content"] for token in document["added_tokens"]])

    def encode(text):
        return oracle.encode(text, add_special_tokens=False)

    return SimpleNamespace(
        tokenizer=tokens.Tokenizer.from_file(path),
        oracle=oracle,
        encode=encode,
        count=lambda text: len(encode(text)),
        rows=rows,
        ids=[encode(row).ids for row in rows],
    )


def test_ids_and_counts(case, cpu_path):
    array = pa.array(case.rows)
    encoded = tokens.compute.encode(array, case.tokenizer).to_pylist()
    assert_rows_equal(encoded, case.ids, case.rows)
    counts = tokens.compute.count(array, case.tokenizer).to_pylist()
    assert_rows_equal(counts, list(map(len, case.ids)), case.rows)


def test_a_row_that_threads_share(case, set_threads):
    set_threads(4)
    row = "".join(case.rows) * 6
    assert case.tokenizer.encode_batch([row]) == [case.encode(row).ids]


def test_decoding(case):
    expected = case.oracle.decode_batch(case.ids, skip_special_tokens=False)
    assert_rows_equal(case.tokenizer.decode_batch(case.ids), expected, case.rows)
    column = pa.array(case.ids, pa.list_(pa.uint32()))
    decoded = tokens.compute.decode(column, case.tokenizer).to_pylist()
    assert_rows_equal(decoded, expected, case.rows)
    assert not case.tokenizer.is_lossless or expected == case.rows


def test_vocabulary(case):
    added = case.oracle.get_added_tokens_decoder()
    special = [(token.content, id) for id, token in sorted(added.items()) if token.special]
    assert case.tokenizer.special_tokens() == special
    assert [(case.tokenizer.id_to_token(id), id) for _, id in special] == special
    assert case.tokenizer.vocab_size == max(case.oracle.get_vocab().values()) + 1


def test_offsets_tile_the_original_text(case):
    for row, expected in zip(case.rows, case.ids, strict=True):
        ids, spans = case.tokenizer.encode_with_offsets(row)
        assert ids == expected, ascii(row)
        if case.tokenizer._engine.leaves_gaps:
            bounds = [0, *chain(*spans), len(row.encode())]
            assert bounds == sorted(bounds), ascii(row)
            continue
        edges = [0, *(stop for _, stop in spans)]
        assert spans == list(pairwise(edges)) and edges == sorted(edges), ascii(row)
        assert not ids or edges[-1] == len(row.encode()), ascii(row)


def test_offsets_agree_where_the_text_is_kept(case):
    """`tokenizers` counts characters, and widens a token to whole ones."""
    case.oracle.post_processor = None  # It would trim spaces off the offsets.
    compared = 0
    for row, ids in zip(case.rows, case.ids, strict=True):
        if case.tokenizer.decode(ids) not in (row, " " + row) or "\u0301" in row:
            continue
        edges = list(accumulate((len(character.encode()) for character in row), initial=0))
        spans = case.tokenizer.encode_with_offsets(row)[1]
        for (start, stop), (first, last) in zip(spans, case.encode(row).offsets, strict=True):
            if start < stop:
                assert edges[first] <= start < edges[first + 1], ascii(row)
                assert edges[last - 1] < stop <= edges[last], ascii(row)
                compared += 1
    assert compared > (100 if case.tokenizer._engine.leaves_gaps else 1000)


@pytest.mark.parametrize("name", ["bert", "bert-cased", "xlm-r"])
def test_offsets_of_changed_text(name, open_tokenizer_file):
    path = open_tokenizer_file(name)
    tokenizer = tokens.Tokenizer.from_file(path)
    oracle = open_shapes.oracle_of(json.loads(path.read_bytes()))
    hard = ["Šibenik \uf059", "a" * 101 + " b", "İ", "\x01\x02", "ｶﾞｲﾄﾞ", "\u1112\u1161\u11ab"]
    for row in [*hard, *texts.SENTENCES]:
        ids, spans = tokenizer.encode_with_offsets(row)
        expected = oracle.encode(row, add_special_tokens=False)
        assert ids == expected.ids
        edges = list(accumulate((len(character.encode()) for character in row), initial=0))
        # Tokens that share a character each have it there, and only the first has it here.
        for index, (first, last) in enumerate(expected.offsets):
            others = expected.offsets[max(index - 1, 0) : index + 2]
            if sum(start < last and first < stop for start, stop in others) == 1 and row != hard[4]:
                assert spans[index] == (edges[first], edges[last]) or row == hard[5], (row, index)


def test_a_pickle_in_a_lazy_query(case):
    copy = pickle.loads(pickle.dumps(case.tokenizer))
    assert_rows_equal([copy.encode(row) for row in case.rows], case.ids, case.rows)
    query = pl.LazyFrame({"text": [*case.rows, None]}).select(tokens.encode("text", copy))
    assert query.collect()["text"].to_list() == [*case.ids, None]


@pytest.mark.parametrize("limit", [1, 5, 23])
def test_fits_and_truncate(case, limit):
    rows = case.rows[::12]
    cutting_checks.check_fits(rows, limit, case.tokenizer, case.count)
    cutting_checks.check_truncate(rows, limit, case.tokenizer, case.count)


@pytest.mark.parametrize(("limit", "overlap", "boundary"), [(6, 0, "token"), (16, 5, "text")])
def test_chunk(case, limit, overlap, boundary):
    cutting_checks.check_chunk(case.rows[::9], limit, overlap, boundary, case.tokenizer, case.count)
