"""A tokenizer's file as the loaders see it: read once, and parsed once."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._native.json_tables import read_tables


class ModelTables(NamedTuple):
    """The "vocab" and "merges" of a `tokenizer.json`, as `read_tables` gives them."""

    spellings: tuple[str, ...]
    scores: bytes | None
    merges: bytes | None


@dataclass
class TokenizerFile:
    content: bytes
    # The caller's choice of a bundled tokenizer, for a format that holds no split pattern.
    pattern: str | None = None
    # True for the JSON of a live object, whose numbers never went through its own parser.
    has_exact_floats: bool = False
    # The content as a JSON object. It is empty if the content is anything else.
    document: dict[str, Any] = field(init=False, default_factory=dict)
    is_object: bool = field(init=False, default=False)
    # Why the content is not JSON.
    json_fault: str | None = field(init=False, default=None)

    # If not None, these have been taken out of `document`.
    tables: ModelTables | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if not self.has_exact_floats and (read := read_tables(self.content)):
            self.parse(read[0])
            if self.document:
                self.tables = ModelTables(*read[1:])
                return
        self.parse(self.content)

    def parse(self, content: bytes) -> None:
        self.document, self.json_fault, self.tables = {}, None, None
        try:
            if isinstance(document := json.loads(content), dict):
                self.document, self.is_object = document, True
        except ValueError as error:
            self.json_fault = str(error)
        except RecursionError:
            self.json_fault = "nested too deeply"
