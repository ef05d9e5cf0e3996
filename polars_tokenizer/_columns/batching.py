"""Group consecutive rows. These functions depend on row order, so they see a whole column."""

from .._arguments import MAX_LIMIT, require_int, require_limit
from .._request import pack_request
from .._special import Allowed
from .._tokenizer import Tokenizer
from .arguments import require_one_model
from .coding import encode
from .column import Column
from .counting import count

MAX_ID = 2**32 - 1
MAX_SEQUENCE_LENGTH = 2**26


def batch_id(
    column: Column,
    max_tokens: int,
    *,
    max_rows: int | None = None,
    tokenizer: str | Tokenizer | None = None,
    model: str | None = None,
    add_special_tokens: bool = False,
    allowed_special: Allowed = (),
    strict: bool = True,
) -> Column:
    """Number batches of consecutive rows from 0, as UInt32.

    A batch has at most `max_tokens` tokens and `max_rows` rows. A null row gets null and takes no
    room, and a row over `max_tokens` is an error. The other arguments are `count`'s.
    """
    require_one_model(model)
    request = pack_request(
        "batch_id",
        require_limit("max_tokens", max_tokens),
        MAX_LIMIT if max_rows is None else require_limit("max_rows", max_rows),
    )
    return count(
        column,
        tokenizer,
        model=model,
        add_special_tokens=add_special_tokens,
        allowed_special=allowed_special,
        strict=strict,
    ).apply_in_order(request)


def pack(
    column: Column,
    length: int,
    *,
    separator: int,
    pad: int | None = None,
    tokenizer: str | Tokenizer | None = None,
    model: str | None = None,
    add_special_tokens: bool = False,
    allowed_special: Allowed = (),
    strict: bool = True,
) -> Column:
    """Join all non-null rows' ids and cut them into sequences, as Array(UInt32, length).

    Args:
        separator: The id that follows each row.
        pad: The id that fills the last sequence. With None, a partial sequence is dropped.

    The other arguments are `count`'s.
    """
    request = pack_request(
        "pack",
        require_int("length", length, 1, MAX_SEQUENCE_LENGTH),
        require_int("separator", separator, 0, MAX_ID),
        None if pad is None else require_int("pad", pad, 0, MAX_ID),
    )
    ids = encode(
        column,
        tokenizer,
        model=model,
        add_special_tokens=add_special_tokens,
        allowed_special=allowed_special,
        strict=strict,
    )
    return ids.apply_in_order(request, changes_length=True)
