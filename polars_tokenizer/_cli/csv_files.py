"""Read a CSV file. Every cell is text, exactly as written.

Nothing is guessed, since a wrong guess is a wrong count: a file that doesn't parse as told is
refused, with the line and the flag that mends it.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from .batches import Row, string_batches
from .source import BYTE_ORDER_MARK, Also, Source

if TYPE_CHECKING:
    import pyarrow as pa

_COMMON_SEPARATORS = {",": "','", ";": "';'", "\t": "tab", "|": "'|'"}
_TITLE_ADVICE = "--skip-rows if a title stands above the header"


def read_csv(source: Source, stream: BinaryIO, also: Also) -> Iterator[pa.RecordBatch]:
    separator = source.separator or ("\t" if source.path.suffix.lower() == ".tsv" else ",")
    rows = _numbered_rows(source, stream, separator)
    header = next((row for _, row in rows if not _is_blank(row)), None)
    if header is None:
        raise ValueError("no header: the file is empty, or --skip-rows skips all of it")
    positions = source.locate(header, also, _header_advice(header, source.column, separator))

    def body() -> Iterator[Row]:
        # A title that is the column's name passes for a header, until the real one follows it.
        may_be_title = sum(map(bool, header)) == 1
        for line, row in rows:
            if len(row) != len(header):
                if _is_blank(row):
                    continue
                raise ValueError(
                    f"line {line} has {len(row)} cells but the header has {len(header)}; quote "
                    f"cells that hold {separator!r} or a line break, or pass --separator, or "
                    f"{_TITLE_ADVICE}"
                )
            # Files that were joined may carry a byte order mark at each seam.
            is_seam = row[0] == BYTE_ORDER_MARK + header[0] or (len(row) > 1 and row == header)
            if is_seam or (may_be_title and source.column.casefold() in map(str.casefold, row)):
                raise ValueError(
                    f"line {line} repeats the header; remove it, or pass {_TITLE_ADVICE}"
                )
            # A spreadsheet saves an empty row as separators alone.
            if len(row) == 1 or any(row):
                may_be_title = False
                yield [row[index] for index in positions]

    return string_batches([header[index] for index in positions], body())


def _numbered_rows(
    source: Source, stream: BinaryIO, separator: str
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of the line on which it starts."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(source.lines(stream), delimiter=separator, strict=True)
    line = source.skip_rows + 1
    try:
        for row in reader:
            yield line, row
            line = source.skip_rows + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a quote that doesn't close its cell; double the quotes inside "
            f"cells, or pass --separator if it isn't {separator!r}"
        ) from error


def _is_blank(row: list[str]) -> bool:
    return not "".join(row).strip()


def _header_advice(header: list[str], column: str, separator: str) -> str:
    """Return what to suggest if the header lacks the column."""
    text = "".join(header)
    if "\0" in text:
        return "pass --encoding, such as utf-16-le"
    for name in header:
        if name.strip().casefold() == column.casefold():
            # Its cells may be padded too, and spaces are tokens.
            return f"remove the padding, or pass --column {name!r} to count the cells as they are"
    for other, spelling in _COMMON_SEPARATORS.items():
        if other != separator and other in text:
            return f"pass --separator {spelling}, or {_TITLE_ADVICE}"
    return f"pass --column, or {_TITLE_ADVICE}"
