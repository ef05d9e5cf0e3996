"""Write what grapheme clusters depend on. `tokenizers` 0.23 finds them by Unicode 17.0.

The layout is in _native/base/graphemes.pyx.
"""

import struct
import sys
import zlib
from importlib.metadata import version

import regex

from tools.data_files import DATA, write_atomically

# A release whose database is Unicode 17.0.
REGEX_VERSION = "2025.11.3"
BLOCK_SIZE = 128
# In the order of their numbers, from 1 on.
BREAKS = [
    r"[\p{GCB=Control}\r\n]",
    *(
        rf"\p{{GCB={name}}}"
        for name in [
            "Extend",
            "ZWJ",
            "SpacingMark",
            "Prepend",
            "Regional_Indicator",
            "L",
            "V",
            "T",
            "LV",
            "LVT",
        ]
    ),
    r"\p{Extended_Pictographic}",
]
CONJUNCTS = {0x10: r"\p{InCB=Consonant}", 0x20: r"\p{InCB=Linker}", 0x40: r"\p{InCB=Extend}"}


def grapheme_table() -> bytes:
    if version("regex") != REGEX_VERSION:
        sys.exit(f"install regex=={REGEX_VERSION}")
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    kinds = bytearray(len(everything))
    for bits, pattern in [*enumerate(BREAKS, 1), *CONJUNCTS.items()]:
        for match in regex.finditer(pattern, everything):
            kinds[match.start()] |= bits
    blocks: dict[bytes, int] = {}
    numbers = [
        blocks.setdefault(bytes(kinds[start : start + BLOCK_SIZE]), len(blocks))
        for start in range(0, len(kinds), BLOCK_SIZE)
    ]
    return struct.pack(f"<{len(numbers)}H", *numbers) + b"".join(blocks)


if __name__ == "__main__":
    write_atomically(DATA / "graphemes.zlib", zlib.compress(grapheme_table(), 9))
