"""Read the parts of a regular expression that stand for one character: escapes and classes."""

import re

from .._spec.patterns import Regex
from . import sets
from .sets import CharacterSet

MAX_DEPTH = 40
# Building a class costs about one unit for each of its ranges' ends.
_MAX_SET_WORK = 1_000_000
# What it costs to close a class under case folding.
_FOLDING_WORK = 3000
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "a": 7, "e": 27}
_HEX_DIGITS = sets.set_of("0123456789abcdefABCDEF")
_CODE = re.compile(r"x\{([0-9a-fA-F]{1,8})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})")
_TIKTOKEN_CODE = re.compile(r"u\{([0-9a-fA-F]{1,8})\}|U([0-9a-fA-F]{8})")
_OCTAL = re.compile(r"0[0-7]{0,2}")
_PROPERTY = re.compile(r"([pP])\{(\^?)([A-Za-z0-9_ -]{1,60})\}")
_TIKTOKEN_PROPERTY = re.compile(r"([pP])(?:\{()(?:(?:sc|[Ss]cript|gc)=)?([\w -]{1,60})\}|()(\w))")
_POSIX = re.compile(r"\[:(\^?)([a-z]+):\]")


def refusal(source: str, construct: str) -> ValueError:
    return ValueError(f"the regular expression {source!r:.200} has {construct}")


