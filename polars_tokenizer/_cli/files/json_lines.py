"""Read JSON Lines, or a JSON array of objects. An object without a key has null in that column."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO

from .batches import Row, string_batches
from .json_arrays import array_items
from .source import BYTE_ORDER_MARK, Also, Source, find_column, missing_column, seekable

if TYPE_CHECKING:
    import pyarrow as pa

# The metadata of a field whose strings are JSON, because no plain type holds all of its values.
HOLDS_JSON = {b"polars_tokenizer": b"json"}

_MOST_KEYS = 10_000
_CONTAINERS: dict[type, str] = {dict: "an object", list: "an array"}

Record = dict[str, object]


class _Number(str):
    """A number as it is written: exporters drop the quotes from text that looks numeric."""

    __slots__ = ()


def read_json_lines(source: Source, stream: BinaryIO, also: Also) -> Iterator[pa.RecordBatch]:
    try:
        if also is None:
            yield from _read_all_keys(source, stream)
        else:
            yield from string_batches([source.column, *also], _named_values(source, stream, also))
    except RecursionError as error:
        raise ValueError("a value is nested too deeply") from error


def _named_values(source: Source, stream: BinaryIO, also: Sequence[str]) -> Iterator[Row]:
    """Yield the values of the text's key and the other keys, all as text."""
    columns = [source.column, *also]
    unseen = {source.column, *(column for column in also if not source.may_lack(column))}
    keys: dict[str, None] = {}
    line = 0
    for line, record in _records(source, stream):
        found = [_find_key(column, record) for column in columns]
        if unseen:
            unseen.difference_update(
                column for column, key in zip(columns, found, strict=True) if key is not None
            )
            if len(keys) < _MOST_KEYS:
                keys.update(dict.fromkeys(record))
        row = [_text(source, record, found[0], line)]
        row.extend(None if key is None else _spell(record[key]) for key in found[1:])
        yield row
    for column in columns:
        if line and column in unseen:
            if column == source.column:
                raise missing_column(column, list(keys), "pass --column")
            raise source.missing_other_column(column, list(keys))


def _read_all_keys(source: Source, stream: BinaryIO) -> Iterator[pa.RecordBatch]:
    """Read the file twice, since its last line can add a column or change a column's type."""
    # Only the second reading adds to the notes.
    unnoted = replace(source, notes=Counter())
    with ExitStack() as stack:
        if source.compression and source.path.is_file():
            # Decompressing it twice spares the disk a copy.
            text_key, kinds = _survey(unnoted, stack.enter_context(source.open()))
        else:
            stream = stack.enter_context(seekable(stream))
            start = stream.tell()
            text_key, kinds = _survey(unnoted, stream)
            stream.seek(start)
        yield from _typed_batches(source, stream, text_key, kinds)


def _typed_batches(
    source: Source, file: BinaryIO, text_key: str, kinds: dict[str, set[str]]
) -> Iterator[pa.RecordBatch]:
    import pyarrow as pa

    types = {key: _plain_type(kinds[key]) for key in kinds}

    def rows() -> Iterator[Row]:
        for line, record in _records(source, file):
            text = _text(source, record, _find_key(source.column, record), line)
            yield [
                text if key == text_key else _spell(record.get(key), as_json=plain is None)
                for key, plain in types.items()
            ]

    for batch in string_batches(list(types), rows()):
        yield batch.cast(
            pa.schema(
                field.with_metadata(HOLDS_JSON) if plain is None else field.with_type(plain)
                for field, plain in zip(batch.schema, types.values(), strict=True)
            )
        )


def _survey(source: Source, stream: BinaryIO) -> tuple[str, dict[str, set[str]]]:
    """Return the text's key as first spelled, and for each key the kinds of its values."""
    text_key = None
    kinds: dict[str, set[str]] = {}
    for line, record in _records(source, stream):
        own_key = _find_key(source.column, record)
        for key, value in record.items():
            if key == own_key:
                text_key = key if text_key is None else text_key
                kinds.setdefault(text_key, set())
            elif key == text_key:
                raise ValueError(f"line {line} has both {key!r} and {own_key!r}; rename one")
            else:
                seen = kinds.setdefault(key, set())
                if value is not None:
                    seen.add(_kind(value))
        if len(kinds) > _MOST_KEYS:
            raise ValueError(f"line {line}: a table has at most {_MOST_KEYS} different keys")
    if text_key is None:
        if kinds:
            raise missing_column(source.column, list(kinds), "pass --column")
        return source.column, {source.column: set()}
    if kinds[text_key]:
        raise ValueError(f"{text_key!r} holds the text in some lines only; rename it in the others")
    return text_key, kinds


