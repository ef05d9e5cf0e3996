"""The git-ignored `.bench/` folder. Whatever is deleted from it is made again when needed."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.rank_files import fill_tiktoken_cache, write_rank_file

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = CHECKOUT / ".bench"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The cache's file or folder `name`, made by `write` if it is missing."""
    path = CACHE / name
    if not path.exists():
        progress(f"making {path.relative_to(CHECKOUT)}")
        try:
            with replacing(path) as scratch:
                write(scratch)
        except OSError:
            # Another process may have made the same folder first.
            if not path.exists():
                raise
    return path


def rank_file(tokenizer: str) -> Path:
    return cached(f"ranks/{tokenizer}.tiktoken", lambda path: write_rank_file(tokenizer, path))


def tiktoken_cache() -> Path:
    """A value for TIKTOKEN_CACHE_DIR, so that tiktoken downloads nothing."""
    return cached("tiktoken", fill_tiktoken_cache)


@dataclass(frozen=True)
class Environment:
    """A virtual environment for a peer that can't be installed beside us."""

    name: str
    requirements: tuple[str, ...]
    # The Python to make it from: a path, or a name on PATH.
    interpreter: str = sys.executable

    def python(self) -> Path:
        """The environment's interpreter, with the requirements and Polars installed."""
        folder = CACHE / "peers" / self.name
        python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
        # An environment can't be moved into place, so a receipt marks it as complete.
        receipt, wanted = folder / "requirements.txt", "\n".join(self.requirements)
        if not (python.exists() and receipt.exists() and receipt.read_text() == wanted):
            progress(f"installing {', '.join(self.requirements)}")
            shutil.rmtree(folder, ignore_errors=True)
            subprocess.run([self.interpreter, "-m", "venv", folder], check=True)
            install = ["-m", "pip", "install", "--quiet", "polars", *self.requirements]
            subprocess.run([str(python), *install], stdout=sys.stderr, check=True)
            receipt.write_text(wanted)
        return python
