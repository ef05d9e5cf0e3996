"""SentencePiece's `.model` files, of the Unigram and BPE types."""

from dataclasses import replace

from ..._spec.decoders import ByteFallback, Decoder, Fuse, MetaspaceDecoder, StripDecoder
from ..._spec.normalizers import Prepend, Replace
from ..._spec.splitters import METASPACE, Metaspace
from ..._spec.stages import FIRST_TEXT, SECOND_TEXT, AddedToken, Stages, Template, Usage
from ..file import TokenizerFile
from .bpe import byte_model, character_model, keeps_bytes
from .model_file import Kind, ModelFile, read_model
from .unigram import unigram_model

DESCRIPTION = "a SentencePiece model"


def recognizes(file: TokenizerFile) -> bool:
    """Whether the file starts with a piece: a short text, and then its score or kind."""
    content = file.content
    if len(content) < 4 or content[0:3:2] != b"\n\n":
        return False
    return content[4 + content[3] : 5 + content[3]] in (b"\x15", b"\x18")


def load(file: TokenizerFile) -> Stages:
    model = read_model(file.content)
    stages = _on_bytes(model) if model.is_bpe and keeps_bytes(model) else _on_characters(model)
    specials = tuple(
        AddedToken(text, id, is_special=True, hides=False)
        for text, id in (*model.ids[Kind.UNKNOWN].items(), *model.ids[Kind.CONTROL].items())
    )
    named_tokens = tuple((name, model.texts[id]) for name, id in model.named_ids.items())
    return replace(
        stages, added=specials + stages.added, template=_template(model), usage=Usage(named_tokens)
    )


def _on_bytes(model: ModelFile) -> Stages:
    has_prefix = model.normalizer.adds_space
    return Stages(
        byte_model(model),
        added=tuple(
            AddedToken(text, id, is_normalized=True, is_normal_form=True)
            for text, id in model.ids[Kind.USER_DEFINED].items()
            if METASPACE not in text
        ),
        normalizers=(Replace(METASPACE, " "), *[Prepend(" ")] * has_prefix),
        decoders=(StripDecoder(" ", 1, 0),) * has_prefix,
    )


def _on_characters(model: ModelFile) -> Stages:
    spans_words = any(text.rfind(METASPACE) > 0 for text in model.texts)
    # Unigram's sums are rounded over the whole text, so only BPE can take it word by word.
    splits = model.is_bpe and model.normalizer.escapes_spaces and not spans_words
    return Stages(
        character_model(model) if model.is_bpe else unigram_model(model),
        normalizers=(model.normalizer,),
        splitters=(Metaspace(METASPACE, "never", splits=True),) if splits else (),
        decoders=_decoders(model, spans_words),
    )


def _decoders(model: ModelFile, spans_words: bool) -> tuple[Decoder, ...]:
    drops_space = model.normalizer.adds_space or model.normalizer.removes_extra_spaces
    steps: list[Decoder] = []
    unknown = model.texts[model.named_ids["unk_token"]]
    if sum(unknown in text for text in model.texts) == 1:
        steps.append(Replace(unknown, model.unknown_surface))
    if model.has_byte_fallback:
        steps.append(ByteFallback())
    # `MetaspaceDecoder` is faster, but drops every space of the first token.
    if drops_space and spans_words:
        return (*steps, Fuse(), StripDecoder(METASPACE, 1, 0), Replace(METASPACE, " "))
    return (MetaspaceDecoder(METASPACE, drops_space), *steps)


def _template(model: ModelFile) -> Template:
    """The file has none. These are the habits of the Llama and T5 families."""
    if model.is_bpe and (start := model.named_ids.get("bos_token")) is not None:
        single = ((start, 0), (FIRST_TEXT, 0))
        return Template(single, (*single, (start, 1), (SECOND_TEXT, 1)))
    if not model.is_bpe and (end := model.named_ids.get("eos_token")) is not None:
        single = ((FIRST_TEXT, 0), (end, 0))
        return Template(single, (*single, (SECOND_TEXT, 0), (end, 0)))
    return Template()
