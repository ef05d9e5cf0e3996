"""Stages to a stack of engines, each of which passes its text on to the next."""

from collections.abc import Callable, Iterable, Sequence

from .._bundled import split_classes
from .._native.engine.engine import EngineOwner
from .._native.pipeline.caching import CachingEngine
from .._native.pipeline.dividing import DividingEngine
from .._native.pipeline.rewriting import RewritingEngine
from .._native.split.added import AddedTokens, word_value
from .._native.split.divider import DividerOwner
from .._spec import decoders
from .._spec.alphabet import BYTE_CHARACTERS, UTF8_BYTES
from .._spec.models import ByteBpe, Unigram
from .._spec.normalizers import ByteSpelling, Prepend, Replace
from .._spec.splitters import ByteLevel, KnownSplit, Metaspace, Splitter
from .._spec.stages import AddedToken, Stages
from .bpe import build_byte_bpe
from .decoders import attach_decoder
from .known_splits import known_split
from .lowering import lower
from .normalizers import build_normalizers
from .splitters import Step, build_splitters
from .words import asks_for_head, find_words, normal_form

_MAX_ADDED_BYTES = 1024


def build_pipeline(stages: Stages) -> EngineOwner:
    stages, decoded = lower(stages)
    tracks_head = asks_for_head(stages)
    engine, splitters = _build_model(stages)
    engine = _stack(build_splitters(splitters), engine, tracks_head)

    chain = build_normalizers(stages.normalizers)
    late = _matched(
        [token for token in stages.added if token.is_normalized],
        lambda token: token.content if token.is_normal_form else normal_form(chain, token.content),
    )
    if late:
        engine = DividingEngine(_added_tokens(late), engine, is_normalized=bool(chain))
    engine = _stack(chain, engine, tracks_head)
    if not isinstance(stages.model, ByteBpe) and (words := find_words(stages, late)):
        engine = CachingEngine(engine, *words)
    early = _matched([each for each in stages.added if not each.is_normalized], lambda t: t.content)
    if early:
        engine = DividingEngine(_added_tokens(early), engine)
    attach_decoder(engine, decoded)
    engine.is_lossless = not engine.leaves_gaps and _is_lossless(decoded)
    return engine


def _build_model(stages: Stages) -> tuple[EngineOwner, tuple[Splitter, ...]]:
    """Return its engine, and the splitters that are not part of that."""
    model, splitters = stages.model, stages.splitters
    if not isinstance(model, ByteBpe):
        from .models import build_model

        engine = build_model(model)
        # Where words are cached, their pieces are hardly ever seen again.
        return (CachingEngine(engine) if splitters and not find_words(stages, ()) else engine), splitters
    for start, first in enumerate(splitters):
        name = first.name if isinstance(first, KnownSplit) else known_split(splitters[start:])
        if name:
            return build_byte_bpe(model, name), splitters[:start]
    divides = not all(isinstance(node, Prepend | Replace) for node in splitters)
    return build_byte_bpe(model, "whole" if divides else "none"), splitters


def _stack(steps: Sequence[Step], engine: EngineOwner, tracks_head: bool) -> EngineOwner:
    for step in reversed(steps):
        if isinstance(step, DividerOwner):
            engine = DividingEngine(step, engine)
        else:
            engine = RewritingEngine(step, engine, tracks_head)
    return engine


def _matched(
    tokens: Sequence[AddedToken], spell: Callable[[AddedToken], str]
) -> list[tuple[bytes, AddedToken]]:
    """Return what one pass looks for. One that could only hide things is left out."""
    if all(token.is_special for token in tokens):
        return []
    matched = [(spell(each).encode(), each) for each in tokens if each.hides or not each.is_special]
    for word, token in matched:
        if not 0 < len(word) <= _MAX_ADDED_BYTES:
            raise ValueError(
                f"the added token {token.content!r:.80} must have 1 to {_MAX_ADDED_BYTES:,} bytes"
                + " once it is normalized" * token.is_normalized
            )
    return matched


def _added_tokens(matched: Iterable[tuple[bytes, AddedToken]]) -> AddedTokens:
    words: dict[bytes, int] = {}
    # Of tokens with one normal form, a special one comes first, and then the earliest.
    for word, token in sorted(matched, key=lambda pair: not pair[1].is_special):
        value = word_value(
            token.id,
            is_shadow=token.is_special,
            strips_left=token.strips_left,
            strips_right=token.strips_right,
            is_single_word=token.is_single_word,
        )
        words.setdefault(word, value)
    return AddedTokens(words, split_classes)


def _is_lossless(stages: Stages) -> bool:
    model = stages.model
    if isinstance(model, Unigram):
        return (
            (stages.normalizers, stages.splitters, stages.added) == ((ByteSpelling(),), (), ())
            and stages.decoders == (decoders.ByteLevelDecoder(),)
            and set(BYTE_CHARACTERS) <= set(model.vocabulary.spellings)
        )
    if not isinstance(model, ByteBpe) or stages.normalizers or stages.decoders:
        return False
    return (
        not any(isinstance(x, Prepend | Replace | Metaspace | ByteLevel) for x in stages.splitters)
        and all(model.byte_ids[byte] is not None for byte in UTF8_BYTES)
        and all(_decodes_to_itself(x, model) for x in stages.added if not x.is_special)
    )


def _decodes_to_itself(token: AddedToken, model: ByteBpe) -> bool:
    spellings = (), (b"",), (token.content.encode(),)
    strips = token.strips_left or token.strips_right
    return not strips and model.tokens[token.id : token.id + 1] in spellings
