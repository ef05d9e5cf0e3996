"""The Unigram type."""

from array import array

from ..._spec.models import UNKNOWN_PENALTY, Unigram, Vocabulary
from .model_file import Kind, ModelFile, unsupported

# Sums of larger scores could overflow 32 bits.
_MAX_SCORE = 1e30
# A user-defined piece scores this for each byte after its first, whatever the file says.
_USER_DEFINED_BONUS = 0.1


def unigram_model(file: ModelFile) -> Unigram:
    if max(map(abs, file.scores)) > _MAX_SCORE:
        raise unsupported(f"a score beyond ±{_MAX_SCORE}")
    if not file.ids[Kind.NORMAL]:
        raise unsupported("no normal piece")
    # Storing a number in one of these arrays rounds it as SentencePiece does.
    scores = array("f", file.scores)
    for text, id in file.ids[Kind.USER_DEFINED].items():
        scores[id] = _USER_DEFINED_BONUS * (len(text.encode()) - 1)
    lowest = min(map(scores.__getitem__, file.ids[Kind.NORMAL].values()))
    unmatched = (Kind.UNKNOWN, Kind.CONTROL, Kind.UNUSED, Kind.BYTE)
    return Unigram(
        Vocabulary(file.texts),
        array("d", scores),
        unknown_id=file.named_ids["unk_token"],
        has_byte_fallback=file.has_byte_fallback,
        is_sentencepiece=True,
        unmatched_ids=tuple(id for kind in unmatched for id in file.ids[kind].values()),
        unknown_score=array("f", [lowest - UNKNOWN_PENALTY])[0],
    )
