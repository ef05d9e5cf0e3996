"""Normalizer nodes to native normalizers."""

from collections.abc import Sequence

from .._native.normalize.byte_spelling import ByteSpeller
from .._native.normalize.forms import FormNormalizer
from .._native.normalize.literal import LiteralReplacer
from .._native.normalize.normalizer import NormalizerOwner
from .._native.normalize.prepend import Prepender
from .._spec.normalizers import ByteSpelling, Normalizer, Prepend, Replace, UnicodeForm


def build_normalizers(nodes: Sequence[Normalizer]) -> list[NormalizerOwner]:
    """Return what to run, in order."""
    return [_build(node) for node in nodes]


def _build(node: Normalizer) -> NormalizerOwner:
    match node:
        case UnicodeForm(form):
            return FormNormalizer(form)
        case Prepend(prefix, unless_present, first_only):
            return Prepender(prefix, unless_present, first_only)
        case ByteSpelling():
            return ByteSpeller()
        case Replace(str(literal), content):
            return LiteralReplacer(literal, content)
    raise ValueError(f"the normalizer {type(node).__name__} is not supported")
