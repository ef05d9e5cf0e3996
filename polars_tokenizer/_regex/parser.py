"""Parse a regular expression of either dialect. What can't be reproduced exactly is refused."""

import re

from .._spec.patterns import Pattern, Regex
from . import sets
from .reader import Reader, refusal
from .tree import (
    Atomic,
    Choice,
    Look,
    OneOf,
    Repeat,
    SearchStart,
    Sequence,
    Tree,
    atomic,
    choice,
    sequence,
    walk,
    widths,
)

MAX_CHARACTERS = 20_000
_MAX_COUNT = 100_000
_COUNTS = re.compile(r"\{(?=,?[0-9])([0-9]{0,9})(,?)([0-9]{0,9})\}")
_SIMPLE_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_FLAGS = re.compile(r"\?([a-zA-Z]*)(?:-([a-zA-Z]+))?([:)])")
_GROUP_NAME = re.compile(r"\?(?:<[^\W\d]\w*>|'[^\W\d]\w*')")
_TIKTOKEN_GROUP_NAME = re.compile(r"\?P?<[^\W\d]\w*>")
_COMMENT = re.compile(r"\(\?#[^)\\]*\)")
_SPACING = re.compile(r"[ \t\n\r]+|#[^\n]*")
_ONIGURUMA_FLAGS = {"i": "i", "m": "s", "x": "x"}
_LOOKS = {"?=": (False, False), "?!": (False, True), "?<=": (True, False), "?<!": (True, True)}

_ANY = OneOf(sets.EVERYTHING)
_LINE_FEED = OneOf(sets.set_of("\n"))
_IN_LINE = OneOf(sets.complement(_LINE_FEED.members))
_TEXT_START = Look(_ANY, is_behind=True, is_negated=True)
_TEXT_END = Look(_ANY, is_negated=True)


def parse(pattern: Pattern) -> Tree:
    source = pattern if isinstance(pattern, str) else pattern.source
    if len(source) > MAX_CHARACTERS:
        raise refusal(source, f"more than {MAX_CHARACTERS:,} characters")
    if re.search("[\ud800-\udfff]", source):
        raise refusal(source, "a lone surrogate")
    if isinstance(pattern, str):
        return sequence(OneOf(sets.set_of(character)) for character in pattern)
    return _Parser(pattern).whole()


