"""The protocol: a fresh process per measurement, alternating runs, and medians of paired ratios.

The oracle's answer is fixed before anything is timed, and every timed run must reproduce it. (A
check beforehand in the same process would warm the caches that the first pass is to find cold.)
"""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bench.cache import CACHE, CHECKOUT, Environment, progress
from bench.options import Options
from bench.worker import Case, Figures

Row = dict[str, Any]
THREAD_VARIABLES = ("POLARS_TOKENIZER_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")
# Seconds. Training takes far longer than the passes that `--timeout` is for.
TRAINING_TIMEOUT = 3600
# The checkout comes last on the path, so that it shadows no installed package of our import name.
BOOTSTRAP = f"import sys; sys.path.append({str(CHECKOUT)!r}); import bench.worker as w; w.main()"


class RunError(Exception):
    """A measurement failed, ran out of time or gave a wrong result."""


@dataclass(frozen=True)
class Contender:
    """A named job. The job is pickled, so it must be made of module-level functions."""

    name: str
    job: Callable[[Case], Figures]
    threads: int = 1
    environment: Environment | None = None
    # Runs only when `--peer` names it.
    on_request: bool = False
    # A peer that is known to be slightly off on some text keeps its time, and is marked.
    may_differ: bool = False


def in_fresh_process(
    job: Callable[[], Figures],
    timeout: float,
    threads: int = 1,
    environment: Environment | None = None,
) -> Figures:
    python = environment.python() if environment else sys.executable
    variables = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads))
    # However a contender was installed, its load time doesn't include compiling Python source.
    variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode")}
    if environment:
        variables.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "figures")
        try:
            process = subprocess.run(
                [python, "-c", BOOTSTRAP, output],
                input=pickle.dumps(job),
                capture_output=True,
                cwd=folder,
                env=variables,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise RunError(f"over {timeout:g} s") from None
        if process.returncode:
            message = process.stderr.decode(errors="replace").strip()
            progress(message)
            last_line = message.rpartition("\n")[2]
            raise RunError(f"exit status {process.returncode}: {last_line}")
        figures: Figures = pickle.loads(output.read_bytes())
    return figures


@dataclass
class Runs:
    """One contender's measurements of one case. After a failure it has no figures."""

    contender: Contender
    case: Case
    samples: list[Figures] = field(default_factory=list)
    failure: str | None = None
    differs: bool = False

    def measure(self, timeout: float) -> None:
        if self.failure:
            return
        who = self.contender
        try:
            job = partial(who.job, self.case)
            figures = in_fresh_process(job, timeout, who.threads, who.environment)
            if self.case.expected and figures["digest"] != self.case.expected:
                if not who.may_differ:
                    raise RunError("wrong result")
                self.differs = True
            self.samples.append(figures)
        except RunError as error:
            self.failure = f"{who.name}: {error}"
            self.samples.clear()

    def median(self, figure: str | Callable[[Figures], float], scale: float = 1) -> float | None:
        values = [figure(run) if callable(figure) else run[figure] for run in self.samples]
        return scale * statistics.median(values) if values else None

    def rate(self, amount: float, figure: str = "first") -> float | None:
        has_figure = self.samples and figure in self.samples[0]
        return self.median(lambda run: amount / run[figure]) if has_figure else None

    def mb_per_s(self, figure: str = "first") -> float | None:
        return self.rate(self.case.dataset.bytes / 1e6, figure)

    def ratios(self, other: "Runs", figure: str = "first") -> list[float]:
        """This contender's figure over the other's, round by round."""
        pairs = zip(self.samples, other.samples, strict=False)
        return [
            mine[figure] / theirs[figure]
            for mine, theirs in pairs
            if other is not self and figure in mine and figure in theirs
        ]

    def ratio(self, other: "Runs", figure: str = "first") -> float | None:
        ratios = self.ratios(other, figure)
        return statistics.median(ratios) if ratios else None


def alternate(entries: Sequence[Runs], rounds: int, timeout: float) -> None:
    """Measure each entry once a round, in an order that reverses, so that drift favours none."""
    names = ", ".join(runs.contender.name for runs in entries)
    progress(f"  {entries[0].case.dataset.name} {Path(entries[0].case.tokenizer).name}: {names}")
    for index in range(rounds):
        for runs in reversed(entries) if index % 2 else entries:
            runs.measure(timeout)


def compare(contenders: Iterable[Contender], case: Case, options: Options) -> list[Runs]:
    entries = [Runs(contender, case) for contender in contenders]
    alternate(entries, options.pairs, options.timeout)
    return entries


def chosen(peers: Iterable[Contender], options: Options) -> list[Contender]:
    if options.peer is None:
        return [peer for peer in peers if not peer.on_request]
    return [peer for peer in peers if peer.name in options.peer]


def provenance(*entries: Runs) -> Row:
    """The fields that end every row: what it was measured on, and what went wrong."""
    case = entries[0].case
    return {
        "tokenizer": case.tokenizer,
        "failure": "; ".join(runs.failure for runs in entries if runs.failure) or None,
        "runs": len(entries[0].samples),
        "dataset_bytes": case.dataset.bytes,
        "dataset_sha256": case.dataset.sha256,
    }


def throughput_rows(corpus: str, entries: Sequence[Runs]) -> Iterator[Row]:
    """A row per contender. `our_lead` is its time over that of the first entry, which is ours."""
    ours = entries[0]
    for runs in entries:
        leads = runs.ratios(ours)
        yield {
            "corpus": corpus,
            "contender": runs.contender.name + " (inexact)" * runs.differs,
            "first_mb_s": runs.mb_per_s(),
            "our_lead": runs.ratio(ours),
            "lead_range": f"{min(leads):.2f}–{max(leads):.2f}" if leads else None,
            "second_mb_s": runs.mb_per_s("second"),
            "our_second_lead": runs.ratio(ours, "second"),
            "load_ms": runs.median("load", 1e3),
            "added_mb": runs.median("memory"),
            **provenance(runs),
        }
