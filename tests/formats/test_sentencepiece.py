"""`.model` files against `sentencepiece`: small ones trained here, and Mistral's."""

import io
import pickle
import random
from functools import cache

import pytest
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from polars_tokenizer import Tokenizer, _formats
from polars_tokenizer._spec.stages import FIRST_TEXT
from support import assert_rows_equal
from texts import SENTENCES, document, mixed_rows
from tools.open_tokenizers import MODEL_NAMES

Piece = ModelProto.SentencePiece
SUPPORTED = {
    "model_type": "bpe",
    "vocab_size": 700,
    "hard_vocab_limit": False,
    "character_coverage": 0.98,
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "num_threads": 1,
    "minloglevel": 2,
}
VARIANTS = {
    "plain": {},
    "no prefix": {"add_dummy_prefix": False},
    "runs of spaces": {"allow_whitespace_only_pieces": True, "split_digits": True},
    "across words": {"split_by_whitespace": False, "split_by_unicode_script": False},
    "control": {"control_symbols": ("[INST]", "the")},
    "user-defined": {"user_defined_symbols": ("[REF]", "[REF]]", "he", "\n", "\n\n", "猫")},
    "user-defined runs": {"user_defined_symbols": ("▁▁", "▁▁▁", "▁▁▁▁", "\n")},
}
# The trainer's defaults.
NORMALIZING = {
    "normalization_rule_name": "nmt_nfkc",
    "remove_extra_whitespaces": True,
    "byte_fallback": False,
}
USER_DEFINED = ("[REF]", "[REF]]", "he", "a▁", "猫", "ﬁ")
for kind in ("bpe", "unigram"):
    base = {"model_type": kind, **NORMALIZING}
    VARIANTS |= {
        f"normalizing {kind}": base,
        f"{kind} with bytes": base | {"byte_fallback": True, "user_defined_symbols": USER_DEFINED},
        f"{kind} across words": base | VARIANTS["across words"] | VARIANTS["control"],
        f"{kind} without prefix": base
        | {"add_dummy_prefix": False, "byte_fallback": kind == "bpe"},
        f"{kind} with suffix": base | {"treat_whitespace_as_suffix": True},
    }
ATOMS = [" ", " ", "  ", " " * 7, "▁", "a", "the", "\n", "猫", "𠀀", "<s>", "<unk>", "<0x41>"]
ATOMS += ["[INST]", "[REF]", "[/REF]", "]", "[REFERENCE_DOC_1]", "[REFERENCE_DOC_1"]
ATOMS += ["ﬁ", "ｶﾞ", "\u1112\u1161\u11ab", "\u200b"]


@cache
def trained(**options):
    lines = [*SENTENCES * 20, *filter(None, mixed_rows(300, seed=1))]
    # Tuples are for the cache. The trainer takes lists.
    options = {key: list(each) if type(each) is tuple else each for key, each in options.items()}
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, **SUPPORTED | options
    )
    return model.getvalue()


@cache
def sample_rows():
    rng = random.Random(0)
    rows = [row for row in mixed_rows(1500) if row is not None]
    rows += ["".join(rng.choices(ATOMS, k=rng.randrange(8))) for _ in range(1500)]
    rows += [f"{edge}{' ' * count}{edge}" for count in range(70) for edge in ("", "a")]
    return [*rows, document(100_000), " " * 5000]


@pytest.fixture
def load(tmp_path):
    def from_content(content):
        (tmp_path / "tokenizer.model").write_bytes(content)
        return Tokenizer.from_file(tmp_path / "tokenizer.model")

    return from_content


def assert_ids_as_reference(tokenizer, content, rows):
    reference = SentencePieceProcessor(model_proto=content)
    expected = [reference.encode(row) for row in rows]
    assert_rows_equal(tokenizer.encode_batch(rows), expected, rows)
    assert_rows_equal(tokenizer.count_batch(rows), list(map(len, expected)), rows)
    return reference, expected


def assert_as_reference(tokenizer, content, rows):
    reference, expected = assert_ids_as_reference(tokenizer, content, rows)
    decoded = [reference.decode(ids) for ids in expected]
    assert_rows_equal(tokenizer.decode_batch(expected), decoded, rows)
    assert tokenizer.vocab_size == reference.vocab_size()


