"""Read a Parquet or an Arrow IPC file. Columns keep their types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from .parquet_pages import read_sizes
from .parquet_types import carried_schema, int96_unit
from .sizing import divided, gathered
from .source import Also, Source, seekable

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

_ARROW_FILE_MAGIC = b"ARROW1"


def read_parquet(source: Source, stream: BinaryIO, also: Also) -> Iterator[pa.RecordBatch]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with seekable(stream) as stream:
        try:
            file = pq.ParquetFile(stream)
            all_names = file.schema_arrow.names
            positions = source.locate(all_names, also)
            names = [all_names[index] for index in positions]
            wanted = set(names)
            paths = file.reader.column_paths
            leaves = [leaf for leaf, path in enumerate(paths) if path[0] in wanted]
            file = pq.ParquetFile(
                stream,
                metadata=file.metadata,
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit=int96_unit(stream, file, leaves),
            )
            schema = file.schema_arrow
            if also is None:
                schema = carried_schema(file, *source.locate(all_names, ()))
            if not file.metadata.num_rows:
                yield _without_rows(schema).select(positions)
            for batch in _decode(stream, file, leaves):
                if also is None:
                    batch = pa.RecordBatch.from_arrays(batch.columns, schema=schema)
                elif source.is_chat:
                    batch = batch.select(names)
                else:
                    batch = _with_text_as_bytes(batch.select(names))
                # The reader does not check that strings are UTF-8.
                batch.validate(full=True)
                yield from divided(batch)
        except pa.ArrowException as error:
            raise ValueError(f"cannot be read as Parquet: {error}") from error


def _decode(stream: BinaryIO, file: pq.ParquetFile, leaves: list[int]) -> Iterator[pa.RecordBatch]:
    """Read in steps that cannot be too large, and join those that turn out small."""
    import pyarrow as pa

    def steps(group: int) -> Iterator[pa.RecordBatch]:
        sizes = read_sizes(stream, file.metadata, group, leaves)
        for batch in file.reader.iter_batches(next(sizes, 1), [group], leaves, use_threads=False):
            yield batch
            file.reader.set_batch_size(next(sizes, batch.num_rows))

    for group in range(file.num_row_groups):
        for parts in gathered(steps(group)):
            yield from pa.Table.from_batches(parts).combine_chunks().to_batches()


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
                if batch.num_rows:
                    is_empty = False
                    yield from divided(batch)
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
