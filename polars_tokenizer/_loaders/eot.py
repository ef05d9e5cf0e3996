"""Trained models: those that `EOTTokenizer.save` writes, and those of `entropy-tokenizer`."""

from .._entropy import entropy_tokenizer_file, model_file
from .._entropy.settings import DEFAULT_CONTEXT_WEIGHT, DEFAULT_MODE
from .._entropy.tokenizer import EOTTokenizer
from .file import TokenizerFile

DESCRIPTION = "an EOT model"


def recognizes(file: TokenizerFile) -> bool:
    return model_file.recognizes(file.document) or entropy_tokenizer_file.recognizes(file.document)


def load(file: TokenizerFile) -> EOTTokenizer:
    if model_file.recognizes(file.document):
        model, weight, mode = model_file.read(file.document)
    else:
        model = entropy_tokenizer_file.read(file.document)
        weight, mode = DEFAULT_CONTEXT_WEIGHT, DEFAULT_MODE
    return EOTTokenizer._from_model(model, weight, mode, name=file.name, path=file.path)