@pytest.mark.parametrize("variant", VARIANTS)
def test_trained_models(load, variant):
    content = trained(**VARIANTS[variant])
    assert_as_reference(load(content), content, sample_rows())


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_mistral(open_tokenizer_file, name):
    path = open_tokenizer_file(name)
    assert_as_reference(Tokenizer.from_file(path), path.read_bytes(), sample_rows())


def with_pieces(scores):
    """A model whose normal pieces are just these."""
    model = ModelProto.FromString(trained())
    kept = [piece for piece in model.pieces if piece.type != Piece.NORMAL]
    del model.pieces[:]
    model.pieces.extend([*kept, *(Piece(piece=text, score=scores[text]) for text in scores)])
    return model.SerializeToString()


@pytest.mark.parametrize("seed", range(40))
def test_any_scores_and_tied_runs_of_spaces(load, seed):
    rng = random.Random(seed)
    words = {"".join(rng.choices("ab▁é", k=rng.randint(2, 4))) for _ in range(60)}
    words = sorted(word for word in words if "▁▁" not in word)
    scores = dict(zip(words, rng.sample(range(-100, 0), len(words)), strict=True))
    scores |= dict.fromkeys("ab▁é", 0)
    lengths = [2, *rng.sample(range(3, 17), rng.randrange(14))]
    scores |= dict.fromkeys(("▁" * length for length in lengths), rng.choice([-1e9, -50.5, 1]))
    content = with_pieces(scores)
    atoms = ["a", "b", "é", " ", " " * 5, "猫"]
    rows = ["".join(rng.choices(atoms, k=rng.randrange(60))) for _ in range(200)]
    assert_as_reference(load(content), content, rows + [" " * count for count in range(200)])


@pytest.mark.parametrize("seed", range(40))
def test_any_unigram_pieces(load, seed):
    """Tenths tie or not by how their sums round, and large scores make the sums start again."""
    rng = random.Random(seed)
    model = ModelProto()
    model.trainer_spec.byte_fallback = has_bytes = rng.random() < 0.5
    model.normalizer_spec.remove_extra_whitespaces = rng.random() < 0.5
    model.normalizer_spec.escape_whitespaces = rng.random() < 0.8
    model.pieces.add(piece="<unk>", type=Piece.UNKNOWN)
    model.pieces.add(piece="z", score=-1)
    for byte in range(256 * has_bytes):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=Piece.BYTE)
    scale = rng.choice([0.1, 0.1, 0.03, 1, 777.7, 12345.6])
    kinds = [Piece.NORMAL] * 12 + [Piece.USER_DEFINED, Piece.UNUSED, Piece.CONTROL]
    for word in sorted({"".join(rng.choices("ab▁é", k=rng.randint(1, 4))) for _ in range(80)}):
        model.pieces.add(piece=word, score=scale * rng.randint(-9, 1), type=rng.choice(kinds))
    content = model.SerializeToString()
    atoms = [*"ab é" * 5, "猫", "<unk>", "<0x41>"]
    rows = ["".join(rng.choices(atoms, k=rng.choice([3, 30, 1500]))) for _ in range(40)]
    assert_ids_as_reference(load(content), content, rows)


@pytest.mark.parametrize("seed", range(20))
def test_any_bpe_pieces_without_byte_fallback(load, seed):
    rng = random.Random(seed)
    model = ModelProto()
    model.trainer_spec.model_type = model.trainer_spec.BPE
    model.normalizer_spec.remove_extra_whitespaces = rng.random() < 0.5
    model.pieces.add(piece="<unk>", type=Piece.UNKNOWN)
    model.pieces.extend(Piece(piece=character) for character in "ab▁é")
    words = {
        rng.choice("ab▁é") + "".join(rng.choices("abé", k=rng.randint(1, 3))) for _ in range(60)
    }
    words = sorted(words | set(rng.choice([[], ["a▁", "▁▁", "b▁a"]])))
    kinds = [Piece.NORMAL] * 20 + [Piece.USER_DEFINED, Piece.CONTROL]
    for word, score in zip(words, rng.sample(range(-100, 0), len(words)), strict=True):
        model.pieces.add(piece=word, score=score, type=rng.choice(kinds))
    content = model.SerializeToString()
    rows = ["".join(rng.choices("aaabbb éé猫", k=rng.randrange(60))) for _ in range(200)]
    assert_ids_as_reference(load(content), content, rows)


