"""Mistral's `tekken.json`: a split pattern, special tokens, and then tokens in order of rank."""

from array import array
from binascii import a2b_base64
from typing import Any

from .._native.models.bpe.canonical import ANY_ID
from .._spec.models import MAX_VOCAB_SIZE, ByteBpe
from .._spec.patterns import Regex
from .._spec.splitters import Split
from .._spec.stages import FIRST_TEXT, SECOND_TEXT, AddedToken, Stages, Template, Usage
from .file import TokenizerFile
from .tokenizer_json.parts import Part

DESCRIPTION = "a tekken.json"

_MAX_SPECIAL_TOKENS = 1 << 16
_NAMED_TOKENS = {
    "bos_token": "<s>",
    "eos_token": "</s>",
    "pad_token": "<pad>",
    "unk_token": "<unk>",
}
# Files of these versions need not list their special tokens, which are then the following.
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")
_EARLY_NAMES = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]"),
    *("[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]"),
    "[TOOL_CONTENT]",
)


def recognizes(file: TokenizerFile) -> bool:
    return "config" in file.document and "vocab" in file.document


def load(file: TokenizerFile) -> Stages:
    document = Part("the file", file.document)
    config = Part("the config", document.get("config", dict))
    special_count = config.get("default_num_special_tokens", int)
    if not 0 <= special_count <= _MAX_SPECIAL_TOKENS:
        raise ValueError(f"default_num_special_tokens must be from 0 to {_MAX_SPECIAL_TOKENS:,}")
    entries = document.get("vocab", list)
    size = config.get("default_vocab_size", int)
    lowest, highest = special_count + 256, min(special_count + len(entries), MAX_VOCAB_SIZE)
    if not lowest <= size <= highest:
        raise ValueError(
            f"default_vocab_size is {size!r:.80}, but must be at least {lowest:,} and, with the "
            f"tokens that are listed, at most {highest:,}"
        )
    ids = _special_ids(document, config, special_count)
    template = Template()
    if (bos := ids.get("<s>")) is not None:
        single = ((bos, 0), (FIRST_TEXT, 0))
        template = Template(single, (*single, (bos, 1), (SECOND_TEXT, 1)))
    return Stages(
        model=_model(_tokens(entries[: size - special_count]), special_count),
        added=tuple(AddedToken(name, id, is_special=True, hides=False) for name, id in ids.items()),
        splitters=(Split(Regex(config.get("pattern", str), "tiktoken"), "Removed", invert=True),),
        template=template,
        decoders=(),
        usage=Usage(tuple(pair for pair in _NAMED_TOKENS.items() if pair[1] in ids)),
    )


def _special_ids(document: Part, config: Part, count: int) -> dict[str, int]:
    names: list[str] = []
    if (
        document.fields.get("special_tokens") is None
        and config.get("version", str) in _EARLY_VERSIONS
    ):
        names += _EARLY_NAMES
    else:
        for rank, fields in enumerate(document.get("special_tokens", list)):
            entry = Part("a special token", fields)
            if entry.get("rank", int) != rank or not entry.get("token_str", str):
                raise ValueError(f"special token {rank} must have that rank, and a name")
            names.append(entry.get("token_str", str))
    if len(names) > count:
        raise ValueError(f"there are {len(names):,} special tokens, but room for {count:,}")
    names += [f"<SPECIAL_{id}>" for id in range(len(names), count)]
    ids = {name: id for id, name in enumerate(names)}
    if len(ids) < count:
        repeated = next(name for id, name in enumerate(names) if ids[name] != id)
        raise ValueError(f"the special token {repeated!r:.80} is listed twice")
    return ids


def _tokens(entries: list[Any]) -> list[bytes]:
    ranks: dict[bytes, int] = {}
    for rank, entry in enumerate(entries):
        try:
            token = a2b_base64(entry["token_bytes"], strict_mode=True)
            is_sound = entry["rank"] == rank and token
        except (KeyError, TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise ValueError(f"token {rank} must have that rank and bytes in base64: {entry!r:.80}")
        if rank < 256 and token != bytes([rank]):
            raise ValueError(f"token {rank} must be the single byte 0x{rank:02X}")
        if ranks.setdefault(token, rank) != rank:
            raise ValueError(f"token {rank} repeats the token {token!r:.80}")
    return list(ranks)


def _model(tokens: list[bytes], first_id: int) -> ByteBpe:
    merged = range(first_id + 256, first_id + len(tokens))
    merges = array("I", [ANY_ID]) * (3 * len(merged))
    merges[2::3] = array("I", merged)
    return ByteBpe(
        tokens=(b"",) * first_id + tuple(tokens),
        byte_ids=tuple(range(first_id, first_id + 256)),
        merges=merges,
        whole_pieces=tuple(merged),
    )
