"""Seeded generators of text that is hard to split or to merge."""

import base64
import random

CONTRACTIONS = ["'s", "'S", "'ſ", "'t", "'re", "'RE", "'rE", "'ve", "'m", "'ll", "'Ll", "'d"]
NEAR_CONTRACTIONS = ["'", "''", "'l", "'r", "'v", "'x", "’s", "'\u212a", "'lL's"]
WORDS = ["a", "I", "the", "The", "THE", "camelCase", "HTTPServer", "informatio", "x_y", "don"]
# Letters of each category (Lu, Ll, Lt, Lm, Lo) and of each length in UTF-8.
LETTERS = ["É", "é", "ß", "ǅ", "ʰ", "ª", "Жук", "λόγος", "猫", "ー", "한글", "שלום", "𝐀", "𝐚", "𠀀"]
MARKS = ["\u0301", "e\u0301", "A\u0301", "\u093f", "किन", "ที่", "\u20dd", "\ufe0f", "\U000e0100"]
NUMBERS = ["1", "12", "123", "1234", "1234567", "٣", "１２", "²", "½", "Ⅷ", "𝟗"]
SPACES = [" ", " ", "  ", "   ", "\t", "\x0b", "\x0c", "\x85", "\xa0", "\u2003", "\u2028", "\u3000"]
LINE_ENDS = ["\n", "\n\n", "\r", "\r\n", "\r\n\r\n", " \n", "\n ", "\n/", "/\n"]
SYMBOLS = [".", ",", "!?", "/", "//", "-", "--", "_", "(", '"', "。", "—", "€", "😀", "👩‍💻"]
# U+001C and U+200B look like spaces but are not. U+323B0 is a letter only from Unicode 17.0.
ODDITIES = ["\0", "\x1c", "\x7f", "\u200b", "\ufeff", "\ufffd", "\U000323b0", "<|endoftext|>"]

GROUPS = [
    CONTRACTIONS, NEAR_CONTRACTIONS, WORDS, LETTERS, MARKS, NUMBERS, SPACES, LINE_ENDS, SYMBOLS,
    ODDITIES,
]  # fmt: skip
ATOMS = [atom for group in GROUPS for atom in group]

SENTENCES = [
    "It's 9:41 on 2024-03-07, and they'd said we'll owe $1,234.50.\r\n",
    "def parse_HTTPHeader(x):\n\treturn {'k': x[0] ** 2}  # why?\n\n",
    "Über den Fluß führt eine Brücke, größer als die alte. ",
    "Вчера вечером мы долго гуляли по набережной. ",
    "今天早上下了一场大雨，街道上几乎没有行人。",
    "駅の近くに新しいコーヒーショップができました。",
    "오늘은 날씨가 좋아서 공원에 갔습니다. ",
    "आज सुबह बाज़ार में बहुत भीड़ थी। ",
    "วันนี้อากาศดีมากเราจึงไปเที่ยวทะเล",
    "ذهبنا إلى السوق في الصباح الباكر. ",
]

INVALID_UTF8 = [
    b"\x80", b"\xbf", b"\xc0\x80", b"\xc1\xbf", b"\xc2", b"\xe0\x80\x80", b"\xe0\x9f\xbf",
    b"\xe2\x82", b"\xed\xa0\x80", b"\xed\xbf\xbf", b"\xf0\x8f\xbf\xbf", b"\xf0\x9f\x98",
    b"\xf4\x90\x80\x80", b"\xf5\x80\x80\x80", b"\xf8\x88\x80\x80\x80", b"\xff",
]  # fmt: skip

_CJK = "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年猫龘"
LONG_RUNS = {
    "letter": lambda rng, size: "a" * size,
    "capital": lambda rng, size: "A" * size,
    "spaces": lambda rng, size: " " * size,
    "newlines": lambda rng, size: "\n" * size,
    "whitespace": lambda rng, size: "".join(rng.choices(" \t\r\n", k=size)),
    "dashes": lambda rng, size: "-" * size,
    "punctuation": lambda rng, size: "".join(rng.choices("-=*#/.", k=size)),
    "digits": lambda rng, size: "".join(rng.choices("0123456789", k=size)),
    "base64": lambda rng, size: base64.b64encode(rng.randbytes(size * 3 // 4)).decode(),
    "dna": lambda rng, size: "".join(rng.choices("ACGT", k=size)),
    "lowercase": lambda rng, size: "".join(rng.choices("etaoinshrdlu", k=size)),
    "cjk": lambda rng, size: "".join(rng.choices(_CJK, k=size // 3)),
    "marks": lambda rng, size: "\u0301" * (size // 2),
    "emoji": lambda rng, size: "".join(rng.choices("😀😂👍🎉🦀", k=size // 4)),
}


def tricky_text(rng, atoms):
    """Atoms from a few groups, so that rare neighbours meet; half of the texts are ASCII."""
    pool = [atom for group in rng.sample(GROUPS, rng.randint(2, len(GROUPS))) for atom in group]
    if rng.random() < 0.5:
        pool = [atom for atom in pool if atom.isascii()] or pool
    chosen = rng.choices(pool, k=atoms)
    return "".join(atom * rng.randint(2, 70) if rng.random() < 0.02 else atom for atom in chosen)


def random_characters(rng, length):
    """Code points from one neighbourhood, as text in one script has them."""
    low = rng.randrange(rng.choice([0x80, 0x800, 0xD000, 0x20000, 0x10FF00]))
    points = (low + rng.randrange(0x100) for _ in range(length))
    return "".join(" " if 0xD800 <= point < 0xE000 else chr(point) for point in points)


def mixed_rows(count, seed=0):
    """Ordinary rows of many lengths, with repeats, empty rows and nulls."""
    rng = random.Random(seed)
    rows = ["".join(rng.choices(SENTENCES, k=4))[: rng.randrange(120)] for _ in range(count)]
    return [rng.choices([row, None, "", "same again"], [7, 1, 1, 1])[0] for row in rows]


def document(size, seed=0):
    """About `size` bytes of sentences and tricky text."""
    rng = random.Random(seed)
    parts = SENTENCES * 20 + [tricky_text(rng, 10) for _ in range(200)]
    return "".join(rng.choices(parts, k=size * len(parts) // len("".join(parts).encode())))
