"""Write Arrow batches to a file as they come.

There is no CSV writer: a spreadsheet runs a cell that starts with `=`, and the only cure would
change the text.
"""

from __future__ import annotations

import json
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

import polars as pl

from .json_lines import HOLDS_JSON
from .source import STANDARD_INPUT

if TYPE_CHECKING:
    import pyarrow as pa

STANDARD_OUTPUT = "-"

# It is given at least one batch.
Writer = Callable[[BinaryIO, Iterator["pa.RecordBatch"]], None]


def check_not_input(output: str, inputs: Iterable[str], option: str = "--output") -> None:
    """Refuse an output that is one of the inputs, under whatever name or redirection."""
    target = _identity(sys.stdout if output == STANDARD_OUTPUT else output)
    for name in inputs if target else ():
        if target == _identity(sys.stdin if name == STANDARD_INPUT else name):
            subject = "standard output" if output == STANDARD_OUTPUT else output
            raise ValueError(f"{subject} is the input; pass another {option}")


def _identity(file: str | TextIO | None) -> tuple[int, int] | None:
    """Return what tells a regular file from all others, or None for anything else."""
    if file is not None:
        with suppress(OSError):
            about = Path(file).stat() if isinstance(file, str) else os.fstat(file.fileno())
            if stat.S_ISREG(about.st_mode):
                return about.st_dev, about.st_ino
    return None


def write_parquet(file: BinaryIO, batches: Iterator[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    with (
        pq.ParquetWriter(file, first.schema, compression="zstd") as writer,
        ThreadPoolExecutor(1) as thread,
    ):
        # One batch is compressed while the next is made.
        writing = thread.submit(writer.write_batch, first)
        for batch in batches:
            writing.result()
            writing = thread.submit(writer.write_batch, batch)
        writing.result()


def write_arrow(file: BinaryIO, batches: Iterator[pa.RecordBatch], *, as_stream: bool) -> None:
    import pyarrow as pa

    if not as_stream:
        batches = map(_without_dictionaries, batches)
    first = next(batches)
    with (pa.ipc.new_stream if as_stream else pa.ipc.new_file)(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)


def _without_dictionaries(batch: pa.RecordBatch) -> pa.RecordBatch:
    """An Arrow file has one dictionary for a column, and each of our batches has its own."""
    import pyarrow as pa

    return batch.cast(pa.schema(map(_decoded, batch.schema)))


def _decoded(field: pa.Field) -> pa.Field:
    """Return the field with each dictionary's type replaced by that of its values."""
    import pyarrow as pa

    kind = field.type
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_decoded, kind))
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(_decoded(kind.value_field))
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = pa.list_(_decoded(kind.value_field), getattr(kind, "list_size", -1))
    return field.with_type(kind)


def write_json_lines(file: BinaryIO, batches: Iterator[pa.RecordBatch]) -> None:
    # Polars 1.30 would write a category's code for its text.
    for batch in map(_without_dictionaries, batches):
        keys = [json.dumps(name, ensure_ascii=False) for name in batch.schema.names]
        values = map(_json_values, batch.schema, batch.columns)
        members = [f"{key}:" + column for key, column in zip(keys, values, strict=True)]
        lines = pl.select(pl.concat_str(members, separator=",")).to_series()
        file.writelines(f"{{{line}}}\n".encode() for line in lines)


def _json_values(field: pa.Field, column: pa.Array) -> pl.Series:
    """Return each of the column's values as JSON."""
    import pyarrow as pa

    refusal = f"JSON cannot hold column {field.name!r}, which is {field.type}; write Parquet"
    if _holds_bytes(field.type):
        raise ValueError(refusal)
    try:
        # Polars 1.30 panics on a list of strings that does not arrive in a table.
        frame = pl.DataFrame(pa.table({"v": column}))
        if field.metadata == HOLDS_JSON:
            return frame.to_series().fill_null("null")
        objects = frame.select(pl.struct("v").struct.json_encode()).to_series()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(refusal) from error
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}")


def _holds_bytes(kind: pa.DataType) -> bool:
    import pyarrow as pa

    if pa.types.is_dictionary(kind):
        return _holds_bytes(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return _holds_bytes(kind.storage_type)
    if pa.types.is_nested(kind):
        return any(_holds_bytes(kind.field(index).type) for index in range(kind.num_fields))
    return "binary" in str(kind)


WRITERS: dict[str, Writer] = {
    ".parquet": write_parquet,
    ".pq": write_parquet,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".arrow": partial(write_arrow, as_stream=False),
    ".feather": partial(write_arrow, as_stream=False),
    ".ipc": partial(write_arrow, as_stream=False),
    ".arrows": partial(write_arrow, as_stream=True),
}
