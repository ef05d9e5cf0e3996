"""Tell the user how training is going, on standard error."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    verbose: bool
    show_bars: bool

    def note(self, message: str) -> None:
        if self.verbose:
            print(message, file=sys.stderr)

    @contextmanager
    def bar(self, label: str, total: int, unit: str) -> Iterator[Callable[[int], object]]:
        """Gives a function that moves the bar to a position. Only a terminal shows it."""
        if not (self.show_bars and sys.stderr is not None and sys.stderr.isatty()):
            yield lambda position: None
            return
        from tqdm import tqdm

        with tqdm(desc=label, total=total, unit=unit, leave=False) as bar:
            yield lambda position: bar.update(position - bar.n)
