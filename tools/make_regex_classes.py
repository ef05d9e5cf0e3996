"""Write the named classes and case folding of regular expressions, by asking each dialect's engine.

`tokenizers` 0.23 and tiktoken 0.14 both follow Unicode 16.0, but differ on what some names mean.
"""

import json
import sys
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise

import tiktoken
import tokenizers
import unicodedata2
from regex import _regex

from tools.data_files import DATA, write_atomically

POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"
EVERY = "".join(chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
BYTES = {bytes([byte]): byte for byte in range(256)}

# The characters of a text that a class matches. It raises if the class is invalid.
Keep = Callable[[str, str], str]


def kept_by_oniguruma(pattern: str, text: str) -> str:
    others = tokenizers.Regex(rf"(?:(?!{pattern})\O){{1,4096}}")
    return str(tokenizers.normalizers.Replace(others, "").normalize_str(text))


def kept_by_tiktoken(pattern: str, text: str) -> str:
    encoding = tiktoken.Encoding("bytes", pat_str=pattern, mergeable_ranks=BYTES, special_tokens={})
    return bytes(encoding.encode_ordinary(text)).decode()


def accepts(keep: Keep, pattern: str) -> bool:
    try:
        keep(pattern, "")
    except Exception:  # `tokenizers` raises nothing narrower.
        return False
    return True


def gaps_of(characters: str) -> str:
    """The distances between the code points at which the set starts and stops."""
    codes = set(map(ord, characters))
    edges = sorted(codes.symmetric_difference([code + 1 for code in codes]))
    return " ".join(str(after - before) for before, after in pairwise([0, *edges]))


def synonyms() -> Iterator[tuple[list[str], bool]]:
    """The names of each property, and whether it is a script. `regex` supplies only names."""
    groups: dict[tuple[str, int], list[str]] = {}
    properties = _regex.get_properties()
    for kind in ("GC", "SCRIPT"):
        for name, value in properties[kind][1].items():
            groups.setdefault((kind, value), []).append(name.lower())
    for name, (value, values) in properties.items():
        if "TRUE" in values:
            groups.setdefault(("binary", value), []).append(name.lower())
    for (kind, _), names in groups.items():
        names = sorted(name for name in names if name.isalnum() and name not in POSIX.split())
        yield names, kind == "SCRIPT" and "unknown" not in names
    for name in POSIX.split():
        yield [name], False


def classes_of(keep: Keep) -> dict[str, str]:
    assigned = "".join(each for each in EVERY if unicodedata2.category(each) not in ("Cn", "Co"))
    spellings = [r"\d", r"\s", r"\w", r"[\w]", *(f"[[:{name}:]]" for name in POSIX.split())]
    classes = {each: gaps_of(keep(each, EVERY)) for each in spellings}
    for names, is_script in synonyms():
        if names := [name for name in names if accepts(keep, rf"\p{{{name}}}")]:
            members = keep(rf"[\p{{{names[0]}}}]", assigned if is_script else EVERY)
            classes |= dict.fromkeys(names, gaps_of(members))
    return classes


def main() -> None:
    with ProcessPoolExecutor() as pool:
        both = pool.map(classes_of, [kept_by_oniguruma, kept_by_tiktoken])
        dialects = dict(zip(["oniguruma", "tiktoken"], both, strict=True))
    sets = sorted({gaps for classes in dialects.values() for gaps in classes.values()})
    cased = kept_by_tiktoken(r"[\p{Cased}\p{CWCM}]", EVERY)
    cases = {kept_by_tiktoken(f"(?i){each}", cased) for each in cased}
    document = {
        "sets": sets,
        "names": {
            dialect: {name: sets.index(gaps) for name, gaps in classes.items()}
            for dialect, classes in dialects.items()
        },
        "cases": sorted(each for each in cases if len(each) > 1),
        "long_folds": {each: each.casefold() for each in cased if len(each.casefold()) > 1},
    }
    content = json.dumps(document, sort_keys=True, separators=(",", ":")).encode()
    write_atomically(DATA / "regex_classes.zlib", zlib.compress(content, 9))


if __name__ == "__main__":
    main()
