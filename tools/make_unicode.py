"""Write the class of every code point. tiktoken 0.14 splits text by Unicode 16.0."""

import sys
import zlib

import unicodedata2

from tools.data_files import DATA, write_atomically

VERSION = "16.0.0"
# As in polars_tokenizer/_native/base/unicode.pxd.
UPPER, LOWER, DIGIT, SPACE, MARK, OTHER = (1 << bit for bit in range(6))
LETTERS = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Lm": UPPER | LOWER, "Lo": UPPER | LOWER}
GROUPS = {"N": DIGIT, "Z": SPACE, "M": MARK | OTHER}
CONTROL_SPACES = "\t\n\v\f\r\x85"


def class_of(character: str) -> int:
    category = unicodedata2.category(character)
    if character in CONTROL_SPACES:
        return SPACE
    return LETTERS.get(category) or GROUPS.get(category[0], OTHER)


def class_table() -> bytes:
    if unicodedata2.unidata_version != VERSION:
        sys.exit(f"install unicodedata2=={VERSION}")
    return bytes(class_of(chr(code)) for code in range(sys.maxunicode + 1))


if __name__ == "__main__":
    write_atomically(DATA / "unicode_classes.zlib", zlib.compress(class_table(), 9))
