# A vocabulary as a double-array trie with suffix links. Walking it from a position finds the
# longest token that starts there; one scan of a text finds every token that ends anywhere.

from libc.stdint cimport uint8_t, uint16_t, uint32_t

from .engine cimport Vocabulary


cdef enum:
    ROOT = 0
    NO_TOKEN = 0x7FFFFFFF
    MAX_TOKEN_BYTES = 1024
    LISTED_SIZES = 4


cdef struct Node:
    # The child for byte b is node `base + b`, if that node's parent is this one.
    uint32_t base
    uint32_t parent
    # The node of the longest proper suffix of this node's bytes.
    uint32_t suffix
    # The longest token that this node's bytes end with, times two, plus one if it is all of them.
    uint32_t ending


cdef struct Token:
    # The tokens that end where this one does form a chain, from this one down to a single byte.
    # These are the sizes of the first few, with 1 past the chain's end.
    uint16_t sizes[LISTED_SIZES]
    # The second in the chain, and the first that is not listed. NO_TOKEN if there is none.
    uint32_t shorter
    uint32_t unlisted


cdef struct Trie:
    Node* nodes
    # By id.
    Token* tokens
    size_t longest


# Ids 0 to 255 must be the bytes, and every token must have 1 to MAX_TOKEN_BYTES bytes. Of equal
# tokens, the first is found. `trie` must be all zeros, and must be freed even if memory runs out.
cdef bint trie_build(Trie* trie, const Vocabulary* vocabulary) noexcept nogil
cdef void trie_free(Trie* trie) noexcept nogil

# Set `endings[i]` to the longest token that ends with byte i of the text.
cdef void trie_scan(
    const Trie* trie, const uint8_t* text, size_t size, uint32_t* endings
) noexcept nogil

# From a scan, set `costs[i]` to the fewest tokens that make the first i bytes, for i up to `size`.
cdef void trie_least_costs(
    const Trie* trie, const uint32_t* endings, size_t size, uint32_t* costs
) noexcept nogil


cdef inline uint32_t trie_last_of_fewest(
    const Trie* trie, const uint32_t* endings, const uint32_t* costs, size_t stop
) noexcept nogil:
    """The longest token that ends a shortest segmentation of the first `stop` bytes."""
    cdef uint32_t token = endings[stop - 1]
    while costs[stop - trie.tokens[token].sizes[0]] + 1 != costs[stop]:
        token = trie.tokens[token].shorter
    return token


cdef inline size_t trie_longest(
    const Trie* trie, const uint8_t* text, size_t size, uint32_t* token
) noexcept nogil:
    """Find the longest token that a text of at least one byte starts with. Returns its size."""
    cdef const Node* nodes = trie.nodes
    cdef size_t node = nodes[ROOT].base + text[0], found = node, found_size = 1, at, child, is_token
    for at in range(1, size):
        child = nodes[node].base + text[at]
        if nodes[child].parent != node:
            break
        node = child
        is_token = 0 - <size_t>(nodes[node].ending & 1)
        found ^= (found ^ node) & is_token
        found_size ^= (found_size ^ at + 1) & is_token
    token[0] = nodes[found].ending >> 1
    return found_size
