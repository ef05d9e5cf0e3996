# The shortest segmentations of the trainer's documents, from both ends.

from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ..base.buffer cimport Buffer
from ..engine.trie cimport NO_TOKEN, Trie, trie_least_costs, trie_scan


cdef enum:
    MAX_DOCUMENT_BYTES = 1 << 16
    MAX_SPAN_BYTES = 255
    UNREACHED = 1 << 30


cdef struct Lattice:
    # One document. The arrays are indexed by position in it.
    const uint8_t* text
    size_t size
    uint32_t endings[MAX_DOCUMENT_BYTES]
    # The fewest tokens that make the bytes before a position, and those after it.
    uint32_t before[MAX_DOCUMENT_BYTES + 1]
    uint32_t after[MAX_DOCUMENT_BYTES + 1]
    # Like `before`, but without one token.
    uint32_t without[MAX_DOCUMENT_BYTES + 1]


cdef struct Block:
    const uint8_t* text
    const uint32_t* ends
    size_t document_count


cdef class Segmenter:
    cdef Trie trie
    cdef size_t token_count
    # By id: the shortest shift after which a token's bytes agree with themselves.
    cdef bytearray periods


# Working space for one call, which must free it.
cdef Lattice* new_lattice() except NULL
# The block borrows from its arguments.
cdef Block open_block(bytes text, bytes ends) except *
# Free a buffer and return what it held, or raise MemoryError if it is not complete.
cdef bytes take_bytes(Buffer* buffer, bint is_complete)


cdef inline void load(
    Lattice* lattice, const Trie* trie, const Block* block, size_t index
) noexcept nogil:
    """Find `before` for a document. `after` needs a `step_back` from each position in turn."""
    cdef size_t start = block.ends[index - 1] if index else 0, at
    lattice.text, lattice.size = block.text + start, block.ends[index] - start
    trie_scan(trie, lattice.text, lattice.size, lattice.endings)
    trie_least_costs(trie, lattice.endings, lattice.size, lattice.before)
    for at in range(lattice.size):
        lattice.after[at] = UNREACHED
    lattice.after[lattice.size] = 0


cdef inline size_t step_back(Lattice* lattice, const Trie* trie, size_t stop) noexcept nogil:
    """Extend `after` by the tokens that end at `stop`. Returns where the longest starts."""
    cdef uint32_t token = lattice.endings[stop - 1], cost = lattice.after[stop] + 1
    cdef const uint16_t* sizes = trie.tokens[token].sizes
    cdef uint32_t* after = lattice.after + stop
    lower(after - 1, cost)
    lower(after - sizes[0], cost)
    lower(after - sizes[1], cost)
    lower(after - sizes[2], cost)
    lower(after - sizes[3], cost)
    token = trie.tokens[token].unlisted
    while token != NO_TOKEN:
        lower(after - trie.tokens[token].sizes[0], cost)
        token = trie.tokens[token].shorter
    return stop - sizes[0]


cdef inline void lower(uint32_t* cost, uint32_t other) noexcept nogil:
    cost[0] = min(cost[0], other)
