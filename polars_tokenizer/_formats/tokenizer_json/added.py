"""The "added_tokens" of a `tokenizer.json`."""

from ..._spec.models import Bpe, Unigram, WordLevel, WordPiece
from ..._spec.stages import AddedToken
from .parts import Part


def read_added_tokens(
    document: Part, model: Bpe | Unigram | WordLevel | WordPiece
) -> tuple[AddedToken, ...]:
    spellings = model.vocabulary.spellings
    entries = document.get("added_tokens", list, [])
    listed = [_read_token(Part("an added token", fields)) for fields in entries]
    ids = model.vocabulary.ids_of({token.content for token in listed})
    tokens: dict[str, AddedToken] = {}
    # `tokenizers` numbers the tokens itself, so a file that says otherwise has two meanings.
    next_id = len(spellings) - spellings.count("") + len(model.vocabulary.empty_ids)
    for token in listed:
        if not token.content:
            continue
        name = f"the added token {token.content!r:.80}"
        if tokens.setdefault(token.content, token) is not token:
            raise ValueError(f"{name} is listed twice")
        id = ids.get(token.content, next_id)
        if token.id != id:
            raise ValueError(
                f"{name} has id {token.id!r:.80}, but its place in the file gives it {id}"
            )
        if token.content not in ids:
            if id < len(spellings) and spellings[id]:
                raise ValueError(f"{name} and {spellings[id]!r:.80} both have id {id}")
            next_id += 1
    return tuple(tokens.values())


def _read_token(entry: Part) -> AddedToken:
    return AddedToken(
        content=entry.get("content", str),
        id=entry.get("id", int),
        is_special=entry.get("special", bool),
        is_normalized=entry.get("normalized", bool),
        strips_left=entry.get("lstrip", bool, False),
        strips_right=entry.get("rstrip", bool, False),
        is_single_word=entry.get("single_word", bool, False),
    )
