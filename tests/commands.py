"""Run a command in this process, and look at what it leaves."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from polars_tokenizer._cli import main


def command(line):
    """Return the exit status, and what went to standard output and standard error."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
    out.seek(0)
    return status, out.read(), err.getvalue()


def summary(line):
    status, out, err = command(f"{line} --json")
    assert status == 0, err
    return json.loads(out)


def refusal(line):
    status, _, err = command(line)
    assert status in (1, 2)
    return err.splitlines()[-1]


def json_lines(texts):
    records = ({"id": number, "text": text} for number, text in enumerate(texts))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def contents(folder):
    """Every file below a folder, hidden or not, and every folder as None."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }
