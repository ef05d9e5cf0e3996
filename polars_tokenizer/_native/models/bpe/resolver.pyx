"""Resolve staged pieces to tokens.

Memory latency is the bound, so each step runs over a block of pieces: it first asks for the
memory that all of them need, and then uses it.
"""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memmove

from ...base.buffer cimport Buffer, buffer_free, buffer_reserve
from ...base.compiler cimport bit_count, likely, prefetch, unlikely
from ...base.pages cimport pages_free
from ...engine.cache cimport (
    ENTRY_IDS, MAX_ENTRY_BYTES, MAX_RECORD_BYTES, Cache, CountEntry, Entry, IdsEntry, Key,
    KeyShapes, Record, RecordKey, cache_prepare, entries_add, entries_find, entries_prefetch_ways,
    fill_key_shapes, key_count, key_home, key_load, key_of, keys_can_be_shared, record_ids,
    record_key_set, record_matches, records_add, records_bucket, records_candidate,
)
from ...engine.lexicon cimport Words, words_longest
from ...engine.stage cimport STAGE_BYTES, STAGE_WORDS, Excerpt, Stage
from ...split.splitter cimport list_bits
from .merge cimport (
    MAX_SEGMENTS, MAX_SEGMENT_BYTES, Segment, merge_kept, merge_segments, prefetch_ids, segment_ids,
)
from .pair_table cimport Merges


cdef enum:
    BLOCK_PIECES = 512
    LEAD_PIECES = 48
    MAX_WAITING = 4 * MAX_SEGMENTS
    SUMMED_AT_ONCE = 32


cdef struct Waiting:
    uint16_t piece
    uint16_t segment


cdef struct Resolver:
    const Merges* merges
    const Words* unmerged
    # Counting and encoding have a cache each. `entries` arguments are those of the one in use.
    Cache count_cache
    Cache ids_cache
    Cache* cache

    # The stage in hand. Piece i is text[offsets[i]:offsets[i + 1]].
    const uint8_t* text
    const uint16_t* offsets
    const uint64_t* uncut_starts
    uint16_t counts[STAGE_BYTES + SUMMED_AT_ONCE]
    # When encoding, ids go straight to `out`. A piece that is not found at once leaves a gap there
    # of its size, which is enough because a token has at least one byte. `gap_at` goes by offset.
    uint32_t* out
    size_t written
    uint16_t gap_at[STAGE_BYTES]
    uint16_t gapped[STAGE_BYTES]
    size_t gap_count

    # New pieces wait here until there are enough to merge. Equal ones share a segment, which
    # `segment_by_hash` suggests.
    Segment segments[MAX_SEGMENTS]
    size_t segment_count
    Waiting waiting[MAX_WAITING]
    size_t waiting_count
    uint8_t segment_by_hash[1024]

    Buffer merge_work
    Buffer long_ids


cdef KeyShapes key_shapes
fill_key_shapes(&key_shapes)


cdef void* resolver_new(
    const Merges* merges, const Words* unmerged, int64_t* shared_entries
) noexcept nogil:
    cdef Resolver* self = <Resolver*>calloc(1, sizeof(Resolver))
    if self != NULL:
        self.merges, self.unmerged = merges, unmerged
        if keys_can_be_shared():
            self.count_cache.shared = shared_entries
    return self


cdef void resolver_free(void* resolver) noexcept nogil:
    cdef Resolver* self = <Resolver*>resolver
    if self != NULL:
        pages_free(self.count_cache.pages, self.count_cache.size)
        pages_free(self.ids_cache.pages, self.ids_cache.size)
        buffer_free(&self.merge_work)
        buffer_free(&self.long_ids)
        free(self)


cdef inline uint32_t* gap_of(const Resolver* self, size_t offset) noexcept nogil:
    return self.out + self.gap_at[offset]


