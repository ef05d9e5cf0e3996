"""Results as Markdown tables and as data files, with the environment that they came from."""

import math
import os
import platform
import re
from collections.abc import Callable
from datetime import UTC, datetime
from importlib import import_module, metadata
from pathlib import Path

import polars as pl

from bench.cache import replacing
from bench.contenders import import_ours
from bench.protocol import Row

ONLY_IN_FILES = ("runs", "dataset_bytes", "dataset_sha256")
WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".json": pl.DataFrame.write_json,
    ".csv": pl.DataFrame.write_csv,
    ".parquet": pl.DataFrame.write_parquet,
}


def describe_environment() -> Row:
    """Runs in a worker, so that it describes the package that the workers import."""
    package = import_ours()
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "cpu": models[0] if models else platform.machine(),
        "cores": os.cpu_count(),
        "platform": platform.platform(),
        "python": platform.python_version(),
        "version": package.__version__,
        "cpu_path": import_module(f"{package.__name__}._native.split.splitter").cpu_path(),
        **{name: metadata.version(name) for name in ("polars", "pyarrow", "tiktoken", "gigatoken")},
    }


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
    if isinstance(value, int):
        return f"{value:,}"
    return re.sub(r"[|<\\]", r"\\\g<0>", str(value))


def markdown(rows: list[Row]) -> str:
    """A table with a column for each field that some row fills."""
    columns = []
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        cells = list(map(_cell, values))
        if any(cells) and name not in ONLY_IN_FILES:
            width = max(map(len, [name, *cells]))
            is_text = any(isinstance(value, str) for value in values)
            rule = "-" * width if is_text else "-" * (width - 1) + ":"
            pad = str.ljust if is_text else str.rjust
            columns.append([pad(cell, width) for cell in (name, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def write_records(rows: list[Row], environment: Row, path: Path) -> None:
    """One flat record per row, each with the environment, in the format of the path's suffix."""
    frame = pl.DataFrame(rows, infer_schema_length=None).with_columns(
        pl.lit(value).alias(f"env_{name}") for name, value in environment.items()
    )
    with replacing(path) as scratch:
        WRITERS[path.suffix.lower()](frame, scratch)
