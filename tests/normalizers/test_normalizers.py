"""Every normalizer against `tokenizers` or `sentencepiece`, and against the native contract."""

import random
import struct
import zlib
from itertools import accumulate

import pytest
import tokenizers

from fuzz_normalizers import normalizer_case
from normalizer_cases import (
    characters,
    charsmap,
    check_edits,
    normalize,
    random_sentencepiece,
    random_text,
    reference_of,
    sentencepiece_reference,
    simple_nodes,
)
from polars_tokenizer._build.normalizers import build_normalizers
from polars_tokenizer._spec import normalizers as spec
from polars_tokenizer._spec.patterns import Regex
from tools.data_files import DATA

NODES = simple_nodes()
TABLED = [
    *NODES[:9],
    spec.BertNormalizer(True, True, True, True),
    spec.BertNormalizer(True, True, False, False),
    spec.BertNormalizer(False, False, True, False),
]


def name_of(node):
    return ascii(node)[:90]


def assert_same(owners, reference, texts):
    for start in range(0, len(texts), 512):
        batch = texts[start : start + 512]
        if normalize(owners, "|".join(batch)) != reference("|".join(batch)):
            wrong = [text for text in batch if normalize(owners, text) != reference(text)]
            pytest.fail(f"texts differ, such as {wrong[:5]!a}")


def check_contract(owner, text, rng):
    data = text.encode()
    normal, edits = check_edits(owner, data)
    for start, stop, source_start, source_stop in edits:
        normal[start:stop].decode()
        data[source_start:source_stop].decode()
    ends = [0, *accumulate(len(each.encode()) for each in text)]
    for index in range(len(ends) - 2):
        start, cut, stop = ends[index : index + 3]
        if not owner.leaves_alone(data, start, stop):
            continue
        assert not any(max(edit[2], start) < min(edit[3], stop) for edit in edits), ascii(text)
        first, last = rng.choice(ends[: index + 1]), rng.choice(ends[index + 2 :])
        joined = owner.normalize(data[first:cut]) + owner.trace(data[cut:last], continues=True)[0]
        assert joined == owner.normalize(data[first:last]), ascii((text, first, cut, last))


def test_bundled_maps_are_what_the_generator_writes(full_sweep):
    if not full_sweep:
        pytest.skip("needs --sweep")
    from tools.make_character_maps import character_maps

    assert zlib.decompress((DATA / "character_maps.zlib").read_bytes()) == character_maps()


@pytest.mark.parametrize("node", TABLED, ids=name_of)
def test_every_code_point(node, full_sweep):
    texts = [f"{each}|\U0001d16d{each}\u1b44" for each in characters(full_sweep)]
    assert_same(build_normalizers([node]), reference_of(node).normalize_str, texts)


def test_precompiled_clusters_of_every_code_point(full_sweep):
    node = spec.Precompiled(charsmap())
    texts = [f"\xaa{each}|{each}\xaa|{each}\u0301" for each in characters(full_sweep)]
    assert_same(build_normalizers([node]), reference_of(node).normalize_str, texts)


def test_strip_of_every_code_point(full_sweep):
    node = spec.Strip(True, True)
    owners, reference = build_normalizers([node]), reference_of(node).normalize_str
    assert [
        each for each in characters(full_sweep) if normalize(owners, each) != reference(each)
    ] == []


def test_sentencepiece_on_every_code_point(full_sweep):
    node = spec.SentencePieceNormalizer(charsmap(), True, True, True)
    texts = [f"{each} {each}\u0301" for each in characters(full_sweep)]
    assert_same(build_normalizers([node]), sentencepiece_reference(node), texts)


@pytest.mark.parametrize("node", NODES, ids=name_of)
def test_random_texts(node, full_sweep):
    rng = random.Random(0)
    owners, reference = build_normalizers([node]), reference_of(node).normalize_str
    for _ in range(20_000 if full_sweep and node in TABLED else 300):
        text = random_text(rng)
        assert normalize(owners, text) == reference(text), ascii(text)
        for owner in owners:
            check_contract(owner, text, rng)


def test_random_sentencepiece_normalizers(full_sweep):
    rng = random.Random(0)
    for _ in range(200 if full_sweep else 30):
        node = random_sentencepiece(rng)
        owners, reference = build_normalizers([node]), sentencepiece_reference(node)
        for text in (random_text(rng) for _ in range(200)):
            assert normalize(owners, text) == reference(text), ascii(text)
            check_contract(owners[0], text, rng)


def test_random_sequences():
    rng = random.Random(0)
    # `tokenizers` can panic on what follows the replacement of an empty match.
    nodes = [node for node in NODES if getattr(node, "pattern", 0) not in ("", Regex(r"\s+|b*"))]
    for _ in range(150):
        chosen = rng.choices(nodes, k=rng.randint(2, 4))
        owners = build_normalizers(chosen)
        references = [reference_of(node).normalize_str for node in chosen]
        for text in (random_text(rng) for _ in range(30)):
            expected = text
            for reference in references:
                expected = reference(expected)
            assert normalize(owners, text) == expected, ascii((text, list(map(name_of, chosen))))


