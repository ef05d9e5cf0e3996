"""The engines of the models that work on characters. To each, every text is one piece."""

from .._native.engine.engine import EngineOwner
from .._native.models.character_bpe import CharacterBpeEngine
from .._native.models.unigram import UnigramEngine
from .._native.models.wordlevel import WordLevelEngine
from .._native.models.wordpiece import WordPieceEngine
from .._spec.models import Bpe, Unigram, Vocabulary, WordLevel, WordPiece

# An unknown character scores this much less than any token.
_UNKNOWN_PENALTY = 10.0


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
    )


def _build_unigram(model: Unigram) -> UnigramEngine:
    return UnigramEngine(
        model.vocabulary.spellings,
        scores=model.scores.tobytes(),
        unknown_id=model.unknown_id,
        unknown_score=min(model.scores, default=0.0) - _UNKNOWN_PENALTY,
        has_byte_fallback=model.has_byte_fallback,
        is_sentencepiece=False,
    )


def _id_of(vocabulary: Vocabulary, spelling: str | None) -> int | None:
    """As in `Vocabulary.ids`, without making the dictionary."""
    if spelling == "":
        return vocabulary.empty_ids[-1] if vocabulary.empty_ids else None
    if spelling not in vocabulary.spellings:
        return None
    return len(vocabulary.spellings) - 1 - vocabulary.spellings[::-1].index(spelling)
