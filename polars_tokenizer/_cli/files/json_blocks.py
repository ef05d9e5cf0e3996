"""Read blocks of JSON Lines with PyArrow, but only where it is sure to agree with `json_records`.

PyArrow lets an object span lines or share one. If each line starts with `{` and ends with `}`, no
object spans two, since JSON has no `}{` inside a value and no line feed inside a string. So if
there are also as many rows as lines, each line is one object.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from . import batches as limits
from .json_records import DECODER, Record

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

# A file's first block is read in Python, to learn its keys.
_FIRST_BLOCK_BYTES = 1 << 14
# PyArrow's sizes have 32 bits.
_LARGEST_BLOCK_BYTES = 1 << 30
# A row takes memory for each column, although its line may lack the key.
_MOST_CELLS = 1 << 22
_LINE_FEED, _RETURN, _OPEN, _CLOSE = b"\n\r{}"


def line_blocks(stream: BinaryIO, title_lines: int) -> Iterator[bytes]:
    """Yield the lines below the title in blocks, whose ends depend on the bytes alone."""
    for block in _whole_lines(stream):
        if title_lines:
            lines = block.splitlines(keepends=True)
            block, title_lines = b"".join(lines[title_lines:]), max(title_lines - len(lines), 0)
        if block:
            yield block


def _whole_lines(stream: BinaryIO) -> Iterator[bytes]:
    held: list[bytes | memoryview] = []
    largest = max(limits.BATCH_BYTES // 2, 1)
    size = min(_FIRST_BLOCK_BYTES, largest)
    while read := stream.read(size):
        size = min(8 * size, largest)
        end = read.rfind(b"\n") + 1
        if not end and (joint := read.rfind(b"}\r{")) >= 0:
            end = joint + 2
        if end:
            yield b"".join([*held, memoryview(read)[:end]])
            held = []
        held.append(read[end:])
    yield b"".join(held)


class Lines(NamedTuple):
    """A block whose lines are empty, or look like one object each."""

    block: bytes
    # Of the lines that are not empty.
    starts: NDArray[np.intp]
    stops: NDArray[np.intp]
    blank_count: int

    @property
    def line_count(self) -> int:
        return len(self.starts) + self.blank_count

    def record(self, row: int) -> Record:
        """Raises ValueError or RecursionError if the line is no JSON."""
        record: Record = DECODER.decode(self.block[self.starts[row] : self.stops[row]].decode())
        return record

    def parse(self, schema: pa.Schema, *, has_other_keys: bool) -> pa.RecordBatch | None:
        """Return the columns, or None if a line or a value is not as expected."""
        import pyarrow as pa
        import pyarrow.json

        if len(self.starts) * len(schema) > _MOST_CELLS:
            return None
        reading = pa.json.ReadOptions(use_threads=False, block_size=len(self.block) + 1)
        parsing = pa.json.ParseOptions(
            explicit_schema=schema,
            unexpected_field_behavior="ignore" if has_other_keys else "error",
        )
        try:
            table = pa.json.read_json(pa.BufferReader(self.block), reading, parsing)
            # An escape can spell a lone surrogate.
            table.validate(full=True)
        except pa.ArrowException:
            return None
        if table.num_rows != len(self.starts):
            return None
        return table.combine_chunks().to_batches()[0]


def object_lines(block: bytes) -> Lines | None:
    """Find a block's lines. None if it has no object, any other line, or invalid UTF-8."""
    import numpy as np

    data = np.frombuffer(block, np.uint8)
    if len(data) > _LARGEST_BLOCK_BYTES or (data.max() > 127 and not _is_utf8(block)):
        return None
    stops = np.flatnonzero(data == _LINE_FEED)
    if not block.endswith(b"\n"):
        stops = np.append(stops, len(data))
    starts = np.append(0, stops[:-1] + 1)
    stops -= (stops > starts) & (data[stops - 1] == _RETURN)
    is_filled = stops > starts
    starts, stops = starts[is_filled], stops[is_filled]
    if not (len(starts) and np.all((data[starts] == _OPEN) & (data[stops - 1] == _CLOSE))):
        return None
    return Lines(block, starts, stops, len(is_filled) - len(starts))


def _is_utf8(block: bytes) -> bool:
    import numpy as np
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.array([0, len(block)], np.int64)), pa.py_buffer(block)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
