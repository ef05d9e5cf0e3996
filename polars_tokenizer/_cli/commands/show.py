"""`polars-tokenizer show`: a text with its tokens coloured or, without colour, separated."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from typing import Any

from ..errors import PROGRAM, concerning
from ..files.reading import read_text
from ..files.source import DEFAULT_COLUMN, STANDARD_INPUT, Source
from ..options import add_tokenizer_options, special_options, text_encoding, tokenizer_from


def register(subparsers: argparse._SubParsersAction[Any]) -> None:
    summary = "show a text cut into its tokens"
    parser = subparsers.add_parser("show", help=summary, description=f"{summary.capitalize()}.")
    text = parser.add_mutually_exclusive_group()
    text.add_argument("text", nargs="?", metavar="TEXT", help="the text (default: standard input)")
    text.add_argument("-f", "--file", help="a file that holds the text")
    parser.add_argument(
        "--encoding",
        type=text_encoding,
        default="utf-8",
        help="the encoding of the file or standard input (default: utf-8)",
    )
    add_tokenizer_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with ids and offsets")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    tokenizer = tokenizer_from(arguments)
    special = special_options(arguments, tokenizer)
    text = arguments.text
    if text in (None, STANDARD_INPUT):
        name = STANDARD_INPUT if arguments.file is None else arguments.file
        source = Source(
            name=name,
            format="text",
            column=DEFAULT_COLUMN,
            separator=None,
            encoding=arguments.encoding,
            skip_rows=0,
        )
        with concerning(name):
            [[document]] = read_text(source)
        text = memoryview(document.as_buffer())
    elif os.path.isfile(text):  # noqa: PTH113, since Path fails on a long text
        print(
            f"{PROGRAM}: showing the name itself; for the file's text, pass --file", file=sys.stderr
        )

    view = tokenizer.show(text, **special)
    if arguments.json:
        record = {"tokenizer": view.tokenizer, "count": view.count, "shown": view.shown}
        print(
            json.dumps(record | {"pieces": [each._asdict() for each in view.patches]}), flush=True
        )
        return 0
    # The marks are not in the legacy encodings that Windows gives a pipe.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")
    print(view.coloured() if _has_colour() else view, flush=True)
    return 0


def _has_colour() -> bool:
    if os.environ.get("NO_COLOR") or not sys.stdout.isatty():
        return False
    if sys.platform == "win32":
        # The older console prints escapes as they are. Windows Terminal sets this variable.
        return "WT_SESSION" in os.environ
    return os.environ.get("TERM") != "dumb"
