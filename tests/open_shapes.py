"""Small `tokenizer.json` documents, trained with `tokenizers`, in every shape that loads."""

import copy
import json
import random
from functools import cache

import tokenizers
from tokenizers import models, pre_tokenizers, trainers

import texts

# As the files of Llama 3, Qwen and gpt-oss have them.
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN = LLAMA3.replace("{1,3}", "")
O200K = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
NFC = {"type": "NFC"}
DIGITS = {"type": "Digits", "individual_digits": True}
PREPEND = {"type": "Prepend", "prepend": "▁"}
REPLACE = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
# Among them are prefixes of each other, and special tokens that overlap ordinary ones.
ORDINARY = ["<think>", "</think>", "\n\n", "\n\n\n", "▁▁", "end", "|>x", "the the", "猫猫"]
SPECIAL = ["<|endoftext|>", "<s>", "<think>!"]


def byte_level(*, prefix=False, regex=True):
    settings = {"add_prefix_space": prefix, "trim_offsets": False, "use_regex": regex}
    return {"type": "ByteLevel", **settings}


def sequence(*steps, of="pretokenizers"):
    return {"type": "Sequence", of: list(steps)}


def split(text, kind="Regex", behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {kind: text}, "behavior": behavior, "invert": invert}


def split_by(regex, **settings):
    return sequence(split(regex, **settings), byte_level(regex=False))


def metaspace(scheme, *, splits=False):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": splits}


def oracle_of(document):
    oracle = tokenizers.Tokenizer.from_str(json.dumps(document))
    oracle.encode_special_tokens = True
    oracle.no_padding()
    oracle.no_truncation()
    return oracle


def save(document, folder):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


@cache
def _trained_model(kind):
    """Unsplit text gives tokens that span every pattern's pieces, so a wrong split shows."""
    rng = random.Random(0)
    rows = texts.SENTENCES * 3 + [texts.tricky_text(rng, 6)[:40] for _ in range(1500)]
    tokenizer = tokenizers.Tokenizer(models.BPE())
    if kind == "bytes":
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        settings = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=kind == "words")
        settings = {}
    trainer = trainers.BpeTrainer(vocab_size=1500, show_progress=False, **settings)
    tokenizer.train_from_iterator(rows, trainer)
    return json.loads(tokenizer.to_str())["model"]


def bytes_document(pre_tokenizer, normalizer=None):
    model = copy.deepcopy(_trained_model("bytes"))
    steps = {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "decoder": byte_level()}
    return {"version": "1.0", "added_tokens": [], **steps, "model": model}


def fallback_document(pre_tokenizer=None, normalizer=None, *, strips=True, kind="text"):
    model = copy.deepcopy(_trained_model(kind)) | {"byte_fallback": True}
    for byte in range(256):
        model["vocab"][f"<0x{byte:02X}>"] = len(model["vocab"])
    decoders = [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "}]
    decoders += [{"type": "ByteFallback"}, {"type": "Fuse"}]
    decoders += [{"type": "Strip", "content": " ", "start": 1, "stop": 0}] * strips
    steps = {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer}
    steps["decoder"] = sequence(*decoders, of="decoders")
    return {"version": "1.0", "added_tokens": [], **steps, "model": model}


def add(document, contents, **flags):
    vocab, added = document["model"]["vocab"], document["added_tokens"]
    defaults = dict.fromkeys(["special", "normalized", "lstrip", "rstrip", "single_word"], False)
    for content in contents:
        next_id = len(vocab) + sum(token["content"] not in vocab for token in added)
        added.append({"id": vocab.get(content, next_id), "content": content, **defaults, **flags})
    return document


def with_added(document, **flags):
    return add(add(document, ORDINARY, **flags), SPECIAL, special=True, lstrip=True, **flags)


def shuffled_ids(document):
    vocab = document["model"]["vocab"]
    ids = random.Random(1).sample(range(len(vocab)), len(vocab))
    vocab.update(zip(list(vocab), ids, strict=True))
    return document


def every_merge(document, *, shuffled=False):
    """List each way of making each token, as files converted from ranks or scores do."""
    model = document["model"]
    model["merges"] = [
        [token[:at], token[at:]]
        for token in map("".join, model["merges"])
        for at in range(1, len(token))
        if token[:at] in model["vocab"] and token[at:] in model["vocab"]
    ]
    if shuffled:
        model["merges"] += model["merges"][::7]
        random.Random(2).shuffle(model["merges"])
    return document


def unreachable(document, *, ignore_merges):
    del document["model"]["merges"][::4]
    document["model"]["ignore_merges"] = ignore_merges
    # It decodes as " a" does, but is outside the byte alphabet.
    document["model"]["vocab"][" a"] = len(document["model"]["vocab"])
    return document


def without(document, characters):
    """Remove every token with one of these characters, which leaves gaps among the ids."""
    model, is_kept = document["model"], set(characters).isdisjoint
    model["vocab"] = {token: id for token, id in model["vocab"].items() if is_kept(token)}
    model["merges"] = [pair for pair in model["merges"] if is_kept("".join(pair))]
    return document


def early_format(document):
    model = document["model"]
    model["merges"] = list(map(" ".join, model["merges"]))
    del model["type"], model["ignore_merges"], document["pre_tokenizer"]["use_regex"]
    return document


SHAPES = {
    "gpt2": lambda: early_format(bytes_document(byte_level())),
    "prefix space": lambda: with_added(bytes_document(byte_level(prefix=True))),
    "normalized added": lambda: with_added(bytes_document(byte_level()), normalized=True),
    "digits": lambda: bytes_document(sequence(DIGITS, byte_level())),
    "missing bytes": lambda: without(bytes_document(sequence(DIGITS, byte_level())), "ĀĜġxð"),
    "unsplit bytes": lambda: bytes_document(byte_level(regex=False)),
    "llama3": lambda: unreachable(bytes_document(split_by(LLAMA3)), ignore_merges=True),
    "unreachable": lambda: unreachable(bytes_document(split_by(LLAMA3)), ignore_merges=False),
    "inverted": lambda: bytes_document(split_by(LLAMA3, behavior="Removed", invert=True)),
    "qwen": lambda: with_added(bytes_document(split_by(QWEN), NFC)),
    "both passes": lambda: add(
        add(bytes_document(byte_level(), NFC), ["  ", "   ", "|||"], normalized=True), ["<think>"]
    ),
    "gpt-oss": lambda: add(every_merge(bytes_document(split_by(O200K))), SPECIAL, special=True),
    "shuffled": lambda: shuffled_ids(every_merge(bytes_document(byte_level()), shuffled=True)),
    "gemma": lambda: with_added(
        every_merge(
            fallback_document(split(" ", "String", "MergedWithPrevious"), REPLACE, strips=False)
        )
    ),
    "llama2": lambda: with_added(
        fallback_document(None, sequence(PREPEND, REPLACE, of="normalizers"))
    ),
    "metaspace first": lambda: with_added(fallback_document(metaspace("first"))),
    "metaspace always": lambda: with_added(fallback_document(metaspace("always")), normalized=True),
    "metaspace never": lambda: without(
        fallback_document(metaspace("never"), strips=False), "\n猫é"
    ),
    "metaspace split": lambda: fallback_document(metaspace("always", splits=True), kind="words"),
    "metaspace shuffled": lambda: shuffled_ids(
        every_merge(fallback_document(metaspace("first")), shuffled=True)
    ),
}