class _Parser(Reader):
    def __init__(self, regex: Regex) -> None:
        super().__init__(regex)
        self.has_folded_letters = False

    def whole(self) -> Tree:
        tree = self._choice(0)
        if self.at < len(self.source):
            raise self.invalid("a ) that closes nothing")
        if self.has_folded_letters and not self.is_tiktoken:
            self._check_folded_strings(tree)
        return tree

    def _check_folded_strings(self, tree: Tree) -> None:
        """Oniguruma lets one character match several, by rules that depend on its optimizer."""
        strings = "\0".join(
            "".join(part.folded or "\0" if isinstance(part, OneOf) else "\0" for part in node.parts)
            for node in walk(tree)
            if isinstance(node, Sequence)
        )
        for character, letters in sets.long_folds().items():
            if letters in strings:
                raise self.unsupported(f"{letters!r} in any case ({character!r} folds to it)")

    def _choice(self, depth: int) -> Tree:
        self.check_depth(depth)
        branches = [self._sequence(depth)]
        while self.take("|"):
            branches.append(self._sequence(depth))
        return choice(branches)

    def _skip_spacing(self) -> None:
        while self.take_match(_COMMENT) or ("x" in self.flags and self.take_match(_SPACING)):
            pass

    def _sequence(self, depth: int) -> Tree:
        parts = []
        self._skip_spacing()
        while self.at < len(self.source) and not self.sees("|", ")"):
            parts.append(self._repeated(self._atom(depth), depth))
        return sequence(parts)

    def _repeated(self, tree: Tree, depth: int) -> Tree:
        while True:
            self._skip_spacing()
            least: int
            most: int | None
            if found := self.take_match(_COUNTS):
                least = int(found[1] or 0)
                most = least if not found[2] else int(found[3]) if found[3] else None
            elif self.sees(*_SIMPLE_COUNTS):
                least, most = _SIMPLE_COUNTS[self.next_character("")]
            else:
                return tree
            depth += 1
            self.check_depth(depth)
            self._check_repeat(tree, least, most)
            if self.is_tiktoken:
                self._skip_spacing()
            # Oniguruma reads the last signs of {2}? and {2,3}+ as repeats of their own.
            is_lazy = (self.is_tiktoken or not found or bool(found[2])) and self.take("?")
            is_possessive = (self.is_tiktoken or not (found or is_lazy)) and self.take("+")
            if (least, most) != (1, 1):
                tree = Repeat(tree, least, most, is_lazy)
            if is_possessive:
                tree = atomic(tree)
            if self.is_tiktoken:
                self._skip_spacing()
                return tree

    def _check_repeat(self, body: Tree, least: int, most: int | None) -> None:
        if max(least, most or 0) > _MAX_COUNT:
            raise self.invalid(f"a count above {_MAX_COUNT:,}")
        if most is not None and most < least:
            raise self.unsupported("counts in falling order")
        low, high = widths(body)
        if high == 0 or (low == 0 and most != 1):
            raise self.unsupported("a repeat of something that can be empty")

    def _atom(self, depth: int) -> Tree:
        if self.sees(*_SIMPLE_COUNTS) or _COUNTS.match(self.source, self.at):
            raise self.invalid("a repeat of nothing")
        character = self.next_character("")
        match character:
            case "(":
                return self._group(depth + 1)
            case "[":
                return OneOf(self.bracketed(depth + 1))
            case ".":
                return _ANY if "s" in self.flags else _IN_LINE
            case "^":
                return self._line_start() if "m" in self.flags else _TEXT_START
            case "$":
                return Look(_IN_LINE, is_negated=True) if "m" in self.flags else _TEXT_END
            case "\\":
                return self._escaped()
            case "{" if self.is_tiktoken:
                raise self.unsupported("a { that is not escaped")
        return self._literal(ord(character))

    def _line_start(self) -> Tree:
        if self.is_tiktoken:
            return Look(_IN_LINE, is_behind=True, is_negated=True)
        # A line feed at the end of the text starts no line.
        return Choice((_TEXT_START, Sequence((Look(_LINE_FEED, is_behind=True), Look(_ANY)))))

    def _literal(self, code: int) -> Tree:
        members = sets.span(code, code)
        if "i" not in self.flags:
            return OneOf(members)
        if not self.is_tiktoken:
            self.check_short_folds(members)
        self.has_folded_letters = True
        return OneOf(sets.in_any_case(members), chr(code).casefold())

    def _escaped(self) -> Tree:
        if self.take("A"):
            return _TEXT_START
        if self.take("z"):
            return _TEXT_END
        if self.sees("b", "B"):
            is_edge = self.next_character("") == "b"
            word = OneOf(self.named(r"\w"))
            after_word = Sequence((Look(word, True), Look(word, False, is_edge)))
            after_other = Sequence((Look(word, True, True), Look(word, False, not is_edge)))
            return Choice((after_word, after_other))
        if not self.is_tiktoken and self.sees(*"GZNOR"):
            breaks = OneOf(sets.set_of("\n\v\f\r\x85\u2028\u2029"))
            trees: dict[str, Tree] = {
                "G": SearchStart(),
                "Z": Look(Sequence((Repeat(_LINE_FEED, 0, 1), _TEXT_END))),
                "N": _IN_LINE,
                "O": _ANY,
                "R": Atomic(Choice((parse("\r\n"), breaks))),
            }
            return trees[self.next_character("")]
        escaped = self.escape(in_class=False)
        return self._literal(escaped) if isinstance(escaped, int) else OneOf(escaped)

    def _group(self, depth: int) -> Tree:
        for opening, (is_behind, is_negated) in _LOOKS.items():
            if self.take(opening):
                body = self._body(depth)
                return (
                    self._behind(body, is_negated) if is_behind else Look(body, False, is_negated)
                )
        if self.take("?>"):
            return atomic(self._body(depth))
        if found := self.take_match(_FLAGS):
            return self._flagged(found, depth)
        name = self.take_match(_TIKTOKEN_GROUP_NAME if self.is_tiktoken else _GROUP_NAME)
        if not name and self.sees("?", "*"):
            raise self.unsupported(f"the group ({self.source[self.at : self.at + 2]}")
        return self._body(depth)

    def _body(self, depth: int) -> Tree:
        tree = self._choice(depth)
        if not self.take(")"):
            raise self.invalid("a group that is not closed")
        return tree

    def _flagged(self, found: re.Match[str], depth: int) -> Tree:
        meanings = {each: each for each in "imsx"} if self.is_tiktoken else _ONIGURUMA_FLAGS
        added, removed = found[1], found[2] or ""
        if found[0] == "?)" or not meanings.keys() >= set(added + removed):
            raise self.unsupported(f"the flags ({found[0]}")
        outer = self.flags
        self.flags |= {meanings[each] for each in added}
        self.flags -= {meanings[each] for each in removed}
        if found[3] == ":":
            tree = self._body(depth)
        elif self.is_tiktoken and found.start() > 1:
            raise self.unsupported(f"the flags ({found[0]} after the start")
        else:
            # The flags open a group that ends with the one around it.
            tree = self._choice(depth)
        self.flags = outer
        return tree

    def _behind(self, body: Tree, is_negated: bool) -> Tree:
        branches = body.parts if isinstance(body, Choice) else (body,)
        if any(low != high for low, high in map(widths, branches)):
            raise self.unsupported("a lookbehind of varying length")
        if any(isinstance(node, SearchStart) for node in walk(body)):
            raise self.unsupported(r"\G in a lookbehind")
        looks: list[Tree] = [Look(branch, True, is_negated) for branch in branches]
        return sequence(looks) if is_negated else choice(looks)
