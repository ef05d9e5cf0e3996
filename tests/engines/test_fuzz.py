"""A fixed sample of the fuzzer's cases, which also keeps the harness working."""

import fuzz
from polars_tokenizer._native.split import splitter


def test_the_first_cases(set_threads):
    before = splitter.cpu_path()
    try:
        assert sum(fuzz.run_case(seed) for seed in range(150)) > 0
    finally:
        splitter.use_cpu_path(before)
