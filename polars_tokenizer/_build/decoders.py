"""A tokenizer's decoders, as the steps of `_native/decode`."""

from typing import NamedTuple

from .._native.decode.decoder import Decoder
from .._native.engine.engine import EngineOwner
from .._native.regex.matcher import Matcher
from .._spec import decoders as nodes
from .._spec.models import ByteBpe
from .._spec.normalizers import Replace
from .._spec.splitters import METASPACE
from .._spec.stages import Stages
from .normalizers import build_normalizers


class _Step(NamedTuple):
    """steps.pxd says what each kind does."""

    kind: str
    pattern: bytes = b""
    content: bytes = b""
    start: int = 0
    stop: int = 0
    matcher: Matcher | None = None


_FUSE, _REPAIR, _GATHER_BYTES = _Step("fuse"), _Step("repair"), _Step("gather bytes")
_DROP_FIRST_SPACE = _Step("strip", b" ", start=1)
_CLEAN_UP = [
    *(_Step("replace", b" " + mark, mark) for mark in (b".", b"?", b"!", b",")),
    _Step("replace", b" ' ", b"'"),
    *(_Step("replace", b" " + ending, ending) for ending in (b"n't", b"'m")),
    _Step("replace", b" do not", b" don't"),
    *(_Step("replace", b" " + ending, ending) for ending in (b"'s", b"'ve", b"'re")),
]
# No spelling starts with this byte, so every token is a word.
_JOIN_BY_SPACES = _Step("space words", b"\xff")
# The kinds whose result depends only on the token, and on whether it is the first.
_TOKEN_BY_TOKEN = {
    "replace",
    "replace after first",
    "replace in text",
    "space words",
    "strip",
    "unspell",
}
# More would make loading slow, for a tokenizer that may never decode.
_MAX_TABULATED_STEPS = 16
_MAX_STRIPPED = 1 << 31


def attach_decoder(engine: EngineOwner, stages: Stages) -> None:
    """Give the outermost engine its decoder, before the engine is shared."""
    steps = _steps(stages)
    if isinstance(stages.model, ByteBpe):
        decoder = _byte_decoder(stages, stages.model, steps)
        decoder.holds_bytes = True
    else:
        decoder = _spelled_decoder(stages, steps)
    _tabulate(decoder, steps)
    decoder.attach(engine)


def _byte_decoder(stages: Stages, model: ByteBpe, steps: list[_Step]) -> Decoder:
    spellings = _with_room(list(model.tokens), stages)
    space = " " if Replace(METASPACE, " ") in stages.normalizers + stages.splitters else METASPACE
    for token in stages.added:
        if not spellings[token.id]:
            spellings[token.id] = token.content.replace(METASPACE, space).encode()
    special_ids = [token.id for token in stages.added if token.is_special]
    return Decoder(spellings, (), special_ids, tuple(steps))


def _spelled_decoder(stages: Stages, steps: list[_Step]) -> Decoder:
    assert not isinstance(stages.model, ByteBpe)
    vocabulary = stages.model.vocabulary
    spellings = _with_room(list(map(str.encode, vocabulary.spellings)), stages)
    # `tokenizers` decodes a token that is matched after normalizing to its normal form.
    has_normalized = any(token.is_normalized for token in stages.added)
    normalizers = build_normalizers(stages.normalizers) if has_normalized else []
    for token in stages.added:
        spellings[token.id] = token.content.encode()
        for normalizer in normalizers if token.is_normalized and not token.is_normal_form else ():
            spellings[token.id] = normalizer.normalize(spellings[token.id])
    # `tokenizers` knows a special token by its spelling.
    names = {name.encode() for name in stages.special_tokens}
    special_ids = [id for id, spelling in enumerate(spellings) if spelling in names]
    empty_ids = [*vocabulary.empty_ids, *(token.id for token in stages.added)]
    return Decoder(spellings, empty_ids, special_ids, tuple(steps))


def _with_room(spellings: list[bytes], stages: Stages) -> list[bytes]:
    size = max((token.id + 1 for token in stages.added), default=0)
    return spellings + [b""] * (size - len(spellings))


def _steps(stages: Stages) -> list[_Step]:
    steps = [step for node in stages.decoders or () for step in _steps_of(node)]
    if isinstance(stages.model, ByteBpe):
        return [_FUSE, _REPAIR, *steps]
    return [_JOIN_BY_SPACES] if stages.decoders is None else steps


def _steps_of(node: nodes.Decoder) -> list[_Step]:
    match node:
        case nodes.ByteLevelDecoder():
            return [_Step("unspell"), _FUSE, _REPAIR]
        case nodes.ByteFallback():
            return [_GATHER_BYTES]
        case nodes.Fuse():
            return [_FUSE]
        case nodes.StripDecoder(character, start, stop):
            start, stop = min(start, _MAX_STRIPPED), min(stop, _MAX_STRIPPED)
            return [_Step("strip", character.encode(), b"", start, stop)]
        case nodes.MetaspaceDecoder(replacement, drops_prefix):
            kind = "replace after first" if drops_prefix else "replace"
            return [_Step(kind, replacement.encode(), b" ")]
        case nodes.WordPieceDecoder(prefix, cleans_up):
            return [_Step("space words", prefix.encode()), *(_CLEAN_UP if cleans_up else ())]
        case nodes.SuffixDecoder(suffix):
            return [_Step("replace before last", suffix.encode(), b" ")]
        case nodes.CtcDecoder(padding, word_delimiter, cleans_up):
            cleaning = [*_CLEAN_UP, _Step("replace", word_delimiter.encode(), b" ")]
            return [
                _Step("drop repeats"),
                _Step("replace", padding.encode()),
                *(cleaning if cleans_up else ()),
                _Step("drop empty"),
            ]
        case Replace(pattern, content):
            if isinstance(pattern, str):
                return [_Step("replace in text", pattern.encode(), content.encode())]

            from .._regex import compile_pattern

            return [_Step("replace matches", b"", content.encode(), 0, 0, compile_pattern(pattern))]


def _tabulate(decoder: Decoder, steps: list[_Step]) -> None:
    """Use tables if, after the steps that treat each token alone, the tokens are only joined."""
    count = [*(step.kind in _TOKEN_BY_TOKEN for step in steps), False].index(False)
    if steps[count : count + 1] == [_GATHER_BYTES]:
        count += 1
    rest = [step for step in steps[count:] if step != _REPAIR]
    if count <= _MAX_TABULATED_STEPS and rest in ([], [_FUSE], [_FUSE, _DROP_FIRST_SPACE]):
        decoder.tabulate(count, _DROP_FIRST_SPACE in rest)
