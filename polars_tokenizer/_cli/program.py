"""What the commands share: parsing, and turning an exception into one line and an exit status."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from polars_tokenizer._version import __version__

from .errors import USER_ERRORS, report


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog.split()[0]}: {message} (see {self.prog} --help)\n")

    def add_commands(self) -> argparse._SubParsersAction[Any]:
        """Add --version, and return the place for subcommands."""
        self.add_argument("--version", action="version", version=f"{self.prog} {__version__}")
        return self.add_subparsers(title="commands", metavar="COMMAND", required=True)


def run(parser: Parser, argv: Sequence[str] | None) -> int:
    """Call the chosen subcommand's `run` default with the arguments, and return the exit status."""
    arguments, others = parser.parse_known_args(argv)
    # argparse takes only one run of names, but files may stand on both sides of an option.
    if getattr(arguments, "files", None) and not any(name.startswith("-") for name in others):
        arguments.files += others
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if sys.stdout is None:
        parser.exit(1, f"{parser.prog}: standard output is closed\n")

    # A file's name need not be printable in the terminal's encoding.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_on_signals():
            status: int = arguments.run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except USER_ERRORS as error:
        report(error, error.filename if isinstance(error, OSError) else None, parser.prog)
        return 1
    return status


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Turn a request to terminate into an exception, as Ctrl-C is, so that temporary files go."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in signal.Signals
        # A signal that is ignored, as under nohup, stays so.
        if is_main
        and number.name in ("SIGTERM", "SIGHUP")
        and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
