"""Any chain of decoders gives the text that `tokenizers` does."""

import random

import pyarrow as pa
import pytest
import tokenizers
from tokenizers import decoders as theirs

import polars_tokenizer as tokens
from polars_tokenizer import compute
from polars_tokenizer._build.decoders import attach_decoder
from polars_tokenizer._native import strings
from polars_tokenizer._native.engine.engine import EngineOwner
from polars_tokenizer._spec import decoders as ours
from polars_tokenizer._spec.alphabet import BYTE_CHARACTERS
from polars_tokenizer._spec.models import Vocabulary, WordLevel
from polars_tokenizer._spec.normalizers import Replace
from polars_tokenizer._spec.patterns import Regex
from polars_tokenizer._spec.stages import AddedToken, Stages

WORDS = [
    *["", " ", "  a ", "a", "aa", "##", "##a", "####b", "▁", "▁a", "▁▁b▁", "é", "日本", "x" * 40],
    *[".", "?", "!", ",", "'", " ' ", "n't", "'m", "do not", "'s", "'ve", "'re", "a</w>", "</w>"],
    *["<pad>", "|", "Ġa", "Ã", "©", "Ġ日", "<0xC3>", "<0xA9>", "<0xe2>", "<0x20>", "<0x+A>"],
    *["<0xZZ>", "<s>"],
]
ADDED = (AddedToken("<s>", len(WORDS) - 1, is_special=True), AddedToken("▁new", len(WORDS)))
BYTE_LEVEL = ours.ByteLevelDecoder(), theirs.ByteLevel()
FALLBACK = ours.ByteFallback(), theirs.ByteFallback()
FUSE = ours.Fuse(), theirs.Fuse()
SPACES = Replace("▁", " "), theirs.Replace("▁", " ")
STRIP = ours.StripDecoder(" ", 1, 0), theirs.Strip(" ", 1, 0)
DECODERS = [
    *[BYTE_LEVEL, FALLBACK, FUSE, SPACES, STRIP],
    (ours.StripDecoder("▁", 2, 0), theirs.Strip("▁", 2, 0)),
    *[(Replace(old, "<é>"), theirs.Replace(old, "<é>")) for old in ("", "aa")],
    *[
        (Replace(Regex(source), "_"), theirs.Replace(tokenizers.Regex(source), "_"))
        for source in (r"\s+|a$", "a*")
    ],
    (ours.MetaspaceDecoder("▁", True), theirs.Metaspace("▁", "first")),
    (ours.MetaspaceDecoder("a", False), theirs.Metaspace("a", "never")),
    *[(ours.WordPieceDecoder(*o), theirs.WordPiece(*o)) for o in (("##", True), ("", False))],
    *[(ours.SuffixDecoder(suffix), theirs.BPEDecoder(suffix)) for suffix in ("</w>", "")],
    *[(ours.CtcDecoder("<pad>", "|", o), theirs.CTC("<pad>", "|", o)) for o in (True, False)],
]


def engine_of(words, decoders, added=()):
    vocabulary = Vocabulary(tuple(words), (0,) if words[0] == "" else ())
    engine = EngineOwner()
    attach_decoder(engine, Stages(WordLevel(vocabulary, "a"), added, decoders=decoders))
    return engine


def oracle_of(words, decoder):
    ids = {word: id for id, word in enumerate(words)}
    oracle = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, "a"))
    oracle.decoder = decoder
    return oracle


def assert_same(chain, rng, rounds):
    nodes = None if chain is None else tuple(node for node, _ in chain)
    engine = engine_of(WORDS, nodes, ADDED)
    oracle = oracle_of(WORDS, None if chain is None else theirs.Sequence([d for _, d in chain]))
    oracle.add_special_tokens(["<s>"])
    oracle.add_tokens(["▁new"])
    for _ in range(rounds):
        choices = rng.sample(range(len(WORDS) + 1), rng.choice([3, 10]))
        ids, skips = rng.choices(choices, k=rng.randint(1, 8)), rng.random() < 0.3
        if skips and set(ids) == {ADDED[0].id}:
            continue
        expected = oracle.decode(ids, skip_special_tokens=skips)
        assert strings.decode(engine, ids, skips) == expected, (nodes, ids, skips)


