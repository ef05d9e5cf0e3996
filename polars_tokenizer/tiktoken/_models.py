"""The encoding that tiktoken 0.14 picks for a model's name."""

from ._encoding import Encoding, get_encoding

_SIZES = ("ada", "babbage", "curie", "davinci")
_MODELS = {
    "o200k_base": "gpt-4.1 gpt-4o gpt-5 o1 o3 o4-mini",
    "cl100k_base": """babbage-002 davinci-002 gpt-3.5 gpt-3.5-turbo gpt-35-turbo gpt-4
        text-embedding-3-large text-embedding-3-small text-embedding-ada-002""",
    "p50k_base": """code-cushman-001 code-cushman-002 code-davinci-001 code-davinci-002
        cushman-codex davinci-codex text-davinci-002 text-davinci-003""",
    "p50k_edit": "code-davinci-edit-001 text-davinci-edit-001",
    "r50k_base": "code-search-ada-code-001 code-search-babbage-code-001 "
    + " ".join(f"{s} text-{s}-001 text-similarity-{s}-001 text-search-{s}-doc-001" for s in _SIZES),
    "gpt2": "gpt-2 gpt2",
}
_EXACT = {model: name for name, models in _MODELS.items() for model in models.split()}
# The first that matches counts, so "ft:gpt-4o" comes before "ft:gpt-4".
_PREFIXES = {
    "o200k_base": (
        *("chatgpt-4o-", "ft:gpt-4o", "gpt-4.1-", "gpt-4.5-", "gpt-4o-", "gpt-5"),
        *("o1-", "o3-", "o4-mini-"),
    ),
    "cl100k_base": (
        *("ft:babbage-002", "ft:davinci-002", "ft:gpt-3.5-turbo", "ft:gpt-4"),
        *("gpt-3.5-turbo-", "gpt-35-turbo-", "gpt-4-"),
    ),
    "o200k_harmony": ("gpt-oss-",),
}


def encoding_name_for_model(model_name: str) -> str:
    """Return the name of a model's encoding. A known prefix is enough; otherwise, KeyError."""
    if model_name in _EXACT:
        return _EXACT[model_name]
    for name, prefixes in _PREFIXES.items():
        if model_name.startswith(prefixes):
            return name
    raise KeyError(f"no encoding is known for the model {model_name!r}; use get_encoding")


def encoding_for_model(model_name: str) -> Encoding:
    """Return a model's encoding, as `encoding_name_for_model` picks it."""
    return get_encoding(encoding_name_for_model(model_name))
