"""The JSON objects of a `tokenizer.json`, read with their types checked."""

from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

_TYPE_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "an integer",
    bool: "true or false",
}


def unsupported(what: str) -> ValueError:
    return ValueError(f"{what} is not supported, since it would not be reproduced exactly")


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
        return value

    def has(self, **values: object) -> bool:
        return all(self.fields.get(key) == value for key, value in values.items())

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
        return steps
