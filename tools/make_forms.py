"""Write the tables for the four normalization forms. `tokenizers` 0.23 follows Unicode 9.0.

A character's normalization never changes once it is assigned, so those tables are the ones of
Unicode 16.0 without the characters that came later.
The layout is in _native/normalize/form_tables.pyx.
"""

import struct
import sys
import zlib
from itertools import chain

import unicodedata2

from tools.data_files import DATA, write_atomically
from tools.make_unicode import VERSION

# As in polars_tokenizer/_native/normalize/form_tables.pyx.
TABLE_SIZE = 0x30000
DECOMPOSES, MAY_CHANGE = 0x40, 0x80
HANGUL_VOWELS, HANGUL_FINALS = range(0x1161, 0x1176), range(0x11A8, 0x11C3)
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)

# What was assigned after Unicode 9.0 and has a combining class or a decomposition.
LATER = """
    7FD 897-89F 8CA-8D3 9FE C3C D3B-D3C EBA 1715 1ABF-1ACE 1DF6-1DFA 32FF A7F2-A7F4 A82C AB69 105C9
    105E4 10781-10785 10787-107B0 107B2-107BA 10D24-10D27 10D69-10D6D 10EAB-10EAC 10EFD-10EFF
    10F46-10F50 10F82-10F85 11070 1133B 11383 11385 1138E 11391 113C5 113C7-113C8 113CE-113D0 1145E
    11839-1183A 11938 1193D-1193E 11943 119E0 11A34 11A47 11A99 11D42 11D44-11D45 11D97 11F41-11F42
    16121-16128 1612F 16D68-16D6A 16FF0-16FF1 1CCD6-1CCF9 1E030-1E06D 1E08F 1E130-1E136 1E2AE
    1E2EC-1E2EF 1E4EC-1E4EF 1E5EE-1E5EF 1F16C 1FBF0-1FBF9
"""


def known_codes() -> list[int]:
    spans = [[int(end, 16) for end in span.split("-")] for span in LATER.split()]
    later = {code for span in spans for code in range(span[0], span[-1] + 1)}
    return [code for code in range(TABLE_SIZE) if code not in later]


def form_tables(form: str) -> bytes:
    if unicodedata2.unidata_version != VERSION:
        sys.exit(f"install unicodedata2=={VERSION}")
    codes = known_codes()
    classes = sorted({unicodedata2.combining(chr(code)) for code in codes})
    assert len(classes) <= DECOMPOSES
    properties = bytearray(TABLE_SIZE)
    rules = []
    parts: list[int] = []
    for code in codes:
        character = chr(code)
        properties[code] |= classes.index(unicodedata2.combining(character))
        decomposed = unicodedata2.normalize(form.replace("C", "D"), character)
        if decomposed == character or code in HANGUL_SYLLABLES:
            continue
        properties[code] |= DECOMPOSES
        rules.append((code, 0, len(parts), len(decomposed)))
        parts += map(ord, decomposed)
        if unicodedata2.normalize(form, character) != character:
            properties[code] |= MAY_CHANGE
        mapping = unicodedata2.decomposition(character)
        if not mapping.startswith("<") and unicodedata2.normalize("NFC", character) == character:
            first, second = (int(part, 16) for part in mapping.split())
            rules.append((first, second, code, 0))
            properties[second] |= MAY_CHANGE
    for code in chain(HANGUL_VOWELS, HANGUL_FINALS):
        properties[code] |= MAY_CHANGE
    numbers = [len(rules), *chain.from_iterable(sorted(rules)), *parts]
    return bytes(properties) + struct.pack(f"<{len(numbers)}I", *numbers)


if __name__ == "__main__":
    for form in ("NFC", "NFKC"):
        write_atomically(DATA / f"{form.lower()}.zlib", zlib.compress(form_tables(form), 9))
