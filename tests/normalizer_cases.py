"""Normalizers with their references, and the texts that tell them apart."""

import functools
import sys

import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2
from tokenizers import normalizers

from polars_tokenizer._spec import normalizers as spec
from polars_tokenizer._spec.patterns import Regex

ATOMS = [
    *"aaabeAZDz.(   \t\r\n\0\x01\x7f\x85\xa0\xad\u2003\u3000\u200b\u200d\ufeff\ufffd\ue000▁▁",
    *"éÉİßΣǅиЙж猫\uf900\U00020000か\uff76\uff9e\u3099，ﬁ™½㈜\ufdfa¨\u212b가각\u1100\u1161\u11a8ㄱㅏ",
    *"\u0301\u0301\u0306\u030c\u0316\u0323\u0345\u034f\u0600\u0f73\ufe0fक\u093c\u094d\u093fำ",
    *"\u1b44\u302e\u08d4\U0001d165\U0001d16d\U0001d15e😀🇫©",
    *["  ", "\r\n", "ab", "plain words", "<x>", "Ａ b"],
]


def random_text(rng):
    atoms = rng.sample(ATOMS, rng.choice([3, 8, len(ATOMS)]))
    return "".join(rng.choices(atoms, k=rng.randrange(12)))


@functools.cache
def characters(full_sweep):
    codes = range(sys.maxunicode + 1)
    if not full_sweep:
        codes = [*codes[:0x500], *codes[0x500:0x20000:23], *codes[0x20000::1021]]
    return [chr(code) for code in codes if not 0xD800 <= code < 0xE000]


@functools.cache
def charsmap(rule_name="nmt_nfkc"):
    model = sentencepiece.SentencePieceNormalizer(rule_name=rule_name).serialized_model_proto()
    return sentencepiece_model_pb2.ModelProto.FromString(model).normalizer_spec.precompiled_charsmap


def simple_nodes():
    flags = [[bool(number >> bit & 1) for bit in range(4)] for number in range(16)]
    patterns = [" ", "▁", "a", "ab", "aa", "", "a" * 40, Regex(" {2,}"), Regex(r"\s+|b*")]
    return [
        *map(spec.UnicodeForm, ["NFC", "NFD", "NFKC", "NFKD"]),
        *(spec.Lowercase(), spec.StripAccents(), spec.Nmt(), spec.ByteSpelling()),
        spec.Precompiled(charsmap()),
        *(spec.BertNormalizer(*each) for each in flags),
        *(spec.Strip(*each[:2]) for each in flags[:4]),
        *map(spec.Prepend, ["▁", "ab"]),
        *(spec.Replace(pattern, content) for pattern in patterns for content in ["", " ", "▁a"]),
    ]


def reference_of(node):
    match node:
        case spec.UnicodeForm(form):
            return getattr(normalizers, form)()
        case spec.ByteSpelling():
            return normalizers.ByteLevel()
        case spec.Replace(Regex(source), content):
            return normalizers.Replace(tokenizers.Regex(source), content)
        case spec.Prepend(prefix):
            return normalizers.Prepend(prefix)
    return getattr(normalizers, type(node).__name__)(*vars(node).values())


def random_sentencepiece(rng):
    flags = [rng.random() < 0.6 for _ in range(3)]
    protected = rng.sample(["<x>", "Ａ b", "ﬁ", "e\u0301", "  ", "😀\t"], rng.choice([0, 2]))
    rules = rng.choice([b"", charsmap(), charsmap()])
    return spec.SentencePieceNormalizer(rules, *flags, rng.random() < 0.2, tuple(protected))


def sentencepiece_reference(node):
    model = sentencepiece_model_pb2.ModelProto()
    model.pieces.add(piece="<unk>", type="UNKNOWN")
    model.pieces.add(piece="a")
    for word in node.protected:
        model.pieces.add(piece=word, type="USER_DEFINED")
    model.trainer_spec.treat_whitespace_as_suffix = node.space_is_suffix
    model.normalizer_spec.precompiled_charsmap = node.charsmap
    model.normalizer_spec.add_dummy_prefix = node.adds_space
    model.normalizer_spec.remove_extra_whitespaces = node.removes_extra_spaces
    model.normalizer_spec.escape_whitespaces = node.escapes_spaces
    return sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString()).normalize


def normalize(owners, text):
    data = text.encode()
    for owner in owners:
        data = owner.normalize(data)
    return data.decode()


def check_edits(owner, text):
    """The edits are in order, and the text between them is the same on both sides."""
    normal, edits = owner.trace(text)
    assert normal == owner.normalize(text)
    written = read = 0
    for start, stop, source_start, source_stop in edits:
        assert written <= start <= stop <= len(normal)
        assert read <= source_start <= source_stop <= len(text)
        assert normal[written:start] == text[read:source_start]
        written, read = stop, source_stop
    assert normal[written:] == text[read:]
    return normal, edits
