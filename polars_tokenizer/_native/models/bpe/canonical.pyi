ANY_ID: int

def canonical_merges(
    *, blob: bytes, offsets: bytes, byte_ids: bytes, candidates: bytes, characters: bytes = b""
) -> bytes: ...
