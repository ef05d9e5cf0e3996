"""Put a job of shards through accidents, finish it, and keep each result as `after-*`.

The arguments are the number of rounds and then the command's, which must write to `out`. Each run
is a fork, which spares it the imports.
"""

import io
import json
import os
import random
import resource
import signal
import sys
import time
from pathlib import Path

import pyarrow.json
import pyarrow.parquet  # noqa: F401

import polars_tokenizer as tokens
from polars_tokenizer._cli import main

ROUNDS, *ARGUMENTS = sys.argv[1:]
OUT = Path("out")


def start(*flags, prepare=lambda: None):
    if process := os.fork():
        return process
    status = 99
    try:
        sys.stdout = io.StringIO()
        prepare()
        status = main([*ARGUMENTS, *flags])
    finally:
        os._exit(status)


def wait(process):
    return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])


def finish(name):
    if (OUT / "manifest.json").exists():
        for shard in json.loads((OUT / "manifest.json").read_text())["shards"]:
            assert all((OUT / file["name"]).exists() for file in shard["files"])
    assert wait(start()) == 0
    OUT.rename(f"after-{name}")


def kill_at_step(steps):
    """Die just before one of the calls that change the folder."""

    def hook(event, _):
        nonlocal steps
        if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir"):
            steps -= 1
            if steps < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def fill_disk_at(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def one_round(number):
    rng = random.Random(number)
    assert wait(start(prepare=lambda: kill_at_step(rng.randrange(30)))) == -signal.SIGKILL
    process = start()
    time.sleep(rng.random() * 0.2)
    os.kill(process, signal.SIGKILL)
    wait(process)
    wait(start(prepare=lambda: kill_at_step(rng.randrange(60))))
    finish(f"kills-{number}")

    assert wait(start(prepare=lambda: fill_disk_at(rng.randrange(3000)))) == 1
    assert not list(OUT.glob(".*.tmp"))
    finish(f"full-disk-{number}")

    runs = [("--part", f"{part}/3") for part in rng.sample(range(3), 3)] + [()] * (number % 2)
    assert [wait(process) for process in [start(*flags) for flags in runs]] == [0] * len(runs)
    finish(f"parts-{number}")


tokens.get_tokenizer("r50k_base").count("")
for number in range(int(ROUNDS)):
    one_round(number)
