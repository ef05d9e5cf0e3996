"""Fit the weights of `approx_count`. Run it on Debian 12, with NumPy and SciPy installed.

A row's estimate is the sum of one weight per pair of adjacent bytes, and one per hash of four bytes
near its start. The fit is a ridge regression in which pairs of the same kind share a term, so that
a pair that was never seen gets its kind's weight. None of the packages below is a source of the
benchmark, which measures the errors.
"""

import random
import string
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

import polars_tokenizer as tokens
from bench import corpora
from bench.corpora import Shaper, Source, catalog, cjk, documents, foreign, markup, plain, sentences
from bench.datasets import head
from bench.options import TOKENIZERS
from tools.data_files import DATA, write_atomically

# As in polars_tokenizer/_native/kernels/estimating.pyx.
PAIRS = 1 << 16
QUADS = 1 << 16
QUAD_MULTIPLIER = 0x9E3779B1
QUAD_REACH = 256
UNITS_PER_TOKEN = 1 << 10
EDGE = b"\xff"

# A row's variance per token, about 0.2, over that of a pair's own term, about 0.02.
RIDGE = 10
BYTE_CLASSES = [
    *map(str.encode, (" ", "\n", "\t", "aeiou", "AEIOU", string.digits, ".,", "([{", ")]}")),
    *map(str.encode, (string.ascii_lowercase, string.ascii_uppercase, string.punctuation)),
    bytes(range(0x80)),
    bytes(range(0x80, 0xC0)),
    *[bytes([lead]) for lead in range(0xC0, 0x100)],
]

ENGLISH: list[Source] = [
    ("perl-doc", plain, "*.pod"),
    ("postgresql-doc-15", markup, "*.html"),
    ("git-doc", plain, "*.txt"),
    ("debian-policy", plain, "*.rst.txt"),
    ("dict-foldoc", plain, "*.dict.dz"),
    ("dict-devil", plain, "*.dict.dz"),
    ("crawl-common", plain, "descript/*.txt"),
    ("gnome-user-docs", markup, "C/*/*.page"),
    ("installation-guide-amd64", markup, "en/*.html"),
]
CODE: list[Source] = [
    ("libruby3.1", plain, "*.rb"),
    ("python3-django", plain, "*.py"),
    ("python3-docutils", plain, "*.py"),
    ("libeigen3-dev", plain, "*.h"),
    ("linux-libc-dev", plain, "*.h"),
    ("golang-github-prometheus-client-golang-dev", plain, "*.go"),
    ("golang-google-grpc-dev", plain, "*.go"),
    ("librust-rayon-dev", plain, "*.rs"),
    ("librust-regex-syntax-dev", plain, "*.rs"),
    ("libmojolicious-perl", plain, "*.pm"),
    ("eslint", plain, "eslint/lib/**/*.js"),
]
TRANSLATED: list[Source] = [
    ("gnome-user-docs", markup, "*.page"),
    ("installation-guide-amd64", markup, "*.html"),
    ("vlc-l10n", catalog, "*.mo"),
    ("evolution-common", catalog, "*.mo"),
    ("libgtk-3-common", catalog, "*.mo"),
]
EMOJI: list[Source] = [("unicode-data", plain, "emoji-test.txt")]


def lines(paragraphs: Iterable[str], rng: random.Random) -> Iterator[str]:
    return (line for paragraph in paragraphs for line in paragraph.splitlines() if line)


# Megabytes from each source, and the shape of its rows.
SAMPLES: list[tuple[float, Shaper, list[Source]]] = [
    (0.7, documents, ENGLISH + CODE),
    (1.5, sentences, ENGLISH),
    (0.03, lines, CODE + EMOJI),
    (2.5, foreign, TRANSLATED),
    (0.8, cjk, TRANSLATED),
    (0.4, lines, TRANSLATED),
]


def training_rows() -> list[str]:
    rng, rows = random.Random(0), list[str]()
    paragraphs: dict[Source, list[str]] = {}
    for megabytes, shaper, sources in SAMPLES:
        for source in sources:
            if source not in paragraphs:
                package, reader, *patterns = source
                found = (p for data in corpora.read(package, *patterns) for p in reader(data))
                paragraphs[source] = [p for p in dict.fromkeys(found) if p and "\ufffd" not in p]
            pool = list(shaper(paragraphs[source], rng))
            rng.shuffle(pool)
            rows += head(pool, megabytes)
    return rows


