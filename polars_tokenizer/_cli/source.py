"""A file to read and how to read it, with the steps that every format's reader shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

DEFAULT_COLUMN = "text"
BYTE_ORDER_MARK = "\ufeff"
_MOST_COLUMNS_LISTED = 40


@dataclass(frozen=True)
class Source:
    """One input file. `name` is its path as the user typed it."""

    name: str
    format: str
    column: str
    separator: str | None
    encoding: str
    skip_rows: int

    @property
    def path(self) -> Path:
        return Path(self.name)

    def lines(self) -> Iterator[str]:
        """Yield the lines below the skipped ones, each with its own line end."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            for index, line in enumerate(file):
                if index >= self.skip_rows:
                    yield line if index else line.removeprefix(BYTE_ORDER_MARK)

    def find_column(self, names: Sequence[str]) -> int | None:
        """Return the position of the column: by its exact name, or else in any letter case."""
        found = [index for index, name in enumerate(names) if name == self.column] or [
            index for index, name in enumerate(names) if name.casefold() == self.column.casefold()
        ]
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {self.column!r}; rename all but one")
        return found[0] if found else None

    def missing_column(self, names: Sequence[str], advice: str = "pass --column") -> ValueError:
        """Return the error for a table whose columns are `names`."""
        listed = ", ".join(repr(name[:80]) for name in names[:_MOST_COLUMNS_LISTED]) or "none"
        if len(names) > _MOST_COLUMNS_LISTED:
            listed += f" and {len(names) - _MOST_COLUMNS_LISTED} more"
        return ValueError(f"no column {self.column!r}; the columns are {listed}; {advice}")
