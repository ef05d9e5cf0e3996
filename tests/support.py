"""Helpers that the tests and the fuzzer share."""

import ctypes
import mmap
import os
import subprocess
import sys
import textwrap
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

import polars_tokenizer as tokens
from polars_tokenizer._native.split import splitter

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
VOCABULARIES = ["o200k_base", "cl100k_base", "p50k_base", "r50k_base"]


def assert_rows_equal(actual, expected, rows):
    """Fail on the first row that differs, without a diff of two huge lists."""
    assert len(actual) == len(expected)
    for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert got == wanted, (
            f"row {index} on {splitter.cpu_path()}: {rows[index][:300]!a} gives "
            f"{got!s:.300}, not {wanted!s:.300}"
        )


def assert_exact(rows, vocabulary, ids):
    """Counting and encoding `rows` gives `ids` on every CPU path, and decoding gives them back."""
    array = pa.array(rows, pa.large_string())
    counts = [len(row) for row in ids]
    wanted = pa.array(ids, pa.large_list(pa.uint32()))
    before = splitter.cpu_path()
    try:
        for path in splitter.cpu_paths():
            splitter.use_cpu_path(path)
            assert_rows_equal(tokens.compute.count(array, vocabulary).to_pylist(), counts, rows)
            encoded = tokens.compute.encode(array, vocabulary)
            if not encoded.equals(wanted):
                assert_rows_equal(encoded.to_pylist(), ids, rows)
    finally:
        splitter.use_cpu_path(before)
    assert_rows_equal(tokens.compute.decode(wanted, vocabulary).to_pylist(), rows, rows)


def fenced_buffer(data, *, at_end=True):
    """An Arrow buffer that ends (or starts) at an unreadable page, so that an overread crashes."""
    page = mmap.PAGESIZE
    room = -(-len(data) // page) * page
    memory = mmap.mmap(-1, room + 2 * page)
    start = page + (room - len(data) if at_end else 0)
    memory[start : start + len(data)] = data
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for fence in (address, address + page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence), ctypes.c_size_t(page), 0) == 0
    return pa.foreign_buffer(address + start, len(data), base=memory)


def fenced_array(values, arrow_type, *, at_end=True):
    """A string or binary array of these bytes, unvalidated, in buffers without padding."""
    offsets = pa.array([0, *accumulate(map(len, values))], pa.int32()).buffers()[1]
    parts = [offsets.to_pybytes()[: 4 * (len(values) + 1)], b"".join(values)]
    buffers = [fenced_buffer(part, at_end=at_end) for part in parts]
    return pa.Array.from_buffers(arrow_type, len(values), [None, *buffers])


def run_python(*arguments, cwd=None, **environment):
    """Run a fresh interpreter that imports the same build of the package as this one."""
    path = [os.environ.get("PYTHONPATH"), str(Path(tokens.__file__).parents[1])]
    defaults = {"PYTHONPATH": os.pathsep.join(filter(None, path))}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **defaults, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )


def output_of(code, **environment):
    """What `code` prints in a fresh interpreter, where it must succeed."""
    result = run_python("-c", textwrap.dedent(code), **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
