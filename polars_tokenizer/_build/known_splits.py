"""Recognize the splits that have a fast path."""

from .._spec.patterns import Regex
from .._spec.splitters import ClassSplit, Split, Splitter

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LLAMA3 = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
_O200K = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}"
)
GPT2_SPLIT = Split(Regex(_GPT2))

# Each of these matches every character, and means the same in both dialects.
_NAME_OF_SOURCE = {
    _GPT2: "gpt2",
    _LLAMA3: "llama3",
    _LLAMA3.replace("{1,3}", ""): "qwen",
    _O200K: "o200k",
}


def known_split(splitters: tuple[Splitter, ...]) -> str | None:
    """The key of `bpe_engine.PATTERNS` that splits as this whole sequence does, if any."""
    match splitters:
        case (Split(Regex() as regex, "Isolated", _) | Split(Regex() as regex, "Removed", True),):
            return _name_of(regex)
        case (ClassSplit("numeric", "Isolated"), Split() as second):
            return "gpt2-digits" if known_split((second,)) == "gpt2" else None
    return None


def _name_of(regex: Regex) -> str | None:
    return _NAME_OF_SOURCE.get(regex.source)
