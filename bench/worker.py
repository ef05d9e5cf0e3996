"""What runs in the fresh process of one measurement."""

import gc
import pickle
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from bench.datasets import Dataset, read_column

Figures = dict[str, Any]
Operation = Callable[[Any], Any]


@dataclass(frozen=True)
class Case:
    """One input, and the digest that a job must report for it, if there is a right answer."""

    dataset: Dataset
    tokenizer: str
    expected: str | None
    # The column to read if not the dataset's text, such as its ids.
    source: Path | None = None

    def column(self) -> pl.Series:
        return read_column(self.source or self.dataset.path)


class MemoryMeter:
    """Resident memory in MB, relative to when the meter was made. NaN except on Linux."""

    def __init__(self) -> None:
        # The first query pages in Polars' own code, which is no contender's doing.
        pl.DataFrame({"text": [""]}).select(pl.col("text").str.len_bytes())
        if sys.platform == "linux":
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        self.baseline = self._read("VmRSS")

    def added(self) -> float:
        return self._read("VmRSS") - self.baseline

    def peak_added(self) -> float:
        return self._read("VmHWM") - self.baseline

    @staticmethod
    def _read(field: str) -> float:
        if sys.platform != "linux":
            return float("nan")
        (kibibytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
        return int(kibibytes) * 1024 / 1e6


@dataclass(frozen=True)
class Passes:
    """The usual job: time the load, a first pass over unseen text, and a second pass.

    `prepare` turns the column into the contender's input, and `digest` condenses its output;
    neither is timed. `load` takes the tokenizer's name, imports the library and returns the
    operation. Its time includes one tiny call, so that lazy loading stays out of the first pass.
    """

    prepare: Callable[[pl.Series], Any]
    load: Callable[[str], Operation]
    digest: Callable[[Any], str]
    second_pass: bool = True

    def __call__(self, case: Case) -> Figures:
        column = case.column()
        tiny_row = "Load" if column.dtype == pl.String else [0]
        tiny = self.prepare(pl.Series(column.name, [tiny_row], dtype=column.dtype))
        data = self.prepare(column)
        gc.freeze()  # Nobody pays for collections that walk the prepared input.
        memory = MemoryMeter()

        start = time.perf_counter()
        operation = self.load(case.tokenizer)
        operation(tiny)
        figures: Figures = {"load": time.perf_counter() - start, "load_memory": memory.added()}

        cpu_start, start = time.process_time(), time.perf_counter()
        result = operation(data)
        figures["first"] = time.perf_counter() - start
        figures["cpu"] = time.process_time() - cpu_start
        figures["memory"] = memory.peak_added()
        figures["peak_memory"] = memory.baseline + figures["memory"]
        figures["digest"] = self.digest(result)
        del result

        if self.second_pass:
            start = time.perf_counter()
            result = operation(data)
            figures["second"] = time.perf_counter() - start
            if self.digest(result) != figures["digest"]:
                raise RuntimeError("the second pass gave another result than the first")
        return figures


def main() -> None:
    """Call the function pickled on standard input, and pickle its figures to the file named."""
    job = pickle.load(sys.stdin.buffer)
    Path(sys.argv[1]).write_bytes(pickle.dumps(job()))
