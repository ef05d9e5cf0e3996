"""A user's mistake gets one line on standard error."""

import sys

PROGRAM = "polars-tokenizer"

# What the library and the readers raise for a bad argument, column, value or file.
USER_ERRORS = (ValueError, TypeError, OSError, MemoryError)


def report(error: Exception, path: str | None = None, program: str = PROGRAM) -> None:
    """Print the cause of `error`, after the name of the file that it concerns."""
    if isinstance(error, OSError) and error.strerror:
        cause = error.strerror
    elif isinstance(error, MemoryError):
        cause = "out of memory"
    else:
        cause = " ".join(str(error).splitlines())
    subject = "" if path is None else f"{path}: "
    print(f"{program}: {subject}{cause}", file=sys.stderr)
