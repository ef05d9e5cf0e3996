"""What a `tokenizer.json` does around its model: normalizing, splitting and decoding."""

from dataclasses import dataclass, replace
from typing import Literal

from .model import METASPACE
from .parts import Part, unsupported

Prefix = Literal["first passage", "passage"] | None

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
# Each regular expression that the engine has a pattern for. All of them match every character.
PATTERN_OF_REGEX = {
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}": "llama3",
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}|{_SYMBOLS}[\r\n]*|{_SPACES}": "qwen",
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}": "o200k",
}
_PREFIX_OF_SCHEME: dict[str, Prefix] = {
    "always": "passage",
    "first": "first passage",
    "never": None,
}


@dataclass(frozen=True)
class Steps:
    """The fields that `BpeSpec` has too mean the same."""

    is_byte_level: bool
    pattern: str = "none"
    nfc: bool = False
    prefix: Prefix = None
    prefixes_a_space: bool = False
    drops_first_space: bool = False
    # Whether the normalizer writes spaces as U+2581. A pre-tokenizer does so after added tokens.
    normalizes_spaces: bool = False
    splits_at_spaces: bool = False


def read_steps(document: Part) -> Steps:
    normalizers = document.steps("normalizer", "normalizers")
    splitters = document.steps("pre_tokenizer", "pretokenizers")
    if splitters and splitters[-1].kind == "ByteLevel":
        steps = _byte_level_steps(normalizers, splitters)
    else:
        steps = _metaspace_steps(normalizers, splitters)
    for processor in document.steps("post_processor", "processors"):
        _check_processor(processor)
    decoders = document.steps("decoder", "decoders")
    return replace(steps, drops_first_space=_drops_first_space(decoders, steps))


def _refusal(step: Part) -> ValueError:
    settings = {key: value for key, value in step.fields.items() if key != "type"}
    return unsupported(f"{step.name} {step.kind:.80}" + (f" {settings!r:.400}" if settings else ""))


def _byte_level_steps(normalizers: list[Part], splitters: list[Part]) -> Steps:
    for normalizer in normalizers:
        if normalizer.kind != "NFC":
            raise _refusal(normalizer)
    *earlier, byte_level = splitters
    uses_regex = byte_level.get("use_regex", bool, True)
    pattern = "gpt2" if uses_regex else "none"
    if earlier:
        pattern = _earlier_pattern(earlier[0])
        if len(earlier) > 1:
            raise unsupported(f"the pre_tokenizer {earlier[1].kind:.80} after {earlier[0].kind}")
        if uses_regex != (earlier[0].kind == "Digits"):
            raise unsupported(f"ByteLevel with use_regex={uses_regex} after {earlier[0].kind}")
    adds_space = byte_level.get("add_prefix_space", bool)
    if adds_space and earlier:
        # It would go before every piece of the earlier split.
        raise unsupported(f"ByteLevel's add_prefix_space after {earlier[0].kind}")
    return Steps(
        is_byte_level=True,
        pattern=pattern,
        nfc=bool(normalizers),
        prefix="passage" if adds_space else None,
    )


def _earlier_pattern(splitter: Part) -> str:
    if splitter.has(type="Digits", individual_digits=True):
        return "gpt2-digits"
    if splitter.kind == "Split" and (
        splitter.has(behavior="Isolated", invert=False)
        or splitter.has(behavior="Removed", invert=True)
    ):
        for regex, pattern in PATTERN_OF_REGEX.items():
            if splitter.has(pattern={"Regex": regex}):
                return pattern
    raise _refusal(splitter)


def _metaspace_steps(normalizers: list[Part], splitters: list[Part]) -> Steps:
    prepends = replaces = False
    for normalizer in normalizers:
        if normalizer.has(type="Prepend", prepend=METASPACE) and not prepends:
            prepends = True
        elif normalizer.has(type="Replace", pattern={"String": " "}, content=METASPACE):
            replaces = True
        else:
            raise _refusal(normalizer)
    if not normalizers and len(splitters) == 1 and splitters[0].kind == "Metaspace":
        return Steps(
            is_byte_level=False,
            prefix=_metaspace_prefix(splitters[0]),
            splits_at_spaces=splitters[0].get("split", bool, True),
        )
    for splitter in splitters:
        # No space is left to split at.
        if not (replaces and splitter.has(type="Split", pattern={"String": " "}, invert=False)):
            raise _refusal(splitter)
    if not replaces:
        raise unsupported("BPE with neither a ByteLevel pre-tokenizer nor U+2581 for spaces")
    return Steps(
        is_byte_level=False,
        prefix="passage" if prepends else None,
        prefixes_a_space=prepends,
        normalizes_spaces=True,
    )


def _metaspace_prefix(step: Part) -> Prefix:
    # Early files have only `add_prefix_space`.
    adds_space = step.get("add_prefix_space", bool, True)
    scheme = step.get("prepend_scheme", str, "always" if adds_space else "never")
    is_known = scheme in _PREFIX_OF_SCHEME and (adds_space or scheme == "never")
    if not (is_known and step.has(replacement=METASPACE)):
        raise _refusal(step)
    return _PREFIX_OF_SCHEME[scheme]


def _check_processor(processor: Part) -> None:
    """Apart from the special tokens that it adds, it must leave a text's ids as they are."""
    if processor.kind == "TemplateProcessing":
        pieces = [Part("a template's piece", piece) for piece in processor.get("single", list)]
        if sum("Sequence" in piece.fields for piece in pieces) != 1:
            raise unsupported("a post_processor template that does not hold the text once")
    elif processor.kind not in ("ByteLevel", "RobertaProcessing", "BertProcessing"):
        raise _refusal(processor)


def _drops_first_space(decoders: list[Part], steps: Steps) -> bool:
    drops = False
    for decoder in decoders:
        if steps.is_byte_level:
            if decoder.kind != "ByteLevel":
                raise _refusal(decoder)
        elif decoder.kind == "Metaspace":
            drops |= _metaspace_prefix(decoder) is not None
        elif decoder.has(type="Strip", content=" ", start=1, stop=0):
            drops = True
        elif decoder.kind not in ("ByteFallback", "Fuse") and not decoder.has(
            type="Replace", pattern={"String": METASPACE}, content=" "
        ):
            raise _refusal(decoder)
    return drops
