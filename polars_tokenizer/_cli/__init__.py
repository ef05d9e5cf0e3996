"""The `polars-tokenizer` command.

Each subcommand is a module in COMMANDS. Its `register(subparsers)` adds a parser whose `run`
default takes the parsed arguments and returns the exit status.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from polars_tokenizer._version import __version__

from . import count
from .errors import PROGRAM, USER_ERRORS, report

COMMANDS = (count,)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{PROGRAM}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    parser = _Parser(prog=PROGRAM, description="Tokenize text files and columns of text.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.register(subparsers)
    arguments = parser.parse_args(argv)

    # A file's name need not be printable in the terminal's encoding.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = arguments.run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except USER_ERRORS as error:
        report(error)
        return 1
    return status
