"""The four normalization forms against those of `tokenizers`."""

import random
import sys
import zlib

import pytest
import unicodedata2
from tokenizers import normalizers

from polars_tokenizer._native.normalize.forms import FormNormalizer
from tools.data_files import DATA
from tools.make_forms import form_tables

CHARACTERS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
# By Unicode 16.0, so with those that the reference doesn't know.
MARKS = [each for each in CHARACTERS if unicodedata2.combining(each)]
COMPOSED = [each for each in CHARACTERS if unicodedata2.normalize("NFKD", each) != each]
JAMO = [chr(code) for code in range(0x10FF, 0x11C5)]
FORMS = ["NFC", "NFD", "NFKC", "NFKD"]
nfc = FormNormalizer("NFC")


def assert_as_reference(texts):
    joined = "\n".join(texts)
    for form in FORMS:
        ours, reference = FormNormalizer(form).normalize, getattr(normalizers, form)().normalize_str
        if ours(joined.encode()).decode() != reference(joined):
            wrong = [text for text in texts if ours(text.encode()).decode() != reference(text)]
            pytest.fail(f"{len(wrong)} texts differ in {form}, such as {wrong[:5]!a}")


def decomposed(text):
    return unicodedata2.normalize("NFD", text)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_bundled_tables_are_what_the_generator_writes(form):
    assert zlib.decompress((DATA / f"{form.lower()}.zlib").read_bytes()) == form_tables(form)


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
    assert_as_reference(list(random_texts(20_000)))


@pytest.mark.parametrize("offset", range(18))
def test_a_change_is_found_at_any_offset(offset):
    text = "x" * offset + "e\u0301" + "y" * 9
    assert nfc.trace(text.encode())[1] == [(offset, offset + 2, offset, offset + 3)]


def test_a_long_run_of_marks():
    count = 500_000
    expected = "á" + "\u0316" * count + "\u0301" * (count - 1)
    assert nfc.normalize(("a" + "\u0301\u0316" * count).encode()).decode() == expected
