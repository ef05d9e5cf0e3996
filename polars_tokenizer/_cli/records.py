"""One column of a CSV or JSON Lines file, value by value.

Nothing is guessed, since a wrong guess is a wrong count: a file that doesn't parse as told is
refused, with the line and the flag that mends it. Cells keep their text exactly as written.
"""

import csv
import json
from collections.abc import Iterator

from .source import BYTE_ORDER_MARK, Source

_COMMON_SEPARATORS = {",": "','", ";": "';'", "\t": "tab", "|": "'|'"}
_JSON_KINDS: dict[type, str] = {dict: "an object", list: "an array"}
_TITLE_ADVICE = "--skip-rows if a title stands above the header"


def csv_cells(source: Source) -> Iterator[str]:
    """Yield the column's cell from each row below the header."""
    separator = source.separator or ("\t" if source.path.suffix.lower() == ".tsv" else ",")
    rows = _csv_rows(source, separator)
    header = next((row for _, row in rows if not _is_blank(row)), None)
    if header is None:
        raise ValueError("no header: the file is empty, or --skip-rows skips all of it")
    index = source.find_column(header)
    if index is None:
        raise source.missing_column(header, _header_advice(header, source.column, separator))
    for line, row in rows:
        if len(row) != len(header):
            if _is_blank(row):
                continue
            raise ValueError(
                f"line {line} has {len(row)} cells but the header has {len(header)}; quote cells "
                f"that hold {separator!r} or a line break, or pass --separator, or {_TITLE_ADVICE}"
            )
        if len(row) > 1 and row == header:
            raise ValueError(f"line {line} repeats the header; remove it")
        yield row[index]


def _csv_rows(source: Source, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of the line on which it starts."""
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(source.lines(), delimiter=separator, strict=True)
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


def json_values(source: Source) -> Iterator[str | None]:
    """Yield the column's value from each object. An object without the key gives null."""
    other_keys: dict[str, None] = {}
    found = False
    line = 0
    for line, record in _json_objects(source):
        key = source.column
        if key not in record:
            keys = list(record)
            index = source.find_column(keys)
            if index is None:
                if not found and len(other_keys) < 1000:
                    other_keys.update(dict.fromkeys(keys))
                yield None
                continue
            key = keys[index]
        found = True
        value = record[key]
        if value is not None and not isinstance(value, str):
            kind = _JSON_KINDS.get(type(value)) or json.dumps(value)
            raise ValueError(f"line {line}: {key!r} is {kind}, not text; pass another --column")
        yield value
    if line and not found:
        raise source.missing_column(list(other_keys))


def _json_objects(source: Source) -> Iterator[tuple[int, dict[str, object]]]:
    # Numbers stay as they are written: exporters drop the quotes from text that looks numeric.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    for line, text in enumerate(source.lines(), source.skip_rows + 1):
        # Files that were joined carry a byte order mark at each seam.
        text = text.removeprefix(BYTE_ORDER_MARK)
        if not text or text.isspace():
            continue
        try:
            record = decoder.decode(text)
        except (json.JSONDecodeError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
            advice = "--encoding, such as utf-16-le" if "\0" in text else "--skip-rows for a title"
            raise ValueError(
                f"line {line} is not JSON ({cause}); write one object a line, or pass {advice}"
            ) from error
        if not isinstance(record, dict):
            raise ValueError(f"line {line} is not a JSON object; write one object a line")
        yield line, record
