"""A model's folder: its tokenizer's file, and the configs that say how the model uses it."""

import io
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._files import read_limited
from .._spec.models import ByteBpe, WordPiece
from .._spec.normalizers import Prepend, SentencePieceNormalizer
from .._spec.splitters import ByteLevel, Metaspace
from .._spec.stages import Stages, Usage
from .file import TokenizerFile

# The first of these that is there holds the tokenizer.
TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "spm.model",
    "tekken.json",
)
CONFIG_FILES = _CONFIG, _TOKEN_MAP, _CHAT_TEMPLATE, _SENTENCE_CONFIG, _MODEL_CONFIG = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "sentence_bert_config.json",
    "config.json",
)

# A limit this high stands for none.
_PLACEHOLDER_LENGTH = 10**9
_ADVICE = (
    "so transformers' AutoTokenizer may give other ids; to get those, pass it to "
    "Tokenizer.from_huggingface"
)


def tokenizer_file(folder: Path) -> Path:
    for name in TOKENIZER_FILES:
        if (folder / name).exists():
            return folder / name
    raise ValueError(
        f"{folder}: not a tokenizer's folder, since it has none of {', '.join(TOKENIZER_FILES)}"
    )


def with_configs(stages: Stages, folder: Path) -> Stages:
    """Fill in `usage`, and warn of what a config asks for that the tokenizer's file lacks."""
    config, token_map, sentence_config = (
        _read_object(folder / name) for name in (_CONFIG, _TOKEN_MAP, _SENTENCE_CONFIG)
    )
    defaults = _numbered_tokens(stages, _read_object(folder / _MODEL_CONFIG))
    defaults.update(stages.usage.named_tokens)
    try:
        # As in transformers, the older file wins only over a config of its own age.
        sources = (token_map, config) if "added_tokens_decoder" in config else (config, token_map)
        named = named_tokens(sources[0]) | named_tokens(sources[1])
        limits = (
            max_length(sentence_config.get("max_seq_length"), "max_seq_length"),
            max_length(config.get("model_max_length", config.get("max_len")), "model_max_length"),
        )
        template = _read_template(folder / _CHAT_TEMPLATE)
        usage = Usage(
            named_tokens=tuple(sorted((defaults | named).items())),
            max_length=limits[0] or limits[1],
            chat_templates=chat_templates(template or config.get("chat_template")),
        )
        listed = [*_listed_tokens(config), *_listed_tokens(token_map)]
    except ValueError as error:
        raise ValueError(f"{folder}: {error}") from error
    if lacking := _lacking(stages, [*named.values(), *listed]):
        more = f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
        _warn(folder, f"the token {lacking[0]!r:.80}{more}")
    if config.get("add_prefix_space") is True and _lacks_prefix_space(stages):
        _warn(folder, "a prefix space")
    return replace(stages, usage=usage)


def named_tokens(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the likes of `eos_token`. Settings such as `add_eos_token` are not among them."""
    named = {
        key: _content(value, key)
        for key, value in config.items()
        if key.endswith("_token") and not (value is None or isinstance(value, bool))
        if not key.startswith("add_")
    }
    return {key: content for key, content in named.items() if content}


def _numbered_tokens(stages: Stages, config: Mapping[str, Any]) -> dict[str, str]:
    """Return the added tokens that a model's own config names by id, as in `pad_token_id`."""
    contents = {token.id: token.content for token in stages.added}
    ids = {role: config.get(f"{role}_id") for role in ("bos_token", "eos_token", "pad_token")}
    return {role: contents[id] for role, id in ids.items() if type(id) is int and id in contents}


def max_length(value: object, key: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{key} must be a number, not {value!r:.80}")
    return int(value) if 1 <= value < _PLACEHOLDER_LENGTH else None


def chat_templates(value: Any) -> tuple[tuple[str, str], ...]:
    """Take one source, sources by name, or a list of objects with a name and a template."""
    if not value:
        return ()
    named = {"default": value} if isinstance(value, str) else value
    if isinstance(value, list) and all(
        isinstance(entry, dict) and isinstance(entry.get("name"), str) for entry in value
    ):
        named = {entry["name"]: entry.get("template") for entry in value}
    if not isinstance(named, dict) or not all(isinstance(each, str) for each in named.values()):
        raise ValueError(f"chat_template must be a string or named templates, not {value!r:.80}")
    return tuple(named.items())


def _read_object(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        file = TokenizerFile(read_limited(path))
        if not file.is_object:
            raise ValueError(
                "not a JSON object" + (f" ({file.json_fault})" if file.json_fault else "")
            )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return file.document


def _read_template(path: Path) -> str | None:
    if not path.exists():
        return None
    try:
        return io.TextIOWrapper(io.BytesIO(read_limited(path)), "utf-8-sig").read()
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error


def _content(token: object, key: str) -> str:
    content = token.get("content") if isinstance(token, dict) else token
    if not isinstance(content, str):
        raise ValueError(f"{key} must give a token's text, not {token!r:.80}")
    return content


def _listed_tokens(config: dict[str, Any]) -> Iterable[str]:
    for key in ("added_tokens_decoder", "additional_special_tokens", "extra_special_tokens"):
        tokens = config.get(key) or []
        if not isinstance(tokens, list | dict):
            raise ValueError(f"{key} must be a list or an object, not {tokens!r:.80}")
        for token in tokens.values() if isinstance(tokens, dict) else tokens:
            yield _content(token, key)


def _lacking(stages: Stages, names: list[str]) -> list[str]:
    lacking = set(names).difference(token.content for token in stages.added) - {""}
    if lacking and isinstance(stages.model, ByteBpe):
        lacking -= {token.decode(errors="replace") for token in stages.model.tokens}
    elif lacking and not isinstance(stages.model, ByteBpe):
        lacking.difference_update(stages.model.vocabulary.spellings)
    return sorted(lacking)


def _lacks_prefix_space(stages: Stages) -> bool:
    """WordPiece drops spaces, so it lacks nothing."""
    return not isinstance(stages.model, WordPiece) and not any(
        isinstance(stage, Prepend)
        or (isinstance(stage, Metaspace) and stage.scheme != "never")
        or (isinstance(stage, ByteLevel | SentencePieceNormalizer) and stage.adds_space)
        for stage in (*stages.normalizers, *stages.splitters)
    )


def _warn(folder: Path, what: str) -> None:
    # The level is that of whoever called `from_file` or `from_pretrained`.
    warnings.warn(
        f"{folder}: a config adds {what}, which the tokenizer's file lacks, {_ADVICE}", stacklevel=5
    )
