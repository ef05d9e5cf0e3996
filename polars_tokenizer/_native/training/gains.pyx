"""The trainer's search for the substrings that would save the most as new tokens."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from ..base.buffer cimport Buffer, buffer_append, buffer_empty, buffer_reserve
from ..base.compiler cimport prefetch
from ..engine.trie cimport Trie
from .segmenter cimport (
    MAX_SPAN_BYTES, Block, Lattice, Segmenter, load, new_lattice, open_block, step_back, take_bytes,
)


cdef enum:
    # Longer substrings are found in later rounds, as their parts become tokens.
    MOST_SAVED_AT_ONCE = 2
    # Sightings wait in a queue of this length while their slots are fetched.
    QUEUED = 16


cdef struct Anchor:
    # A position in a block that lies on a shortest segmentation of its document.
    uint32_t at
    # The tokens before it. Each document counts on from so far past the last that no substring
    # across the two seems worth a look.
    uint32_t tokens
    # Of the document's bytes before it.
    uint64_t hashed


cdef struct Candidate:
    float gain
    # Bits of the hash, above a byte for the size.
    uint32_t key
    # The last sighting, and how many tokens have been saved in its block.
    uint32_t start
    uint16_t block
    uint16_t saved


cdef struct Sighting:
    Candidate* slot
    uint32_t key
    uint32_t start
    uint32_t saved


cdef struct Tally:
    Candidate* slots
    size_t slot_count
    size_t longest
    const float* worths
    size_t most_saved
    uint16_t block
    uint64_t powers[MAX_SPAN_BYTES + 1]
    Sighting queue[QUEUED]
    size_t sightings


cdef uint64_t HASH_BASE = 0x9E3779B97F4A7C15ULL
# What a rival's sighting takes from the gain of the candidate that holds its slot.
cdef float WEAR = 0.25


cdef inline void record(Tally* tally, Sighting* sighting) noexcept nogil:
    cdef Candidate* slot = sighting.slot
    if slot == NULL:
        return
    sighting.slot = NULL
    if slot.key != sighting.key:
        slot.gain -= WEAR
        if slot.gain > 0:
            return
        slot[0] = Candidate(0, sighting.key, 0, 0, 0)
    elif slot.block == tally.block and sighting.start < slot.start + (slot.key & 0xFF):
        # It overlaps the last sighting, so they cannot both be used.
        return
    cdef size_t earlier = slot.saved if slot.block == tally.block else 0
    cdef size_t saved = min(earlier + sighting.saved, tally.most_saved)
    slot.gain += tally.worths[saved] - tally.worths[earlier]
    slot.start, slot.block, slot.saved = sighting.start, tally.block, saved


cdef inline void sight(
    Tally* tally, uint64_t hashed, size_t start, size_t size, uint32_t saved
) noexcept nogil:
    cdef Sighting* sighting = &tally.queue[tally.sightings % QUEUED]
    record(tally, sighting)
    hashed = (hashed ^ hashed >> 29) * HASH_BASE
    sighting.slot = tally.slots + ((hashed >> 32) * tally.slot_count >> 32)
    sighting.key = <uint32_t>hashed & 0xFFFFFF00U | size
    sighting.start, sighting.saved = start, saved
    prefetch(sighting.slot)
    tally.sightings += 1


cdef void add_gains(Tally* tally, const Anchor* anchors, size_t count) noexcept nogil:
    cdef size_t first, last, size
    cdef Py_ssize_t saved
    cdef uint64_t hashed
    for first in range(count):
        for last in range(first + 1, count):
            size = anchors[last].at - anchors[first].at
            saved = <Py_ssize_t>anchors[last].tokens - anchors[first].tokens - 1
            if size > tally.longest or saved > MOST_SAVED_AT_ONCE:
                break
            if saved > 0:
                hashed = anchors[last].hashed - anchors[first].hashed * tally.powers[size]
                sight(tally, hashed, anchors[first].at, size, saved)


cdef bint add_anchors(
    Buffer* anchors, Lattice* lattice, const Trie* trie, size_t offset, uint32_t tokens_before
) noexcept nogil:
    """False when out of memory."""
    if not buffer_reserve(anchors, (lattice.size + 1) * sizeof(Anchor)):
        return False
    cdef Anchor* out = <Anchor*>(anchors.data + anchors.size)
    cdef size_t count = 0, at
    cdef uint32_t fewest = lattice.before[lattice.size]
    cdef uint64_t hashed = 0
    for at in range(lattice.size, 0, -1):
        step_back(lattice, trie, at)
    for at in range(lattice.size + 1):
        if at:
            hashed = hashed * HASH_BASE + lattice.text[at - 1] + 1
        out[count] = Anchor(offset + at, tokens_before + lattice.before[at], hashed)
        count += lattice.before[at] + lattice.after[at] == fewest
    anchors.size += count * sizeof(Anchor)
    return True


def find_anchors(Segmenter segmenter not None, bytes text not None, bytes ends not None):
    """Where a new token could start or end in a block, in the form that `GainCounter` takes."""
    cdef Block block = open_block(text, ends)
    cdef Buffer anchors = buffer_empty()
    cdef size_t index
    cdef uint32_t tokens = 0
    cdef bint ok = True
    cdef Lattice* lattice = new_lattice()
    with nogil:
        for index in range(block.document_count):
            load(lattice, &segmenter.trie, &block, index)
            ok = ok and add_anchors(
                &anchors, lattice, &segmenter.trie, lattice.text - block.text, tokens
            )
            tokens += lattice.before[lattice.size] + MOST_SAVED_AT_ONCE + 2
    free(lattice)
    return take_bytes(&anchors, ok)


cdef class GainCounter:
    """Estimates, in fixed memory, which substrings would save the most as tokens.

    Saving n tokens in one block gains `worths[n]` (float32), or the last of them. Substrings that
    share a slot wear each other down, so rare ones are lost. For one thread at a time.
    """

    cdef Tally tally
    cdef bytes worths

    def __cinit__(self, bytes worths not None, uint32_t slot_count, uint8_t longest):
        cdef size_t size
        if not 0 < len(worths) // 4 <= 1 << 16 or slot_count == 0:
            raise ValueError("a trainer table has the wrong size")
        self.worths = worths
        self.tally.worths = <const float*><const char*>worths
        self.tally.most_saved = len(worths) // 4 - 1
        self.tally.slot_count, self.tally.longest = slot_count, longest
        self.tally.powers[0] = 1
        for size in range(MAX_SPAN_BYTES):
            self.tally.powers[size + 1] = self.tally.powers[size] * HASH_BASE
        self.tally.slots = <Candidate*>calloc(slot_count, sizeof(Candidate))
        if self.tally.slots == NULL:
            raise MemoryError("no memory for the trainer's tables")

    def __dealloc__(self):
        free(self.tally.slots)

    def add(self, bytes anchors not None):
        """Count the next block, from its `find_anchors`. Blocks are numbered from 0, in 16 bits."""
        cdef const Anchor* first = <const Anchor*><const char*>anchors
        cdef size_t count = len(anchors) // sizeof(Anchor), index
        with nogil:
            add_gains(&self.tally, first, count)
            for index in range(QUEUED):
                record(&self.tally, &self.tally.queue[index])
        self.tally.block += 1

    def candidates(self, float least_gain):
        """Rows of gain (float32), then block, start and size (uint32), for gains above a bound."""
        cdef Buffer rows = buffer_empty()
        cdef const Candidate* slot
        cdef uint32_t place[3]
        cdef size_t index
        cdef bint ok = True
        for index in range(self.tally.slot_count):
            slot = self.tally.slots + index
            if slot.gain > least_gain:
                place[0], place[1], place[2] = slot.block, slot.start, slot.key & 0xFF
                ok = ok and buffer_append(&rows, &slot.gain, 4) and buffer_append(&rows, place, 12)
        return take_bytes(&rows, ok)
