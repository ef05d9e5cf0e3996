"""The `eot` command."""

import io
import json
import shutil
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import polars as pl
import pytest

import texts
from polars_tokenizer import EOTTokenizer
from support import ROOT

SCRIPTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
MODEL = ROOT / "tests/fixtures/eot-version-1.json"
TEXT = json.loads(MODEL.with_suffix(".ids.json").read_bytes())["text"]
DATA = b"\xef\xbb\xbf\xff\x00\r\n" + texts.document(5000).encode()


@pytest.fixture
def eot(tmp_path, monkeypatch, capsysbinary):
    """Run the command beside m.json and data.bin, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODEL, "m.json")
    Path("data.bin").write_bytes(DATA)

    def eot(line, *more, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = resolve_name(SCRIPTS["eot"])([*line.split(), *more])
        except SystemExit as stop:
            status = stop.code
        output, errors = capsysbinary.readouterr()
        return status, output, errors.decode()

    return eot


def listed(ids):
    return ",".join(map(str, ids)).encode() + b"\n"


@pytest.mark.parametrize("method", ["dense", "words"])
def test_a_plain_file_is_one_document_of_raw_bytes(eot, method):
    assert eot(f"train -i data.bin -v 300 -o out.json --method {method}")[:2] == (0, b"")
    EOTTokenizer(DATA, 300, method=method).save("expected.json")
    assert Path("out.json").read_bytes() == Path("expected.json").read_bytes()


@pytest.mark.parametrize("format", ["csv", "parquet", "ndjson"])
def test_training_on_a_column(eot, format):
    frame = pl.DataFrame({"body": [*texts.SENTENCES, None]}).with_row_index()
    getattr(frame, f"write_{format}")(f"table.{format}")
    assert eot(f"train -i table.{format} --column body -v 270")[0] == 0
    EOTTokenizer(texts.SENTENCES, 270).save("expected.json")
    assert Path("model.json").read_bytes() == Path("expected.json").read_bytes()


def test_a_small_corpus_gets_a_warning_of_one_line(eot):
    Path("tiny.txt").write_text("ab ab ab")
    status, _, errors = eot("train -i tiny.txt -v 1000")
    assert status == 0
    assert [line.split()[:2] for line in errors.splitlines()] == [
        ["eot:", "warning:"],
        ["saved", str(len(EOTTokenizer.from_file("model.json")))],
    ]


@pytest.mark.parametrize(
    ("flags", "mode", "weight"),
    [
        ("", "likely", None),
        ("--dense", "dense", None),
        ("--greedy", "greedy", None),
        ("--context-weight 10", "likely", 10),
    ],
)
def test_encoding_and_decoding(eot, flags, mode, weight):
    tokenizer = EOTTokenizer.from_file(MODEL, weight).with_mode(mode)
    assert eot(f"encode -m m.json {flags} -t", TEXT) == (0, listed(tokenizer.encode(TEXT)), "")
    assert eot(f"encode -m m.json {flags} -f data.bin")[1] == listed(tokenizer.encode(DATA))
    for data in (DATA * 20, b""):
        ids = eot(f"encode -m m.json {flags}", stdin=data)[1]
        assert ids == listed(tokenizer.encode(data))
        assert eot("decode -m m.json", stdin=ids) == (0, data, "")


@pytest.mark.parametrize("ids", ["72,101", " 72, 101,\r\n", "72\n101", "[72, 101]"])
def test_spellings_of_ids(eot, ids):
    assert eot("decode -m m.json -t", ids) == (0, b"He", "")


def test_bench_reports_each_mode(eot):
    status, output, _ = eot("bench -m m.json -i data.bin")
    rows = [line.split() for line in output.decode().splitlines()[2:]]
    assert (status, [row[0] for row in rows]) == (0, ["likely", "dense", "greedy"])
    for mode, count, density, entropy, _, _, round_trip in rows:
        ids = pl.Series(EOTTokenizer.from_file(MODEL).with_mode(mode).encode(DATA))
        assert (int(count), round_trip) == (len(ids), "ok")
        assert float(density) == pytest.approx(len(DATA) / len(ids), abs=1e-3)
        assert float(entropy) == pytest.approx(ids.unique_counts().entropy(2), abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("train -i absent.txt", "absent.txt: No such file"),
        ("train -i data.bin -o ./data.bin", "is the input"),
        ("train -i data.bin -o absent/out.json", "out.json: No such file"),
        ("train -i data.bin -o .", "directory"),
        ("train -i data.bin -v 100", "vocab_size"),
        ("train -i data.bin -v many", "--vocab-size"),
        ("train -i data.bin --column body", "--format"),
        ("train -i table.parquet", "table.parquet: no column 'text'"),
        ("train -i table.parquet --column number", "int64, not text"),
        ("train -i nothing.txt", "corpus"),
        ("bench -m m.json -i nothing.txt", "no text"),
        ("encode -m absent.json -t a", "absent.json: No such file"),
        ("encode -m data.bin -t a", "data.bin: not an EOT model"),
        ("encode -m m.json -t a -f data.bin", "not allowed"),
        ("encode -m m.json -t a --greedy --dense", "not allowed"),
        ("encode -m m.json -t a --context-weight nan", "context_weight"),
        ("decode -m m.json -t 72,x", "'x' is not a token id"),
        ("decode -m m.json -t 72,-1", "'-1' is not a token id"),
        ("decode -m m.json -t 72,9999", "id 9999"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(eot, line, cause):
    pl.DataFrame({"number": [1]}).write_parquet("table.parquet")
    Path("nothing.txt").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, output, errors = eot(line)
    assert status in (1, 2)
    assert (output, errors[:5], errors.count("\n")) == (b"", "eot: ", 1)
    assert cause in errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_training_reads_every_input_as_bytes_however_utf8_is_spelled(eot):
    Path("more.bin").write_bytes(DATA[::-1])
    assert eot("train -i data.bin -i more.bin --encoding UTF8 -v 300 -o both.json")[0] == 0
    EOTTokenizer([DATA, DATA[::-1]], 300).save("expected.json")
    assert Path("both.json").read_bytes() == Path("expected.json").read_bytes()
