"""The engines of BPE tokenizers."""

from array import array
from itertools import accumulate

from .._bundled import PATTERNS, SPECIAL_TOKENS, read_vocabulary, unicode_classes
from .._native.engine.engine import EngineOwner
from .._native.engine.lexicon import Lexicon
from .._native.models.bpe.bpe_engine import MISSING_ID, BpeEngine
from .._native.models.bpe.canonical import canonical_merges
from .._native.normalize.nfc import Nfc
from .._native.pipeline.pipeline import SHADOW_ID, PipelineEngine
from .._spec.bpe import BpeSpec
from .classes import digit_split_classes


def build_bundled(name: str) -> BpeEngine:
    tables = read_vocabulary(name)
    engine = BpeEngine(**tables, pattern=PATTERNS[name], classes=unicode_classes(), unmerged=None)
    engine.mark_special(SPECIAL_TOKENS[name].values())
    return engine


def build_bpe(spec: BpeSpec) -> EngineOwner:
    engine = _build_merging(spec)
    # Shadows matter only where there is something for them to hide.
    words = dict.fromkeys(spec.shadows, SHADOW_ID) | dict(spec.added)
    if not (
        spec.added
        or spec.nfc
        or spec.has_metaspace
        or spec.prefix
        or spec.drops_first_space
    ):
        return engine
    return PipelineEngine(
        engine,
        added=Lexicon(words) if spec.added else None,
        nfc=Nfc() if spec.nfc else None,
        prefix=spec.prefix,
        prefixes_a_space=spec.prefixes_a_space,
        has_metaspace=spec.has_metaspace,
        drops_first_space=spec.drops_first_space,
    )


def _build_merging(spec: BpeSpec) -> BpeEngine:
    tokens = spec.tokens
    byte_ids = [MISSING_ID if id is None else id for id in spec.byte_ids]
    tables = {
        "blob": b"".join(tokens),
        "offsets": array("I", accumulate(map(len, tokens), initial=0)).tobytes(),
        "byte_ids": array("I", byte_ids).tobytes(),
        "characters": array("I", spec.characters).tobytes(),
    }
    merges = canonical_merges(**tables, candidates=spec.merges.tobytes())
    unmerged = set(spec.whole_pieces).difference(array("I", merges)[2::3], byte_ids)
    return BpeEngine(
        blob=tables["blob"],
        offsets=tables["offsets"],
        byte_ids=tables["byte_ids"],
        characters=tables["characters"],
        merges=merges,
        pattern=spec.pattern,
        classes=digit_split_classes() if spec.pattern == "gpt2-digits" else unicode_classes(),
        unmerged=Lexicon({tokens[id]: id for id in sorted(unmerged)}) if unmerged else None,
    )
