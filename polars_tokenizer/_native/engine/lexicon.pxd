# A few byte strings with an id each, which are matched whole: added tokens, and tokens that no
# merge makes.

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr

from .trie cimport NO_TOKEN, Trie, trie_longest


cdef struct Words:
    Trie trie
    # By the trie's own numbering, which starts with the bytes. NO_TOKEN for a byte that is no word.
    const uint32_t* ids
    # Whether some word starts with a byte.
    uint8_t is_first[256]
    # The byte that all words start with, or -1 if they differ.
    int only_first


cdef class Lexicon:
    cdef Words words
    cdef bytes ids


cdef inline size_t words_next_start(
    const Words* words, const uint8_t* text, size_t at, size_t size
) noexcept nogil:
    """The first place from `at` on where a word may start, or `size`."""
    cdef const uint8_t* found
    if words.only_first >= 0:
        found = <const uint8_t*>memchr(text + at, words.only_first, size - at)
        return size if found == NULL else found - text
    while at < size and not words.is_first[text[at]]:
        at += 1
    return at


cdef inline size_t words_longest(
    const Words* words, const uint8_t* text, size_t size, uint32_t* id
) noexcept nogil:
    """The size of the longest word that a text of at least one byte starts with, or 0."""
    cdef uint32_t entry
    cdef size_t found = trie_longest(&words.trie, text, size, &entry)
    id[0] = words.ids[entry]
    return 0 if id[0] == NO_TOKEN else found
