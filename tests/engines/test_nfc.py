"""Native NFC against the normalizer of `tokenizers`."""

import random
import sys
import zlib

import pytest
import unicodedata2
from tokenizers.normalizers import NFC

from polars_tokenizer._native.normalize.nfc import Nfc
from tools.data_files import DATA
from tools.make_nfc import nfc_tables

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
# By Unicode 16.0, so with those that the reference doesn't know.
MARKS = [each for each in CHARACTERS if unicodedata2.combining(each)]
COMPOSED = [each for each in CHARACTERS if unicodedata2.normalize("NFD", each) != each]
JAMO = [chr(code) for code in range(0x10FF, 0x11C5)]
nfc = Nfc()
reference = NFC().normalize_str


def normalize(text):
    return nfc.normalize(text.encode()).decode()


def assert_as_reference(texts):
    joined = "\n".join(texts)
    if normalize(joined) != reference(joined):
        wrong = [ascii(text) for text in texts if normalize(text) != reference(text)]
        pytest.fail(f"{len(wrong)} texts differ, such as {wrong[:5]}")


def decomposed(text):
    return unicodedata2.normalize("NFD", text)


def test_bundled_tables_are_what_the_generator_writes():
    assert zlib.decompress((DATA / "nfc.zlib").read_bytes()) == nfc_tables()


def test_every_code_point(full_sweep):
    characters = CHARACTERS if full_sweep else [*MARKS, *COMPOSED, *CHARACTERS[::97]]
    # Alone, and between the highest and the lowest combining class.
    assert_as_reference([f"{each} a\u0345{each}\u0334\u0301" for each in characters])


def test_every_composition():
    assert_as_reference([decomposed(each) for each in COMPOSED])


def test_hangul_at_the_ends_of_its_ranges():
    firsts = [*JAMO, "\uabe4", "가", "각", "개", "히", "힣", "\ud7a4"]
    assert_as_reference([first + second for first in firsts for second in JAMO])


def test_every_mark_sorts_against_every_class():
    classes = {unicodedata2.combining(mark): mark for mark in reversed(MARKS)}.values()
    assert_as_reference([f"{mark}{other}{mark}" for mark in MARKS for other in classes])


def random_texts(count):
    rng = random.Random(0)
    composed = [each for each in COMPOSED if not "가" <= each <= "힣"]
    parts = [part for each in composed for part in decomposed(each)[1:]]
    groups = [MARKS, JAMO, composed, parts, parts, ["a", "e", "o", "가", "猫", "ж", "plain ASCII"]]
    for _ in range(count):
        atoms = [rng.choice(rng.choice(groups)) for _ in range(rng.randrange(9))]
        yield "".join(decomposed(atom) if rng.random() < 0.3 else atom for atom in atoms)


def test_random_texts():
    for text in random_texts(20_000):
        assert normalize(text) == reference(text), ascii(text)


def test_text_can_be_cut_before_a_stable_character():
    for text in random_texts(3_000):
        for at in range(len(text)):
            if nfc.is_stable(text[at:].encode()):
                assert reference(text[:at]) + reference(text[at:]) == reference(text), ascii(text)


@pytest.mark.parametrize("text", ["café Việt", "हिन्दी में", "ที่นี่มีน้ำ", "한국어", "猫が", "שָׁלוֹם"])
def test_normal_text_is_not_flagged(text):
    assert nfc.stretches(reference(text).encode()) == []


@pytest.mark.parametrize("offset", range(18))
def test_a_stretch_runs_between_stable_characters(offset):
    text = "x" * offset + "e\u0316\u0301" + "y" * 9
    assert nfc.stretches(text.encode()) == [(offset, offset + 5)]


def test_a_long_run_of_marks():
    count = 500_000
    expected = "á" + "\u0316" * count + "\u0301" * (count - 1)
    assert normalize("a" + "\u0301\u0316" * count) == expected


def test_broken_utf8_gives_ordered_stretches():
    rng = random.Random(0)
    for _ in range(5_000):
        text = bytes(rng.choices(b"a\x80\x81\xa4\xbf\xcc\xcd\xe0\xe1\xf0\xf4\xff", k=12))
        ends = [end for stretch in nfc.stretches(text) for end in stretch]
        assert [0, *ends, len(text)] == sorted([0, *ends, len(text)])
        assert len(nfc.normalize(text)) <= 3 * len(text)
