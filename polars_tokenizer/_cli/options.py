"""Options that commands share: how to read the files, and which tokenizer to use."""

import argparse
from pathlib import Path

from polars_tokenizer import Tokenizer, get_tokenizer
from polars_tokenizer._catalog import is_model

from .reading import READERS, format_of
from .source import DEFAULT_COLUMN, Source


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Add `files`, and the options for reading them."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="a text file or a table")
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `sources_from` reads."""
    group = parser.add_argument_group("input")
    group.add_argument(
        "-c", "--column", help=f"the column of a table that holds text (default: {DEFAULT_COLUMN})"
    )
    group.add_argument(
        "--format", choices=READERS, help="how to read the files (default: by their extensions)"
    )
    group.add_argument(
        "--separator",
        type=_separator,
        metavar="CHAR",
        help="what separates CSV cells: a character, or 'tab' (default: a comma; a tab in .tsv)",
    )
    group.add_argument(
        "--encoding",
        type=_encoding,
        default="utf-8",
        help="the encoding of text, CSV and JSON Lines files (default: utf-8)",
    )
    group.add_argument(
        "--skip-rows",
        type=_line_count,
        default=0,
        metavar="N",
        help="lines to skip at the top of a CSV or JSON Lines file",
    )


def sources_from(arguments: argparse.Namespace, names: list[str]) -> list[Source]:
    """Return one Source for each file named."""
    sources = [
        Source(
            name=name,
            format=arguments.format or format_of(Path(name)),
            column=DEFAULT_COLUMN if arguments.column is None else arguments.column,
            separator=arguments.separator,
            encoding=arguments.encoding,
            skip_rows=arguments.skip_rows,
        )
        for name in names
    ]
    # Otherwise a table with an unknown extension would be counted whole, header and all.
    expects_table = arguments.column is not None or arguments.separator or arguments.skip_rows
    if expects_table and all(source.format == "text" for source in sources):
        raise ValueError(
            f"--column, --separator and --skip-rows apply to tables, but {sources[0].name} "
            "is read as plain text; if it is a table, pass --format"
        )
    return sources


def add_tokenizer_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `tokenizer_from` reads."""
    group = parser.add_argument_group("tokenizer").add_mutually_exclusive_group()
    group.add_argument("-t", "--tokenizer", help="a tokenizer's name (default: o200k_base)")
    group.add_argument("-m", "--model", help="a model's name, such as gpt-4o")


def tokenizer_from(arguments: argparse.Namespace) -> Tokenizer:
    """Return the tokenizer that --tokenizer or --model names."""
    if is_model(arguments.tokenizer):
        raise ValueError(f"{arguments.tokenizer!r} is a model; pass it as --model")
    try:
        return get_tokenizer(arguments.tokenizer, model=arguments.model)
    except ValueError as error:
        raise ValueError(str(error).replace("tokenizer=", "--tokenizer")) from error


def _separator(value: str) -> str:
    separator = "\t" if value in ("tab", r"\t") else value
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one character or 'tab', not {value!r}")
    return separator


def _encoding(value: str) -> str:
    try:
        "".encode(value)
    except (LookupError, UnicodeError):
        raise argparse.ArgumentTypeError(f"unknown text encoding {value!r}") from None
    return value


def _line_count(value: str) -> int:
    if not value.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of lines, not {value!r}")
    return int(value)
