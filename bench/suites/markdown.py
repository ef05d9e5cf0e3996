"""`chunk(512, boundary="markdown")` on real documents, on one thread, with each one's bad cuts."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from bench import corpora, datasets, oracle
from bench.contenders import US, as_frame, as_list, load_expression
from bench.options import Options
from bench.protocol import Contender, Row, chosen, compare, throughput_rows
from bench.worker import Case, Operation, Passes

MAX_TOKENS = 512
LEAVES = {"paragraph_open", "fence", "code_block", "html_block", "table_open"}


def load_splitter(tokenizer: str) -> Operation:
    from semantic_text_splitter import MarkdownSplitter

    model = {"cl100k_base": "gpt-4", "o200k_base": "gpt-4o"}.get(tokenizer)
    if model:
        splitter = MarkdownSplitter.from_tiktoken_model(model, MAX_TOKENS)
    else:
        encode = oracle.tiktoken_encoding(tokenizer).encode_ordinary
        splitter = MarkdownSplitter.from_callback(lambda text: len(encode(text)), MAX_TOKENS)
    return lambda texts: [splitter.chunks(text) for text in texts]


def load_langchain(tokenizer: str) -> Operation:
    from langchain_text_splitters import MarkdownTextSplitter

    encode = oracle.tiktoken_encoding(tokenizer).encode_ordinary
    splitter = MarkdownTextSplitter(
        chunk_size=MAX_TOKENS, chunk_overlap=0, length_function=lambda text: len(encode(text))
    )
    return lambda texts: [splitter.split_text(text) for text in texts]


def count_chunks(rows: Any) -> str:
    return str(sum(map(len, rows)))


load_ours = partial(load_expression, "chunk", max_tokens=MAX_TOKENS, boundary="markdown")
OURS = Contender(US, Passes(as_frame, load_ours, count_chunks))
LOADERS = {"semantic-text-splitter": load_splitter, "langchain": load_langchain}
PEERS = tuple(
    Contender(name, Passes(as_list, load, count_chunks, second_pass=False))
    for name, load in LOADERS.items()
)


def judge(texts: list[str], rows: list[list[str]], tokenizer: str) -> Row:
    """Count bad cuts by a CommonMark parser's blocks, ignoring whitespace at a chunk's end."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    encode = oracle.tiktoken_encoding(tokenizer).encode_ordinary
    on_heading = divided = 0
    for text, chunks in zip(texts, rows, strict=True):
        cuts = [0]
        for chunk in map(str.strip, chunks[:-1]):
            cuts.append(text.index(chunk, cuts[-1]) + len(chunk))
        lines = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]
        for token in parser.parse(text):
            if token.map is None or token.type not in {*LEAVES, "heading_open"}:
                continue
            start = lines[token.map[0]]
            block = text[start : lines[token.map[1]]]
            stop = start + len(block.rstrip())
            inside = cuts[bisect_right(cuts, start) : bisect_right(cuts, stop)]
            if token.type == "heading_open":
                on_heading += stop in inside
            elif inside and inside[0] < stop:
                divided += len(encode(block)) <= MAX_TOKENS
    return {"chunks": sum(map(len, rows)), "end_on_heading": on_heading, "divided": divided}


def chunk_texts(name: str, case: Case) -> Any:
    if name != US:
        return LOADERS[name](case.tokenizer)(as_list(case.column()))
    rows = load_ours(case.tokenizer)(as_frame(case.column()))
    return [[chunk["text"] for chunk in row] for row in rows.to_list()]


def documents() -> Iterator[tuple[str, datasets.Dataset]]:
    ours = [path.read_text("utf-8") for path in sorted(Path(__file__).parents[2].glob("docs/*.md"))]
    name = f"markdown-ours-{datasets.digest_texts(ours)[:12]}"
    yield "our docs", datasets.dataset(name, lambda: ours)
    files = corpora.read("nodejs-doc", "*.md", "*.md.gz")
    yield "nodejs-doc", datasets.dataset("markdown-nodejs-doc", lambda: map(bytes.decode, files))


def run(options: Options) -> Iterator[Row]:
    for tokenizer, (corpus, dataset) in product(options.tokenizer, documents()):
        case = Case(dataset, tokenizer, None)
        contenders = [OURS, *chosen(PEERS, options)]
        speeds = throughput_rows(corpus, compare(contenders, case, options))
        for contender, speed in zip(contenders, speeds, strict=True):
            cuts = judge(as_list(case.column()), chunk_texts(contender.name, case), tokenizer)
            yield {"corpus": corpus, "contender": contender.name, **cuts, **speed}
