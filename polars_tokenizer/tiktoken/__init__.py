"""tiktoken's interface on the bundled vocabularies, for a program that changes only its import."""

from ._encoding import Encoding, get_encoding, list_encoding_names
from ._models import encoding_for_model, encoding_name_for_model

__all__ = [
    "Encoding",
    "encoding_for_model",
    "encoding_name_for_model",
    "get_encoding",
    "list_encoding_names",
]
