"""Reduce a file's merges to the one per token that can ever happen."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from ...base.buffer cimport Buffer, buffer_empty, buffer_free
from ...engine.engine cimport Vocabulary
from ...engine.vocabulary cimport checked_vocabulary, words_of
from .merge cimport (
    MAX_SEGMENTS, MAX_SEGMENT_BYTES, Segment, merge_plainly, merge_segments, segment_ids,
)
from .pair_table cimport Merges, add_pair, merges_free, merges_start


cdef enum:
    ANY = 0x7FFFFFFF


ANY_ID = ANY


cdef struct Search:
    Merges merges
    const uint32_t* triples
    # Each holds an index plus one, or 0 for none: a token's symbol, its last candidate, and each
    # candidate's predecessor for the same token.
    uint32_t* symbol_of_id
    uint32_t* last_candidate
    uint32_t* earlier_candidate
    # By candidate: its left and right id and one more than its merged id, or zeros.
    uint32_t* chosen
    Buffer work
    Buffer ids


cdef void settle(Search* self, uint32_t token, const uint32_t* parts) noexcept:
    """Add the merge of a token whose bytes merge to two `parts`, if it has that candidate."""
    cdef size_t candidate = self.last_candidate[token]
    cdef const uint32_t* triple
    while candidate:
        triple = self.triples + 3 * (candidate - 1)
        if triple[0] == ANY or (triple[0] == parts[0] and triple[1] == parts[1]):
            self.symbol_of_id[token] = self.merges.first_merged + candidate
            self.merges.id_of_symbol[self.symbol_of_id[token] - 1] = token
            add_pair(
                &self.merges, self.symbol_of_id[parts[0]] - 1, self.symbol_of_id[parts[1]] - 1,
                self.symbol_of_id[token] - 1,
            )
            memcpy(self.chosen + 3 * (candidate - 1), parts, 2 * sizeof(uint32_t))
            self.chosen[3 * candidate - 1] = token + 1
            return
        candidate = self.earlier_candidate[candidate - 1]


cdef int settle_all(Search* self, const Vocabulary* vocabulary, list tokens, size_t size) except -1:
    """The tokens have one size, so none arises within another, and they are merged in step."""
    cdef Segment segments[MAX_SEGMENTS]
    cdef uint32_t batch[MAX_SEGMENTS]
    cdef uint32_t parts[2]
    cdef size_t first, count, index
    for first in range(0, len(tokens), MAX_SEGMENTS):
        count = min(<size_t>len(tokens) - first, <size_t>MAX_SEGMENTS)
        for index in range(count):
            batch[index] = tokens[first + index]
            segments[index].text = vocabulary.blob + vocabulary.offsets[batch[index]]
            segments[index].size = size
        if 0 < size <= MAX_SEGMENT_BYTES:
            merge_segments(&self.merges, segments, count)
            for index in range(count):
                if segments[index].symbol_count == 2:
                    segment_ids(&self.merges, segments + index, parts)
                    settle(self, batch[index], parts)
            continue
        for index in range(count):
            self.ids.size = 0
            if not merge_plainly(&self.merges, segments[index].text, size, &self.work, &self.ids):
                raise MemoryError()
            if self.ids.size == sizeof(parts):
                settle(self, batch[index], <const uint32_t*>self.ids.data)
    return 0


def canonical_merges(
    *, bytes blob not None, bytes offsets not None, bytes byte_ids not None,
    bytes candidates not None, bytes characters not None = b"",
):
    """Return the `merges` for a `BpeEngine` with the same other arguments.

    `candidates` holds a left, right and merged id for each of the file's merges, by falling
    priority. With ANY_ID on the left, any two tokens that spell the merged one will do. Of two
    equal candidates the later counts.
    """
    cdef Vocabulary vocabulary = checked_vocabulary(blob, offsets)
    cdef size_t count = len(candidates) // 12, index, kept = 0
    cdef uint32_t token
    cdef Search search
    cdef uint32_t* chosen = <uint32_t*>calloc(3 * count + 1, sizeof(uint32_t))
    memset(&search, 0, sizeof(search))
    search.triples, search.chosen = words_of(candidates), chosen
    search.work, search.ids = buffer_empty(), buffer_empty()
    search.symbol_of_id = <uint32_t*>calloc(vocabulary.size, sizeof(uint32_t))
    search.last_candidate = <uint32_t*>calloc(vocabulary.size, sizeof(uint32_t))
    search.earlier_candidate = <uint32_t*>calloc(count + 1, sizeof(uint32_t))
    try:
        if not (
            chosen and search.symbol_of_id and search.last_candidate and search.earlier_candidate
        ):
            raise MemoryError()
        merges_start(&search.merges, &vocabulary, byte_ids, characters, count, search.symbol_of_id)
        by_size = {}
        for index in range(count):
            token = search.triples[3 * index + 2]
            if token >= vocabulary.size:
                raise ValueError(f"a merge makes id {token}, which is not in the vocabulary")
            if not search.last_candidate[token]:
                size = vocabulary.offsets[token + 1] - vocabulary.offsets[token]
                by_size.setdefault(size, []).append(token)
            search.earlier_candidate[index] = search.last_candidate[token]
            search.last_candidate[token] = index + 1
        # Only shorter tokens arise within a token's bytes, so by its turn they are all settled.
        for size in sorted(by_size):
            settle_all(&search, &vocabulary, by_size[size], size)
        for index in range(count):
            if chosen[3 * index + 2]:
                chosen[kept], chosen[kept + 1] = chosen[3 * index], chosen[3 * index + 1]
                chosen[kept + 2] = chosen[3 * index + 2] - 1
                kept += 3
        return (<const char*>chosen)[:kept * sizeof(uint32_t)]
    finally:
        merges_free(&search.merges)
        buffer_free(&search.work)
        buffer_free(&search.ids)
        free(search.symbol_of_id)
        free(search.last_candidate)
        free(search.earlier_candidate)
        free(chosen)
