"""The JSON objects of a `tokenizer.json`, read with their types checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

T = TypeVar("T")

# Each step is a level of calls in native code.
_MAX_STEPS = 200

_TYPE_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "an integer",
    bool: "true or false",
}


def unsupported(what: str) -> ValueError:
    return ValueError(f"{what} is not supported, since it would not be reproduced exactly")


def check_text(strings: Iterable[str]) -> None:
    """JSON can spell half a surrogate pair, which is no text."""
    try:
        "".join(strings).encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"a string holds the lone surrogate {error.object[error.start]!a}"
        ) from None


@dataclass(frozen=True)
class Part:
    # What a message calls it.
    name: str
    fields: dict[str, Any]

    def __post_init__(self) -> None:
        if type(self.fields) is not dict:
            raise ValueError(f"{self.name} must be an object, not {self.fields!r:.80}")

    @property
    def kind(self) -> str:
        return self.get("type", str)

    def get(self, key: str, expected: type[T], default: T | None = None) -> T:
        """Return a field. Without a `default`, it must be there and not null."""
        value = self.fields.get(key)
        if value is None:
            if default is None:
                raise ValueError(f"{self.name} has no {key!r}")
            return default
        if type(value) is not expected:
            raise ValueError(
                f"{key!r} of {self.name} must be {_TYPE_NAMES[expected]}, not {value!r:.80}"
            )
        if isinstance(value, str):
            check_text([value])
        return value

    def count(self, key: str, default: int | None = None) -> int:
        if not 0 <= (value := self.get(key, int, default)) < 1 << 63:
            raise ValueError(f"{key!r} of {self.name} is out of range: {value!r:.80}")
        return value

    def character(self, key: str) -> str:
        if len(value := self.get(key, str)) != 1:
            raise ValueError(f"{key!r} of {self.name} must be one character, not {value!r:.80}")
        return value

    def choice(self, key: str, literal: Any, default: str | None = None) -> Any:
        """Return a field that must be one of a `Literal`'s strings."""
        if (value := self.get(key, str, default)) not in get_args(literal):
            raise unsupported(f"the {key} {value!r:.80} of {self.name}")
        return value

    def steps(self, key: str, members: str) -> list["Part"]:
        """Return the step under `key`, or the `members` of its Sequences in order."""
        steps = []
        pending = [] if self.fields.get(key) is None else [self.fields[key]]
        while pending:
            step = Part(f"the {key}", pending.pop())
            if step.kind == "Sequence":
                pending += reversed(step.get(members, list))
            else:
                steps.append(step)
        if len(steps) > _MAX_STEPS:
            raise ValueError(f"the {key} has {len(steps):,} steps, over the limit of {_MAX_STEPS}")
        return steps
