"""The one way that commands read files: `read_text` streams any format as Arrow arrays.

pyarrow is imported on use, which keeps --help and mistakes in arguments quick.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .records import csv_cells, json_values
from .source import BYTE_ORDER_MARK, Source

if TYPE_CHECKING:
    import pyarrow as pa

# A batch is large enough to keep every thread busy and small enough to hold in memory.
_BATCH_BYTES = 16 << 20
_BATCH_ROWS = 1 << 16
_DOCUMENT_LIMIT = 2 << 30

_FORMAT_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def format_of(path: Path) -> str:
    """Return the format that a file's extension implies."""
    return _FORMAT_BY_SUFFIX.get(path.suffix.lower(), "text")


def read_text(source: Source) -> Iterator[pa.Array]:
    """Yield a file's text in batches of rows. A plain text file is one row."""
    try:
        yield from READERS[source.format](source)
    except UnicodeError as error:
        raise ValueError(
            f"not {source.encoding} text; pass --encoding, such as utf-16 or windows-1252"
        ) from error


def check_document_size(path: Path) -> None:
    if path.stat().st_size >= _DOCUMENT_LIMIT:
        raise ValueError("a text file is one document, which must be smaller than 2 GiB")


def _read_document(source: Source) -> Iterator[pa.Array]:
    check_document_size(source.path)
    text = source.path.read_bytes().decode(source.encoding)
    return _batches([text.removeprefix(BYTE_ORDER_MARK)])


def _read_parquet(source: Source) -> Iterator[pa.Array]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            names = file.schema_arrow.names
            index = source.find_column(names)
            if index is None:
                raise source.missing_column(names)
            for group in range(file.num_row_groups):
                about = file.metadata.row_group(group)
                rows = _BATCH_BYTES * about.num_rows // max(about.total_byte_size, 1)
                for batch in file.iter_batches(
                    min(max(rows, 1), _BATCH_ROWS), row_groups=[group], columns=[names[index]]
                ):
                    yield batch.column(names[index])
        except pa.ArrowException as error:
            raise ValueError(f"cannot be read as Parquet: {error}") from error


def _batches(values: Iterable[str | None]) -> Iterator[pa.Array]:
    rows: list[str | None] = []
    size = 0
    for value in values:
        rows.append(value)
        size += len(value or "")
        if size >= _BATCH_BYTES or len(rows) >= _BATCH_ROWS:
            yield _to_arrow(rows)
            rows, size = [], 0
    if rows:
        yield _to_arrow(rows)


def _to_arrow(rows: list[str | None]) -> pa.Array:
    import pyarrow as pa

    try:
        return pa.array(rows, pa.large_string())
    except UnicodeEncodeError:
        # JSON can spell a lone surrogate, which counts as U+FFFD, as it does in a Python string.
        mended = [
            row and row.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            for row in rows
        ]
        return pa.array(mended, pa.large_string())


READERS: dict[str, Callable[[Source], Iterator[pa.Array]]] = {
    "text": _read_document,
    "csv": lambda source: _batches(csv_cells(source)),
    "jsonl": lambda source: _batches(json_values(source)),
    "parquet": _read_parquet,
}
