"""Counts and ids equal tiktoken's, for each vocabulary on each CPU path."""

import random
from itertools import product

import pyarrow as pa
import pytest

import polars_tokenizer as tokens
import texts
from support import assert_exact, assert_rows_equal


@pytest.fixture
def check(vocabulary, oracle):
    return lambda rows: assert_exact(rows, vocabulary, [oracle.encode_ordinary(r) for r in rows])


def test_every_pair_of_atoms(check):
    check([a + b for a, b in product(texts.ATOMS, repeat=2)])


def test_every_short_string_of_one_character_per_class(check):
    check(["".join(row) for row in product("aA1 \n'/s猫\u0301", repeat=4)])


@pytest.mark.parametrize("filler", ["x", "Ab ", " ", "7", "é"])
def test_atoms_at_every_offset_of_a_block(check, filler):
    rng = random.Random(filler)
    rows = []
    for offset in [*range(68), *range(124, 132)]:
        head = (filler * offset).encode()[:offset].decode(errors="ignore").rjust(offset, "q")
        for group in texts.GROUPS:
            for atom in rng.sample(group, 3):
                rows.append(head + atom + rng.choice(["", rng.choice(texts.ATOMS) + filler * 70]))
    check(rows)


def test_random_tricky_text(check):
    rng = random.Random(1)
    check([texts.tricky_text(rng, rng.randint(1, 80)) for _ in range(2000)])


def test_random_characters(check):
    rng = random.Random(2)
    check([texts.random_characters(rng, rng.randint(1, 60)) for _ in range(1000)])


def test_long_documents(check):
    check([texts.document(size, seed=size) for size in (4_000, 16_400, 70_000, 300_000)])


def test_tokens_alone_and_glued_together(check, oracle):
    rng = random.Random(3)
    words = [token.decode(errors="ignore") for token in oracle.token_byte_values()]
    glued = ["".join(rng.choices(words, k=rng.randint(2, 6))) for _ in range(3000)]
    longest = sorted(words, key=len)[-200:]
    check(rng.sample(words, 3000) + longest + glued + [row.replace(" ", "") for row in glued])


def test_runs_of_every_length(check):
    check([unit * length for unit in ["a", " ", "\n", "-", "1", "猫"] for length in range(270)])


def test_more_distinct_pieces_than_a_cache_holds(check):
    rng = random.Random(4)
    check(["".join(rng.choices("abcdefghijklmnopqrstuvwxyz    ", k=500)) for _ in range(1200)])


def test_the_reference_encoder_equals_tiktoken(vocabulary, oracle):
    rng = random.Random(5)
    rows = [texts.tricky_text(rng, 40) for _ in range(500)]
    rows += [run(rng, 3000) for run in texts.LONG_RUNS.values()]
    reference = tokens.get_tokenizer(vocabulary)._engine.reference_encode
    actual = [list(reference(row.encode())) for row in rows]
    assert_rows_equal(actual, [oracle.encode_ordinary(row) for row in rows], rows)


@pytest.mark.parametrize("kind", texts.LONG_RUNS)
def test_long_runs_equal_the_reference(vocabulary, kind):
    run = texts.LONG_RUNS[kind](random.Random(kind), 20_001)
    rows = [run, f"So {run}'s end\n"]
    reference = tokens.get_tokenizer(vocabulary)._engine.reference_encode
    assert_exact(rows, vocabulary, [list(reference(row.encode())) for row in rows])


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("o200k_base", " I'ſ", 2),
        ("o200k_base", "see <|endoftext|> here", 9),
        pytest.param("o200k_base", " " * 10**6, 7813, id="a million spaces"),
        ("cl100k_base", "informatio", 3),
        ("cl100k_base", "information", 1),
    ],
)
def test_known_counts(cpu_path, name, text, count):
    assert tokens.get_tokenizer(name).count(text) == count
    assert tokens.compute.count(pa.array([text]), name).to_pylist() == [count]


@pytest.mark.parametrize("ending", ["—I", "—a", "…I", "”s", "猫é", "—é"])
def test_a_longer_text_before_leaves_no_trace(oracle, vocabulary, ending):
    tokenizer = tokens.get_tokenizer(vocabulary)
    for shift in range(4):
        tokenizer.count("x" * shift + "😀" * 9)
        assert tokenizer.encode(ending) == oracle.encode_ordinary(ending)
