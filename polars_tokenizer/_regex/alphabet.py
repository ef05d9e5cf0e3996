"""Group the characters that an expression can't tell apart into classes."""

from array import array
from collections import defaultdict
from itertools import pairwise

from .instructions import Code, TooLargeError
from .sets import CODE_POINTS

_MAX_TESTS = 4096
_MAX_CLASSES = 1024
_PAGE = 256


class Alphabet:
    """Class 0 is the edge of the text."""

    def __init__(self, code: Code) -> None:
        if len(code.tests) > _MAX_TESTS:
            raise TooLargeError
        changes: defaultdict[int, int] = defaultdict(int, {0: 0, CODE_POINTS: 0})
        negated = 0
        for (members, is_negated), test in code.tests.items():
            negated |= is_negated << test
            for edge in members:
                changes[edge] ^= 1 << test
        numbers: dict[int, int] = {}
        # The first code point, the one after the last, and the class of each run.
        self.runs: list[tuple[int, int, int]] = []
        passed = negated
        for start, stop in pairwise(sorted(changes)):
            passed ^= changes[start]
            # No text holds a surrogate, so they need no class of their own.
            kind = 1 if (start, stop) == (0xD800, 0xE000) else numbers.get(passed)
            self.runs.append((start, stop, kind or numbers.setdefault(passed, len(numbers) + 1)))
        if len(numbers) > _MAX_CLASSES:
            raise TooLargeError
        # For each class, a bit for each test that it passes.
        self.passes = [negated, *numbers]

    def tables(self) -> tuple[bytes, bytes]:
        """`pages` and `classes` of a native `Program`."""
        flat = b"".join(
            kind.to_bytes(2, "little") * (stop - start) for start, stop, kind in self.runs
        )
        numbers: dict[bytes, int] = {}
        pages = [
            numbers.setdefault(flat[at : at + 2 * _PAGE], len(numbers))
            for at in range(0, len(flat), 2 * _PAGE)
        ]
        return array("H", pages).tobytes(), b"".join(numbers)

    def first_bytes(self, tests: int) -> bytes:
        """For each byte, 1 if a character that passes one of `tests` can start with it."""
        table = bytearray(256)
        for start, stop, kind in self.runs:
            if self.passes[kind] & tests:
                first, last = _first_byte(start), _first_byte(stop - 1)
                table[first : last + 1] = b"\1" * (last + 1 - first)
        # A search must not stop inside a character.
        table[0x80:0xC0] = bytes(0x40)
        return bytes(table)


def _first_byte(code: int) -> int:
    return chr(code).encode(errors="surrogatepass")[0]
