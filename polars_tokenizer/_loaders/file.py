"""A tokenizer's file as the loaders see it: read once, and parsed at most once."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass
class TokenizerFile:
    # The name that the tokenizer gets.
    name: str
    # Absolute, so that another process finds it.
    path: str
    content: bytes
    # The caller's choice of a bundled tokenizer, for a format that holds no split pattern.
    pattern: str | None = None
    # Why the content is not JSON. Reading `document` sets it.
    json_fault: str | None = None

    @cached_property
    def document(self) -> dict[str, Any]:
        """The content as a JSON object. It is empty if the content is anything else."""
        try:
            document = json.loads(self.content)
        except (ValueError, RecursionError) as error:
            self.json_fault = (
                "nested too deeply" if isinstance(error, RecursionError) else str(error)
            )
            return {}
        return document if isinstance(document, dict) else {}
