"""GPT-2's alphabet, in which files spell tokens that are made of bytes."""

import codecs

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


def byte_level_bytes(spelling: str) -> bytes:
    """A token with a character from outside the alphabet stands for its own text."""
    try:
        return codecs.charmap_encode(spelling, "strict", _BYTE_OF_CHARACTER)[0]
    except UnicodeEncodeError:
        return spelling.encode()
