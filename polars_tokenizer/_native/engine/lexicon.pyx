"""Build a lexicon."""

from array import array
from itertools import accumulate

from .engine cimport Vocabulary
from .trie cimport MAX_TOKEN_BYTES, trie_build, trie_free


cdef class Lexicon:
    """Words, from a dictionary of their bytes to their ids."""

    def __cinit__(self, dict words not None):
        entries = {bytes([byte]): NO_TOKEN for byte in range(256)} | words
        for word in words:
            if not 0 < len(word) <= MAX_TOKEN_BYTES:
                raise ValueError(
                    f"a token that is matched whole must have 1 to {<int>MAX_TOKEN_BYTES:,} bytes"
                )
            self.words.is_first[<uint8_t>word[0]] = True
        firsts = {word[0] for word in words}
        self.words.only_first = firsts.pop() if len(firsts) == 1 else -1
        cdef bytes blob = b"".join(entries)
        cdef bytes offsets = array("I", accumulate(map(len, entries), initial=0)).tobytes()
        cdef Vocabulary vocabulary = Vocabulary(
            blob, <const uint32_t*><const char*>offsets, len(entries)
        )
        self.ids = array("I", entries.values()).tobytes()
        self.words.ids = <const uint32_t*><const char*>self.ids
        if not trie_build(&self.words.trie, &vocabulary):
            raise MemoryError()

    def __dealloc__(self):
        trie_free(&self.words.trie)