def pair_counts(rows: list[str]) -> sparse.csr_array:
    """How often each row has each pair, numbered first byte + 256 * second byte."""
    texts = [row.encode() for row in rows]
    data = np.frombuffer(EDGE + EDGE.join(texts) + EDGE, np.uint8).astype(np.int32)
    pairs = data[:-1] + 256 * data[1:]
    starts = np.cumsum([0] + [len(text) + 1 for text in texts])
    counts = sparse.csr_array((np.ones(len(pairs)), pairs, starts), shape=(len(rows), PAIRS))
    counts.sum_duplicates()
    return counts


def quad_counts(rows: list[str]) -> sparse.csr_array:
    """How often the first bytes of each row have four with each hash, at an even offset."""
    hashes = [
        [
            int.from_bytes(text[at : at + 4], "little") * QUAD_MULTIPLIER % 2**32 >> 16
            for at in range(0, len(text) - 3, 2)
        ]
        for text in (row.encode()[:QUAD_REACH] for row in rows)
    ]
    quads, starts = list(chain.from_iterable(hashes)), np.cumsum([0, *map(len, hashes)])
    counts = sparse.csr_array((np.ones(len(quads)), quads, starts), shape=(len(rows), QUADS))
    counts.sum_duplicates()
    return counts


def pair_terms() -> sparse.csr_array:
    """The terms that add up to each pair's weight. Shared ones are scaled to be penalized less."""
    byte_class = np.array(
        [next(i for i, known in enumerate(BYTE_CLASSES) if byte in known) for byte in range(256)]
    )
    pair = np.arange(PAIRS)
    first, second = pair % 256, pair // 256
    groups = [
        (1, pair),
        (1, first + 256 * byte_class[second]),
        (1, byte_class[first] + 256 * second),
        (3, byte_class[first] + 256 * byte_class[second]),
    ]
    return sparse.hstack(
        [sparse.csr_array((np.full(PAIRS, 1.0 * scale), (pair, term))) for scale, term in groups],
        format="csr",
    )


def fit(features: sparse.csr_array, counts: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Each pair's and quad's weight in tokens. A row's variance is taken to grow with its count."""
    terms = sparse.block_diag([pair_terms(), sparse.eye_array(QUADS)], format="csr")
    precision = 1 / counts
    # Where nothing is known: four ASCII bytes to a token, and a token for any other byte.
    prior = np.append(np.where(np.arange(PAIRS) // 256 < 0x80, 0.25, 1.0), np.zeros(QUADS))
    shape = (terms.shape[1],) * 2

    def correlate(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(terms.T @ (features.T @ (precision * values)))

    normal = LinearOperator(shape, lambda x: correlate(features @ (terms @ x)) + RIDGE * x)
    diagonal = (features @ terms).power(2).T @ precision + RIDGE
    target = correlate(counts - features @ prior)
    solution, _ = cg(normal, target, rtol=1e-8, maxiter=300, M=sparse.diags_array(1 / diagonal))
    return np.asarray(prior + terms @ solution)


def main() -> None:
    rows = training_rows()
    features = sparse.hstack([pair_counts(rows), quad_counts(rows)], format="csr")
    frame = pl.DataFrame({"text": rows})
    print(f"{len(rows):,} rows, {sum(map(corpora.size, rows)) / 1e6:.1f} MB")
    for name in TOKENIZERS:
        counts = frame.select(tokens.count("text", name)).to_series().to_numpy()
        weights = np.rint(fit(features, counts) * UNITS_PER_TOKEN).astype("<i2")
        errors = np.abs(features @ weights / UNITS_PER_TOKEN / counts - 1)
        print(f"{name}: median error {np.median(errors):.1%} on the fitted rows", flush=True)
        write_atomically(DATA / f"{name}.weights", weights.tobytes())


if __name__ == "__main__":
    main()
