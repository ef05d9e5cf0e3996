"""`polars-tokenizer chunk`: divide each row's text, and write a row for each chunk."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from polars_tokenizer import compute

from .batches import rows_per_batch
from .options import tokenizer_from, whole_number
from .rewriting import (
    Rewrite,
    add_limit_option,
    add_prefix_option,
    add_rewriting_command,
    other_columns,
    splice,
)

if TYPE_CHECKING:
    import pyarrow as pa


def register(subparsers: argparse._SubParsersAction[Any]) -> None:
    parser = add_rewriting_command(subparsers, "chunk", "divide each row into chunks, a row each")
    add_limit_option(parser, "chunk")
    parser.add_argument(
        "--overlap",
        type=whole_number,
        default=0,
        metavar="N",
        help="the most tokens that neighbours share (default: 0)",
    )
    parser.add_argument(
        "--boundary",
        choices=("text", "token"),
        default="text",
        help="cut at a paragraph, line, sentence or word, or fill each chunk (default: text)",
    )
    add_prefix_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np
    import pyarrow as pa

    if arguments.overlap >= arguments.max_tokens:
        raise ValueError("--overlap must be less than --max-tokens")
    rewrite = Rewrite.from_arguments(arguments)
    tokenizer = tokenizer_from(arguments)
    figures = {"rows": 0, "rows_without_text": 0, "chunks": 0, "tokens": 0}

    def chunk(batch: pa.RecordBatch, text: int) -> Iterator[pa.RecordBatch]:
        lists = compute.chunk(
            batch.column(text),
            arguments.max_tokens,
            overlap=arguments.overlap,
            boundary=arguments.boundary,
            tokenizer=tokenizer,
        )
        chunks = lists.flatten()
        lengths = np.diff(lists.offsets.to_numpy())
        rows = np.repeat(np.arange(len(lists), dtype=np.int64), lengths)
        columns = {batch.schema.names[text]: chunks.field("text").cast(pa.large_string())}
        added = {name: chunks.field(name) for name in ("start", "end", "token_count")}
        for name, column in {"row": pa.array(rows + figures["rows"]), **added}.items():
            if arguments.prefix + name in columns:
                raise ValueError(
                    f"it has a column {name!r} already; pass --prefix for the new ones"
                )
            columns[arguments.prefix + name] = column
        figures["rows"] += len(lists)
        figures["rows_without_text"] += int(np.count_nonzero(lengths == 0))
        figures["chunks"] += len(chunks)
        figures["tokens"] += int(added["token_count"].to_numpy().sum(dtype=np.int64))

        # Each chunk repeats its row's other cells, so they can outgrow a batch many times.
        others = other_columns(batch, text)
        step = rows_per_batch(others.num_rows, others.nbytes)
        for start in range(0, max(len(rows), 1), step):
            part = {name: column.slice(start, step) for name, column in columns.items()}
            yield splice(others.take(rows[start : start + step]), text, part)

    rewrite.write_table(chunk)
    rewrite.summarize(figures)
    return 0
