"""Write the classes of characters that the pre-tokenizers of `tokenizers` divide by.

Its parts follow several versions of Unicode, so each class is read off the library's own behaviour.
"""

import sys
import zlib
from collections.abc import Iterator
from typing import Any

from tokenizers import pre_tokenizers

from tools.data_files import DATA, write_atomically

# As in polars_tokenizer/_native/split/characters.pxd.
WHITESPACE, PUNCTUATION, NUMERIC, WORD = 1, 2, 4, 8
CODES = [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]


def parting(splitter: Any) -> Iterator[int]:
    """Yield the code points that are not in one piece with an x on each side."""
    text = "x" + "x".join(map(chr, CODES)) + "x"
    whole = bytearray(len(text))
    for _, (start, stop) in splitter.pre_tokenize_str(text):
        whole[start + 1 : stop - 1] = b"\1" * max(stop - start - 2, 0)
    return (code for code, is_whole in zip(CODES, whole[1::2], strict=True) if not is_whole)


def split_classes() -> bytes:
    classes = bytearray(sys.maxunicode + 1)
    for code in CODES:
        classes[code] = WORD
    for bit, splitter in [
        (WHITESPACE, pre_tokenizers.WhitespaceSplit()),
        (PUNCTUATION, pre_tokenizers.Punctuation()),
        (NUMERIC, pre_tokenizers.Digits()),
        (WORD, pre_tokenizers.Whitespace()),
    ]:
        for code in parting(splitter):
            classes[code] ^= bit
    return bytes(classes)


def script_numbers() -> bytes:
    """0 is for the characters that go with any script."""
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    numbers = bytearray(sys.maxunicode + 1)
    examples: list[str] = []
    for run, _ in split("".join(chr(code) for code in CODES if split(chr(code)))):
        known = [each for each in examples if len(split(each + run[0])) == 1]
        examples += [] if known else [run[0]]
        for character in run:
            numbers[ord(character)] = 1 + examples.index(known[0] if known else run[0])
    return bytes(numbers)


if __name__ == "__main__":
    write_atomically(DATA / "split_classes.zlib", zlib.compress(split_classes(), 9))
    write_atomically(DATA / "script_numbers.zlib", zlib.compress(script_numbers(), 9))
