"""Rebuild OpenAI's rank files from the bundled data, so that oracles and peers need no network.

Each result has the SHA-256 that tiktoken pins. That proves the bundled tokens to be OpenAI's.
"""

import base64
import hashlib
import struct
from pathlib import Path

from tools.data_files import DATA, write_atomically

SHA256 = {
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
}
# Never fetched: tiktoken names each file in its cache after this address.
ORIGIN = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"


def write_rank_file(name: str, path: Path) -> None:
    data = (DATA / f"{name}.bpe").read_bytes()
    *array_sizes, blob_size = struct.unpack_from("<8I", data)[::2]
    offset_count, byte_count, _ = (size // 4 for size in array_sizes)
    values = struct.unpack_from(f"<{sum(array_sizes) // 4}I", data, 32)
    offsets, made = values[:offset_count], values[offset_count:]
    blob = data[-blob_size:]
    # Special tokens are the ids that neither a byte nor a merge makes.
    ranks = sorted(made[:byte_count] + made[byte_count + 2 :: 3])
    content = b"".join(
        b"%s %d\n" % (base64.b64encode(blob[offsets[rank] : offsets[rank + 1]]), rank)
        for rank in ranks
    )
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise ValueError(f"the bundled {name} is not the vocabulary that tiktoken pins")
    write_atomically(Path(path), content)


def fill_tiktoken_cache(directory: Path) -> None:
    """Make `directory` fit to be TIKTOKEN_CACHE_DIR."""
    Path(directory).mkdir(parents=True, exist_ok=True)
    for name in SHA256:
        path = Path(directory) / hashlib.sha1(ORIGIN.format(name).encode()).hexdigest()
        if not path.exists():
            write_rank_file(name, path)
