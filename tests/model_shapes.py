"""Small random models, each as a spec and as its twin in `tokenizers`."""

from array import array

from tokenizers import models

from polars_tokenizer._spec.models import Bpe, Unigram, Vocabulary, WordLevel, WordPiece

LETTERS = "ab#\0éя中文😀"
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def random_word(rng, letters, longest):
    return "".join(rng.choices(letters, k=rng.randint(1, longest)))


def random_piece(rng, spellings):
    parts = [each.removeprefix("##") for each in spellings if each not in BYTE_TOKENS]
    parts += rng.sample(LETTERS, rng.choice([0, 1, 5]))
    return random_word(rng, parts or "a", rng.choice([1, 3, 8, 8, 40, 700])) or "a"


def _words(rng):
    letters = rng.sample(LETTERS, rng.randint(1, len(LETTERS)))
    words = [random_word(rng, letters, 4) for _ in range(rng.choice([1, 8, 60]))]
    return words + rng.sample(letters, rng.choice([len(letters), len(letters) // 2]))


def _byte_tokens(rng):
    return rng.sample(BYTE_TOKENS, rng.choice([0, 220, 256]))


def _numbered(rng, words):
    """Ids with gaps."""
    spellings = [*dict.fromkeys(words), "", ""]
    rng.shuffle(spellings)
    vocabulary = Vocabulary(tuple(spellings))
    return vocabulary, vocabulary.ids_of({*vocabulary.spellings}) | dict.fromkeys(
        [""] * len(vocabulary.empty_ids), *vocabulary.empty_ids[-1:]
    )


def wordlevel(rng):
    vocabulary, ids = _numbered(rng, [*_words(rng), "<unk>"])
    unknown = rng.choice(["<unk>", "<unk>", "a", "missing"])
    return WordLevel(vocabulary, unknown), models.WordLevel(ids, unknown)


def wordpiece(rng):
    prefix = rng.choice(["##", "##", "", "a", "中"])
    words = _words(rng)
    words += [prefix + word for word in words if rng.random() < 0.9]
    vocabulary, ids = _numbered(rng, [*words, "<unk>"])
    unknown, limit = rng.choice(["<unk>", "<unk>", "a", "missing"]), rng.choice([0, 3, 100, 200])
    return WordPiece(vocabulary, unknown, prefix, limit), models.WordPiece(
        ids, unk_token=unknown, continuing_subword_prefix=prefix, max_input_chars_per_word=limit
    )


def unigram(rng):
    words = [*_words(rng), "<unk>", "", *_byte_tokens(rng)]
    rng.shuffle(words)
    # Tenths tie or not by how their sums round.
    scale = rng.choice([1.0, 0.1, 0.1, 7.3, 1e307])
    scores = [scale * rng.randint(-9, rng.choice([-1, 5])) for _ in words]
    unknown_id = rng.choice([words.index("<unk>"), rng.randrange(len(words)), None])
    has_bytes = rng.random() < 0.5
    vocabulary = Vocabulary(tuple(words), (words.index(""),))
    return Unigram(vocabulary, array("d", scores), unknown_id, has_bytes), models.Unigram(
        list(zip(words, scores, strict=True)), unknown_id, has_bytes
    )


def bpe(rng):
    prefix, suffix = rng.choice(["", "", "##", "a"]), rng.choice(["", "", "</w>", "b"])
    letters = rng.sample(LETTERS, rng.randint(1, len(LETTERS)))
    forms = [a + letter + b for letter in letters for a in ("", prefix) for b in ("", suffix)]
    words = [form for form in forms if rng.random() < 0.9] + ["<unk>", prefix or "a"]
    byte_tokens = _byte_tokens(rng)
    words += byte_tokens[:3]
    pairs = []
    for _ in range(rng.choice([0, 10, 150])):
        left, right = rng.choice(words), rng.choice(words)
        if right.startswith(prefix) and len(left + right) < 16:
            pairs.append((left, right))
            words.append(left + right.removeprefix(prefix))
    if rng.random() < 0.5:
        rng.shuffle(pairs)
    vocabulary, ids = _numbered(rng, words + byte_tokens)
    merges = [ids[each] for a, b in pairs for each in (a, b, a + b.removeprefix(prefix))]
    unknown = rng.choice(["<unk>", "<unk>", None, "missing"])
    fuses, has_bytes, ignores = (rng.random() < 0.5 for _ in range(3))
    options = {"unk_token": unknown, "continuing_subword_prefix": prefix}
    options |= {"end_of_word_suffix": suffix, "fuse_unk": fuses}
    options |= {"byte_fallback": has_bytes, "ignore_merges": ignores}
    return (
        Bpe(vocabulary, array("I", merges), unknown, fuses, has_bytes, prefix, suffix, ignores),
        models.BPE(ids, pairs, **{name: value for name, value in options.items() if value}),
    )


SHAPES = [wordlevel, wordpiece, unigram, bpe]


def expected_tokens(twin, piece):
    """None where `tokenizers` fails, which it does with a bare Exception."""
    try:
        return twin.tokenize(piece)
    except Exception:
        return None
