# Byte-pair merging: join the adjacent pair of highest priority, leftmost first, until none is left.
#
# The loops work on symbols. Symbols 0 to 255 are the bytes, any whole characters follow, and then
# comes what each merge makes, in order. So a pair's priority also names its result, and one probe
# gives both.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from .buffer cimport Buffer
from .engine cimport Vocabulary


cdef enum:
    SYMBOL_BITS = 20
    # No pair holds this symbol. A priority is NO_SYMBOL less the merged symbol, or 0 for none.
    NO_SYMBOL = 0xFFFFF
    # A segment's bytes and a sentinel on each side fill one 64-bit mask.
    MAX_SEGMENT_BYTES = 62
    MAX_SEGMENTS = 64
    # In `byte_ids`, for a byte without a token.
    NO_ID = 0x7FFFFFFF


cdef struct Merges:
    # A hash table from pairs to priorities, at most half full. See `priority_in` for its slots.
    uint64_t* buckets
    unsigned bucket_bits
    # The priorities of pairs of bytes, by first | second << 8.
    uint32_t* byte_pairs
    uint32_t* id_of_symbol
    size_t first_merged
    # NULL, or by code point: the symbol that a character starts as, or 0 if it starts as bytes.
    uint32_t* characters
    # Bytes that have no token. No text that is merged may hold one.
    uint8_t is_dropped[256]
    bint drops_bytes
    # Borrowed.
    const Vocabulary* vocabulary


cdef struct Segment:
    # The caller sets these two.
    const uint8_t* text
    size_t size
    # Bit i + 1 is set while a symbol starts at byte i. Bits 0 and size + 1 are sentinels.
    uint64_t alive
    size_t symbol_count
    # Indexed like `alive`. The greatest key belongs to the left symbol of the pair to merge next.
    uint32_t keys[64]
    uint32_t symbols[64]


# `byte_ids` has the id of each byte, and `characters` the ids of the characters of several bytes
# that start as one symbol. `triples` holds the left, right and merged id of each merge, by falling
# priority. Each token is made by one merge only: the one that ends the merging of its own bytes.
# `merges` must be all zeros, and must be freed even if this raises.
cdef int merges_build(
    Merges* merges, const Vocabulary* vocabulary, bytes byte_ids, bytes characters, bytes triples
) except -1
# The two steps of that. `symbol_of_id` is all zeros, and gets each symbol plus one.
cdef int merges_start(
    Merges* merges, const Vocabulary* vocabulary, bytes byte_ids, bytes characters,
    size_t merge_count, uint32_t* symbol_of_id,
) except -1
cdef void add_pair(Merges* merges, uint32_t left, uint32_t right, uint32_t merged) noexcept nogil
cdef void merges_free(Merges* merges) noexcept nogil

# The reference, O(n log n) with 44 bytes of `work` per byte at most. Like `merge_long` it appends
# uint32 ids, and returns false when out of memory.
cdef bint merge_plainly(
    const Merges* merges, const uint8_t* text, size_t size, Buffer* work, Buffer* ids
) noexcept nogil

# The same result in linear time, with `work` for one window.
cdef bint merge_long(
    const Merges* merges, const uint8_t* text, size_t size, Buffer* work, Buffer* ids
) noexcept nogil

# `merge_long` on the text without its dropped bytes.
cdef bint merge_kept(
    const Merges* merges, const uint8_t* text, size_t size, Buffer* work, Buffer* ids
) noexcept nogil

# The fast path: up to MAX_SEGMENTS short texts in step, so that their table probes overlap.
cdef void merge_segments(const Merges* merges, Segment* segments, size_t count) noexcept nogil
cdef void segment_ids(const Merges* merges, const Segment* segment, uint32_t* ids) noexcept nogil
