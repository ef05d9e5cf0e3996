"""Normalizer nodes to native normalizers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from .._native.normalize.literal import MAX_LITERAL_BYTES, LiteralReplacer
from .._native.normalize.normalizer import NormalizerOwner
from .._native.normalize.prepend import Prepender
from .._spec import normalizers as spec
from .._spec.patterns import Regex

# The longest content with which the Replace of one character is fused with its neighbours.
_MAX_FUSED_CHARACTERS = 16
_SPACE_RUNS = (Regex(" {2,}"), Regex("  +"))


def build_normalizers(nodes: Sequence[spec.Normalizer]) -> list[NormalizerOwner]:
    """Return what to run, in order. Maps of characters that follow each other become one."""
    owners: list[NormalizerOwner] = []
    for is_map, group in groupby((node for node in nodes if not _does_nothing(node)), _is_map):
        owners += _build_maps(list(group)) if is_map else map(_build, group)
    return owners


def _does_nothing(node: spec.Normalizer) -> bool:
    match node:
        case spec.Replace(pattern, content):
            return pattern == content
        case spec.Prepend(""):
            return True
    return node in (spec.Strip(False, False), spec.BertNormalizer(False, False, False, False))


def _is_map(node: spec.Normalizer) -> bool:
    match node:
        case spec.Replace(str(literal), content):
            return len(literal) == 1 and len(content) <= _MAX_FUSED_CHARACTERS
        case spec.BertNormalizer(strips_accents=strips_accents):
            return not strips_accents
    return isinstance(node, spec.Lowercase | spec.StripAccents | spec.Nmt)


def _build_maps(nodes: list[spec.Normalizer]) -> Iterator[NormalizerOwner]:
    replaces = [node for node in nodes if isinstance(node, spec.Replace)]
    if len(replaces) == len(nodes) <= 2:
        # Searching for one character is faster than looking each one up.
        changes = {old: _replaced(old, replaces) for old in (str(each.pattern) for each in replaces)}
        changed = [(old, new) for old, new in changes.items() if old != new]
        if len(changed) <= 1:
            return (LiteralReplacer(old, new) for old, new in changed)
    from .character_maps import fused_maps

    return fused_maps(nodes)


def _replaced(text: str, replaces: Iterable[spec.Replace]) -> str:
    for node in replaces:
        text = text.replace(str(node.pattern), node.content)
    return text


def _build(node: spec.Normalizer) -> NormalizerOwner:
    """A tokenizer loads only the native modules that it uses."""
    match node:
        case spec.Prepend(prefix, unless_present, first_only):
            return Prepender(prefix, unless_present, first_only)
        case spec.Replace():
            return _build_replace(node)
        case spec.UnicodeForm(form):
            from .._native.normalize.forms import FormNormalizer

            return FormNormalizer(form)
        case spec.BertNormalizer():
            from .character_maps import bert_without_accents

            return bert_without_accents(node)
        case spec.Strip(left, right):
            from .._native.normalize.strip import Stripper

            return Stripper(left, right)
        case spec.ByteSpelling():
            from .._native.normalize.byte_spelling import ByteSpeller

            return ByteSpeller()
        case spec.Precompiled(charsmap):
            from .._native.normalize.precompiled import PrecompiledNormalizer

            return PrecompiledNormalizer(charsmap)
        case spec.SentencePieceNormalizer():
            from .._native.normalize.sentencepiece import PrefixNormalizer

            return PrefixNormalizer(
                node.charsmap,
                adds_space=node.adds_space,
                removes_extra_spaces=node.removes_extra_spaces,
                escapes_spaces=node.escapes_spaces,
                space_is_suffix=node.space_is_suffix,
                protected=node.protected,
            )
    raise TypeError(f"{type(node).__name__} is not a normalizer")


def _build_replace(node: spec.Replace) -> NormalizerOwner:
    pattern = node.pattern
    if isinstance(pattern, str) and 0 < len(pattern.encode()) <= MAX_LITERAL_BYTES:
        return LiteralReplacer(pattern, node.content)
    if pattern in _SPACE_RUNS:
        from .._native.normalize.space_runs import SpaceRunReplacer

        return SpaceRunReplacer(node.content)
    from .._native.normalize.pattern import PatternReplacer
    from .._regex import compile_pattern

    return PatternReplacer(compile_pattern(pattern), node.content)
