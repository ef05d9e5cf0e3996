"""GPT-2's alphabet, in which files spell tokens that are made of bytes."""

import codecs
import io
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

# A visible Latin-1 character is itself, and other bytes count up from U+0100.
_HIDDEN_BYTES = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
BYTE_CHARACTERS = "".join(
    chr(0x100 + _HIDDEN_BYTES.index(byte) if byte in _HIDDEN_BYTES else byte) for byte in range(256)
)
_BYTE_OF_CHARACTER = codecs.charmap_build(BYTE_CHARACTERS)
# The bytes that can occur in text.
UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))


def byte_level_spelling(token: bytes) -> str:
    return codecs.charmap_decode(token, "strict", BYTE_CHARACTERS)[0]


def byte_level_tokens(spellings: Sequence[str]) -> tuple[tuple[bytes, ...], set[int]]:
    """Return their bytes, and the ids of those from outside the alphabet, which mean themselves."""
    joined, sizes = "".join(spellings), list(map(len, spellings))
    blob = codecs.charmap_encode(joined, "replace", _BYTE_OF_CHARACTER)[0]
    tokens = list(map(io.BytesIO(blob).read, sizes))
    places = [found.start() for found in re.finditer(f"[^{re.escape(BYTE_CHARACTERS)}]", joined)]
    ends = list(accumulate(sizes)) if places else []
    outside = {bisect_right(ends, place) for place in places}
    for index in outside:
        tokens[index] = spellings[index].encode()
    return tuple(tokens), outside