cdef inline void remember(
    Resolver* self, Entry* entries, const uint8_t* piece, size_t size, size_t count
) noexcept nogil:
    """Cache a staged piece. When encoding, its ids must be in place."""
    cdef const uint32_t* ids = NULL
    cdef Key key = key_of(&key_shapes, piece, size)
    cdef RecordKey record_key
    cdef Entry entry
    entry.key = key
    entry.key.high |= count
    if Entry is IdsEntry:
        ids = gap_of(self, piece - self.text)
        memcpy(entry.ids, ids, ENTRY_IDS * sizeof(uint32_t))
    if size <= MAX_ENTRY_BYTES and (Entry is CountEntry or count <= ENTRY_IDS):
        entries_add(self.cache, entries, entry)
        return
    record_key_set(&record_key, piece, size, key)
    records_add(self.cache, &record_key, count, ids)


cdef void merge_waiting(Resolver* self, Entry* entries) noexcept nogil:
    cdef const Segment* segment
    cdef Waiting waiting
    cdef size_t index
    merge_segments(self.merges, self.segments, self.segment_count)
    if Entry is IdsEntry:
        prefetch_ids(self.merges, self.segments, self.segment_count)
    for index in range(self.waiting_count):
        waiting = self.waiting[index]
        segment = &self.segments[waiting.segment]
        self.counts[waiting.piece] = segment.symbol_count
        if Entry is IdsEntry:
            segment_ids(self.merges, segment, gap_of(self, self.offsets[waiting.piece]))
    for index in range(self.segment_count):
        segment = &self.segments[index]
        remember(self, entries, segment.text, segment.size, segment.symbol_count)
    self.segment_count = self.waiting_count = 0


cdef inline void merge_later(
    Resolver* self, Entry* entries, size_t piece, size_t hash
) noexcept nogil:
    cdef const uint8_t* text = self.text + self.offsets[piece]
    cdef size_t size = self.offsets[piece + 1] - self.offsets[piece]
    cdef uint8_t* suggested = &self.segment_by_hash[hash % sizeof(self.segment_by_hash)]
    cdef Segment* segment = &self.segments[suggested[0]]
    if not (
        (suggested[0] < self.segment_count) & (segment.size == size)
        and memcmp(segment.text, text, size) == 0
    ):
        suggested[0] = self.segment_count
        self.segments[self.segment_count].text = text
        self.segments[self.segment_count].size = size
        self.segment_count += 1
    self.waiting[self.waiting_count] = Waiting(piece, suggested[0])
    self.waiting_count += 1
    if self.segment_count == MAX_SEGMENTS or self.waiting_count == MAX_WAITING:
        merge_waiting(self, entries)


cdef bint merge_now(Resolver* self, Entry* entries, size_t piece) noexcept nogil:
    cdef size_t offset = self.offsets[piece], size = self.offsets[piece + 1] - offset
    self.long_ids.size = 0
    if not merge_kept(self.merges, self.text + offset, size, &self.merge_work, &self.long_ids):
        return False
    self.counts[piece] = self.long_ids.size // sizeof(uint32_t)
    if Entry is IdsEntry and self.long_ids.size:
        memcpy(gap_of(self, offset), self.long_ids.data, self.long_ids.size)
    return True


