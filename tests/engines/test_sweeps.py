"""Every code point, every token and real text against tiktoken: a sample, or all with --sweep."""

import sysconfig
from pathlib import Path

import pytest

from bench import corpora
from bench.cache import CACHE
from support import ROOT, assert_exact

# Between them, these tell every character class from every other under each split pattern.
CONTEXTS = ["{0}", "a{0}b", "A{0}Bc", " {0}{0} x", "12{0}34", "!{0}\n", "it'{0} we'{0}e", "\n{0} "]
CODE_POINTS = [*range(0xD800), *range(0xE000, 0x110000)]


def check(rows, oracle):
    for start in range(0, len(rows), 50_000):
        batch = rows[start : start + 50_000]
        assert_exact(batch, oracle.name, [oracle.encode_ordinary(row) for row in batch])


@pytest.mark.parametrize("context", CONTEXTS)
def test_code_points(oracle, context, full_sweep):
    first = CONTEXTS.index(context)
    sample = CODE_POINTS[:0x400] + CODE_POINTS[first:0x20000:37] + CODE_POINTS[first::1009]
    check([context.format(chr(point)) for point in (CODE_POINTS if full_sweep else sample)], oracle)


def test_tokens(oracle, full_sweep):
    values = oracle.token_byte_values()[:: 1 if full_sweep else 41]
    words = [value.decode(errors="ignore") for value in values]
    check(words + [word + word for word in words], oracle)


def test_text_that_every_checkout_has(oracle):
    library = Path(sysconfig.get_path("stdlib"))
    paths = [*sorted(library.glob("*.py"))[::20], ROOT / "LICENSE", *ROOT.glob("docs/*.md")]
    documents = [path.read_text(encoding="utf-8") for path in paths]
    check(documents + "".join(documents).splitlines()[::5], oracle)


@pytest.mark.parametrize("corpus", ["prose", "code", "short", "multilingual", "cjk"])
def test_corpus(oracle, corpus, full_sweep):
    if not full_sweep and not (CACHE / "corpora" / f"{corpus}.parquet").exists():
        pytest.skip("the corpus is not built; `make sweep` downloads its sources")
    check(corpora.load(corpus)[:: 1 if full_sweep else 50], oracle)
