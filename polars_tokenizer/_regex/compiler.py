"""From a pattern to a native matcher."""

from array import array
from collections.abc import Iterable

from .._native.regex.matcher import Matcher
from .._spec.patterns import Pattern
from .alphabet import Alphabet
from .automaton import build_automaton, match_alike
from .instructions import Code, Operation, TooLargeError
from .parser import parse
from .reader import refusal

# Each costs two bits for each byte of a text that turns out to be hard.
_MAX_REMEMBERED_FORKS = 32


def compile_pattern(pattern: Pattern) -> Matcher:
    """Raise ValueError, naming the construct, for a pattern that can't be matched exactly."""
    code = Code()
    try:
        entry = code.add(parse(pattern))
        alphabet = Alphabet(code)
    except TooLargeError:
        source = pattern if isinstance(pattern, str) else pattern.source
        raise refusal(source, "too many parts, once its repeats are written out") from None
    pages, classes = alphabet.tables()
    class_count = len(alphabet.passes)
    tests = _first_tests(code, entry)
    can_start = b"\1" * 256 if tests is None else alphabet.first_bytes(tests)
    if automaton := build_automaton(code, entry, alphabet):
        return Matcher(
            pages=pages,
            classes=classes,
            class_count=class_count,
            can_start=can_start,
            transitions=_words(
                2 * class_count * state + accepts
                for row in automaton.rows
                for state, accepts in row
            ),
            first_states=_words(class_count * state for state in automaton.first_states),
        )
    forks = [at for at, each in enumerate(code.instructions) if each.operation == Operation.FORK]
    remembered = list(dict.fromkeys(code.loops + forks))[:_MAX_REMEMBERED_FORKS]
    memos = {place: number for number, place in enumerate(remembered, 1)}
    return Matcher(
        pages=pages,
        classes=classes,
        class_count=class_count,
        can_start=can_start,
        instructions=_words(
            word for at, each in enumerate(code.instructions) for word in (*each, memos.get(at, 0))
        ),
        entry=entry,
        memo_count=len(memos),
        members=bytes(
            passed >> test & 1 for test in range(len(code.tests)) for passed in alphabet.passes
        ),
    )


def find_equal(pattern: Pattern, candidates: list[Pattern]) -> int | None:
    """The index of a candidate that provably has the same matches in every text."""
    code = Code()
    try:
        entry, *entries = [code.add(parse(each)) for each in (pattern, *candidates)]
        alphabet = Alphabet(code)
    except TooLargeError:
        return None
    if automaton := build_automaton(code, entry, alphabet):
        for index, other_entry in enumerate(entries):
            other = build_automaton(code, other_entry, alphabet)
            if other and match_alike(automaton, other):
                return index
    return None


def _words(values: Iterable[int]) -> bytes:
    return array("I", values).tobytes()


def _first_tests(code: Code, entry: int) -> int | None:
    """A bit for each test that can take a match's first character, or None if it may have none."""
    tests, pending, seen = 0, [entry], set()
    while pending:
        if (place := pending.pop()) in seen:
            continue
        seen.add(place)
        operation, then, argument = code.instructions[place]
        if operation == Operation.ACCEPT:
            return None
        if operation == Operation.TAKE:
            tests |= 1 << argument
        elif operation == Operation.FORK:
            pending += (then, argument)
        else:
            pending.append(argument if operation == Operation.ATOMIC else then)
    return tests
