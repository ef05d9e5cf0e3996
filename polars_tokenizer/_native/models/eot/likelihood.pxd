# The most likely segmentation under a unigram-plus-bigram model, in integer scores.
#
# A token scores its own `score`, plus a bonus for the pair that it forms with the token before.
# Most pairs have no bonus. docs/engine.md has the argument for the pruning.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ...base.buffer cimport Buffer
from ...engine.trie cimport Trie


cdef struct Bonus:
    # 0 for a vacant slot, or else the right token plus one.
    uint32_t key
    int32_t value


cdef struct Odds:
    # All that the search needs to know of a token, in half a cache line.
    int32_t score
    # The extremes of its bonuses as the left token, and the greatest as the right. 0 counts too.
    int32_t least_ahead
    int32_t most_ahead
    int32_t most_behind
    # Its pairs as the left token are a hash table of `mask + 1` buckets, of two slots each.
    uint32_t first_bucket
    uint32_t mask
    # As in the trie.
    uint32_t size
    uint32_t shorter


cdef struct Likelihood:
    # By id, and then one more for `no_token`, which stands at a text's edges and has no pairs.
    Odds* odds
    Bonus* bonuses
    # Most pairs that are tried have no bonus. This filter, of `filter_mask + 1` words, says so
    # from a nearer cache than the table is in.
    uint64_t* filter
    size_t filter_mask
    uint32_t no_token
    # The least of all bonuses and 0.
    int32_t least_bonus


# `triples` holds the left id, right id and bonus of distinct pairs, with ids below `token_count`.
# `model` must be all zeros, and must be freed even if memory runs out.
cdef bint likelihood_build(
    Likelihood* model, const Trie* trie, const int32_t* scores, size_t token_count,
    const int32_t* triples, size_t pair_count,
) noexcept nogil
cdef void likelihood_free(Likelihood* model) noexcept nogil

# Segment a scanned text that stands between two tokens. The ids are written over the last of
# `endings`, and their number is returned, or -1 when out of memory. The buffers are working space.
cdef Py_ssize_t likelihood_search(
    const Likelihood* model, uint32_t before, uint32_t* endings, size_t size, uint32_t after,
    Buffer* place_memory, Buffer* path_memory,
) noexcept nogil

# If one segmentation of a scanned text wins between any two tokens, write its ids and return their
# number. Otherwise return 0. The text has at most MAX_ENTRY_BYTES bytes.
cdef size_t likelihood_settle(
    const Likelihood* model, const uint32_t* endings, size_t size, uint32_t* ids
) noexcept nogil
