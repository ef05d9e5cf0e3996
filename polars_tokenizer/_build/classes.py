"""The character classes for a split that `tokenizers`' Digits pre-tokenizer comes before."""

import functools

from .._bundled import unicode_classes

# As in _native/base/unicode.pxd.
_DIGIT = 4
# In `tokenizers` 0.23, patterns follow Unicode 16.0 but Digits follows 17.0, which adds these.
_NEWER_NUMBERS = (*range(0x11DE0, 0x11DEA), *range(0x16FF4, 0x16FF7))


def classes_for(name: str) -> bytes:
    """The class of each code point, for a key of `bpe_engine.PATTERNS`."""
    return digit_split_classes() if name == "gpt2-digits" else unicode_classes()


@functools.cache
def digit_split_classes() -> bytes:
    """The class of each code point, for the pattern "gpt2-digits"."""
    classes = bytearray(unicode_classes())
    for code in _NEWER_NUMBERS:
        classes[code] = _DIGIT
    return bytes(classes)
