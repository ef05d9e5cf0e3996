"""Where the bundled data lives, and how a generator writes it."""

from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "polars_tokenizer" / "data"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
