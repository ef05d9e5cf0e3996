"""Read a Parquet or an Arrow IPC file. Columns keep their types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from .batches import rows_per_batch
from .source import Also, Source, seekable

if TYPE_CHECKING:
    import pyarrow as pa

_ARROW_FILE_MAGIC = b"ARROW1"
_FIRST_ROWS = 256


def read_parquet(source: Source, stream: BinaryIO, also: Also) -> Iterator[pa.RecordBatch]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with seekable(stream) as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            schema = file.schema_arrow
            positions = source.locate(schema.names, also)
            names = [schema.names[index] for index in positions]
            if not file.metadata.num_rows:
                yield _without_rows(schema).select(positions)
            rows = _FIRST_ROWS
            for group in range(file.num_row_groups):
                about = file.metadata.row_group(group)
                most = rows_per_batch(about.num_rows, about.total_byte_size)
                for batch in file.iter_batches(
                    min(rows, most),
                    row_groups=[group],
                    columns=None if also is None else list(dict.fromkeys(names)),
                    use_threads=False,
                ):
                    # The stated size counts a repeated value once, so go by what was read too.
                    rows = rows_per_batch(batch.num_rows, batch.nbytes)
                    file.reader.set_batch_size(min(rows, most))
                    checked = batch if also is None else _with_text_as_bytes(batch.select(names))
                    # The reader does not check that strings are UTF-8.
                    checked.validate(full=True)
                    yield checked
        except pa.ArrowException as error:
            raise ValueError(f"cannot be read as Parquet: {error}") from error


def read_arrow(source: Source, stream: BinaryIO, also: Also) -> Iterator[pa.RecordBatch]:
    import pyarrow as pa

    with seekable(stream) as stream:
        start = stream.tell()
        is_file = stream.read(len(_ARROW_FILE_MAGIC)) == _ARROW_FILE_MAGIC
        stream.seek(start)
        try:
            if is_file:
                reader = pa.ipc.open_file(stream)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = reader = pa.ipc.open_stream(stream)
            positions = source.locate(reader.schema.names, also)
            is_empty = True
            for whole in batches:
                # The reader trusts the file's offsets and strings.
                batch = whole.select(positions)
                batch.validate(full=True)
                step = rows_per_batch(batch.num_rows, batch.get_total_buffer_size())
                for row in range(0, batch.num_rows, step):
                    is_empty = False
                    yield batch.slice(row, step)
            if is_empty:
                yield _without_rows(reader.schema).select(positions)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"cannot be read as Arrow IPC: {error}") from error


def _with_text_as_bytes(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Leave the first column's UTF-8 to the engine, which checks it five times as fast."""
    import pyarrow as pa

    text = batch.column(0)
    bytes_type = {"string": pa.binary(), "large_string": pa.large_binary()}.get(str(text.type))
    if bytes_type is None:
        return batch
    return batch.set_column(0, batch.schema.names[0], text.view(bytes_type))


def _without_rows(schema: pa.Schema) -> pa.RecordBatch:
    import pyarrow as pa

    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)
