"""`encode_chat` with masks on one thread, against transformers without them."""

import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import polars as pl

from bench import corpora, datasets
from bench.contenders import US, import_ours
from bench.open_oracle import plain_file
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, Runs, alternate, chosen, compare, provenance
from bench.worker import Case, Figures, MemoryMeter

TOKENIZER = "qwen3"
CHATS, TURNS, TURN_CHARACTERS = 4000, 6, 400
# It has no generation block, and treats the turns after the last question differently.
TEMPLATE = """\
{% set state = namespace(question=0) %}
{% for message in messages %}
{% if message.role == 'user' %}{% set state.question = loop.index0 %}{% endif %}
{% endfor %}
{% for message in messages %}
<|im_start|>{{ message.role }}
{% if loop.index0 > state.question %}
<think>{{ message.reasoning_content }}</think>
{% endif %}
{{ message.content.split('</think>')[-1] | trim }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""


def chat_rows(count: int, turns: int) -> Iterator[str]:
    texts = cycle(
        text[start : start + TURN_CHARACTERS]
        for text in corpora.load("prose")
        for start in range(0, len(text), TURN_CHARACTERS)
    )
    for _ in range(count):
        pairs = zip(cycle(("user", "assistant")), islice(texts, turns))
        yield json.dumps([{"role": role, "content": text} for role, text in pairs])


def chat_case(count: int, turns: int) -> Case:
    dataset = datasets.dataset(f"chats-{count}x{turns}", partial(chat_rows, count, turns))
    return Case(dataset, TOKENIZER, None)


def expression(case: Case) -> Any:
    tokens = import_ours()
    tokenizer = tokens.Tokenizer.from_file(plain_file(case.tokenizer))
    return tokens.encode_chat("text", tokenizer, template=TEMPLATE)


def time_ours(case: Case) -> Figures:
    frame = pl.DataFrame({"text": [json.loads(row) for row in case.column()]})
    encode = expression(case)
    frame.head(1).select(encode)
    start = time.perf_counter()
    result = frame.select(encode)
    seconds = time.perf_counter() - start
    ids = result["text"].struct["input_ids"].explode()
    return {"first": seconds, "digest": digest_counts(ids)}


def time_transformers(case: Case) -> Figures:
    from transformers import PreTrainedTokenizerFast

    kind: Any = PreTrainedTokenizerFast
    tokenizer = kind(tokenizer_file=str(plain_file(case.tokenizer)), chat_template=TEMPLATE)
    encode = partial(tokenizer.apply_chat_template, tokenize=True, return_dict=False)
    chats = [json.loads(row) for row in case.column()]
    encode(chats[:1])
    start = time.perf_counter()
    rows = encode(chats)
    seconds = time.perf_counter() - start
    return {"first": seconds, "digest": digest_counts(id for row in rows for id in row)}


def stream(copies: int, case: Case) -> Figures:
    """Go from Parquet to Parquet, in the empty folder that a measurement runs in."""
    paths = [Path(f"{index}.parquet") for index in range(copies)]
    frame, encode = case.column().to_frame(), expression(case)
    for path in paths:
        frame.write_parquet(path)
    frame.head(1).select(encode)
    memory = MemoryMeter()
    pl.scan_parquet(paths).select(encode).sink_parquet("out.parquet", row_group_size=CHATS)
    return {"memory": memory.peak_added()}


OURS = Contender(US, time_ours)
PEERS = (Contender("transformers", time_transformers),)


def run(options: Options) -> Iterator[Row]:
    case = chat_case(CHATS, TURNS)
    ours, *peers = compare([OURS, *chosen(PEERS, options)], case, options)
    for runs in (ours, *peers):
        if runs.samples and ours.samples and runs.samples[0]["digest"] != ours.samples[0]["digest"]:
            runs.failure = f"{runs.contender.name}: other ids than ours"
        yield {
            "workload": f"{CHATS:,} chats of {TURNS} turns: {runs.contender.name}",
            "ms": runs.median("first", 1e3),
            "our_lead": runs.ratio(ours),
            **provenance(runs),
        }

    short, long = (Runs(OURS, chat_case(20, turns)) for turns in (100, 1000))
    alternate([short, long], options.pairs, options.timeout)
    yield {
        "workload": "20 chats of 1,000 turns, against 100 turns",
        "ms": long.median("first", 1e3),
        "growth": long.ratio(short),
        **provenance(long, short),
    }

    for copies in (10, 40):
        runs = Runs(Contender(US, partial(stream, copies)), case)
        alternate([runs], 1, options.timeout)
        yield {
            "workload": f"streaming {copies * CHATS:,} chats",
            "added_mb": runs.median("memory"),
            **provenance(runs),
        }
