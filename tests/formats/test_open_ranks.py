"""Rank files against tiktoken, and a loaded tokenizer's way into another process."""

import base64
import pickle
import random

import polars as pl
import pytest
import tiktoken

import cutting_checks
import open_shapes
import polars_tokenizer as tokens
from polars_tokenizer import Tokenizer
from support import assert_exact, output_of
from tools.rank_files import write_rank_file

BYTES = [bytes([byte]) for byte in range(256)]
SMALL = {token: rank for rank, token in enumerate([*BYTES, b"12", b"34", b"1234"])}


def lines_of(ranks):
    return b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "small.tiktoken"


def test_a_published_file(path, tiktoken_encoding):
    write_rank_file("p50k_base", path)
    tokenizer = Tokenizer.from_file(path, pattern="p50k_base")
    rows = cutting_checks.hard_rows()
    assert_exact(rows, tokenizer, tiktoken_encoding("p50k_base").encode_ordinary_batch(rows))
    assert (tokenizer.name, tokenizer.is_lossless) == ("small", True)
    assert tokenizer.special_tokens() == []


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_ranks(path, vocabulary, oracle, seed):
    """Tokens are unreachable, outrank their parts, and leave gaps among the ids."""
    rng = random.Random(seed)
    alphabet = "aab 1\né"
    words = {"".join(rng.choices(alphabet, k=rng.randint(2, 5))).encode() for _ in range(400)}
    spellings = BYTES + sorted(words)
    ranks = dict(zip(spellings, rng.sample(range(2000), len(spellings)), strict=True))
    path.write_bytes(lines_of(ranks))
    reference = tiktoken.Encoding(
        "small", pat_str=oracle._pat_str, mergeable_ranks=ranks, special_tokens={}
    )
    rows = ["".join(rng.choices(alphabet, k=rng.randrange(60))) for _ in range(500)]
    rows += ["".join(rng.choices("ab", k=size)) for size in range(0, 400, 7)]
    ids = list(map(reference.encode_ordinary, rows))
    assert_exact(rows, Tokenizer.from_file(path, pattern=vocabulary), ids)


def test_a_file_saved_by_an_editor(path):
    content = lines_of(SMALL).replace(b"\n", b" \r\n\r\n").replace(b"= ", b"=\t")
    path.write_bytes(b"\xef\xbb\xbf\r\n" + content)
    assert Tokenizer.from_file(path, pattern="r50k_base").encode("1234") == [258]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines_of(SMALL)[:-6], "line 259 is not a token"),
        (lines_of(SMALL) + b"a?b= 300", "line 260 is not a token"),
        (lines_of(SMALL) + b"YWI= -1", "rank on line 260"),
        (lines_of(SMALL) + b"YWI= 99999999999", "rank on line 260"),
        (lines_of(SMALL) + b"YWI= 7", "both have rank 7"),
        (lines_of(SMALL) + b"YQ== 300", "line 260 repeats the token b'a'"),
        (b"AA== 0\n", "single byte 0x01"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_names_the_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        Tokenizer.from_file(path, pattern="o200k_base")


@pytest.mark.parametrize("pattern", [None, "gpt-4o", "o200k", ["o200k_base"]])
def test_a_mistyped_name_is_no_pattern(path, pattern):
    path.write_bytes(lines_of(SMALL))
    with pytest.raises(ValueError, match="pattern must be one of o200k_base"):
        Tokenizer.from_file(path, pattern=pattern)


@pytest.mark.parametrize("pattern", [r"\d{1,3}+|\s+$|\D", r"\d\d", r"(?i)[a-z]+|."])
def test_any_pattern(path, pattern):
    path.write_bytes(lines_of(SMALL))
    reference = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=SMALL, special_tokens={})
    rng = random.Random(0)
    rows = ["".join(rng.choices(["12", "34", "1", " ", "\n", "é"], k=9)) for _ in range(200)]
    tokenizer = pickle.loads(pickle.dumps(Tokenizer.from_file(path, pattern=pattern)))
    assert tokenizer.encode_batch(rows) == reference.encode_ordinary_batch(rows)


def test_other_formats_take_no_pattern(tmp_path):
    path = open_shapes.save(open_shapes.SHAPES["gpt2"](), tmp_path)
    with pytest.raises(ValueError, match="pattern is for rank files"):
        Tokenizer.from_file(path, pattern="o200k_base")


def test_a_plan_reloads_each_file_with_its_pattern(path, tmp_path):
    path.write_bytes(lines_of(SMALL))
    document = open_shapes.SHAPES["llama2"]()
    loaded = {
        "a": Tokenizer.from_file(path, pattern="r50k_base"),
        "b": Tokenizer.from_file(path, pattern="cl100k_base"),
        "c": Tokenizer.from_file(open_shapes.save(document, tmp_path)),
    }
    columns = {name: tokens.encode("text", tokenizer) for name, tokenizer in loaded.items()}
    plan = tmp_path / "plan"
    plan.write_bytes(pl.LazyFrame({"text": ["1234"]}).select(**columns).serialize())
    code = f"""
        import polars as pl, polars_tokenizer
        print(pl.LazyFrame.deserialize({str(plan)!r}).collect().row(0))
    """
    expected = ([258], [256, 51, 52], open_shapes.oracle_of(document).encode("1234").ids)
    assert output_of(code) == str(expected)


def test_a_pickle_needs_no_file(path, tmp_path):
    path.write_bytes(lines_of(SMALL))
    saved = tmp_path / "pickle"
    saved.write_bytes(pickle.dumps(Tokenizer.from_file(path, pattern="cl100k_base")))
    path.unlink()
    code = f"""
        import pickle
        print(pickle.load(open({str(saved)!r}, "rb")).encode_batch(["1234"]))
    """
    assert output_of(code) == "[[256, 51, 52]]"
