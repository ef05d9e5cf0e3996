"""`polars-tokenizer encode`: write each row's ids to a table, or all ids to one flat array."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

import polars as pl

from polars_tokenizer import Tokenizer, compute
from polars_tokenizer._special import Allowed

from ..options import add_chat_option, special_options, tokenizer_from, whole_number
from . import chats
from .rewriting import Rewrite, add_prefix_option, add_rewriting_command, other_columns, splice

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa


def register(subparsers: argparse._SubParsersAction[Any]) -> None:
    parser = add_rewriting_command(subparsers, "encode", "turn each row into ids", ".npy, ")
    parser.add_argument(
        "--separator-id", type=_token_id, metavar="ID", help="follows each row in a .npy file"
    )
    add_chat_option(parser)
    add_prefix_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    rewrite = Rewrite.from_arguments(arguments)
    separator = arguments.separator_id
    if separator is not None and rewrite.suffix != ".npy":
        raise ValueError("--separator-id is for an --output that ends in .npy")
    tokenizer = tokenizer_from(arguments)
    special = special_options(arguments, tokenizer)
    if arguments.chat:
        chats.check_encoding(arguments, tokenizer)
        _encode_chats(rewrite, tokenizer, special["allowed_special"], arguments.prefix)
        return 0
    if separator is not None:
        _check_separator(separator, tokenizer)
    figures = {"rows": 0, "null_rows": 0, "tokens": 0}

    def encode(batch: pa.RecordBatch, text: int) -> Iterator[pa.RecordBatch]:
        ids = compute.encode(batch.column(text), tokenizer, **special)
        figures["rows"] += len(ids)
        figures["null_rows"] += ids.null_count
        figures["tokens"] += len(ids.flatten())
        yield splice(other_columns(batch, text), text, {f"{arguments.prefix}ids": ids})

    if rewrite.suffix == ".npy":
        # By the vocabulary and not by the ids met, so that all of a corpus's files agree.
        dtype = np.min_scalar_type(max(tokenizer.vocab_size - 1, separator or 0))
        rewrite.write_text(encode, partial(_write_npy, dtype=dtype, separator=separator))
        separators = 0 if separator is None else figures["rows"] - figures["null_rows"]
        rewrite.summarize({**figures, "ids": figures["tokens"] + separators, "dtype": dtype.name})
    else:
        rewrite.write_table(encode)
        rewrite.summarize(figures)
    return 0


def _encode_chats(rewrite: Rewrite, tokenizer: Tokenizer, allowed: Allowed, prefix: str) -> None:
    if rewrite.suffix == ".npy":
        raise ValueError("a .npy file has no place for the masks of --chat; write .parquet")
    figures = {"rows": 0, "null_rows": 0, "tokens": 0, "assistant_tokens": 0}
    untrained = 0

    def encode(batch: pa.RecordBatch, chat: int) -> Iterator[pa.RecordBatch]:
        nonlocal untrained
        ids, masks = chats.encode(batch, chat, tokenizer, allowed_special=allowed)
        figures["rows"] += len(ids)
        figures["null_rows"] += ids.null_count
        figures["tokens"] += len(ids.flatten())
        trained = pl.Series(masks).list.sum()
        figures["assistant_tokens"] += int(trained.sum())
        untrained += int((trained == 0).sum())
        columns = {f"{prefix}input_ids": ids, f"{prefix}assistant_masks": masks}
        yield splice(other_columns(batch, chat), chat, columns)

    replace(rewrite, other_formats="").write_table(encode)
    if untrained:
        warnings.warn(
            f"the mask is all zeros in {untrained:,} of {figures['rows']:,} rows; "
            "it is 1 only in messages whose role is exactly 'assistant', or ShareGPT's 'gpt'",
            stacklevel=1,
        )
    rewrite.summarize(figures)


def _check_separator(separator: int, tokenizer: Tokenizer) -> None:
    """Only warn, since a model may have more ids than its tokenizer. A vocabulary can have gaps."""
    try:
        tokenizer.decode_bytes([separator])
    except ValueError:
        warnings.warn(
            f"--separator-id {separator}: the vocabulary of {tokenizer.name} has no such id; "
            f"its highest is {tokenizer.vocab_size - 1}",
            stacklevel=1,
        )


def _write_npy(
    file: BinaryIO, batches: Iterator[pa.RecordBatch], dtype: np.dtype[Any], separator: int | None
) -> None:
    import numpy as np

    def write_header(length: int) -> None:
        # NumPy pads a header so that its size does not depend on the length.
        file.seek(0)
        header = {"descr": dtype.str, "fortran_order": False, "shape": (length,)}
        np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call, unused-ignore]

    write_header(0)
    length = 0
    for batch in batches:
        rows = batch.column(0)
        ids = rows.flatten().to_numpy().astype(dtype, copy=False)
        if separator is not None:
            ends = np.cumsum(rows.value_lengths().drop_null().to_numpy())
            ids = np.insert(ids, ends, separator)
        file.write(ids.data)
        length += len(ids)
    write_header(length)


def _token_id(value: str) -> int:
    if whole_number(value) >= 2**32:
        raise argparse.ArgumentTypeError(f"expected an id below 2**32, not {value}")
    return int(value)
