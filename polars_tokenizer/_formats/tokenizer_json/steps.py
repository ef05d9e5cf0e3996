"""What a `tokenizer.json` does around its model: normalizing, splitting and decoding."""

import binascii

from ..._spec import decoders as d
from ..._spec import normalizers as n
from ..._spec import splitters as s
from ..._spec.patterns import Pattern, Regex
from .parts import Part, unsupported

_WHITESPACE_SPLIT = s.ClassSplit("whitespace", "Removed")


def read_normalizers(document: Part) -> tuple[n.Normalizer, ...]:
    return tuple(map(_normalizer, document.steps("normalizer", "normalizers")))


def read_splitters(document: Part) -> tuple[s.Splitter, ...]:
    steps = document.steps("pre_tokenizer", "pretokenizers")
    return tuple(node for step in steps for node in _splitters(step))


def read_decoders(document: Part) -> tuple[d.Decoder, ...] | None:
    if document.fields.get("decoder") is None:
        return None
    return tuple(map(_decoder, document.steps("decoder", "decoders")))


def _normalizer(step: Part) -> n.Normalizer:
    match step.kind:
        case "NFC" | "NFD" | "NFKC" | "NFKD" as form:
            return n.UnicodeForm(form)
        case "Lowercase":
            return n.Lowercase()
        case "StripAccents":
            return n.StripAccents()
        case "Nmt":
            return n.Nmt()
        case "ByteLevel":
            return n.ByteSpelling()
        case "BertNormalizer":
            lowercases = step.get("lowercase", bool)
            return n.BertNormalizer(
                cleans_text=step.get("clean_text", bool),
                pads_chinese=step.get("handle_chinese_chars", bool),
                strips_accents=step.get("strip_accents", bool, lowercases),
                lowercases=lowercases,
            )
        case "Strip":
            return n.Strip(step.get("strip_left", bool), step.get("strip_right", bool))
        case "Prepend":
            return n.Prepend(step.get("prepend", str))
        case "Replace":
            return n.Replace(_pattern(step), step.get("content", str))
        case "Precompiled":
            try:
                return n.Precompiled(binascii.a2b_base64(step.get("precompiled_charsmap", str)))
            except binascii.Error as error:
                raise ValueError(f"the precompiled_charsmap is not base64: {error}") from None
    raise unsupported(f"{step.name} {step.kind:.80}")


def _splitters(step: Part) -> list[s.Splitter]:
    match step.kind:
        case "ByteLevel":
            adds_space = step.get("add_prefix_space", bool)
            return [s.ByteLevel(adds_space, step.get("use_regex", bool, True))]
        case "Split":
            behavior = step.choice("behavior", s.Behavior)
            return [s.Split(_pattern(step), behavior, step.get("invert", bool))]
        case "Metaspace":
            replacement = step.character("replacement")
            return [s.Metaspace(replacement, _scheme(step), step.get("split", bool, True))]
        case "WhitespaceSplit":
            return [_WHITESPACE_SPLIT]
        case "Whitespace":
            return [_WHITESPACE_SPLIT, s.ClassSplit("word", "Contiguous")]
        case "BertPreTokenizer":
            return [_WHITESPACE_SPLIT, s.ClassSplit("punctuation", "Isolated")]
        case "Punctuation":
            return [s.ClassSplit("punctuation", step.choice("behavior", s.Behavior, "Isolated"))]
        case "Digits":
            isolates = step.get("individual_digits", bool)
            return [s.ClassSplit("numeric", "Isolated" if isolates else "Contiguous")]
        case "CharDelimiterSplit":
            return [s.Split(step.character("delimiter"), "Removed")]
        case "UnicodeScripts":
            return [s.UnicodeScripts()]
        case "FixedLength" if length := step.count("length", 5):
            return [s.FixedLength(length)]
    raise unsupported(f"{step.name} {step.kind:.80}")


def _decoder(step: Part) -> d.Decoder:
    match step.kind:
        case "ByteLevel":
            return d.ByteLevelDecoder()
        case "ByteFallback":
            return d.ByteFallback()
        case "Fuse":
            return d.Fuse()
        case "Strip":
            return d.StripDecoder(
                step.character("content"), step.count("start"), step.count("stop")
            )
        case "Replace":
            return n.Replace(_pattern(step), step.get("content", str))
        case "Metaspace":
            return d.MetaspaceDecoder(step.character("replacement"), _scheme(step) != "never")
        case "WordPiece":
            return d.WordPieceDecoder(step.get("prefix", str), step.get("cleanup", bool))
        case "BPEDecoder":
            return d.SuffixDecoder(step.get("suffix", str))
        case "CTC":
            tokens = step.get("pad_token", str), step.get("word_delimiter_token", str)
            return d.CtcDecoder(*tokens, step.get("cleanup", bool))
    raise unsupported(f"{step.name} {step.kind:.80}")


def _pattern(step: Part) -> Pattern:
    pattern = Part(f"the pattern of {step.name}", step.get("pattern", dict))
    if "Regex" in pattern.fields:
        return Regex(pattern.get("Regex", str))
    return pattern.get("String", str)


def _scheme(step: Part) -> s.Scheme:
    # Early files have only `add_prefix_space`.
    adds_space = step.get("add_prefix_space", bool, True)
    scheme: s.Scheme = step.choice("prepend_scheme", s.Scheme, "always" if adds_space else "never")
    if scheme != "never" and not adds_space:
        raise ValueError(f"{step.name} has the prepend_scheme {scheme!r}, but adds no prefix space")
    return scheme
