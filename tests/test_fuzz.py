"""A fixed sample of the fuzzer's cases, which also keeps the harness working."""

import fuzz
from polars_tokenizer._native import split


def test_the_first_cases(set_threads):
    before = split.cpu_path()
    try:
        assert sum(fuzz.run_case(seed) for seed in range(150)) > 0
    finally:
        split.use_cpu_path(before)
