"""Recognize the splits that have a fast path, however they are spelled."""

import functools

from .._spec.patterns import Regex
from .._spec.splitters import ClassSplit, Split, Splitter

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_THREE_DIGITS = r"\p{N}{1,3}"


def _cased_words(ending: str, exception: str = "") -> str:
    upper = rf"[\p{{Lu}}\p{{Lt}}\p{{Lm}}\p{{Lo}}\p{{M}}{exception}]"
    lower = rf"[\p{{Ll}}\p{{Lm}}\p{{Lo}}\p{{M}}{exception}]"
    return f"{_LEAD}{upper}*{lower}+{ending}|{_LEAD}{upper}+{lower}*{ending}"


_WORDS = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+"
_KIMI_WORDS = _cased_words(f"{_CONTRACTION}?", r"&&[^\p{Han}]")
# Each of these matches every character, and means the same in both dialects.
SOURCES = {
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "llama3": rf"{_WORDS}|{_THREE_DIGITS}|{_SYMBOLS}[\r\n]*|{_SPACES}",
    "cl100k": rf"{_WORDS}|{_THREE_DIGITS}|{_SYMBOLS}[\r\n]*|\s+\z|{_SPACES}",
    "qwen": rf"{_WORDS}|\p{{N}}|{_SYMBOLS}[\r\n]*|{_SPACES}",
    "qwen3.5": rf"{_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}"
    rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}",
    "o200k": rf"{_cased_words(f'{_CONTRACTION}?')}|{_THREE_DIGITS}|{_SYMBOLS}[\r\n/]*|{_SPACES}",
    "tekken": rf"{_cased_words('')}|\p{{N}}|{_SYMBOLS}[\r\n/]*|{_SPACES}",
    "kimi": rf"[\p{{Han}}]+|{_KIMI_WORDS}|{_THREE_DIGITS}|{_SYMBOLS}[\r\n]*|{_SPACES}",
}
DEEPSEEK_SOURCES = (
    _THREE_DIGITS,
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    "|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*"
    "|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
)
GPT2_SPLIT = Split(Regex(SOURCES["gpt2"]))


def known_split(splitters: tuple[Splitter, ...]) -> str | None:
    """The key of `bpe_engine.PATTERNS` that splits as this whole sequence does, if any."""
    match splitters:
        case (Split(Regex() as regex, "Isolated", _) | Split(Regex() as regex, "Removed", True),):
            index = _index_among(regex, tuple(SOURCES.values()))
            return None if index is None else list(SOURCES)[index]
        case (ClassSplit("numeric", "Isolated"), Split() as second):
            return "gpt2-digits" if known_split((second,)) == "gpt2" else None
        case (_, _, _) if all(map(_isolates, splitters, DEEPSEEK_SOURCES)):
            return "deepseek"
    return None


def _isolates(splitter: Splitter, source: str) -> bool:
    match splitter:
        case Split(Regex() as regex, "Isolated", _):
            return _index_among(regex, (source,)) is not None
    return False


@functools.lru_cache(maxsize=32)
def _index_among(regex: Regex, sources: tuple[str, ...]) -> int | None:
    if regex.source in sources:
        return sources.index(regex.source)
    from .._regex import find_equal

    return find_equal(regex, [Regex(source) for source in sources])
