"""A file to read and how to read it, with the steps that every format's reader shares."""

import errno
import io
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

DEFAULT_COLUMN = "text"
STANDARD_INPUT = "-"
BYTE_ORDER_MARK = "\ufeff"
_MOST_COLUMNS_LISTED = 40

# The columns to read beside the text. None stands for all, in the file's order; otherwise the text
# comes first.
Also = Sequence[str] | None


@dataclass(frozen=True)
class Source:
    """One input file. `name` is its path as the user typed it, or STANDARD_INPUT."""

    name: str
    format: str
    column: str
    separator: str | None
    encoding: str
    skip_rows: int
    by_line: bool = False
    # Whether the user gave `skip_rows`, and so said where the header is.
    is_header_placed: bool = False
    # What the readers passed over, such as "blank_lines", for a command's summary.
    notes: Counter[str] = field(default_factory=Counter, compare=False)

    @property
    def path(self) -> Path:
        return Path(self.name)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if self.name == STANDARD_INPUT:
            yield standard_input()
        else:
            with self.path.open("rb") as stream:
                yield stream

    def lines(self, stream: BinaryIO, newline: str = "") -> Iterator[str]:
        """Yield the lines below the skipped ones, each with its own line end."""
        text = io.TextIOWrapper(stream, self.encoding, newline=newline)
        try:
            for index, line in enumerate(text):
                if index >= self.skip_rows:
                    yield line if index else line.removeprefix(BYTE_ORDER_MARK)
        finally:
            # The stream is the caller's to close.
            if not stream.closed:
                text.detach()

    def locate(self, names: Sequence[str], also: Also, advice: str = "pass --column") -> list[int]:
        """Return the positions of the columns to read, in a table whose columns are `names`."""

        def position(column: str, advice: str) -> int:
            index = find_column(column, names)
            if index is None:
                raise missing_column(column, names, advice)
            return index

        text = position(self.column, advice)
        if also is None:
            return list(range(len(names)))
        return [text, *(position(column, "name one of them") for column in also)]


def find_column(column: str, names: Sequence[str]) -> int | None:
    """Return the position of a column: by its exact name, or else in any letter case."""
    found = [index for index, name in enumerate(names) if name == column] or [
        index for index, name in enumerate(names) if name.casefold() == column.casefold()
    ]
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns are named {column!r}; rename all but one")
    return found[0] if found else None


def missing_column(column: str, names: Sequence[str], advice: str) -> ValueError:
    """Return the error for a table whose columns are `names`."""
    listed = ", ".join(repr(name[:80]) for name in names[:_MOST_COLUMNS_LISTED]) or "none"
    if len(names) > _MOST_COLUMNS_LISTED:
        listed += f" and {len(names) - _MOST_COLUMNS_LISTED} more"
    return ValueError(f"no column {column!r}; the columns are {listed}; {advice}")


def standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise OSError(errno.EBADF, "standard input is closed")
    return sys.stdin.buffer


@contextmanager
def seekable(stream: BinaryIO) -> Iterator[BinaryIO]:
    """Give the stream itself, or else a nameless temporary copy of what a pipe holds."""
    with ExitStack() as stack:
        if not stream.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            stream = copy
        yield stream
