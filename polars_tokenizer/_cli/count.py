"""`polars-tokenizer count`: each file's token total, in the manner of `wc`."""

from __future__ import annotations

import argparse
from typing import Any

from polars_tokenizer import compute

from .errors import USER_ERRORS, report
from .options import add_input_options, add_tokenizer_options, sources_from, tokenizer_from
from .reading import read_text


def register(subparsers: argparse._SubParsersAction[Any]) -> None:
    summary = "print each file's token total, and their sum"
    parser = subparsers.add_parser("count", help=summary, description=f"{summary.capitalize()}.")
    add_input_options(parser)
    add_tokenizer_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    sources = sources_from(arguments, arguments.files)
    tokenizer = tokenizer_from(arguments)
    width = 10 if len(sources) > 1 else 1
    totals = []
    for source in sources:
        try:
            total = sum(compute.total(batch, tokenizer).as_py() for batch in read_text(source))
        except USER_ERRORS as error:
            report(error, source.name)
        else:
            totals.append(total)
            print(f"{total:{width}} {source.name}", flush=True)
    if len(totals) < len(sources):
        return 1  # A sum that leaves out a file would pass for the whole.
    if len(sources) > 1:
        print(f"{sum(totals):{width}} total", flush=True)
    return 0
