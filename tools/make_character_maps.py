"""Write what the per-character normalizers of `tokenizers` 0.23 do, by asking it.

Each follows the Unicode version of a different library, so no one database gives them all. A map is
a list of runs `[first, last, parts]`, in which each character becomes `character.join(parts)`.
"""

import json
import sys
import zlib

import unicodedata2
from tokenizers import normalizers

from tools.data_files import DATA, write_atomically

# No normalizer here changes or makes it.
SEPARATOR = "|"
CHARACTERS = [
    chr(code)
    for code in range(sys.maxunicode + 1)
    if not 0xD800 <= code < 0xE000 and chr(code) != SEPARATOR
]


def changes(normalizer: normalizers.Normalizer) -> dict[str, str]:
    results = normalizer.normalize_str(SEPARATOR.join(CHARACTERS)).split(SEPARATOR)
    return {
        each: result for each, result in zip(CHARACTERS, results, strict=True) if result != each
    }


def bert_part(name: str) -> dict[str, str]:
    options = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return changes(normalizers.BertNormalizer(**{each: each == name for each in options}))


def runs_of(changed: dict[str, str]) -> list[tuple[int, int, list[str]]]:
    runs: list[tuple[int, int, list[str]]] = []
    for character, result in changed.items():
        first = last = ord(character)
        parts = result.split(character)
        if runs and runs[-1][1:] == (first - 1, parts):
            first = runs.pop()[0]
        runs.append((first, last, parts))
    return runs


def is_ordered_mark(character: str) -> bool:
    # U+0345 has the highest combining class, so any other mark that NFD knows moves before it.
    text = f"\u0345{character}"
    return bool(unicodedata2.combining(character)) and normalizers.NFD().normalize_str(text) != text


def character_maps() -> bytes:
    stripped = bert_part("strip_accents")
    survivors = (each for each in CHARACTERS if stripped.get(each, each))
    maps = {
        "lowercase": runs_of(changes(normalizers.Lowercase())),
        "marks": runs_of(changes(normalizers.StripAccents())),
        "nmt": runs_of(changes(normalizers.Nmt())),
        "bert controls": runs_of(bert_part("clean_text")),
        "bert chinese": runs_of(bert_part("handle_chinese_chars")),
        "bert accents": runs_of({each: "" for each, result in stripped.items() if not result}),
        # Not a map: the characters that still end with a combining mark once BERT strips accents.
        "bert survivors": [
            ord(each) for each in survivors if is_ordered_mark(stripped.get(each, each)[-1])
        ],
    }
    return json.dumps(maps, separators=(",", ":")).encode()


if __name__ == "__main__":
    write_atomically(DATA / "character_maps.zlib", zlib.compress(character_maps(), 9))
