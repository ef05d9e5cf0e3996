"""The "model" of a `tokenizer.json`: its vocabulary and merges, still in the file's spelling."""

from array import array
from dataclasses import dataclass
from operator import concat, itemgetter
from typing import Any

from ..._spec.bpe import MAX_VOCAB_SIZE
from .parts import Part, unsupported

METASPACE = "\N{LOWER ONE EIGHTH BLOCK}"


@dataclass(frozen=True)
class Model:
    ids: dict[str, int]
    # By id, and empty for one that is not in use.
    spellings: list[str]
    # As in `BpeSpec`.
    merges: "array[int]"
    ignores_merges: bool
    has_byte_fallback: bool
    has_unknown_token: bool


def read_model(model: Part) -> Model:
    kind = model.get("type", str, _implied_kind(model))
    if kind != "BPE":
        raise unsupported(f"the model {kind:.80}")
    for option in ("dropout", "continuing_subword_prefix", "end_of_word_suffix"):
        if model.fields.get(option):
            raise unsupported(f"the model's {option} {model.fields[option]!r:.80}")
    ids = model.get("vocab", dict)
    return Model(
        ids=ids,
        spellings=_spellings(ids),
        merges=_merge_ids(model.get("merges", list), ids),
        ignores_merges=model.get("ignore_merges", bool, False),
        has_byte_fallback=model.get("byte_fallback", bool, False),
        has_unknown_token=model.fields.get("unk_token") is not None,
    )


def _implied_kind(model: Part) -> str:
    """Early files, such as GPT-2's, name no type."""
    if "max_input_chars_per_word" in model.fields:
        return "WordPiece"
    return "Unigram" if "unk_id" in model.fields else "BPE"


def _spellings(ids: dict[str, Any]) -> list[str]:
    if not ids:
        raise ValueError("the vocabulary is empty")
    if "" in ids:
        raise ValueError("the vocabulary has an empty token")
    for spelling, id in ids.items():
        if type(id) is not int or not 0 <= id < MAX_VOCAB_SIZE:
            raise ValueError(
                f"the id of {spelling!r:.80} must be an integer from 0 to "
                f"{MAX_VOCAB_SIZE - 1:,}, not {id!r:.80}"
            )
    spellings = [""] * (max(ids.values()) + 1)
    for spelling, id in ids.items():
        if spellings[id]:
            raise ValueError(f"{spellings[id]!r:.80} and {spelling!r:.80} both have id {id}")
        spellings[id] = spelling
    return spellings


def _merge_ids(merges: list[Any], ids: dict[str, int]) -> "array[int]":
    if set(map(type, merges)) == {str}:
        # `tokenizers` takes such a line for the header of a merges.txt, wherever it stands.
        merges = [merge.split(" ") for merge in merges if not merge.startswith("#version")]
    if set(map(type, merges)) - {list} or set(map(len, merges)) - {2}:
        bad = next(merge for merge in merges if type(merge) is not list or len(merge) != 2)
        raise ValueError(f"a merge must be a pair of tokens, not {bad!r:.80}")
    lefts, rights = (list(map(itemgetter(side), merges)) for side in (0, 1))
    triples = array("I", [0]) * (3 * len(merges))
    try:
        for column, spellings in enumerate((lefts, rights, map(concat, lefts, rights))):
            triples[column::3] = array("I", map(ids.__getitem__, spellings))
    except KeyError as error:
        raise ValueError(
            f"a merge needs the token {error.args[0]!r:.80}, which is not in the vocabulary"
        ) from None
    except TypeError:
        raise ValueError("a merge must be a pair of tokens, and each token a string") from None
    return triples
