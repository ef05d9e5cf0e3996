"""The open tokenizers' real files on real text: a sample, or all of it with --sweep."""

from functools import lru_cache

import pytest

import polars_tokenizer as tokens
from bench import corpora, datasets
from bench.open_oracle import reference_ids, reference_tokenizer
from support import assert_rows_equal
from tools.open_tokenizers import JSON_NAMES, MODEL_NAMES

SAMPLE_STRIDE = 100
load = lru_cache(maxsize=1)(tokens.Tokenizer.from_file)


@pytest.mark.parametrize("corpus", corpora.CORPORA)
@pytest.mark.parametrize("name", [*JSON_NAMES, *MODEL_NAMES])
def test_corpus(name, corpus, open_tokenizer_file, full_sweep):
    tokenizer = load(open_tokenizer_file(name))
    stride = 1 if full_sweep else SAMPLE_STRIDE
    dataset = datasets.dataset(f"{corpus}-every-{stride}", lambda: corpora.load(corpus)[::stride])
    texts, expected = datasets.read_column(dataset.path), reference_ids(dataset, name)
    ids = texts.tokens.encode(tokenizer)
    if not ids.equals(expected):
        assert_rows_equal(ids.to_list(), expected.to_list(), texts)
    if name in JSON_NAMES:
        sample = expected.gather_every(20)
        decoded = reference_tokenizer(name).decode_batch(sample.to_list(), False)
        assert_rows_equal(sample.tokens.decode(tokenizer).to_list(), decoded, decoded)
    assert texts.tokens.count(tokenizer).equals(expected.list.len())
