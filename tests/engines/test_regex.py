"""The regular expression matcher, against `tokenizers` and tiktoken."""

import random

import pytest

import texts
from fuzz_regex import fuzz_regex, oniguruma_difference, tiktoken_difference
from polars_tokenizer._build.known_splits import DEEPSEEK_SOURCES, SOURCES
from polars_tokenizer._regex import compile_pattern, reach_of
from polars_tokenizer._spec.patterns import Regex

THOUSANDS = r"\d{1,3}(?=(?:\d{3})*\b)"
BLOCKS = r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}"
REAL = [
    *SOURCES.values(),
    *DEEPSEEK_SOURCES,
    THOUSANDS,
    BLOCKS,
    *["", "^", r"(?<!\n)^ ", r"\s+$", r"\S+@\S+", r"\A\p{Nd}{3}|\G\p{Nd}{3}", r"(?=www)[^\s]+"],
    *[r"(?:\r?\n)+(?!\r?\n)", r" ?[^(\s|[.,!?…。，、।۔،])]+", r"[\w-]+@([\w-]+\.)+[\w-]+"],
]


def test_random_patterns(full_sweep):
    rng, rounds = random.Random(0), 50_000 if full_sweep else 400
    assert sum(fuzz_regex(rng) for _ in range(rounds)) > rounds // 4


@pytest.mark.parametrize("source", REAL, ids=range(len(REAL)))
def test_real_patterns(source):
    rng = random.Random(0)
    rows = [texts.tricky_text(rng, 6).replace("\0", "")[:200] for _ in range(60)]
    rows += ["1" * 1300 + " www.a@b.c \r\n\n"]
    assert oniguruma_difference(source, compile_pattern(Regex(source)), rows) is None


@pytest.mark.parametrize("part", [r"\w", r"\W", r"[\w]", r"[^\w]", r"\b.", r"\p{Word}", r"\s"])
def test_dialects_differ_on_words(part):
    rows = [f"{chr(code)}a" for code in (*range(1, 0x180), 0x200C, 0x200D, 0x203F, 0x24B6)]
    assert oniguruma_difference(part, compile_pattern(Regex(part)), rows) is None
    if "Word" not in part:
        assert tiktoken_difference(part, compile_pattern(Regex(part, "tiktoken")), rows) is None


@pytest.mark.parametrize(
    "source", [r"\s+$", r"\S+@\S+", r"(?:11)*2|1", THOUSANDS, r"1+(?=ab)| ", r"(?:1|11)+(?=x1)"]
)
def test_remembering_changes_no_match(source):
    """Runs this long make both matchers take notes."""
    rows = [" " * 900 + "x " + "1" * 901 + "2@1ab " + "1" * 700 + "x1 \n" + " " * 99]
    if "|11" in source:
        rows = [("1" * 22 + " ") * 3 + "111x1"]
    assert oniguruma_difference(source, compile_pattern(Regex(source)), rows) is None


@pytest.mark.parametrize(
    ("source", "unit", "count"),
    [
        (r"\s+$", " ", 0),
        (r"\S+@\S+", "a", 0),
        ("(?:aa)*b|a", "a", 300_000),
        (THOUSANDS, "1", 100_000),
    ],
)
def test_long_runs_take_linear_work(source, unit, count):
    assert len(compile_pattern(Regex(source)).find_all(unit.encode() * 300_000 + b".")) == count


def test_too_much_work_is_refused():
    matcher = compile_pattern(Regex(r"(?>(?:ab)+)c"))
    assert matcher.can_refuse
    with pytest.raises(ValueError, match="too many steps"):
        matcher.find_all(b"ab" * 10_000)
    assert not compile_pattern(Regex(SOURCES["o200k"])).can_refuse


def test_a_string_is_literal():
    assert compile_pattern(".猫(").find_all("a猫(.猫(".encode()) == [(5, 10)]


@pytest.mark.parametrize(
    ("source", "construct"),
    [
        (r"(a)\1", "backreference"),
        (r"(?<=a+)b", "lookbehind of varying length"),
        (r"(a*)*", "can be empty"),
        (r"(?i)class", "'ss' in any case"),
        (r"\X", r"escape \\X"),
        (r"\p{Nothing}", "class name 'nothing'"),
        ("(a", "group that is not closed"),
        ("[a", "class that is not closed"),
        ("a)", "closes nothing"),
        ("*", "repeat of nothing"),
        ("\ud800", "surrogate"),
        ("(" * 5000, "nesting"),
        ("[" * 5000, "nesting"),
        ("a" + "{2}" * 5000, "nesting"),
        ("a" * 30_000, "20,000 characters"),
        ("(a{1000}){1000}", "too many parts"),
        (r"\p{L}" * 3000, "too many large classes"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals(source, construct):
    with pytest.raises(ValueError, match=construct):
        compile_pattern(Regex(source))


def test_reach():
    spaces, ahead = reach_of(Regex(r" {2,}|\n")), reach_of(Regex("a*(?=b)"))
    assert spaces.consumes_only(" \n\t") and not spaces.consumes_only(" ")
    assert not spaces.has_assertions and not spaces.can_be_empty
    assert ahead.consumes(ord("a")) and not ahead.consumes(ord("b"))
    assert ahead.has_assertions and ahead.can_be_empty
