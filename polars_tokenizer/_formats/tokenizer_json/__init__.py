"""The `tokenizer.json` of Hugging Face's `tokenizers`.

The ids are that library's with `add_special_tokens=False` and `encode_special_tokens=True`. A part
of the file that would not be reproduced on every text is refused.
"""

from ..._spec.stages import Stages
from ..file import TokenizerFile
from .added import read_added_tokens
from .model import read_model
from .parts import Part
from .steps import read_decoders, read_normalizers, read_splitters
from .template import read_template

DESCRIPTION = "a tokenizer.json"


def recognizes(file: TokenizerFile) -> bool:
    return "model" in file.document


def load(file: TokenizerFile) -> Stages:
    document = Part("the file", file.document)
    model, ids = read_model(Part("the model", document.get("model", dict)), file.has_exact_floats)
    return Stages(
        model=model,
        added=read_added_tokens(document, model, ids),
        normalizers=read_normalizers(document),
        splitters=read_splitters(document),
        template=read_template(document),
        decoders=read_decoders(document),
    )