def test_named_tokens_and_templates(tmp_path):
    def stages_of(**options):
        (tmp_path / "tokenizer.model").write_bytes(trained(**options))
        return _formats.load(tmp_path / "tokenizer.model")

    bpe = stages_of()
    names = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    assert dict(bpe.usage.named_tokens) == names
    assert bpe.template.single == ((1, 0), (FIRST_TEXT, 0))
    unigram = stages_of(model_type="unigram", bos_id=-1, pad_id=1, eos_piece="[END]")
    names = {"unk_token": "<unk>", "eos_token": "[END]", "pad_token": "<pad>"}
    assert dict(unigram.usage.named_tokens) == names
    assert unigram.template.single == ((FIRST_TEXT, 0), (2, 0))


def test_control_pieces_are_special_and_never_come_from_text(load):
    tokenizer = load(trained(**VARIANTS["control"]))
    special = dict(tokenizer.special_tokens())
    assert special == {"<unk>": 0, "<s>": 1, "</s>": 2, "[INST]": 3, "the": 4}
    assert not set(tokenizer.encode(" ".join(special))) & set(special.values())


def test_a_pickle_needs_no_file(load, tmp_path):
    pickled = pickle.dumps(load(trained()))
    (tmp_path / "tokenizer.model").unlink()
    assert_as_reference(pickle.loads(pickled), trained(), SENTENCES)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model_type": "char"}, "character model"),
        ({"user_defined_symbols": ("▁x",)}, "user-defined piece.*▁x"),
        ({"user_defined_symbols": ("▁▁", "▁▁▁▁")}, "user-defined piece.*▁▁▁▁"),
        ({"user_defined_symbols": tuple("=" * n for n in range(1, 66))}, "start alike"),
        ({"control_symbols": ("§",)}, "control piece of one character"),
    ],
)
def test_unsupported_training_options_are_refused_by_name(load, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(trained(**options))


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ({"ab": -1, "ba": -1}, "equal score"),
        ({"▁▁": -1, "▁▁▁": -1, "ab": -1}, "equal score"),
        ({"▁▁": -1, "▁▁▁": -1, "▁▁a": -2}, "equal score"),
        ({"▁▁": -1, "▁▁▁": -1, "▁▁▁▁": -2}, "equal score"),
        ({"aé": -1}, "only within longer pieces.*é"),
        ({"a b": -1}, "plain space"),
        ({"ab": float("nan")}, "not a number"),
        ({"": -1}, "is empty"),
        ({"<s>": -1}, "'<s>' is defined 2 times"),
    ],
)
def test_odd_pieces_are_refused(load, scores, cause):
    with pytest.raises(ValueError, match=cause):
        load(with_pieces(dict.fromkeys("ab▁", 0) | scores))


@pytest.mark.parametrize(
    ("text", "kind", "cause"),
    [
        ("a", Piece.UNUSED, "unused piece"),
        ("▁", Piece.USER_DEFINED, "no normal piece '▁'"),
        ("<unk>", Piece.CONTROL, "0 unknown pieces"),
        ("<0x41>", Piece.CONTROL, "'<0x41>' is missing"),
        ("<s>", Piece.BYTE, "'<s>' is not a byte"),
    ],
)
def test_pieces_of_the_wrong_type_are_refused(load, text, kind, cause):
    model = ModelProto.FromString(trained())
    next(piece for piece in model.pieces if piece.piece == text).type = kind
    with pytest.raises(ValueError, match=cause):
        load(model.SerializeToString())


def test_a_truncated_file_is_refused(load):
    content = with_pieces({"▁": 0})
    for size in [*range(10, 100), *range(len(content) - 200, len(content))]:
        with pytest.raises(ValueError, match="cut short"):
            load(content[:size])


def test_a_damaged_file_is_refused_or_still_exact(load):
    rng = random.Random(0)
    refused = 0
    for _ in range(100):
        content = bytearray(trained())
        content[rng.randrange(len(content))] = rng.randrange(256)
        try:
            tokenizer = load(content)
        except ValueError:
            refused += 1
        else:
            assert_as_reference(tokenizer, bytes(content), SENTENCES)
    assert 0 < refused < 100