@pytest.mark.parametrize(
    ("node", "text"),
    [
        (spec.Replace("ab", "▁c"), "xab abé"),
        (spec.Replace(Regex(" {2,}"), "_"), "a   b  "),
        (spec.BertNormalizer(True, True, True, True), "É\x01猫 각İ"),
        (spec.Precompiled(charsmap()), "xe\u0301 ﬁx\x01\xaa\u0301，\r\n"),
        (spec.Strip(True, True), " \u3000é "),
        (spec.ByteSpelling(), "a é猫"),
        (spec.UnicodeForm("NFKD"), "a½é"),
    ],
    ids=name_of,
)
def test_edits_align_as_the_reference(node, text):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({"?": 0}, [], unk_token="?"))
    tokenizer.normalizer = reference_of(node)
    data = text.encode()
    normal, edits = build_normalizers([node])[0].trace(data)
    spans, read = [], 0
    for start, stop, source_start, source_stop in [*edits, (0, 0, len(data), len(data))]:
        before, first, last = (len(data[:at].decode()) for at in (read, source_start, source_stop))
        spans += [(at, at + 1) for at in range(before, first)]
        spans += [(first, last)] * len(normal[start:stop].decode())
        read = source_stop
    assert spans == tokenizer.encode(text).offsets


def test_maps_fuse_and_what_does_nothing_is_dropped():
    nodes = [spec.Nmt(), spec.Prepend(""), spec.Lowercase(), spec.Replace("a", "b")]
    assert len(build_normalizers(nodes)) == 1
    assert build_normalizers([spec.Strip(False, False), spec.Replace("ab", "ab")]) == []


def test_maps_that_grow_too_long_stay_apart():
    owners = build_normalizers([spec.Replace("a", "aaaa")] * 6)
    assert len(owners) > 1
    assert normalize(owners, "bab") == "b" + "a" * 4**6 + "b"


def test_prefix_options():
    (plain,) = build_normalizers([spec.Prepend("▁", unless_present=True)])
    assert [normalize([plain], text) for text in ("", "a", "▁a")] == ["", "▁a", "▁a"]
    assert plain.trace(b"a", continues=True) == (b"a", [])
    (first,) = build_normalizers([spec.Prepend(" ", first_only=True)])
    assert first.trace(b"a", head=0) == (b"a", [])
    assert first.trace(b"a", head=1) == first.trace(b"a") == (b" a", [(0, 1, 0, 0)])


def test_the_start_of_a_word_is_left_alone():
    nodes = [
        *NODES[:7],
        spec.Precompiled(charsmap()),
        spec.SentencePieceNormalizer(charsmap(), True, True, False),
        *(spec.Strip(True, True), spec.Prepend(" "), spec.Replace("▁", " ")),
        spec.Replace(Regex(" {2,}"), " "),
    ]
    for node in nodes:
        assert build_normalizers([node])[0].leaves_alone(b"one two", 2, 4), name_of(node)


def test_key_prefixes():
    (owner,) = build_normalizers([spec.Precompiled(charsmap())])
    assert all(map(owner.is_key_prefix, [b"e", b"e\xcc", "e\u0301".encode(), b"\t"]))
    assert not any(map(owner.is_key_prefix, [b" ", b"ee", b"\0", b"\xff"]))


def one_key(label, *, value=0, strings=b"x\0", below=2):
    """A charsmap whose root, at base 1, has one child, which ends a key."""
    units = [0] * 256
    units[0], units[2] = 1 << 10, 1 << 31 | value
    units[1 ^ label] = (1 ^ label ^ below) << 10 | 0x100 | label
    return struct.pack("<257I", 1024, *units) + strings


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        (b"", "size is wrong"),
        (one_key(97)[:900], "size is wrong"),
        (one_key(97, below=256), "points outside"),
        (one_key(97, below=1), "longer than 256"),
        (one_key(97, value=3), "no replacement"),
        (one_key(97, value=1, strings="é\0".encode()), "no replacement"),
        (one_key(97, strings=b"\xff\0"), "replacement is not UTF-8"),
        (one_key(0xC3), "key is not UTF-8"),
        (one_key(0xA9), "key is not UTF-8"),
    ],
    ids=range(9),
)
def test_a_damaged_charsmap_is_refused(rules, reason):
    assert normalize(build_normalizers([spec.Precompiled(one_key(97))]), "bab") == "bxb"
    with pytest.raises(ValueError, match=reason):
        build_normalizers([spec.Precompiled(rules)])


def test_fuzz_cases():
    assert sum(normalizer_case(random.Random(seed)) for seed in range(100)) > 0
