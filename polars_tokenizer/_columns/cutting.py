"""Hold text to a number of tokens."""

from typing import Literal

from .._tokenizer import Tokenizer
from .arguments import engine_request, require_choice, require_int, require_limit
from .column import Column


def fits(
    column: Column,
    max_tokens: int,
    *,
    tokenizer: str | Tokenizer | None = None,
    model: str | None = None,
    strict: bool = True,
) -> Column:
    """Tell whether each row has at most `max_tokens` tokens, reading no more of it than that takes.

    The other arguments are `count`'s.
    """
    return column.apply(engine_request("fits", tokenizer, model, strict, _row_limit(max_tokens)))


def truncate(
    column: Column,
    max_tokens: int,
    *,
    keep: Literal["start", "end"] = "start",
    tokenizer: str | Tokenizer | None = None,
    model: str | None = None,
    strict: bool = True,
) -> Column:
    """Cut each row to its first or last `max_tokens` tokens, as String.

    The result is whole characters, and fits when counted again. A row that fits is unchanged. The
    other arguments are `count`'s.
    """
    require_choice("keep", keep, "start", "end")
    limit = _row_limit(max_tokens)
    return column.apply(engine_request("truncate", tokenizer, model, strict, limit, keep == "end"))


def chunk(
    column: Column,
    max_tokens: int,
    *,
    overlap: int = 0,
    boundary: Literal["text", "token"] = "text",
    tokenizer: str | Tokenizer | None = None,
    model: str | None = None,
    strict: bool = True,
) -> Column:
    """Divide each row into a list of structs with `text`, `start`, `end` and `token_count`.

    `text` is `row[start:end]`, in characters, and has `token_count` tokens when counted alone.

    Args:
        max_tokens: The most tokens in a chunk.
        overlap: The most tokens that neighbours share. With 0, the chunks join to the row.
        boundary: "token" fills each chunk. "text" cuts at the best break in its second half:
            paragraph, line, sentence, word, then token.

    The other arguments are `count`'s.
    """
    require_choice("boundary", boundary, "text", "token")
    limit = _row_limit(max_tokens)
    overlap = require_int("overlap", overlap, 0, limit - 1)
    return column.apply(
        engine_request("chunk", tokenizer, model, strict, limit, overlap, boundary == "text")
    )


def _row_limit(max_tokens: int) -> int:
    """No row's count reaches 2**32 - 1, which the kernels keep for a row not yet counted."""
    return min(require_limit("max_tokens", max_tokens), 2**32 - 2)
