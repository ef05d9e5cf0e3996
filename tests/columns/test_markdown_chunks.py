"""Chunks that follow Markdown's structure, and cuts that spare clusters and avoid blank chunks."""

import json
import random
import re
from itertools import accumulate

import pyarrow as pa
import pytest
import regex
from markdown_it import MarkdownIt

from cutting_checks import check_row_chunks
from polars_tokenizer import _cli, compute

PARSER = MarkdownIt("commonmark").enable("table")
LEAVES = {"paragraph_open", "fence", "code_block", "html_block", "table_open"}
BLOCKS = [
    "# One",
    "## Two ##",
    "   ### Three *b*",
    "Under\n===",
    "Two\nlines\n---",
    "#no heading",
    "It rained. We stayed in\nand read all day.",
    "A long one goes on. " * 12,
    "```sh\n# comment\n\nls -l\n```",
    "~~~\n```\n# inside\n\n~~~",
    "````md\n```\n\n# inside\n```\n````",
    "- item\n\n  ```\n  # code\n\n  x\n  ```\n- next\n  1. deep\n  2. deeper",
    "> quote\nlazy\n> ```\n> # code\n>\n> ```",
    "\n    # indented\n\n\tcode",
    "<!-- note\n\n# hidden\n-->",
    "<div>\n# hidden\n</div>\n",
    "<pre>\n\n# hidden\n</pre>",
    "\n| a | b |\n|---|:-:|\n| 1 | 2 |\n| 3 | 4 |\n",
    "***",
]


def chunks_of(row, limit, boundary="markdown", **options):
    rows = pa.array([row])
    return compute.chunk(rows, limit, boundary=boundary, tokenizer="cl100k_base", **options)[
        0
    ].as_py()


def count(text):
    return compute.count(pa.array([text]), tokenizer="cl100k_base")[0].as_py()


def parsed_blocks(row):
    """Each block's token, the token after it and its place in the row."""
    starts = [0, *(match.end() for match in re.finditer("\n", row)), len(row)]
    tokens = PARSER.parse(row)
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type in LEAVES or token.type == "heading_open":
            yield token, following, starts[token.map[0]], starts[token.map[1]]


@pytest.mark.parametrize("seed", range(60))
def test_blocks_and_headings_are_commonmarks(seed):
    rng = random.Random(seed)
    row = "".join(rng.choice(BLOCKS) + rng.choice(["\n", "\n\n"]) for _ in range(25))
    row += rng.choice(["The end.", "```\n# unclosed\n\nfence"])
    row = row.replace("\n", rng.choice(["\n", "\r\n"]))
    limit, overlap = rng.choice([24, 40, 90]), rng.choice([0, 0, 8])
    chunks = chunks_of(row, limit, overlap=overlap)
    check_row_chunks(row, chunks, limit, overlap, count)
    blocks = list(parsed_blocks(row))
    for chunk in chunks:
        above = {}
        for index, (token, inline, start, stop) in enumerate(blocks):
            if token.type != "heading_open":
                assert not start < chunk["end"] < stop or count(row[start:stop]) > limit
                continue
            if start <= chunk["start"] and token.level == 0:
                above = {tag: title for tag, title in above.items() if tag < token.tag}
                above[token.tag] = inline.content.split()
            if start < chunk["end"] and not row[stop : chunk["end"]].strip():
                assert count(row[chunk["start"] : blocks[index + 1][3]]) > limit
        assert [title.split() for title in chunk["headings"]] == list(above.values())


def test_a_heading_starts_its_chunk():
    first = "The ferry leaves at nine every day.\n\n"
    second = "## Refunds\n\nRefunds are paid within ten days of a request."
    found = [(chunk["text"], chunk["headings"]) for chunk in chunks_of(first + second, 16)]
    assert found == [(first, []), (second, ["Refunds"])]


def test_front_matter_is_one_block_and_no_heading():
    front = "---\ntitle: A\n\n# note\nkind: b\n---\n"
    chunks = chunks_of(front + "Some words follow it. " * 3, count(front) + 3)
    assert chunks[0]["text"] == front
    assert not any(chunk["headings"] for chunk in chunks)


def test_a_long_heading_is_cut_short():
    assert chunks_of("# " + "猫" * 400, 5000)[0]["headings"] == ["猫" * 341]


@pytest.mark.parametrize("boundary", ["text", "markdown"])
@pytest.mark.parametrize("overlap", [0, 7])
def test_clusters_that_fit_stay_whole(boundary, overlap):
    rng = random.Random(0)
    row = "".join(rng.choices(["👩‍👩‍👧‍👦", "🇮🇳", "e\u0301\u0323", "ที่", "👍🏽", "x"], k=200))
    allowed = {0, *accumulate(map(len, regex.findall(r"\X", row)))}
    for limit in range(20, 30):
        chunks = chunks_of(row, limit, boundary, overlap=overlap)
        check_row_chunks(row, chunks, limit, overlap, count)
        assert {chunk[edge] for chunk in chunks for edge in ("start", "end")} <= allowed


@pytest.mark.parametrize("boundary", ["text", "markdown"])
def test_no_chunk_is_needlessly_whitespace(boundary):
    for words in range(2, 20):
        row = " go" * words + "\n"
        assert all(chunk["text"].strip() for chunk in chunks_of(row, 4, boundary))


def test_the_command_writes_headings(tmp_path):
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text(json.dumps({"text": "# A\n\nOne two three.\n\n## B\n\nFour five six."}))
    options = ["--max-tokens", "9", "--boundary", "markdown", "-o", str(output)]
    assert _cli.main(["chunk", str(source), *options]) == 0
    found = [json.loads(line)["headings"] for line in output.read_text().splitlines()]
    assert found == [["A"], ["A", "B"]]
