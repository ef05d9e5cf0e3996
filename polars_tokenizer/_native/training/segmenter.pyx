"""The trainer's passes over a corpus: its shortest segmentation, and what each token saves."""

from libc.stdlib cimport free, malloc
from libc.string cimport memcmp

from ..base.buffer cimport buffer_append, buffer_empty, buffer_free
from ..engine.engine cimport Vocabulary
from ..engine.trie cimport trie_build, trie_free, trie_last_of_fewest


cdef Lattice* new_lattice() except NULL:
    cdef Lattice* lattice = <Lattice*>malloc(sizeof(Lattice))
    if lattice == NULL:
        raise MemoryError("no memory for the trainer's tables")
    return lattice


cdef Block open_block(bytes text, bytes ends) except *:
    cdef Block block = Block(text, <const uint32_t*><const char*>ends, len(ends) // 4)
    cdef size_t size = len(text), start = 0, index
    for index in range(block.document_count):
        if not start <= block.ends[index] <= min(size, start + MAX_DOCUMENT_BYTES):
            raise ValueError(f"document {index} is out of order or too long")
        start = block.ends[index]
    return block


cdef struct Losses:
    # By id.
    uint32_t* uses
    uint32_t* extra
    const uint8_t* periods
    # The start of the last repetition for which the token's loss was found.
    const uint8_t** settled
    # Pairs of ids: a token in use, and one that the way around it needs.
    Buffer stand_ins


cdef inline bint add_stand_in(Losses* losses, uint32_t token, uint32_t other) noexcept nogil:
    cdef uint32_t pair[2]
    pair[0], pair[1] = token, other
    return other < 256 or other == token or buffer_append(&losses.stand_ins, pair, sizeof(pair))


cdef inline uint32_t token_reaching(
    const Lattice* lattice, const Trie* trie, size_t start, size_t past
) noexcept nogil:
    """The token that gave `after[start]` its value, which must end beyond `past`."""
    cdef uint32_t token
    while True:
        past += 1
        if lattice.after[past] + 1 == lattice.after[start]:
            token = lattice.endings[past - 1]
            while trie.tokens[token].sizes[0] > past - start:
                token = trie.tokens[token].shorter
            if trie.tokens[token].sizes[0] == past - start:
                return token


cdef uint32_t fewest_without(
    Lattice* lattice, const Trie* trie, uint32_t token, size_t start, size_t stop
) noexcept nogil:
    """The fewest tokens if this one is not used in a range. `after` must be known from `stop`."""
    cdef uint32_t fewest = UNREACHED, cost, other
    cdef size_t end, at
    for end in range(start + 1, min(stop + trie.longest, lattice.size) + 1):
        cost, other = UNREACHED, lattice.endings[end - 1]
        while other != NO_TOKEN:
            at = end - trie.tokens[other].sizes[0]
            if other != token or at < start or end > stop:
                cost = min(cost, 1 + (lattice.without[at] if at > start else lattice.before[at]))
            other = trie.tokens[other].shorter
        lattice.without[end] = cost
        if end >= stop:
            fewest = min(fewest, cost + lattice.after[end])
    return fewest


cdef inline bint add_repetition(
    Losses* losses, Lattice* lattice, const Trie* trie, uint32_t token, size_t stop
) noexcept nogil:
    """In a repetition such as a row of dashes, the way around one use of a token may just shift
    it. So its loss is found for the whole repetition at once. False if this use is in none.
    """
    cdef size_t size = trie.tokens[token].sizes[0], start = stop - size
    cdef size_t period = losses.periods[token]
    cdef const uint8_t* text = lattice.text
    if losses.settled[token] != NULL and text <= losses.settled[token] <= text + start:
        return True
    while start and text[start - 1] == text[start - 1 + period]:
        start -= 1
    while stop < lattice.size and text[stop] == text[stop - period]:
        stop += 1
    if stop - start < size + period:
        return False
    losses.settled[token] = text + start
    losses.extra[token] += (
        fewest_without(lattice, trie, token, start, stop) - lattice.before[lattice.size]
    )
    return True


cdef inline bint add_detour(
    Losses* losses, Lattice* lattice, const Trie* trie, uint32_t token, size_t stop,
    size_t reached,
) noexcept nogil:
    # Every segmentation covers a token's last byte just once. So the best one without the token
    # has either another token that ends there, or one that reaches past it. Going backwards, the
    # latter are exactly what `after` holds so far, from `reached` to `stop`.
    cdef uint32_t other = lattice.endings[stop - 1], stand_in = NO_TOKEN, least = UNREACHED, cost
    cdef size_t start = 0, at
    while other != NO_TOKEN:
        at = stop - trie.tokens[other].sizes[0]
        cost = lattice.before[at] + 1 + lattice.after[stop]
        if other != token and cost < least:
            least, start, stand_in = cost, at, other
        other = trie.tokens[other].shorter
    for at in range(reached, stop):
        cost = lattice.before[at] + lattice.after[at]
        if cost < least:
            least, start, stand_in = cost, at, NO_TOKEN
    if not add_repetition(losses, lattice, trie, token, stop):
        losses.extra[token] += least - lattice.before[lattice.size]

    if stand_in == NO_TOKEN:
        stand_in = token_reaching(lattice, trie, start, stop)
    while add_stand_in(losses, token, stand_in):
        if start <= stop - trie.tokens[token].sizes[0]:
            return True
        stand_in = trie_last_of_fewest(trie, lattice.endings, lattice.before, start)
        start -= trie.tokens[stand_in].sizes[0]
    return False


cdef bint add_losses(Losses* losses, Lattice* lattice, const Trie* trie) noexcept nogil:
    """False when out of memory."""
    cdef size_t stop = lattice.size, reached = stop, start
    cdef uint32_t token
    while stop:
        token = trie_last_of_fewest(trie, lattice.endings, lattice.before, stop)
        start = stop - trie.tokens[token].sizes[0]
        losses.uses[token] += 1
        if token >= 256 and not add_detour(losses, lattice, trie, token, stop, reached):
            return False
        while stop > start:
            reached = min(reached, step_back(lattice, trie, stop))
            stop -= 1
    return True


cdef size_t period_of(const uint8_t* token, size_t size) noexcept nogil:
    cdef size_t period = 1
    while period < size and memcmp(token, token + period, size - period):
        period += 1
    return period


cdef class Segmenter:
    """Finds the fewest tokens for blocks of documents. Threads may share it.

    Id i is `blob[offsets[i]:offsets[i + 1]]`, and the first 256 must be the bytes. A block is a
    text and the ends of its documents, which have at most 65,536 bytes. Arrays are uint32.
    """

    def __cinit__(self, bytes blob not None, bytes offsets not None):
        cdef const uint32_t* starts = <const uint32_t*><const char*>offsets
        cdef size_t blob_size = len(blob), token
        cdef bint ok
        if len(offsets) < 4 * 257 or blob[:256] != bytes(range(256)) or starts[256] != 256:
            raise ValueError("the first 256 tokens must be the bytes")
        self.token_count = len(offsets) // 4 - 1
        for token in range(self.token_count):
            if not 0 < <size_t>starts[token + 1] - starts[token] <= MAX_SPAN_BYTES:
                raise ValueError(f"token {token} is empty or too long")
        if starts[self.token_count] != blob_size:
            raise ValueError("the tokens must cover the blob")
        self.periods = bytearray(self.token_count)
        cdef uint8_t* periods = <uint8_t*><char*>self.periods
        cdef const uint8_t* data = blob
        for token in range(self.token_count):
            periods[token] = period_of(data + starts[token], starts[token + 1] - starts[token])
        cdef Vocabulary vocabulary = Vocabulary(blob, starts, self.token_count)
        with nogil:
            ok = trie_build(&self.trie, &vocabulary)
        if not ok:
            raise MemoryError("no memory for the trainer's tables")

    def __dealloc__(self):
        trie_free(&self.trie)

    def segment(self, bytes text not None, bytes ends not None):
        """Each document's ids, followed by the number of tokens in the vocabulary."""
        cdef Block block = open_block(text, ends)
        cdef bytearray ids = bytearray(4 * (len(text) + block.document_count))
        cdef uint32_t* out = <uint32_t*><char*>ids
        cdef Lattice* lattice = new_lattice()
        cdef size_t count = 0, index, stop
        cdef uint32_t token
        with nogil:
            for index in range(block.document_count):
                load(lattice, &self.trie, &block, index)
                stop = lattice.size
                while stop:
                    token = trie_last_of_fewest(&self.trie, lattice.endings, lattice.before, stop)
                    out[count + lattice.before[stop] - 1] = token
                    stop -= self.trie.tokens[token].sizes[0]
                count += lattice.before[lattice.size] + 1
                out[count - 1] = self.token_count
        free(lattice)
        return ids[:4 * count]

    def losses(self, bytes text not None, bytes ends not None):
        """Three arrays: each token's uses; the extra tokens needed to avoid each use in turn;
        and rows of (token, token that helps replace a use of it). The last two leave out bytes.
        """
        cdef Block block = open_block(text, ends)
        uses, extra = bytearray(4 * self.token_count), bytearray(4 * self.token_count)
        settled = bytearray(sizeof(void*) * self.token_count)
        cdef Losses losses
        losses.uses, losses.extra = <uint32_t*><char*>uses, <uint32_t*><char*>extra
        losses.stand_ins = buffer_empty()
        losses.periods = <const uint8_t*><char*>self.periods
        losses.settled = <const uint8_t**><char*>settled
        cdef size_t index
        cdef bint ok = True
        cdef Lattice* lattice = new_lattice()
        with nogil:
            for index in range(block.document_count):
                load(lattice, &self.trie, &block, index)
                ok = ok and add_losses(&losses, lattice, &self.trie)
        free(lattice)
        return uses, extra, take_bytes(&losses.stand_ins, ok)


cdef bytes take_bytes(Buffer* buffer, bint is_complete):
    try:
        if not is_complete:
            raise MemoryError("no memory for the trainer's tables")
        return buffer.data[:buffer.size] if buffer.size else b""
    finally:
        buffer_free(buffer)
