"""A signal stops a long call, and the tokenizer stays usable.

Each call would run for minutes, so one that ignored the signal would meet the helper's timeout.
"""

import pytest

from support import output_of

SET_UP = """
import os, signal, threading
import polars as pl, pyarrow as pa
import polars_tokenizer as tokens
from polars_tokenizer import compute

tokenizer = tokens.get_tokenizer()
text = "many words, " * 800_000
column = pa.chunked_array([pa.array([text])] * 10_000)
series = pl.Series([text]).new_from_index(0, 10_000)

def signal_soon(number):
    threading.Timer(0.5, os.kill, (os.getpid(), number)).start()
"""


@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c(threads):
    calls = [
        "compute.count(column)",
        "compute.chunk(pa.array(['a' * 500_000]), 9_000, overlap=8_999)",
        "tokenizer.count_batch([text] * 10_000)",
        "series.tokens.count()",
        "series.to_frame('text').lazy().select(tokens.count('text')).collect(engine='streaming')",
    ]
    code = f"""{SET_UP}
for call in {calls!r}:
    try:
        signal_soon(signal.SIGINT)
        try:
            # An interrupt that leaves `eval` itself makes Python exit by SIGINT in the end.
            eval("lambda: " + call)()
        finally:
            # Polars may leave the KeyboardInterrupt to the next line of Python.
            threading.Event().wait(0.05)
    except KeyboardInterrupt:
        print(tokenizer.count("Hello, world!"), series[:1].tokens.count()[0], end=" ")
"""
    assert output_of(code, POLARS_TOKENIZER_THREADS=threads).split() == ["4", "2400001"] * 5


def test_a_handler_runs_during_the_call_and_its_error_comes_out():
    code = f"""{SET_UP}
seen = []

def handle(number, frame):
    seen.append(tokenizer.count(text))
    if len(seen) == 2:
        raise TimeoutError("enough")
    signal_soon(signal.SIGTERM)

signal.signal(signal.SIGTERM, handle)
signal_soon(signal.SIGTERM)
try:
    compute.count(column)
except TimeoutError as error:
    print(error, seen)
"""
    assert output_of(code) == "enough [2400001, 2400001]"


def test_a_query_outlives_a_ctrl_c_that_is_handled():
    code = f"""{SET_UP}
signal.signal(signal.SIGINT, lambda number, frame: print("handled", end=" "))
threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
total = series[:30].tokens.total()
threading.Event().wait(0.2)
print(total)
"""
    assert output_of(code) == f"handled {30 * 2400001}"
