"""Random regular expressions and texts, against `tokenizers` and tiktoken."""

import contextlib
import itertools

import tiktoken
import tokenizers

from polars_tokenizer._regex import compile_pattern, reach_of
from polars_tokenizer._spec.patterns import Regex

CHARACTERS = "aaabbbcAB  \n\n\r12_-.'sSkK\u212a\u017fßéÉ²猫\u0301😀"
ATOMS = [
    *"aaabbbcAB 12_-'skéß猫😀.\n]}",
    *[
        r"\s",
        r"\S",
        r"\w",
        r"\W",
        r"\d",
        r"\D",
        r"\n",
        r"\.",
        r"\x61",
        r"\u00e9",
        r"\x{732B}",
        r"\h",
        r"\R",
        r"\N",
        r"\t",
        r"\-",
        r"\p{L}",
        r"\P{L}",
        r"\p{Lu}",
    ],
    *[r"\p{^Ll}", r"\p{Han}", r"\pN", r"\p{Word}", r"\p{Punct}", r"\141", r"\012", r"{"],
]
CLASS_ITEMS = [
    *"abcAB 1_-.^]&ské猫",
    *[
        r"a-c",
        r"A-Z",
        r"0-9",
        r"\s",
        r"\S",
        r"\w",
        r"\W",
        r"\d",
        r"\n",
        r"\]",
        r"\-",
        r"\b",
        r"\p{L}",
        r"\P{Lu}",
        r"[:alpha:]",
        r"[:^lower:]",
        r"[:punct:]",
    ],
    "&&",
]
ANCHORS = [
    r"^",
    r"$",
    r"\A",
    r"\z",
    r"\Z",
    r"\b",
    r"\B",
    r"\G",
    r"(?i)",
    r"(?m)",
    r"(?x)",
    r"(?-i)",
    r"(?#c)",
]
OPENINGS = [
    "(",
    "(?:",
    "(?:",
    "(?:",
    "(?>",
    "(?=",
    "(?!",
    "(?<=",
    "(?<!",
    "(?i:",
    "(?m:",
    "(?s:",
    "(?x:",
    "(?<n>",
]
REPEATS = [
    "?",
    "*",
    "+",
    "?",
    "*",
    "+",
    "??",
    "*?",
    "+?",
    "?+",
    "*+",
    "++",
    "{2}",
    "{1}",
    "{0}",
    "{1,3}",
    "{,2}",
    "{2,}",
    "{1,2}?",
    "{1,2}+",
    "{2}?",
    "{2}+",
]
MARK = "\0"


def random_class(rng, depth=2):
    items = [
        random_class(rng, depth - 1) if depth and rng.random() < 0.15 else rng.choice(CLASS_ITEMS)
        for _ in range(rng.randint(1, 3))
    ]
    return f"[{rng.choice(['', '', '^'])}{''.join(items)}]"


def random_part(rng, depth):
    kind = rng.random()
    if kind < 0.1:
        return rng.choice(ANCHORS)
    if kind < 0.35 and depth:
        part = f"{rng.choice(OPENINGS)}{random_pattern(rng, depth - 1)})"
    else:
        part = random_class(rng) if kind > 0.8 else rng.choice(ATOMS)
    return part + "".join(rng.choices(REPEATS, k=rng.choices([0, 1, 2], [30, 20, 1])[0]))


def random_pattern(rng, depth=2):
    return "|".join(
        "".join(random_part(rng, depth) for _ in range(rng.choice([0, *[1, 1, 2, 2, 3] * 4])))
        for _ in range(rng.choice([1, 1, 1, 2, 3]))
    )


def random_text(rng):
    characters = rng.sample(CHARACTERS, rng.choice([2, 4, 12]))
    return "".join(rng.choices(characters, k=rng.randrange(14)))


def oniguruma_difference(source, matcher, texts):
    """The first text in which our matches are not those of `tokenizers`, or None."""
    replace = tokenizers.normalizers.Replace(tokenizers.Regex(source), MARK)
    split = tokenizers.pre_tokenizers.Split(tokenizers.Regex(source), "removed", invert=True)
    for text in texts:
        data = text.encode()
        matches = matcher.find_all(data)
        spans = [(len(data[:a].decode()), len(data[:b].decode())) for a, b in matches if a < b]
        edges = [0, *itertools.chain(*matches), len(data)]
        gaps = [data[a:b].decode() for a, b in zip(edges[::2], edges[1::2], strict=True)]
        if spans != [span for _, span in split.pre_tokenize_str(text)]:
            return text
        if MARK.join(gaps) != replace.normalize_str(text):
            return text
    return None


def tiktoken_difference(source, matcher, texts):
    """Every slice of a text is a token, so tiktoken's tokens are its pieces."""
    texts = [text.encode() for text in texts]
    tokens = {bytes([byte]) for byte in range(256)}
    for data in texts:
        tokens.update(data[a:b] for a, b in itertools.combinations(range(len(data) + 1), 2))
    ranks = {token: rank for rank, token in enumerate([b"", *tokens])}
    oracle = tiktoken.Encoding("slices", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    for data in texts:
        pieces = [data[a:b] for a, b in matcher.find_all(data) if a < b]
        expected = oracle.decode_tokens_bytes(oracle.encode_ordinary(data.decode()))
        if pieces != [piece for piece in expected if piece]:
            return data.decode()
    return None


def is_valid(regex):
    try:
        if regex.dialect == "tiktoken":
            tiktoken.Encoding(
                "", pat_str=regex.source, mergeable_ranks={b"a": 0}, special_tokens={}
            )
        else:
            tokenizers.Regex(regex.source)
    except Exception:  # `tokenizers` raises nothing narrower.
        return False
    return True


def fuzz_regex(rng):
    """Try one pattern, and return whether it was compared with its oracle."""
    source = random_pattern(rng)
    if rng.random() < 0.1:
        at = rng.randrange(len(source) + 1)
        source = source[:at] + rng.choice(["", *"()[]{}\\|?*+-^"]) + source[at + 1 :]
    regex = Regex(source, rng.choice(["oniguruma", "oniguruma", "tiktoken"]))
    try:
        matcher = compile_pattern(regex)
    except ValueError:
        return False
    broken = bytes(rng.choices(b"ab \n\x80\xbf\xc3\xe7\xf0\xf7\xff", k=rng.randrange(40)))
    with contextlib.suppress(ValueError):
        edges = [0, *itertools.chain(*matcher.find_all(broken)), len(broken)]
        assert edges == sorted(edges), (regex, broken)
    if not is_valid(regex):
        return False
    texts = [random_text(rng) for _ in range(12)]
    difference = tiktoken_difference if regex.dialect == "tiktoken" else oniguruma_difference
    text = difference(source, matcher, texts)
    assert text is None, (regex, text)
    reach = reach_of(regex)
    for data in map(str.encode, texts):
        for start, stop in matcher.find_all(data):
            assert all(reach.consumes(ord(each)) for each in data[start:stop].decode()), regex
            assert start < stop or reach.can_be_empty, regex
    return True