def test_usual_chains():
    llama = [SPACES, FALLBACK, FUSE, STRIP]
    for chain in [None, [], llama, llama[:3], [SPACES, BYTE_LEVEL], *([each] for each in DECODERS)]:
        assert_same(chain, random.Random(1), 1000)


def test_random_chains(full_sweep):
    rng = random.Random(2)
    for _ in range(20_000 if full_sweep else 600):
        assert_same(rng.choices(DECODERS, k=rng.randint(2, 4)), rng, 30)


def test_an_empty_token_ends_a_run_of_bytes():
    engine = engine_of(WORDS, (FALLBACK[0], FUSE[0]))
    ids = [WORDS.index(word) for word in ("<0xC3>", "", "<0xA9>")]
    assert strings.decode(engine, ids, False) == oracle_of(WORDS, FALLBACK[1]).decode(ids)
    assert strings.decode_bytes(engine, ids, False) == "é".encode()


def test_the_whole_byte_alphabet():
    words = [*BYTE_CHARACTERS, " ", "\xad", "\u0144"]
    engine = engine_of(words, (BYTE_LEVEL[0],))
    expected = bytes(range(256)) + " \xad\u0144".encode()
    assert strings.decode_bytes(engine, range(len(words)), False) == expected


def test_stripping_both_ends():
    words = ["aaxaaa", "xa", "a"]
    engine = engine_of(words, (ours.StripDecoder("a", 1, 2),))
    assert strings.decode(engine, [0, 1], False) == "axax"
    assert strings.decode(engine, [0, 1], False) == oracle_of(
        words, theirs.Strip("a", 1, 2)
    ).decode([0, 1])
    # `tokenizers` panics where the two cuts overlap.
    assert strings.decode(engine, [2], False) == ""


@pytest.mark.parametrize("decoders", [None, (ours.SuffixDecoder("</w>"),)])
@pytest.mark.parametrize("id", [-1, 1, 3])
def test_an_unused_id_is_an_error(decoders, id):
    engine = engine_of(["a", "", "b"], decoders)
    assert engine.vocab_size == 3
    with pytest.raises(ValueError, match=f"unknown token id {id} at position 1"):
        strings.decode(engine, [0, id, 2], False)


def assert_skips_special_tokens(tokenizer, ordinary_ids):
    ids = [id for _, id in tokenizer.special_tokens()] + ordinary_ids
    text = tokenizer.decode(ordinary_ids)
    assert tokenizer.decode(ids) != text
    assert tokenizer.decode_batch([ids], skip_special_tokens=True) == [text]
    assert tokenizer.decode_bytes(ids, skip_special_tokens=True) == tokenizer.decode_bytes(
        ordinary_ids
    )
    assert compute.decode(pa.array([ids]), tokenizer, skip_special_tokens=True)[0].as_py() == text


def test_skipping_bundled_special_tokens(vocabulary, oracle):
    ids = sorted(map(oracle.encode_single_token, oracle.token_byte_values()))
    assert_skips_special_tokens(tokens.get_tokenizer(vocabulary), ids[-100:])


def test_skipping_trained_special_tokens():
    trained = tokens.EOTTokenizer("one two three " * 50, 258, special_tokens=["<a>", "<b>"])
    assert_skips_special_tokens(trained, list(range(258)))


def test_a_bad_row_can_be_null():
    hello, half = 13225, tokens.get_tokenizer().encode("\U00013000")[0]
    rows = pa.array([[hello, 10**7], [hello], [hello, None], None, [half], []])
    expected = [None, "Hello", None, None, "\ufffd", ""]
    assert compute.decode(rows, strict=False).to_pylist() == expected
    expected[4] = None
    assert compute.decode(rows, strict=False, errors="strict").to_pylist() == expected
