"""The `entropy-tokenizer` package: its environment, and the model that it trains, with the time."""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from bench import datasets
from bench.cache import CACHE, Environment, cached
from bench.datasets import Dataset, read_column
from bench.options import Options
from bench.protocol import TRAINING_TIMEOUT, RunError, in_fresh_process
from bench.worker import Figures, MemoryMeter

NAME = "entropy-tokenizer"
VERSION = "0.1.1"
VOCAB_SIZE = 8192
MEGABYTES = 1


@dataclass(frozen=True)
class Training:
    model: Path
    figures: Figures


def environment(options: Options) -> Environment:
    peer = Environment(NAME, (f"{NAME}=={VERSION}",), options.python312)
    try:
        peer.python()
    except (OSError, CalledProcessError) as error:
        raise RunError(f"{NAME} needs Python 3.12; name it with --python312 ({error})") from None
    return peer


def tokenizer_class() -> Any:
    return import_module("entropy_tokenizer").EOTTokenizer


def training_set(options: Options) -> Dataset:
    return datasets.corpus(options.corpus[0], min(MEGABYTES, options.megabytes))


def as_document(dataset: Dataset) -> str:
    """The package trains on one string."""
    return "\n".join(read_column(dataset.path))


def time_training(train: Callable[[], Any]) -> tuple[Any, Figures]:
    """The tokenizer that `train` returns, and what it cost."""
    memory = MemoryMeter()
    cpu_start, start = time.process_time(), time.perf_counter()
    tokenizer = train()
    return tokenizer, {
        "seconds": time.perf_counter() - start,
        "cpu": time.process_time() - cpu_start,
        "peak_memory": memory.baseline + memory.peak_added(),
        "vocab_size": tokenizer.vocab_size,
    }


def _train(dataset: Dataset, vocab_size: int, model: Path) -> Figures:
    text = as_document(dataset)
    tokenizer, figures = time_training(
        partial(tokenizer_class(), text, vocab_size, show_progress=False, check_quality=False)
    )
    tokenizer.save(str(model))
    return figures


def training(options: Options, vocab_size: int = VOCAB_SIZE, *, again: bool = False) -> Training:
    """The package's run on the training set. It takes minutes, so it is kept."""
    dataset, peer = training_set(options), environment(options)

    def write(folder: Path) -> None:
        folder.mkdir()
        job = partial(_train, dataset, vocab_size, folder / "model.json")
        figures = in_fresh_process(job, TRAINING_TIMEOUT, environment=peer)
        (folder / "figures.json").write_text(json.dumps(figures))

    name = f"models/{NAME}-{VERSION}-{vocab_size}-{dataset.sha256[:12]}"
    if again:
        shutil.rmtree(CACHE / name, ignore_errors=True)
    folder = cached(name, write)
    return Training(folder / "model.json", json.loads((folder / "figures.json").read_text()))
