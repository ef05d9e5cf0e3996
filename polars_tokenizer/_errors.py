"""The error for a bad row: a ValueError that has the row's number as its attribute `row`."""

from collections.abc import Iterator
from contextlib import contextmanager


def row_error(template: str, row: int, advice: str = "") -> ValueError:
    """`template` is the cause, with `{row}` where the row's number goes.

    `advice` names the argument of a column function that avoids the error, and may be empty.
    """
    cause = template.replace("{row}", str(row), 1)
    error = ValueError(f"{cause}; {advice}" if advice else cause)
    vars(error).update(row=row, _template=template, _advice=advice)
    return error


@contextmanager
def in_slice(start: int) -> Iterator[None]:
    """Restate a bad row of a slice as a row of the column in which it begins at `start`."""
    try:
        yield
    except ValueError as error:
        if "_template" not in (fields := vars(error)):
            raise
        raise row_error(fields["_template"], start + fields["row"], fields["_advice"]) from None


@contextmanager
def after_rows(rows: int) -> Iterator[None]:
    """Restate a bad row for a caller who has no such arguments, and whose `rows` came before."""
    try:
        yield
    except ValueError as error:
        if "_template" not in (fields := vars(error)):
            raise
        raise row_error(fields["_template"], rows + fields["row"]) from None
