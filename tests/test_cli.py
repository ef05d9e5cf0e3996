"""The `polars-tokenizer` command."""

import csv
import io
import json
from pathlib import Path

import polars as pl
import pytest

from polars_tokenizer._cli import batches, main
from support import run_python

CELLS = ['She said "no", twice; déjà vu', "two\r\nlines\n", " padded ", "007", "NA", "", "1.50"]
JSONL = "".join(json.dumps({"id": 1, "text": cell}, ensure_ascii=False) + "\n" for cell in CELLS)


def table(header=("id", "text"), **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows([header, *enumerate(CELLS)])
    return text.getvalue()


@pytest.fixture
def count(tmp_path, monkeypatch, capsys):
    """Write the files, run `count`, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def count(files, *flags):
        for name, content in files.items():
            if content is not None:
                Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        try:
            status = main(["count", *files, *flags])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return count


@pytest.fixture
def total(expected_counts):
    return sum(expected_counts(CELLS))


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file, row_group_size=3)
    return file.getvalue()


def test_a_text_file_is_counted_as_it_is_apart_from_a_bom(count, expected_counts):
    text = "one\r\n\r\n two\rthree \ufeff\0\n"
    line = f"{expected_counts([text])[0]} a.txt\n"
    assert count({"a.txt": text}) == count({"a.txt": "\ufeff" + text}) == (0, line, "")
    assert count({"a.txt": text.encode("utf-16")}, "--encoding", "utf-16") == (0, line, "")
    assert count({"empty": ""}) == (0, "0 empty\n", "")


def test_several_files_get_a_sum(count, total):
    status, out, _ = count({"a.md": "one two", "b.csv": table()})
    assert status == 0
    assert out.split() == ["2", "a.md", str(total), "b.csv", str(total + 2), "total"]


def test_a_bad_file_does_not_stop_the_others_but_leaves_no_sum(count):
    status, out, err = count({"gone.txt": None, "a.txt": "one two"})
    assert (status, out.split()) == (1, ["2", "a.txt"])
    assert err == "polars-tokenizer: gone.txt: No such file or directory\n"


@pytest.mark.parametrize("flags", [("--tokenizer", "cl100k_base"), ("--model", "gpt-4")])
def test_choosing_a_tokenizer(count, tiktoken_encoding, flags):
    text = "今天早上下了一场大雨"
    expected = len(tiktoken_encoding("cl100k_base").encode(text))
    assert count({"a": text}, *flags) == (0, f"{expected} a\n", "")


SAVED_FORMS = {
    "csv": ("a.csv", table(), ""),
    "line feeds": ("a.csv", table(lineterminator="\n"), ""),
    "all quoted": ("A.CSV", table(quoting=csv.QUOTE_ALL), ""),
    "bom": ("a.csv", "\ufeff" + table(("id", "body")), "--column body"),
    "letter case": ("a.csv", table(("ID", "Text")), ""),
    "empty rows": ("a.csv", "\r\n,\r\n" + table() + "\r\n,\r\n  \r\n", ""),
    "tsv": ("a.tsv", table(delimiter="\t"), ""),
    "semicolons": ("a.csv", table(delimiter=";"), "--separator ;"),
    "title": ("a.csv", 'The "big export\r\n' + table(), "--skip-rows 1"),
    "utf-16": ("a.csv", table().encode("utf-16"), "--encoding utf-16"),
    "windows-1252": ("a.csv", table().encode("cp1252"), "--encoding windows-1252"),
    "another extension": ("a.dat", table(delimiter="\t"), "--format csv --separator tab"),
    "jsonl": ("a.jsonl", JSONL, ""),
    "jsonl from windows": ("a.ndjson", "\ufeff" + JSONL.replace("\n", "\r\n\r\n"), ""),
    "jsonl with gaps": ("a.jsonl", '{"id": 0}\n{"text": null}\n' + JSONL, ""),
    "jsonl with a number": ("a.jsonl", JSONL.replace('"1.50"', "1.50"), ""),
    "parquet": ("a.parquet", parquet(id=range(8), text=[*CELLS, None]), ""),
    "categories": ("a.parquet", parquet(c=pl.Series(CELLS, dtype=pl.Categorical)), "--column c"),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_tables_as_people_save_them(count, total, monkeypatch, form):
    monkeypatch.setattr(batches, "BATCH_ROWS", 2)
    name, content, flags = SAVED_FORMS[form]
    assert count({name: content}, *flags.split()) == (0, f"{total} {name}\n", "")


def test_a_huge_cell(count):
    assert count({"a.csv": "text\n" + " a" * 100_000})[1] == "100000 a.csv\n"


def test_a_lone_surrogate_in_json_counts_as_a_replacement_character(count):
    assert count({"a.jsonl": '{"text": "a\\ud83db"}\n{"text": null}'})[1] == "3 a.jsonl\n"


MISTAKES = {
    "csv column": ("a.csv", table(), "--column body", "the columns are 'id', 'text'"),
    "jsonl column": ("a.jsonl", JSONL, "--column body", "the columns are 'id', 'text'"),
    "parquet column": ("a.parquet", parquet(a=[1], b=["x"]), "", "the columns are 'a', 'b'"),
    "two such columns": ("a.csv", table(("text", "text")), "", "2 columns"),
    "semicolons": ("a.csv", table(delimiter=";"), "", "--separator ';'"),
    "title": ("a.csv", "Export\n" + table(), "", "--skip-rows"),
    "padding": ("a.csv", "id, text\n1, a\n", "", "--column ' text'"),
    "title like the column": ("a.csv", "Text\n" + table(), "", "--skip-rows"),
    "utf-16": ("a.csv", table().encode("utf-16"), "", "--encoding"),
    "utf-16 without a bom": ("a.csv", "id,text\n1,a\n".encode("utf-16-le"), "", "--encoding"),
    "windows-1252": ("a.jsonl", JSONL.encode("cp1252"), "", "--encoding"),
    "binary": ("a.bin", b"\xff\x00", "", "--encoding"),
    "unquoted comma": ("a.csv", "id,text\n1,a\n2,b,c\n", "", "line 3 has 3 cells"),
    "open quote": ("a.csv", 'id,text\n1,"a\n2,b\n', "", "line 2 has a quote"),
    "joined files": ("a.csv", "id,text\n1,a\nid,text\n", "", "line 3 repeats the header"),
    "empty csv": ("a.csv", "", "", "no header"),
    "cut jsonl": ("a.jsonl", JSONL[:-5], "", "line 7 is not JSON"),
    "json array": ("a.jsonl", '[{"text": "a"}]', "", "not a JSON object"),
    "deep json": ("a.jsonl", "[" * 100_000, "", "line 1 is not JSON"),
    "nested value": ("a.jsonl", '{"text": ["a"]}', "", "an array, not text"),
    "numbers": ("a.parquet", parquet(text=[1]), "", "int64"),
    "cut parquet": ("a.parquet", parquet(text=CELLS)[:-9], "", "Parquet"),
    "directory": (".", None, "", "directory"),
    "table read as text": ("a.txt", table(), "--column text", "--format"),
    "model": ("a", "", "--model gpt4o", "gpt-4o"),
    "model as tokenizer": ("a", "", "--tokenizer gpt-4o", "--model"),
    "tokenizer as model": ("a", "", "--model o200k_base", "--tokenizer"),
    "both": ("a", "", "--model gpt-4 --tokenizer r50k_base", "not allowed"),
    "encoding": ("a", "", "--encoding hex", "unknown text encoding"),
    "separator": ("a.csv", "", "--separator ab", "one character"),
    "skip rows": ("a.csv", "", "--skip-rows -1", "whole number"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gets_one_line(count, mistake):
    name, content, flags, message = MISTAKES[mistake]
    status, out, err = count({name: content}, *flags.split())
    assert status in (1, 2)
    assert out == ""
    assert message.lower() in err.lower()
    assert err.count("\n") == 1


def test_running_the_package_as_a_module(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("one two")
    result = run_python("-m", "polars_tokenizer", "count", path)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"2 {path}\n", "")
