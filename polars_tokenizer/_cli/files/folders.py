"""Find the files that a name, a glob or a folder stands for."""

import errno
import glob
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from .reading import format_of


def matching_files(pattern: str) -> list[str]:
    """Expand a glob, which not every shell does. A file of that very name comes first."""
    if os.path.lexists(pattern) or not re.search(r"[*?[]", pattern):
        return [pattern]
    found = glob.glob(pattern, recursive=True)  # noqa: PTH207, since Path.glob takes hidden files
    files = sorted({name for name in found if not Path(name).is_dir()})
    if not files:
        raise FileNotFoundError(errno.ENOENT, "no file matches", pattern)
    return files


def files_in(folder: str, *, takes_all: bool, without: str | None) -> list[str]:
    """Return a folder's files at any depth, in order of name, but for the subfolder `without`.

    If some are tables, the others are taken to be notes on them, unless `takes_all`.
    """
    left_out = {os.path.realpath(without)} if without else set()
    files = sorted(map(str, _walk(Path(folder), left_out)))
    if not files:
        raise FileNotFoundError(errno.ENOENT, "the directory has no files to read", folder)
    others = dict.fromkeys(
        name for name in files if format_of(Path(name), has_column=True) == "text"
    )
    if takes_all or len(others) in (0, len(files)):
        return files
    warnings.warn(
        f"{folder}: reading its tables, but not {next(iter(others))}"
        + (f" and {len(others) - 1:,} more" if len(others) > 1 else "")
        + "; name other files to read them too, or pass --format to read all in one way",
        stacklevel=1,
    )
    return [name for name in files if name not in others]


def _walk(folder: Path, left_out: set[str]) -> Iterator[Path]:
    """Names that start with a dot or an underscore are a writer's own, such as `_SUCCESS`."""
    # A link may lead back to a folder above.
    left_out = left_out | {os.path.realpath(folder)}
    for path in folder.iterdir():
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if not path.is_dir():
            yield path
        elif os.path.realpath(path) not in left_out:
            yield from _walk(path, left_out)
