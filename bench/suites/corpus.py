"""From a file of source code to flat ids on disk, against gigatoken's `encode_files`.

Each run is a whole process with every thread, and its time includes starting Python. gigatoken's
ids are saved with `numpy.save`. Ours are also synced to disk. Every result must equal tiktoken's.
"""

import argparse
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from bench import corpora, datasets, oracle
from bench.cache import CACHE, cached, progress, rank_file
from bench.contenders import GIGATOKEN_PATTERNS
from bench.datasets import Dataset, read_column
from bench.options import Options, positive_int
from bench.protocol import Row, RunError

ON_REQUEST = True
FORMATS = ("jsonl", "parquet", "jsonl.zst")
GIGATOKEN = """
import sys, awkward, gigatoken, numpy
ranks, pattern, name, output = sys.argv[1:]
if name.endswith(".parquet"):
    source = gigatoken.ParquetFileSource([name], column="text")
else:
    source = gigatoken.JsonlFileSource([name], field="text")
rows = gigatoken.Tokenizer.from_tiktoken(ranks, pattern).encode_files(source)
numpy.save(output, awkward.to_numpy(awkward.flatten(rows)))
"""
# A process starts with its parent's peak memory, so a small one stands between.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float


def add_arguments(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--copies",
        type=positive_int,
        metavar="N",
        help="instead, take the peak memory on one JSON Lines file of this many copies",
    )


def input_file(dataset: Dataset, suffix: str) -> Path:
    def write(path: Path) -> None:
        import pyarrow as pa

        table = pl.DataFrame({"text": read_column(dataset.path)}).with_row_index("id")
        if suffix == "parquet":
            table.write_parquet(path, row_group_size=1000)
        else:
            with pa.output_stream(str(path)) as file:
                for rows in table.iter_slices(1000):
                    file.write(rows.write_ndjson().encode())

    return cached(f"files/{dataset.name}.{suffix}", write)


def flat_digest(dataset: Dataset, tokenizer: str) -> str:
    def write(path: Path) -> None:
        encode, hashed = oracle.tiktoken_encoding(tokenizer).encode_ordinary, hashlib.sha256()
        for text in read_column(dataset.path):
            hashed.update(np.array(encode(text), np.uint32).data)
        path.write_text(json.dumps(hashed.hexdigest()))

    path = cached(f"answers/flat-{tokenizer}-{dataset.sha256[:24]}", write)
    return str(json.loads(path.read_text()))


def timed(arguments: list[str], expected: str | None) -> Run:
    """Run Python in a new folder. `expected` is the digest of the ids in its .npy files."""
    variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode")}
    # What an earlier run left unwritten would be written during this one.
    os.sync()
    with tempfile.TemporaryDirectory(dir=CACHE / "files") as folder:
        command = [sys.executable, "-S", "-c", METER, sys.executable, *arguments]
        start = time.perf_counter()
        process = subprocess.run(
            command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, check=True
        )
        seconds = time.perf_counter() - start
        hashed = hashlib.sha256()
        for path in sorted(Path(folder).rglob("*.npy")) if expected else ():
            if not path.name.endswith(".offsets.npy"):
                hashed.update(np.load(path, mmap_mode="r").astype(np.uint32, copy=False).data)
    if expected and hashed.hexdigest() != expected:
        raise RunError(f"wrong ids from {arguments[-4:]}")
    return Run(seconds, int(process.stdout) * 1024 / 1e6)


def our_commands(path: Path, tokenizer: str) -> dict[str, list[str]]:
    ours = ["-m", "polars_tokenizer"]
    return {
        "encode -o": [*ours, "encode", str(path), "-t", tokenizer, "-o", "ids.npy"],
        "encode --shards": [*ours, "encode", str(path), "-t", tokenizer, "--shards", "shards"],
        "count": [*ours, "count", str(path), "-t", tokenizer],
    }


def compare(dataset: Dataset, tokenizer: str, suffix: str, pairs: int) -> Iterator[Row]:
    path, expected = input_file(dataset, suffix), flat_digest(dataset, tokenizer)
    peer = [str(rank_file(tokenizer)), GIGATOKEN_PATTERNS[tokenizer], str(path), "ids.npy"]
    commands = {"gigatoken": ["-c", GIGATOKEN, *peer], **our_commands(path, tokenizer)}
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    progress(f"  {path.name} {tokenizer}")
    for index in range(pairs):
        for name in reversed(commands) if index % 2 else commands:
            runs[name].append(timed(commands[name], None if name == "count" else expected))
    for name, own in runs.items():
        leads = [b.seconds / a.seconds for a, b in zip(own, runs["gigatoken"], strict=True)]
        yield {
            "input": suffix,
            "input_mb": path.stat().st_size / 1e6,
            "contender": name,
            "seconds": statistics.median(run.seconds for run in own),
            "our_lead": statistics.median(leads) if name.startswith("encode") else None,
            "peak_mb": max(run.peak_mb for run in own),
            "tokenizer": tokenizer,
        }


def measure_memory(dataset: Dataset, tokenizer: str, copies: int) -> Iterator[Row]:
    """The copies make the caches look better than they are, so no time is given."""
    original = input_file(dataset, "jsonl")
    with tempfile.NamedTemporaryFile(dir=original.parent, suffix=".jsonl") as large:
        for _ in range(copies):
            with original.open("rb") as file:
                shutil.copyfileobj(file, large)
        large.flush()
        for name, command in our_commands(Path(large.name), tokenizer).items():
            peak = timed(command, None).peak_mb
            yield {"input_mb": large.tell() / 1e6, "contender": name, "peak_mb": peak}


def run(options: Options) -> Iterator[Row]:
    dataset = datasets.corpus(corpora.LARGE, corpora.LARGE_MEGABYTES)
    for tokenizer in options.tokenizer:
        if options.copies:
            yield from measure_memory(dataset, tokenizer, options.copies)
            continue
        for suffix in FORMATS:
            yield from compare(dataset, tokenizer, suffix, options.pairs)
