"""Regular expressions, as `tokenizers` and tiktoken read them. See docs/patterns.md."""

from .compiler import compile_pattern, find_equal
from .reach import Reach, reach_of

__all__ = ["Reach", "compile_pattern", "find_equal", "reach_of"]
