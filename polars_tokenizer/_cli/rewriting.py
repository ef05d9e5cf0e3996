"""What `truncate`, `chunk` and `encode` share: they read tables, and write one changed table."""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_tokenizer._files import open_atomically
from polars_tokenizer._view import printable

from .errors import after_rows, concerning
from .json_lines import HOLDS_JSON
from .options import (
    add_input_options,
    add_tokenizer_options,
    input_files,
    sources_from,
    whole_number,
)
from .reading import read_all_columns, read_tables
from .source import Source
from .writing import STANDARD_OUTPUT, WRITERS, Writer, check_not_input, write_json_lines

if TYPE_CHECKING:
    import pyarrow as pa

# Given a batch and the position of its text, it yields at least one batch.
Change = Callable[["pa.RecordBatch", int], Iterable["pa.RecordBatch"]]


def add_rewriting_command(
    subparsers: argparse._SubParsersAction[Any], name: str, summary: str, formats: str = ""
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name, help=summary, description=f"{summary.capitalize()}."
    )
    add_input_options(parser)
    add_tokenizer_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        default=STANDARD_OUTPUT,
        metavar="FILE",
        help=f"a {formats}.parquet, .jsonl or .arrow file (default: JSON Lines on standard output)",
    )
    parser.add_argument("--json", action="store_true", help="print a file's summary as JSON")
    return parser


def add_limit_option(parser: argparse.ArgumentParser, holder: str) -> None:
    parser.add_argument(
        "-n",
        "--max-tokens",
        type=_limit,
        required=True,
        metavar="N",
        help=f"the most tokens in a {holder}",
    )


def add_prefix_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--prefix", default="", metavar="TEXT", help="put this before the names of new columns"
    )


@dataclass(frozen=True)
class Rewrite:
    """A command's inputs and output, checked against each other."""

    sources: list[Source]
    output: str
    as_json: bool

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Rewrite:
        sources = sources_from(arguments, arguments.files)
        check_not_input(arguments.output, input_files(arguments, sources))
        return cls(sources, arguments.output, arguments.json)

    @property
    def suffix(self) -> str:
        return Path(self.output).suffix.lower()

    def write_table(self, change: Change) -> None:
        """Write what `change` makes of all the inputs' columns."""
        writer = write_json_lines if self.output == STANDARD_OUTPUT else WRITERS.get(self.suffix)
        if writer is None:
            raise ValueError(f"--output {self.output} must end in .parquet, .jsonl or .arrow")
        self._write(writer, self._tables(change, share_columns=writer is not write_json_lines))

    def write_text(self, change: Change, writer: Writer) -> None:
        """Write what `change` makes of the inputs' text alone."""
        self._write(writer, self._texts(change))

    def summarize(self, figures: Mapping[str, int | str]) -> None:
        """Tell what the file holds. Rows on standard output speak for themselves."""
        if self.output == STANDARD_OUTPUT:
            return
        if self.as_json:
            print(json.dumps({"output": self.output, **figures}), flush=True)
        else:
            listed = (f"{name.replace('_', ' ')} {value}" for name, value in figures.items())
            print(f"{printable(self.output)}: {', '.join(listed)}", flush=True)

    def _write(self, writer: Writer, batches: Generator[pa.RecordBatch]) -> None:
        import pyarrow as pa

        with closing(batches):
            if self.output == STANDARD_OUTPUT:
                writer(sys.stdout.buffer, batches)
                sys.stdout.buffer.flush()
                return
            try:
                with open_atomically(self.output) as file:
                    writer(file, batches)
            except pa.ArrowException as error:
                raise ValueError(f"{self.output}: {error}") from error

    def _texts(self, change: Change) -> Generator[pa.RecordBatch]:
        for source in self.sources:
            with concerning(source.name):
                yield from _changed(source, read_tables(source, ()), change)

    def _tables(self, change: Change, *, share_columns: bool) -> Generator[pa.RecordBatch]:
        schema = None
        for source in self.sources:
            with concerning(source.name):
                for batch in _changed(source, read_all_columns(source), change):
                    # A file without rows may not know its columns, so it has no say in them.
                    if batch.num_rows:
                        schema = batch.schema if schema is None else schema
                        yield _conform(batch, schema) if share_columns else batch
        if schema is None:
            yield batch


def _changed(
    source: Source, batches: Iterable[pa.RecordBatch], change: Change
) -> Generator[pa.RecordBatch]:
    rows = 0
    for batch in batches:
        names = batch.schema.names
        ((name, times),) = Counter(names).most_common(1)
        if times > 1:
            raise ValueError(f"{times} columns are named {name!r}; rename all but one")
        with after_rows(rows):
            yield from change(_without_views(batch), *source.locate(names, ()))
        rows += batch.num_rows


def splice(
    others: pa.RecordBatch, position: int, columns: Mapping[str, pa.Array]
) -> pa.RecordBatch:
    """Return `others` with more columns, of which the first is put at `position`."""
    import pyarrow as pa

    fields, arrays = list(others.schema), others.columns
    for index, (name, column) in enumerate(columns.items(), position):
        if name in others.schema.names:
            raise ValueError(f"it has a column {name!r} already; pass --prefix for the new ones")
        fields.insert(index, pa.field(name, column.type))
        arrays.insert(index, column)
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))


def other_columns(batch: pa.RecordBatch, text: int) -> pa.RecordBatch:
    return batch.select([index for index in range(batch.num_columns) if index != text])


def _conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Give a batch the first file's columns, if they differ only in order, offsets and nulls."""
    import pyarrow as pa

    def describe(fields: pa.Schema) -> set[str]:
        return {
            f"{field.name!r} ({'JSON' if field.metadata == HOLDS_JSON else _kind(field.type)})"
            for field in fields
        }

    if batch.schema.equals(schema, check_metadata=True):
        return batch
    for index, field in enumerate(batch.schema):
        if field.name in schema.names and batch.column(index).null_count == batch.num_rows:
            wanted = schema.field(field.name)
            batch = batch.set_column(index, wanted, pa.nulls(batch.num_rows, wanted.type))
    has, needs = describe(batch.schema), describe(schema)
    if has != needs:
        faults = [f"has {name}" for name in sorted(has - needs)[:3]]
        faults += [f"lacks {name}" for name in sorted(needs - has)[:3]]
        raise ValueError(
            f"unlike the first file, it {' and '.join(faults)}; write JSON Lines, or a file each"
        )
    columns = [batch.column(field.name).cast(field.type) for field in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _kind(kind: pa.DataType) -> str:
    return str(kind).replace("large_", "").replace("<element: ", "<item: ")


def _without_views(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Polars writes strings as views, which pyarrow can neither repeat nor always write."""
    import pyarrow as pa

    if not any("_view" in str(kind) for kind in batch.schema.types):
        return batch
    columns = [
        pl.Series(column).to_arrow(compat_level=pl.CompatLevel.oldest())
        if "_view" in str(column.type)
        else column
        for column in batch.columns
    ]
    fields = [field.with_type(new.type) for field, new in zip(batch.schema, columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))


def _limit(value: str) -> int:
    if not whole_number(value):
        raise argparse.ArgumentTypeError("expected at least 1")
    return int(value)
