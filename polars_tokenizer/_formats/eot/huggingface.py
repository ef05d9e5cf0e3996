"""Write a model as a `tokenizer.json` that gives the fewest tokens, as `encode_dense` does."""

import json
from typing import Any

from ..._spec.alphabet import byte_level_spelling
from ..._spec.trained import MAX_TOKEN_BYTES, Model

# Every ordinary token scores -1, so spelling a special token out always beats this score. Listed
# under `added_tokens`, it would be matched in text.
_SPECIAL_SCORE = -2.0 * MAX_TOKEN_BYTES
# Follows a special token that is spelled like an ordinary one. It is outside the byte alphabet.
_TWIN_MARK = "\N{DAGGER}"


def write(model: Model) -> bytes:
    scores = {byte_level_spelling(token): -1.0 for token in model.tokens}
    decoder: dict[str, Any] = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": False,
        "use_regex": False,
    }
    for name in model.special_tokens:
        spelling = byte_level_spelling(name.encode())
        scores[spelling + _TWIN_MARK if spelling in scores else spelling] = _SPECIAL_SCORE
    if any(spelling.endswith(_TWIN_MARK) for spelling in scores):
        unmark = {"type": "Replace", "pattern": {"String": _TWIN_MARK}, "content": ""}
        decoder = {"type": "Sequence", "decoders": [unmark, decoder]}
    document: dict[str, Any] = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [],
        "normalizer": {"type": "ByteLevel"},
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": decoder,
        "model": {
            "type": "Unigram",
            "unk_id": None,
            "vocab": list(scores.items()),
            "byte_fallback": False,
        },
    }
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
