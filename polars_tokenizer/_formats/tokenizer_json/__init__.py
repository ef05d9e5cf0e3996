"""The `tokenizer.json` of Hugging Face's `tokenizers`, if its model is BPE.

The ids are that library's with `add_special_tokens=False` and `encode_special_tokens=True`. A part
of the file that the engines would not reproduce on every text is refused.
"""

from ..._spec.alphabet import BYTE_CHARACTERS, UTF8_BYTES, byte_level_bytes
from ..._spec.bpe import BpeSpec
from ..file import TokenizerFile
from .added import AddedToken, matched_words, read_added_tokens
from .model import METASPACE, Model, read_model
from .parts import Part, unsupported
from .steps import Steps, read_steps

DESCRIPTION = "a tokenizer.json"

_FALLBACK_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def recognizes(file: TokenizerFile) -> bool:
    return "model" in file.document


def load(file: TokenizerFile) -> BpeSpec:
    try:
        return _describe(Part("the file", file.document))
    except UnicodeEncodeError as error:
        raise ValueError(f"the token {error.object!a:.80} holds a lone surrogate") from None


def _describe(document: Part) -> BpeSpec:
    model = read_model(Part("the model", document.get("model", dict)))
    steps = read_steps(document)
    added_tokens = read_added_tokens(document, model)
    added, shadows = matched_words(added_tokens, steps)
    if steps.is_byte_level:
        tokens = list(map(byte_level_bytes, model.spellings))
        byte_ids = _byte_level_ids(model)
        characters = []
    else:
        _check_metaspace_model(model, steps)
        tokens = _metaspace_tokens(model)
        byte_ids = _fallback_ids(model)
        characters = [
            id
            for id, spelling in enumerate(model.spellings)
            if len(spelling) == 1 and len(tokens[id]) > 1
        ]
    _append_added(tokens, added_tokens, steps)
    return BpeSpec(
        tokens=tuple(tokens),
        byte_ids=tuple(byte_ids),
        merges=model.merges,
        pattern=steps.pattern,
        characters=tuple(characters),
        whole_pieces=tuple(_whole_pieces(model)) if model.ignores_merges else (),
        added=tuple(added.items()),
        shadows=tuple(shadows),
        specials=tuple((token.content, token.id) for token in added_tokens if token.is_special),
        nfc=steps.nfc,
        has_metaspace=not steps.is_byte_level,
        prefix=steps.prefix,
        prefixes_a_space=steps.prefixes_a_space,
        drops_first_space=steps.drops_first_space,
    )


def _append_added(tokens: list[bytes], added_tokens: list[AddedToken], steps: Steps) -> None:
    """Spell the added tokens that the model's vocabulary lacks."""
    for token in added_tokens:
        tokens += [b""] * (token.id + 1 - len(tokens))
        text = token.content if steps.is_byte_level else token.content.replace(METASPACE, " ")
        tokens[token.id] = tokens[token.id] or text.encode()


def _byte_level_ids(model: Model) -> list[int | None]:
    ids = list(map(model.ids.get, BYTE_CHARACTERS))
    missing = [byte for byte in UTF8_BYTES if ids[byte] is None]
    if missing and (model.has_unknown_token or model.has_byte_fallback):
        option = "unk_token" if model.has_unknown_token else "byte_fallback"
        raise unsupported(f"{option} in a byte-level vocabulary without byte 0x{missing[0]:02X}")
    return ids


def _whole_pieces(model: Model) -> list[int]:
    """A token from outside the byte alphabet is never a piece, whatever it decodes to."""
    is_in_alphabet = frozenset(BYTE_CHARACTERS).issuperset
    return [id for spelling, id in model.ids.items() if is_in_alphabet(spelling)]


def _check_metaspace_model(model: Model, steps: Steps) -> None:
    if not model.has_byte_fallback:
        raise unsupported("BPE with neither a ByteLevel pre-tokenizer nor byte_fallback")
    if model.ignores_merges:
        raise unsupported("ignore_merges without a ByteLevel pre-tokenizer")
    if METASPACE not in model.ids:
        raise unsupported("a vocabulary without a token for U+2581, the space,")
    # The engine merges bytes by what they spell, which is not the name of their fallback token.
    fallback_ids = set(map(model.ids.get, _FALLBACK_TOKENS))
    if not fallback_ids.isdisjoint(model.merges):
        id = next(id for id in model.merges if id in fallback_ids)
        raise unsupported(f"a merge with the byte token {model.spellings[id]}")
    # The engine does not split, which comes to the same only if no merge crosses a split.
    if steps.splits_at_spaces:
        for id in model.merges[2::3]:
            if METASPACE in model.spellings[id][1:]:
                raise unsupported(f"Metaspace's split with the token {model.spellings[id]!r:.80}")


def _metaspace_tokens(model: Model) -> list[bytes]:
    tokens = [spelling.replace(METASPACE, " ").encode() for spelling in model.spellings]
    for byte, spelling in enumerate(_FALLBACK_TOKENS):
        if spelling in model.ids:
            tokens[model.ids[spelling]] = bytes([byte])
    return tokens


def _fallback_ids(model: Model) -> list[int | None]:
    """An ASCII character starts as its own token if there is one."""
    ids = list(map(model.ids.get, _FALLBACK_TOKENS))
    for byte in range(0x80):
        ids[byte] = model.ids.get(chr(byte).replace(" ", METASPACE), ids[byte])
    if None in ids:
        raise unsupported(f"byte_fallback without the token {_FALLBACK_TOKENS[ids.index(None)]}")
    return ids
