"""The tokenizer objects of Hugging Face's `tokenizers` and `transformers`."""

from dataclasses import replace
from typing import Any

from .._spec.stages import Stages, Usage
from . import folder, tokenizer_json
from .file import TokenizerFile


def load_object(tokenizer: Any) -> Stages:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise TypeError(
            "from_huggingface takes a tokenizers.Tokenizer or a fast tokenizer of transformers, "
            f"not {type(tokenizer).__name__}"
        )
    try:
        content = backend.to_str().encode()
    except Exception as error:
        # `tokenizers` raises nothing narrower for a stage that is written in Python.
        raise ValueError(f"the tokenizer can't be saved, so it can't be read: {error}") from error
    stages = tokenizer_json.load(TokenizerFile(content, has_exact_floats=True))
    if backend is tokenizer:
        return stages
    named = dict(stages.usage.named_tokens) | folder.named_tokens(tokenizer.special_tokens_map)
    usage = Usage(
        named_tokens=tuple(sorted(named.items())),
        max_length=folder.max_length(tokenizer.model_max_length, "model_max_length"),
        chat_templates=folder.chat_templates(tokenizer.chat_template),
    )
    return replace(stages, usage=usage)
