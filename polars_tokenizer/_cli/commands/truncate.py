"""`polars-tokenizer truncate`: cut each row's text to a number of tokens."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from polars_tokenizer import compute

from ..options import special_options, tokenizer_from
from .rewriting import Rewrite, add_limit_option, add_rewriting_command, other_columns, splice

if TYPE_CHECKING:
    import pyarrow as pa


def register(subparsers: argparse._SubParsersAction[Any]) -> None:
    parser = add_rewriting_command(subparsers, "truncate", "cut each row to a number of tokens")
    add_limit_option(parser, "row")
    parser.add_argument(
        "--keep", choices=("start", "end"), default="start", help="what stays (default: start)"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    rewrite = Rewrite.from_arguments(arguments)
    tokenizer = tokenizer_from(arguments)
    special = special_options(arguments, tokenizer)
    figures = {"rows": 0, "truncated": 0, "null_rows": 0}

    def truncate(batch: pa.RecordBatch, text: int) -> Iterator[pa.RecordBatch]:
        whole = batch.column(text)
        cut = compute.truncate(
            whole, arguments.max_tokens, keep=arguments.keep, tokenizer=tokenizer, **special
        ).cast(pa.large_string())
        figures["rows"] += len(cut)
        figures["null_rows"] += cut.null_count
        figures["truncated"] += pc.not_equal(whole.cast(pa.large_string()), cut).true_count
        yield splice(other_columns(batch, text), text, {batch.schema.names[text]: cut})

    rewrite.write_table(truncate)
    if not figures["null_rows"]:
        del figures["null_rows"]
    rewrite.summarize(figures)
    return 0
