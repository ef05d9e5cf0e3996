"""Encoding and decoding held-out text on one thread, with a model that entropy-tokenizer trained.

Every contender's ids must spell the text. In dense and greedy mode, each row must also have as
many as ours; in likely mode they differ, because only ours is the exact optimum. `tokenizers` runs
our export of the model. The last row's `our_lead` is the speedup of two Python threads over one.
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from bench import datasets, entropy_peer
from bench.contenders import TOKENIZERS, US, as_arrow, as_halves, as_list, import_ours
from bench.datasets import Dataset, digest_texts, read_column, write_column
from bench.options import Options
from bench.oracle import digest_counts
from bench.protocol import Contender, Row, RunError, Runs, compare, throughput_rows
from bench.worker import Case, Operation, Passes

MODES = ("likely", "dense", "greedy")
VOCAB_SIZES = (1024, entropy_peer.VOCAB_SIZE)
MEGABYTES = 4
ROW_BY_ROW = f"{US}-by-row"
DEFAULT_PEERS = (entropy_peer.NAME, TOKENIZERS.name)
PEER_NAMES = (*DEFAULT_PEERS, ROW_BY_ROW)


def digest_ids(model: str, mode: str, read: Callable[[Any], list[list[int]]], result: Any) -> str:
    """What the ids spell, by the model file alone, and their numbers where those are fixed."""
    tokens = json.loads(Path(model).read_bytes())["tokens"]
    spelling = {token["id"]: bytes(token["bytes"]) for token in tokens}.__getitem__
    rows = read(result)
    text = digest_texts(b"".join(map(spelling, ids)).decode() for ids in rows)
    return text if mode == "likely" else text + digest_counts(map(len, rows))


def read_arrow(array: Any) -> list[Any]:
    return list(array.to_pylist())


def read_arrows(arrays: Iterable[Any]) -> list[Any]:
    return [row for array in arrays for row in array.to_pylist()]


def read_encodings(encodings: Iterable[Any]) -> list[list[int]]:
    return [list(encoding.ids) for encoding in encodings]


def digest_arrow_texts(array: Any) -> str:
    return digest_texts(array.to_pylist())


def load_ours(function: str, mode: str, model: str) -> Operation:
    package = import_ours()
    tokenizer = package.EOTTokenizer.from_file(model).with_mode(mode)
    return partial(getattr(package.compute, function), tokenizer=tokenizer)


def load_ours_by_row(function: str, mode: str, model: str) -> Operation:
    method = getattr(import_ours().EOTTokenizer.from_file(model).with_mode(mode), function)
    return lambda rows: list(map(method, rows))


def load_python_threads(threads: int, model: str) -> Operation:
    encode, pool = load_ours("encode", "likely", model), ThreadPoolExecutor(threads)
    return lambda arrays: list(pool.map(encode, arrays))


def load_peer(function: str, mode: str, model: str) -> Operation:
    """It has no call for many rows."""
    tokenizer = entropy_peer.tokenizer_class().from_file(model)
    if mode == "greedy":
        return lambda rows: [tokenizer.encode(row, True) for row in rows]
    method = tokenizer.encode_dense if mode == "dense" else getattr(tokenizer, function)
    return lambda rows: list(map(method, rows))


def load_tokenizers(export: Path, _model: str) -> Operation:
    import tokenizers

    library: Any = tokenizers  # Another major version than the one installed beside us.
    library.set_max_threads(1)
    compiled = library.Tokenizer.from_file(str(export)).compile()
    return partial(compiled.encode_batch, add_special_tokens=False)


def rows_of(operation: str, corpus: str, entries: list[Runs]) -> Iterator[Row]:
    for row in throughput_rows(corpus, entries):
        yield {"operation": operation, **row, "tokenizer": None}


def measure(model: str, dataset: Dataset, folder: Path, options: Options) -> Iterator[Row]:
    corpus, peer = options.corpus[0], entropy_peer.environment(options)
    names = {US, *(DEFAULT_PEERS if options.peer is None else options.peer)}
    array = read_column(dataset.path).to_arrow()
    export = folder / "tokenizer.json"
    import_ours().EOTTokenizer.from_file(model).with_mode("dense").to_huggingface(export)

    def contenders(function: str, mode: str, of_arrow: Any, of_list: Any) -> list[Contender]:
        def job(prepare: Any, load: Any, digest: Any) -> Passes:
            return Passes(prepare, partial(load, function, mode), digest)

        return [
            Contender(US, job(as_arrow, load_ours, of_arrow)),
            Contender(ROW_BY_ROW, job(as_list, load_ours_by_row, of_list)),
            Contender(peer.name, job(as_list, load_peer, of_list), environment=peer),
        ]

    def run_chosen(operation: str, entrants: list[Contender], case: Case) -> Iterator[Row]:
        entrants = [entrant for entrant in entrants if entrant.name in names]
        return rows_of(operation, corpus, compare(entrants, case, options))

    for mode in MODES:
        ids, digest = load_ours("encode", mode, model)(array), partial(digest_ids, model, mode)
        counts = "" if mode == "likely" else digest_counts(map(len, ids.to_pylist()))
        entrants = contenders("encode", mode, partial(digest, read_arrow), partial(digest, list))
        if mode == "dense":
            load = partial(load_tokenizers, export)
            passes = Passes(as_list, load, partial(digest, read_encodings))
            entrants.append(Contender(TOKENIZERS.name, passes, environment=TOKENIZERS))
            write_column(pl.Series(ids), folder / "ids.arrow")
        case = Case(dataset, model, dataset.sha256 + counts)
        yield from run_chosen(f"encode, {mode}", entrants, case)

    case = Case(dataset, model, dataset.sha256, folder / "ids.arrow")
    entrants = contenders("decode", "likely", digest_arrow_texts, digest_texts)
    yield from run_chosen("decode", entrants, case)


def measure_threads(model: str, dataset: Dataset, options: Options) -> Iterator[Row]:
    """The package's own limit stays at one, so that any gain comes from releasing the GIL."""
    digest = partial(digest_ids, model, "likely", read_arrows)
    two = Passes(as_halves, partial(load_python_threads, 2), digest)
    one = replace(two, load=partial(load_python_threads, 1))
    entrants = [Contender("two Python threads", two), Contender("one Python thread", one)]
    entries = compare(entrants, Case(dataset, model, dataset.sha256), options)
    return rows_of("encode, likely", options.corpus[0], entries)


def run(options: Options) -> Iterator[Row]:
    seen = entropy_peer.training_set(options)
    dataset = datasets.held_out(options.corpus[0], seen, min(MEGABYTES, options.megabytes))
    for vocab_size in VOCAB_SIZES:
        try:
            model = str(entropy_peer.training(options, vocab_size).model)
        except RunError as error:
            yield {"failure": str(error)}
            return
        with tempfile.TemporaryDirectory() as folder:
            for row in measure(model, dataset, Path(folder), options):
                yield {"vocab_size": vocab_size, **row}
    yield from measure_threads(model, dataset, options)
