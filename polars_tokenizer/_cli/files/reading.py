"""The one way that commands read files: any format, streamed as Arrow batches.

Every file gives at least one batch, which may have no rows. pyarrow is imported on use, which
keeps --help and mistakes in arguments quick.
"""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from polars_tokenizer._view import printable

from .batches import string_batches
from .columnar import read_arrow, read_parquet
from .compression import content_suffix
from .csv_files import read_csv
from .json_lines import read_json_lines
from .lookalikes import check_appearance
from .partitions import with_partition_keys
from .source import BYTE_ORDER_MARK, Also, Source

if TYPE_CHECKING:
    import pyarrow as pa

_DOCUMENT_LIMIT = 2 << 30
_PROGRESS_DELAY_SECONDS = 0.5

_FORMAT_BY_SUFFIX = {
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".csv": "csv",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".tsv": "csv",
}


def format_of(path: Path, *, has_column: bool = False) -> str:
    """Return the format that a file's extension implies. JSON is a table if a column is named."""
    suffix = content_suffix(path)
    return "json" if suffix == ".json" and has_column else _FORMAT_BY_SUFFIX.get(suffix, "text")


def read_text(source: Source) -> Iterator[pa.Array]:
    """Yield a file's text in batches of rows. A plain text file is one row, or one a line."""
    for batch in read_tables(source, ()):
        yield batch.column(0)


def read_tables(source: Source, also: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Yield batches of the text and then the columns named, which are text in CSV and JSON."""
    return _read(source, also)


def read_all_columns(source: Source) -> Iterator[pa.RecordBatch]:
    """Yield batches of every column, in the file's order."""
    return _read(source, None)


def read_document(stream: BinaryIO) -> bytes:
    """Return all of a stream's bytes, unless they are too many for one row."""
    if _size(stream) < _DOCUMENT_LIMIT:
        # In blocks, since a pipe states no size and may never end.
        content = bytearray()
        while len(content) < _DOCUMENT_LIMIT:
            block = stream.read(1 << 20)
            if not block:
                return bytes(content)
            content += block
    raise ValueError("a text file is one document, which must be smaller than 2 GiB")


def _read(source: Source, also: Also) -> Iterator[pa.RecordBatch]:
    try:
        with (
            source.open() as stream,
            _progress(source.name, stream) as advance,
            ThreadPoolExecutor(1) as thread,
        ):
            check_appearance(source, stream)
            batches = READERS[source.format](source, stream, also)
            # The other readers hold the GIL, and a thread that waits on a pipe can't be stopped.
            if source.format in ("parquet", "arrow") and stream.seekable():
                batches = _read_ahead(batches, thread)
            for batch in with_partition_keys(source, also, batches):
                yield batch
                advance(batch.num_rows)
    except UnicodeError as error:
        raise ValueError(
            f"not {source.encoding} text; pass --encoding with the one it was saved in, such as "
            "windows-1252 or utf-16-le; if it isn't text, decompress it or pass --format"
        ) from error


def _read_ahead(
    batches: Iterator[pa.RecordBatch], thread: ThreadPoolExecutor
) -> Iterator[pa.RecordBatch]:
    """Decode the next batch on another thread while the caller works on this one."""
    coming = thread.submit(next, batches, None)
    while (batch := coming.result()) is not None:
        coming = thread.submit(next, batches, None)
        yield batch


@contextmanager
def _progress(name: str, stream: BinaryIO) -> Iterator[Callable[[int], object]]:
    """Give a function to call with each batch's rows. A terminal shows bytes, or a pipe's rows."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda rows: None
        return

    from tqdm import tqdm

    size = _size(stream)
    with tqdm(
        desc=printable(name),
        total=size or None,
        unit="B" if size else " rows",
        unit_scale=True,
        delay=_PROGRESS_DELAY_SECONDS,
        leave=False,
    ) as bar:
        yield lambda rows: bar.update(stream.tell() - bar.n if size else rows)


def _size(stream: BinaryIO) -> int:
    """Return a file's size, or 0 for a pipe."""
    try:
        return os.fstat(stream.fileno()).st_size if stream.seekable() else 0
    except io.UnsupportedOperation:
        return 0


def _read_plain(source: Source, stream: BinaryIO, also: Also) -> Iterator[pa.RecordBatch]:
    """Read a text file as a table of its name and its text."""
    names = ["file", source.column]
    positions = source.locate(names, also)
    texts: Iterable[str]
    if source.by_line:
        texts = (_without_line_end(line) for line in source.lines(stream, newline="\n") if line)
    else:
        texts = [read_document(stream).decode(source.encoding).removeprefix(BYTE_ORDER_MARK)]
    batches = string_batches(names, ((source.name, text) for text in texts))
    return (batch.select(positions) for batch in batches)


def _without_line_end(line: str) -> str:
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")


READERS: dict[str, Callable[[Source, BinaryIO, Also], Iterator[pa.RecordBatch]]] = {
    "text": _read_plain,
    "csv": read_csv,
    "unquoted": read_csv,
    "jsonl": read_json_lines,
    "json": read_json_lines,
    "parquet": read_parquet,
    "arrow": read_arrow,
}