cdef inline bint is_uncut_start(const Resolver* self, size_t offset) noexcept nogil:
    return self.uncut_starts[offset // 64] >> offset % 64 & 1


cdef inline bint has_dropped_byte(
    const Merges* merges, const uint8_t* text, size_t size
) noexcept nogil:
    cdef size_t at
    for at in range(size if merges.drops_bytes else 0):
        if merges.is_dropped[text[at]]:
            return True
    return False


cdef inline bint resolve_new(
    Resolver* self, Entry* entries, size_t piece, size_t hash
) noexcept nogil:
    """Resolve a piece that the cache lacks."""
    cdef size_t offset = self.offsets[piece], size = self.offsets[piece + 1] - offset
    cdef const uint8_t* text = self.text + offset
    cdef uint32_t id
    # Such a token is never cached, because the same bytes cut from a longer piece are merged.
    if self.unmerged != NULL and words_longest(self.unmerged, text, size, &id) == size:
        if not (is_uncut_start(self, offset) and is_uncut_start(self, offset + size)):
            return merge_now(self, entries, piece)
        self.counts[piece] = 1
        if Entry is IdsEntry:
            gap_of(self, offset)[0] = id
    elif size <= MAX_SEGMENT_BYTES and not has_dropped_byte(self.merges, text, size):
        merge_later(self, entries, piece, hash)
    elif not merge_now(self, entries, piece):
        return False
    elif self.counts[piece] and size <= MAX_RECORD_BYTES:
        remember(self, entries, text, size, self.counts[piece])
    return True


cdef inline void copy_ids(Resolver* self, size_t piece, const uint32_t* ids) noexcept nogil:
    memcpy(gap_of(self, self.offsets[piece]), ids, self.counts[piece] * sizeof(uint32_t))


cdef bint resolve_by_records(
    Resolver* self, Entry* entries, const uint16_t* pieces, size_t piece_count
) noexcept nogil:
    cdef RecordKey keys[BLOCK_PIECES]
    cdef const Record* record
    cdef const uint8_t* text
    cdef size_t index, piece, size
    for index in range(piece_count):
        text = self.text + self.offsets[pieces[index]]
        size = self.offsets[pieces[index] + 1] - self.offsets[pieces[index]]
        record_key_set(&keys[index], text, size, key_of(&key_shapes, text, size))
        prefetch(records_bucket(self.cache, &keys[index]))
    for index in range(piece_count):
        record = records_candidate(self.cache, &keys[index])
        prefetch(record)
        prefetch(record + 1)
    for index in range(piece_count):
        piece = pieces[index]
        # Looked up again, since a merge in this loop may have emptied the arena.
        record = records_candidate(self.cache, &keys[index])
        if record_matches(record, &keys[index]):
            self.counts[piece] = record.count
            if Entry is IdsEntry:
                copy_ids(self, piece, record_ids(record))
        elif not resolve_new(self, entries, piece, keys[index].hash >> 32):
            return False
    return True


cdef bint resolve_block(Resolver* self, Entry* entries, size_t first, size_t count) noexcept nogil:
    cdef Key keys[BLOCK_PIECES]
    cdef const Entry* homes[BLOCK_PIECES]
    cdef uint16_t missed[BLOCK_PIECES]
    cdef uint16_t for_records[BLOCK_PIECES]
    cdef const uint8_t* text = self.text
    cdef const uint16_t* offsets = self.offsets + first
    cdef uint16_t* counts = self.counts + first
    cdef uint32_t* out = self.out + self.written if Entry is IdsEntry else NULL
    cdef const Entry* entry
    cdef Key key
    cdef size_t index, miss, found, miss_count = 0, short_count = 0, record_count = 0
    cdef size_t start, stop = offsets[0]
    cdef unsigned bits = self.cache.bits
    cdef bint is_short

    # A piece's slot is asked for LEAD_PIECES before it is read.
    for index in range(min(count, <size_t>LEAD_PIECES)):
        start, stop = stop, offsets[index + 1]
        keys[index] = key = key_of(&key_shapes, text + start, stop - start)
        homes[index] = entry = entries + key_home(key, bits)
        prefetch(entry)
    for index in range(count):
        if likely(index + LEAD_PIECES < count):
            start, stop = stop, offsets[index + LEAD_PIECES + 1]
            keys[index + LEAD_PIECES] = key = key_of(&key_shapes, text + start, stop - start)
            homes[index + LEAD_PIECES] = entry = entries + key_home(key, bits)
            prefetch(entry)
        counts[index] = found = key_count(key_load(&homes[index].key), keys[index])
        if Entry is IdsEntry:
            # What spills past the piece is overwritten by later ones.
            memcpy(out, homes[index].ids, ENTRY_IDS * sizeof(uint32_t))
            out += found
        if unlikely(found == 0):
            missed[miss_count] = index
            miss_count += 1
            if Entry is IdsEntry:
                self.gap_at[offsets[index]] = out - self.out
                out += offsets[index + 1] - offsets[index]
    if Entry is IdsEntry:
        self.written = out - self.out
        for miss in range(miss_count):
            self.gapped[self.gap_count + miss] = first + missed[miss]
        self.gap_count += miss_count

    for miss in range(miss_count):
        missed[short_count] = index = missed[miss]
        entries_prefetch_ways(entries, homes[index] - entries)
        for_records[record_count] = first + index
        is_short = keys[index].high != 0
        short_count += is_short
        record_count += not is_short
    for miss in range(short_count):
        index = missed[miss]
        counts[index] = entries_find(entries, homes[index] - entries, keys[index])
        if counts[index]:
            if Entry is IdsEntry:
                copy_ids(self, first + index, homes[index].ids)
        elif Entry is IdsEntry:
            for_records[record_count] = first + index
            record_count += 1
        elif not resolve_new(self, entries, first + index, homes[index] - entries):
            return False
    return resolve_by_records(self, entries, for_records, record_count)


cdef bint resolve_pieces(Resolver* self, Entry* entries, size_t count) noexcept nogil:
    cdef size_t first = 0
    if not cache_prepare(self.cache, entries):
        return False
    entries = <Entry*>self.cache.entries
    self.segment_count = self.waiting_count = 0
    while first < count:
        if not resolve_block(self, entries, first, min(count - first, <size_t>BLOCK_PIECES)):
            return False
        first += BLOCK_PIECES
    if self.waiting_count:
        merge_waiting(self, entries)
    return True


cdef inline size_t tokens_in(const uint16_t* counts, size_t piece_count) noexcept nogil:
    """Sum whole groups under a mask, so that most short rows take the same branches."""
    cdef uint16_t total = 0
    cdef int16_t lane, left = piece_count
    while left > 0:
        for lane in range(SUMMED_AT_ONCE):
            total += counts[lane] & -(lane < left)
        counts += SUMMED_AT_ONCE
        left -= SUMMED_AT_ONCE
    return total


cdef void add_counts(
    const Resolver* self, const Stage* stage, const Excerpt* excerpts, size_t excerpt_count,
    uint32_t* counts,
) noexcept nogil:
    cdef uint16_t pieces_before_word[STAGE_WORDS]
    cdef size_t first = 0, last = 0, index, stop
    for index in range(stage.size // 64 + 1):
        pieces_before_word[index] = last
        last += bit_count(stage.starts[index])
    for index in range(excerpt_count):
        stop = excerpts[index].offset + excerpts[index].size
        last = pieces_before_word[stop // 64]
        last += bit_count(stage.starts[stop // 64] & ((<uint64_t>1 << (stop % 64)) - 1))
        counts[index] += tokens_in(self.counts + first, last - first)
        first = last


cdef size_t close_gaps(Resolver* self) noexcept nogil:
    """Move the ids together, and return how many there are."""
    cdef size_t read = 0, total = 0, index, piece, gap, size
    for index in range(self.gap_count):
        piece = self.gapped[index]
        gap = self.gap_at[self.offsets[piece]]
        size = gap + self.counts[piece] - read
        memmove(self.out + total, self.out + read, size * sizeof(uint32_t))
        total += size
        read = gap + self.offsets[piece + 1] - self.offsets[piece]
    memmove(self.out + total, self.out + read, (self.written - read) * sizeof(uint32_t))
    return total + self.written - read


cdef bint resolve_stage(
    void* resolver, Stage* stage, const Excerpt* excerpts, size_t excerpt_count, uint32_t* counts,
    Buffer* ids,
) noexcept nogil:
    cdef Resolver* self = <Resolver*>resolver
    cdef size_t word = stage.size // 64
    # Cuts may have marked stale bytes after the end.
    stage.starts[word] &= (<uint64_t>2 << stage.size % 64) - 1
    cdef size_t piece_count = list_bits(stage.starts, word + 1, stage.positions) - 1
    self.text, self.uncut_starts = stage.text, stage.uncut_starts
    self.offsets = stage.positions

    if ids == NULL:
        self.cache = &self.count_cache
        if not resolve_pieces(self, <CountEntry*>self.cache.entries, piece_count):
            return False
    else:
        self.cache = &self.ids_cache
        if not buffer_reserve(ids, (stage.size + ENTRY_IDS) * sizeof(uint32_t)):
            return False
        self.out, self.written, self.gap_count = <uint32_t*>(ids.data + ids.size), 0, 0
        if not resolve_pieces(self, <IdsEntry*>self.cache.entries, piece_count):
            return False
        ids.size += close_gaps(self) * sizeof(uint32_t)
    add_counts(self, stage, excerpts, excerpt_count, counts)
    return True
