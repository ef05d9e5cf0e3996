"""The guarantees of `fits`, `truncate` and `chunk`, for any tokenizer.

Each check takes rows, the `tokenizer` under test and `count`, an oracle's count of one string.
"""

import random
import re
from itertools import pairwise

import pyarrow as pa

import texts
from polars_tokenizer import compute
from support import assert_rows_equal


def hard_rows(seed=0):
    """Scripts whose tokens split characters, repeats, long runs and tricky mixtures."""
    rng = random.Random(seed)
    units = ["go ", "猫", "किन", "ที่", "👩‍👩‍👧‍👦", "🇮🇳", "e\u0301\u0323", "information", "a.\n\n"]
    return [
        "",
        *(sentence * 4 for sentence in texts.SENTENCES),
        *(unit * 25 for unit in units),
        *(f"So {run(rng, 400)} ends." for run in texts.LONG_RUNS.values()),
        *(texts.tricky_text(rng, rng.randint(1, 80)) for _ in range(40)),
        *(texts.random_characters(rng, 40) for _ in range(5)),
        texts.document(3000, seed),
    ]


def check_fits(rows, max_tokens, tokenizer, count):
    actual = compute.fits(pa.array(rows), max_tokens, tokenizer=tokenizer).to_pylist()
    assert_rows_equal(actual, [count(row) <= max_tokens for row in rows], rows)


def reference_truncate(row, max_tokens, keep, count, spans):
    """`spans` has the half-open byte offsets of the row's own tokens."""
    if count(row) <= max_tokens:
        return row
    if keep == "start":
        kept = row.encode()[: spans[max_tokens - 1][1]].decode(errors="ignore")
    else:
        kept = row.encode()[spans[-max_tokens - 1][1] :].decode(errors="ignore")
    while count(kept) > max_tokens:
        kept = kept[:-1] if keep == "start" else kept[1:]
    return kept


def check_kept(row, kept, max_tokens, keep, count, spans):
    """The cut is the reference's or, where the row's tokens mislead, one that fills the limit."""
    if kept != reference_truncate(row, max_tokens, keep, count, spans):
        size = len(kept) + 1
        longer = row[:size] if keep == "start" else row[-size:]
        context = f"{row[:300]!a} cut to {max_tokens} at its {keep} gives {kept[:300]!a}"
        assert kept == (longer[:-1] if keep == "start" else longer[1:]), context
        assert count(kept) <= max_tokens < count(longer), context


def check_truncate(rows, max_tokens, tokenizer, count, spans_of=None):
    """`spans_of` locates a row's tokens. By default the tokenizer itself does."""
    spans_of = spans_of or (lambda row: tokenizer.encode_with_offsets(row)[1])
    spans = [spans_of(row) for row in rows]
    for keep in ("start", "end"):
        actual = compute.truncate(pa.array(rows), max_tokens, keep=keep, tokenizer=tokenizer)
        for row, kept, row_spans in zip(rows, actual.to_pylist(), spans, strict=True):
            check_kept(row, kept, max_tokens, keep, count, row_spans)


def check_row_chunks(row, chunks, max_tokens, overlap, count):
    context = f"{row[:300]!a} in chunks of {max_tokens} with overlap {overlap}"
    if not row:
        assert chunks == []
        return
    assert (chunks[0]["start"], chunks[-1]["end"]) == (0, len(row)), context
    assert len(chunks) == 1 or count(row) > max_tokens, context
    for chunk in chunks:
        assert chunk["text"] == row[chunk["start"] : chunk["end"]] != "", (chunk, context)
        assert chunk["token_count"] == count(chunk["text"]) <= max_tokens, (chunk, context)
    for left, right in pairwise(chunks):
        assert left["start"] < right["start"] <= left["end"] < right["end"], (left, right, context)
        shared = row[right["start"] : left["end"]]
        assert not shared or count(shared) <= overlap, (left, right, context)


def check_chunk(rows, max_tokens, overlap, boundary, tokenizer, count):
    """A row may be refused only for a character that is over the limit by itself."""
    for row in rows:
        try:
            chunks = compute.chunk(
                pa.array([row]), max_tokens, overlap=overlap, boundary=boundary, tokenizer=tokenizer
            )
        except ValueError as error:
            at = int(re.search(r"character (\d+) of row 0", str(error))[1])
            assert count(row[at]) > max_tokens, f"{row[:300]!a}: {error}"
        else:
            check_row_chunks(row, chunks[0].as_py(), max_tokens, overlap, count)
