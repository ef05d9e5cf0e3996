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
from typing import BinaryIO, NamedTuple, TextIO

from .compression import BLOCK_BYTES, compression_of, decompressed, head

DEFAULT_COLUMN = "text"
CHAT_COLUMN = "messages"
TOOLS_COLUMN = "tools"
STANDARD_INPUT = "-"
BYTE_ORDER_MARK = "\ufeff"
_MOST_COLUMNS_LISTED = 40

# The columns to read beside the text. None stands for all, in the file's order; otherwise the text
# comes first.
Also = Sequence[str] | None


class PartitionKey(NamedTuple):
    """A column that a file's folder gives it. `kind` names the Arrow type that `text` spells."""

    name: str
    text: str | None
    kind: str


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
    # Whether the format follows from the name alone, and so may be a mistake.
    is_format_implied: bool = False
    partition_keys: tuple[PartitionKey, ...] = ()
    # Whether the column holds chats. Those in a JSON file are read as JSON text.
    is_chat: bool = False
    # What the readers passed over, such as "blank_lines", for a command's summary.
    notes: Counter[str] = field(default_factory=Counter, compare=False)

    @property
    def path(self) -> Path:
        return Path(self.name)

    @property
    def compression(self) -> str | None:
        return compression_of(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Give the file's bytes, decompressed if its extension says so."""
        if self.name == STANDARD_INPUT:
            yield standard_input()
        else:
            with self.path.open("rb", BLOCK_BYTES) as stream:
                yield decompressed(stream, self.compression) if self.compression else stream

    @contextmanager
    def text(self, stream: BinaryIO, newline: str = "") -> Iterator[TextIO]:
        """Give the text below the skipped lines."""
        text = io.TextIOWrapper(stream, self.encoding, newline=newline)
        try:
            for _ in range(self.skip_rows):
                if not text.readline():
                    break
            yield text
        finally:
            # The stream is the caller's to close.
            if not stream.closed:
                text.detach()

    def lines(self, stream: BinaryIO, newline: str = "") -> Iterator[str]:
        """Yield the lines below the skipped ones, each with its own line end."""
        with self.text(stream, newline) as text:
            if first := text.readline():
                yield first if self.skip_rows else first.removeprefix(BYTE_ORDER_MARK)
            # `yield from` would close the text, and the stream with it, if the caller stops early.
            for line in text:  # noqa: UP028
                yield line

    def first_text(self, stream: BinaryIO) -> str:
        """Return how the text begins after skipped lines and white space, and consume nothing."""
        start = head(stream).decode(self.encoding, "ignore").removeprefix(BYTE_ORDER_MARK)
        return start.split("\n", min(self.skip_rows, len(start)))[-1].lstrip()

    def partition_key(self, column: str) -> PartitionKey | None:
        index = find_column(column, [key.name for key in self.partition_keys])
        return None if index is None else self.partition_keys[index]

    def may_lack(self, column: str) -> bool:
        """Tell if a column beside the text is one that the file need not have."""
        return self.partition_key(column) is not None or (self.is_chat and column == TOOLS_COLUMN)

    def locate(self, names: Sequence[str], also: Also, advice: str = "pass --column") -> list[int]:
        """Return the positions of the columns to read, in a table whose columns are `names`.

        A column that the table may lack, and does, has no position, and is left out.
        """
        text = find_column(self.column, names)
        if text is None:
            raise missing_column(self.column, names, advice)
        if also is None:
            return list(range(len(names)))
        positions = [text]
        for column in also:
            if (index := find_column(column, names)) is not None:
                positions.append(index)
            elif not self.may_lack(column):
                raise self.missing_other_column(column, names)
        return positions

    def missing_other_column(self, column: str, names: Sequence[str]) -> ValueError:
        keys = [key.name for key in self.partition_keys if key.name not in names]
        return missing_column(column, [*names, *keys], "name one of them")


def total_notes(sources: Sequence[Source]) -> Counter[str]:
    return sum((source.notes for source in sources), Counter())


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