class Reader:
    def __init__(self, regex: Regex) -> None:
        self.source, self.dialect = regex.source, regex.dialect
        self.is_tiktoken = regex.dialect == "tiktoken"
        self.at = 0
        # Of "i" (any case), "s" (a dot takes line feeds), "m" (anchors see lines) and "x" (spaced).
        self.flags = frozenset("" if self.is_tiktoken else "m")
        self.set_work = 0

    def invalid(self, construct: str) -> ValueError:
        return refusal(self.source, f"{construct}, near position {self.at}")

    def unsupported(self, construct: str) -> ValueError:
        return refusal(self.source, f"{construct} near position {self.at}, which is not supported")

    def sees(self, *texts: str) -> bool:
        return self.source.startswith(texts, self.at)

    def take(self, text: str) -> bool:
        found = self.sees(text)
        self.at += len(text) * found
        return found

    def take_match(self, form: re.Pattern[str]) -> re.Match[str] | None:
        if found := form.match(self.source, self.at):
            self.at = found.end()
        return found

    def next_character(self, lacking: str) -> str:
        if self.at == len(self.source):
            raise self.invalid(lacking)
        self.at += 1
        return self.source[self.at - 1]

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.unsupported(f"nesting more than {MAX_DEPTH} deep")

    def charged(self, members: CharacterSet, extra: int = 0) -> CharacterSet:
        self.set_work += len(members) + extra
        if self.set_work > _MAX_SET_WORK:
            raise self.unsupported("too many large classes")
        return members

    def named(self, name: str) -> CharacterSet:
        members = sets.named(name, self.dialect)
        if members is None:
            raise self.unsupported(f"the class name {name!r}")
        return self.charged(members)

    def finished(self, members: CharacterSet, *, negates: bool, folds: bool) -> CharacterSet:
        if folds and "i" in self.flags:
            members = sets.in_any_case(self.charged(members, _FOLDING_WORK))
        return self.charged(sets.complement(members) if negates else members)

    def escape(self, *, in_class: bool) -> int | CharacterSet:
        """What follows a backslash."""
        found = self.take_match(_TIKTOKEN_PROPERTY if self.is_tiktoken else _PROPERTY)
        if found:
            name = re.sub("[ _-]", "", found[3] or found[5]).lower()
            if name in ("word", "alnum", "blank", "graph", "print", "cntrl") and self.is_tiktoken:
                raise self.unsupported(f"the class name {name!r}")
            members = self.named(r"\w" if name == "word" and not in_class else name)
            negates = (found[1] == "P") != bool(found[2])
            return self.finished(members, negates=negates, folds=self.is_tiktoken)
        if (code := self._code()) is not None:
            return code
        letter = self.next_character("a backslash at its end")
        if letter in "dDsSwWhH":
            name = r"[\w]" if letter in "wW" and in_class else "\\" + letter.lower()
            members = _HEX_DIGITS if letter in "hH" else self.named(name)
            return self.finished(members, negates=letter.isupper(), folds=False)
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if letter == "b" and in_class:
            return 8
        if letter in "123456789k" and not in_class:
            raise self.unsupported("a backreference")
        if (letter.isascii() and letter.isalnum()) or (self.is_tiktoken and letter in "<>"):
            raise self.unsupported(f"the escape \\{letter}")
        return ord(letter)

    def _code(self) -> int | None:
        found = self.take_match(_CODE)
        if not found and self.is_tiktoken:
            found = self.take_match(_TIKTOKEN_CODE)
        if not found:
            found = None if self.is_tiktoken else self.take_match(_OCTAL)
            return int(found[0], 8) if found else None
        code = int(found[found.lastindex or 0], 16)
        if not sets.contains(sets.EVERYTHING, code):
            raise self.invalid(f"\\{found[0]}, which is no character")
        if code >= 0x80 and len(found[0]) == len("xFF") and not self.is_tiktoken:
            raise self.unsupported(f"the raw byte \\{found[0]}")
        return code

    def bracketed(self, depth: int, *, is_outermost: bool = True) -> CharacterSet:
        """What follows an opening bracket."""
        self.check_depth(depth)
        negates = self.take("^")
        operands: list[list[CharacterSet]] = [[]]
        start = self.at
        while self.at == start or not self.take("]"):
            if self.take("&&"):
                operands.append([])
            else:
                operands[-1].append(self._class_item(depth))
        if not all(operands):
            raise self.unsupported("&& with nothing on one side")
        # Oniguruma folds the finished class, and tiktoken each of its parts.
        members = sets.intersection(
            self.finished(sets.union(items), negates=False, folds=self.is_tiktoken)
            for items in operands
        )
        folds = is_outermost and not self.is_tiktoken
        if folds and "i" in self.flags and not negates:
            self.check_short_folds(members)
        return self.finished(members, negates=negates, folds=folds)

    def check_short_folds(self, members: CharacterSet) -> None:
        for character in sets.long_folds():
            if sets.contains(members, ord(character)):
                raise self.unsupported(f"{character!r} in any case (it folds to several letters)")

    def _class_item(self, depth: int) -> CharacterSet:
        if found := self.take_match(_POSIX):
            members = self.named(f"[[:{found[2]}:]]")
            first: int | CharacterSet = self.finished(
                members, negates=bool(found[1]), folds=self.is_tiktoken
            )
        elif self.sees("[:"):
            raise self.unsupported("a malformed POSIX class")
        elif self.take("["):
            first = self.bracketed(depth + 1, is_outermost=False)
        else:
            first = self._class_character()
        if not self.sees("-") or self.sees("-]", "-&&"):
            return sets.span(first, first) if isinstance(first, int) else first
        if self.is_tiktoken and (self.sees("--") or first == ord("]")):
            raise self.unsupported("an ambiguous - in a class")
        self.at += 1
        last = None if self.sees("[") else self._class_character()
        if not (isinstance(first, int) and isinstance(last, int)):
            raise self.unsupported("a range with a class at one end")
        if last < first:
            raise self.invalid("a range that runs backwards")
        return sets.span(first, last)

    def _class_character(self) -> int | CharacterSet:
        if self.is_tiktoken and self.sees("--", "~~"):
            raise self.unsupported("a difference of classes")
        character = self.next_character("a class that is not closed")
        if self.is_tiktoken and "x" in self.flags and (character.isspace() or character == "#"):
            raise self.unsupported("a space or # in a class under (?x)")
        return self.escape(in_class=True) if character == "\\" else ord(character)