def _kind(value: object) -> str:
    if not isinstance(value, _Number):
        return type(value).__name__
    if not value.removeprefix("-").isdigit():
        return "float"
    if len(value) < 16:
        return "int"
    return "long" if len(value) <= 20 and -(2**63) <= int(value) < 2**63 else "huge"


def _plain_type(kinds: set[str]) -> pa.DataType | None:
    """Return the type that holds values of all these kinds. A long is too long for a float."""
    import pyarrow as pa

    for held, plain in (
        ({"str"}, pa.large_string()),
        ({"bool"}, pa.bool_()),
        ({"int", "long"}, pa.int64()),
        ({"int", "float"}, pa.float64()),
    ):
        if kinds <= held:
            return plain
    return None


def _find_key(column: str, record: Record) -> str | None:
    if column in record:
        return column
    keys = list(record)
    index = find_column(column, keys)
    return None if index is None else keys[index]


def _text(source: Source, record: Record, key: str | None, line: int) -> str | None:
    value = None if key is None else record[key]
    if value is None or isinstance(value, str):
        return value
    if source.is_chat and isinstance(value, list):
        return _to_json(value)
    kind = _CONTAINERS.get(type(value)) or json.dumps(value)
    wanted = "a list of messages" if source.is_chat else "text"
    raise ValueError(f"line {line}: {key!r} is {kind}, not {wanted}; pass another --column")


def _spell(value: object, *, as_json: bool = False) -> str | None:
    if value is None or (isinstance(value, str) and not as_json):
        return value
    return _to_json(value)


def _to_json(value: object) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return f"[{','.join(map(_to_json, value))}]"
    if isinstance(value, dict):
        members = (f"{_to_json(key)}:{_to_json(item)}" for key, item in value.items())
        return f"{{{','.join(members)}}}"
    return json.dumps(value, ensure_ascii=False)


def _records(source: Source, stream: BinaryIO) -> Iterator[tuple[int, Record]]:
    decoder = json.JSONDecoder(parse_int=_Number, parse_float=_Number)
    if source.format != "json" or not source.first_text(stream).startswith("["):
        yield from _line_records(source, stream, decoder)
        return
    with source.text(stream) as text:
        for line, item in array_items(text, decoder, source.skip_rows + 1):
            if not isinstance(item, dict):
                raise ValueError(f"line {line} has an item that is not a JSON object")
            yield line, item


def _line_records(
    source: Source, stream: BinaryIO, decoder: json.JSONDecoder
) -> Iterator[tuple[int, Record]]:
    lines = source.lines(stream)
    for line, text in enumerate(lines, source.skip_rows + 1):
        # Files that were joined carry a byte order mark at each seam.
        text = text.removeprefix(BYTE_ORDER_MARK)
        if not text or text.isspace():
            source.notes["blank_lines"] += bool(text)
            continue
        try:
            record = _decode_line(text, lines, decoder)
        except (json.JSONDecodeError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
            raise ValueError(f"line {line} is not JSON ({cause}); {_advice(text)}") from error
        if not isinstance(record, dict):
            raise ValueError(f"line {line} is not a JSON object; {_advice(text)}")
        yield line, record


def _decode_line(text: str, following: Iterator[str], decoder: json.JSONDecoder) -> object:
    """A carriage return alone ends a line after a whole value, and is white space within one."""
    while True:
        try:
            return decoder.decode(text)
        except json.JSONDecodeError as error:
            rest = next(following, "") if error.pos == len(text) and text.endswith("\r") else ""
            if not rest:
                raise
            text += rest


def _advice(text: str) -> str:
    if "\0" in text:
        option = "--encoding, such as utf-16-le"
    elif text.lstrip().startswith("["):
        option = "--format json for one array of objects, or --skip-rows for a title"
    else:
        option = "--skip-rows for a title"
    return f"write one object a line, or pass {option}"
