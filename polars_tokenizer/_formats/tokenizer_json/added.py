"""The "added_tokens" of a `tokenizer.json`, and when one pass over raw text finds the same ones.

`tokenizers` makes two passes: over the raw text for tokens that are not `normalized`, and over the
normal form of what is left for the others. In each, a special token is matched too, hiding what it
overlaps, and then stays text.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass

from .model import METASPACE, Model
from .parts import Part, unsupported
from .steps import Steps

# NFC makes K, ; and ` out of other characters, and joins a letter, <, = or > to a mark after it.
_UNTOUCHED_BY_NFC = re.compile(r"[^K;`\x80-\U0010ffff]+(?<![A-Za-z<=>])")
_MAX_BYTES = 1024


@dataclass(frozen=True)
class AddedToken:
    content: str
    id: int
    is_special: bool
    is_normalized: bool


def read_added_tokens(document: Part, model: Model) -> list[AddedToken]:
    tokens: dict[str, AddedToken] = {}
    # `tokenizers` numbers the tokens itself, so a file that says otherwise has two meanings.
    next_id = len(model.ids)
    for fields in document.get("added_tokens", list, []):
        token = _read_token(Part("an added token", fields))
        name = f"the added token {token.content!r:.80}"
        if tokens.setdefault(token.content, token) is not token:
            raise ValueError(f"{name} is listed twice")
        id = model.ids.get(token.content, next_id)
        if token.id != id:
            raise ValueError(
                f"{name} has id {token.id!r:.80}, but its place in the file gives it {id}"
            )
        if token.content not in model.ids:
            if id < len(model.spellings) and model.spellings[id]:
                raise ValueError(f"{name} and {model.spellings[id]!r:.80} both have id {id}")
            next_id += 1
    return list(tokens.values())


def _read_token(entry: Part) -> AddedToken:
    content, is_special = entry.get("content", str), entry.get("special", bool)
    if not 0 < len(content.encode()) <= _MAX_BYTES:
        raise ValueError(f"the added token {content!r:.80} must have 1 to {_MAX_BYTES:,} bytes")
    for option in ("lstrip", "rstrip", "single_word"):
        if entry.get(option, bool, False) and not is_special:
            raise unsupported(f"{option} on the added token {content!r:.80}")
    return AddedToken(content, entry.get("id", int), is_special, entry.get("normalized", bool))


def matched_words(tokens: list[AddedToken], steps: Steps) -> tuple[dict[bytes, int], list[bytes]]:
    """Return the `added` and the `shadows` of a `BpeSpec`."""
    first = _effective([token for token in tokens if not token.is_normalized])
    second = _effective([token for token in tokens if token.is_normalized])
    for token in second:
        if not _ignores_normalizer(token.content, steps):
            raise unsupported(f"matching the added token {token.content!r:.80} after normalizing")
    overlap = _find_overlap(first, second) or _find_overlap(second, first)
    if overlap:
        raise unsupported(
            "normalizing only one of the added tokens {!r:.80} and {!r:.80}, which can "
            "overlap,".format(*overlap)
        )
    added = {token.content.encode(): token.id for token in first + second if not token.is_special}
    return added, [token.content.encode() for token in first + second if token.is_special]


def _effective(tokens: list[AddedToken]) -> list[AddedToken]:
    """A pass of only special tokens changes nothing."""
    return [] if all(token.is_special for token in tokens) else tokens


def _ignores_normalizer(content: str, steps: Steps) -> bool:
    """Whether a token is in a text's normal form just where it is in the text."""
    if steps.nfc:
        return _UNTOUCHED_BY_NFC.fullmatch(content) is not None
    if steps.normalizes_spaces:
        return not (steps.prefix or " " in content or METASPACE in content)
    return True


def _find_overlap(outer: list[AddedToken], inner: list[AddedToken]) -> tuple[str, str] | None:
    """Find a token of `outer` and one of `inner` that can start within it."""
    # Once no word starts with another, only a text's neighbours in order can agree with it.
    words: list[str] = []
    for word in sorted(token.content for token in inner):
        if not (words and word.startswith(words[-1])):
            words.append(word)
    for token in outer if words else ():
        for start in range(len(token.content)):
            rest = token.content[start:]
            at = bisect_left(words, rest)
            for word in words[max(at - 1, 0) : at + 1]:
                if word.startswith(rest) or rest.startswith(word):
                    return token.content, word
    return None
