"""The engines of the models that work on characters. To each, every text is one piece."""

from .._native.engine.engine import EngineOwner
from .._native.models.character_bpe import CharacterBpeEngine
from .._native.models.unigram import UnigramEngine
from .._native.models.wordlevel import WordLevelEngine
from .._native.models.wordpiece import WordPieceEngine
from .._spec.models import UNKNOWN_PENALTY, Bpe, Unigram, Vocabulary, WordLevel, WordPiece


def build_model(model: Bpe | WordPiece | WordLevel | Unigram) -> EngineOwner:
    if isinstance(model, Unigram):
        return _build_unigram(model)
    spellings = model.vocabulary.spellings
    unknown_id = _id_of(model.vocabulary, model.unknown)
    if isinstance(model, WordLevel):
        return WordLevelEngine(spellings, unknown_id=unknown_id)
    if isinstance(model, WordPiece):
        return WordPieceEngine(
            spellings,
            unknown_id=unknown_id,
            prefix=model.prefix.encode(),
            max_characters=model.max_characters,
        )
    return CharacterBpeEngine(
        spellings,
        merges=model.merges.tobytes(),
        unknown_id=unknown_id,
        drops_unknown=model.unknown is None,
        fuses_unknown=model.fuses_unknown,
        has_byte_fallback=model.has_byte_fallback,
        prefix=model.prefix.encode(),
        suffix=model.suffix.encode(),
        ignores_merges=model.ignores_merges,
        whole_spellings=_only(spellings, set(model.whole_ids)) if model.whole_ids else (),
    )


def _build_unigram(model: Unigram) -> UnigramEngine:
    unknown_score = model.unknown_score
    if unknown_score is None:
        unknown_score = min(model.scores, default=0.0) - UNKNOWN_PENALTY
    return UnigramEngine(
        model.vocabulary.spellings,
        scores=model.scores.tobytes(),
        unknown_id=model.unknown_id,
        unknown_score=unknown_score,
        has_byte_fallback=model.has_byte_fallback,
        is_sentencepiece=model.is_sentencepiece,
        unmatched_ids=model.unmatched_ids,
    )


def _only(spellings: tuple[str, ...], ids: set[int]) -> tuple[str, ...]:
    return tuple(spelling if id in ids else "" for id, spelling in enumerate(spellings))


def _id_of(vocabulary: Vocabulary, spelling: str | None) -> int | None:
    """Of equal spellings, the last counts."""
    if spelling == "":
        return vocabulary.empty_ids[-1] if vocabulary.empty_ids else None
    if spelling not in vocabulary.spellings:
        return None
    return len(vocabulary.spellings) - 1 - vocabulary.spellings[::-1].index(spelling)
