"""BPE over characters, with every option of `tokenizers` but dropout."""

import os

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from ..base.buffer cimport Buffer, buffer_append, buffer_reserve
from ..base.compiler cimport highest_bit
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..engine.engine cimport MAX_TEXT_BYTES, Engine, EngineOwner, ScratchShape, Text, refuse_text
from ..engine.vocabulary cimport words_of
from .output cimport Output, emit
from .spellings cimport (
    ABSENT, MAX_TOKEN_CHARACTERS, ROOT, Spellings, child_of, descend, has_byte_ids, id_of,
    longest_token, read_letter, spellings_build, spellings_free,
)


cdef enum:
    # Up to this many symbols, scanning for the next merge is quicker than a heap.
    MAX_SCANNED = 24
    # With byte fallback, every character can become this many more tokens.
    MAX_AFFIX_BYTES = 256


cdef struct Slot:
    # left << 32 | right
    uint64_t pair
    # From 1. An empty slot has 0.
    uint32_t rank
    uint32_t merged


cdef struct Tables:
    Spellings spellings
    # The tokens that start as one symbol.
    Spellings whole
    # A hash table, at most half full.
    Slot* slots
    unsigned slot_bits
    # Odd and random, so that no file can crowd its merges into one part of the table.
    uint64_t multiplier
    Text prefix
    Text suffix
    uint32_t prefix_node
    uint32_t unknown_id
    bint drops_unknown
    bint fuses_unknown
    bint has_byte_fallback
    bint ignores_merges
    size_t max_scanned


cdef struct Symbol:
    # ABSENT once it is part of the symbol before it.
    uint32_t id
    uint32_t start
    uint32_t stop
    # Its neighbors, or ABSENT.
    uint32_t previous
    uint32_t next


cdef struct Candidate:
    # rank << 32 | the left symbol's index, so the least is next.
    uint64_t order
    uint32_t merged


cdef struct Scratch:
    Buffer symbols
    Buffer heap
    size_t steps


cdef inline Slot* slot_of(const Tables* tables, uint64_t left, uint64_t right) noexcept nogil:
    """The pair's slot, or the empty one where it would go."""
    cdef uint64_t pair = left << 32 | right, mixed = pair * tables.multiplier
    mixed ^= mixed >> 32
    cdef size_t index = mixed * 0x9E3779B97F4A7C15ULL >> 64 - tables.slot_bits
    while tables.slots[index].rank and tables.slots[index].pair != pair:
        index = index + 1 & (<size_t>1 << tables.slot_bits) - 1
    return tables.slots + index


cdef inline bint is_stopped(Scratch* scratch) noexcept nogil:
    scratch.steps += 1
    if scratch.steps < STEPS_PER_LOOK:
        return False
    scratch.steps = 0
    return should_stop()


cdef inline bint add_symbol(
    Buffer* symbols, uint32_t id, size_t* covered, size_t size
) noexcept nogil:
    """It stands for the next `size` bytes."""
    cdef size_t index = symbols.size // sizeof(Symbol)
    cdef Symbol symbol = Symbol(
        id, covered[0], covered[0] + size, index - 1 if index else ABSENT, index + 1
    )
    covered[0] += size
    if index >= MAX_TEXT_BYTES:
        return refuse_text("has a word of over two billion symbols")
    return buffer_append(symbols, &symbol, sizeof(symbol))


cdef bint add_bytes(
    const Tables* tables, Buffer* symbols, const Text* parts, size_t* covered
) noexcept nogil:
    """The bytes of a prefix, a character and a suffix."""
    cdef size_t part, at
    for part in range(3):
        for at in range(parts[part].length):
            if not add_symbol(
                symbols, tables.spellings.byte_ids[parts[part].data[at]], covered, part == 1
            ):
                return False
    return True


cdef bint start_symbols(const Tables* tables, Scratch* scratch, const Text* word) noexcept nogil:
    """As in `tokenizers`, unknown characters wait, so bytes that follow them come out first."""
    cdef const Spellings* spellings = &tables.spellings
    cdef Buffer* symbols = &scratch.symbols
    cdef size_t at = 0, covered = 0, waiting = 0, size
    cdef uint32_t letter, node, id
    cdef const uint8_t* stop = word.data + word.length
    cdef Text[3] parts
    symbols.size = 0
    while at < word.length:
        if is_stopped(scratch):
            return False
        size = tables.whole.longest and longest_token(
            &tables.whole, ROOT, word.data + at, word.length - at, &id, &scratch.steps
        )
        if size == 0:
            size = read_letter(spellings, word.data + at, stop, &letter)
            node = child_of(spellings.nodes, tables.prefix_node if at else ROOT, letter)
            if at + size == word.length:
                node = descend(spellings, node, tables.suffix.data, tables.suffix.length)
            id = spellings.nodes[node].value.id
        at += size
        if id != ABSENT:
            if waiting and not add_symbol(symbols, tables.unknown_id, &covered, waiting):
                return False
            if not add_symbol(symbols, id, &covered, size):
                return False
            waiting = 0
            continue
        parts[0] = Text(tables.prefix.data, tables.prefix.length if at > size else 0, 0)
        parts[1] = Text(word.data + at - size, size, 0)
        parts[2] = Text(tables.suffix.data, tables.suffix.length if at == word.length else 0, 0)
        if (
            tables.has_byte_fallback
            and has_byte_ids(spellings, parts[0].data, parts[0].length)
            and has_byte_ids(spellings, parts[1].data, parts[1].length)
            and has_byte_ids(spellings, parts[2].data, parts[2].length)
        ):
            if not add_bytes(tables, symbols, parts, &covered):
                return False
        elif tables.drops_unknown:
            covered += size
        elif tables.unknown_id == ABSENT:
            return refuse_text("has an unknown character, and the vocabulary has no unknown token")
        elif waiting and not tables.fuses_unknown:
            if not add_symbol(symbols, tables.unknown_id, &covered, waiting):
                return False
            waiting = size
        else:
            waiting += size
    return not waiting or add_symbol(symbols, tables.unknown_id, &covered, waiting)


cdef inline Candidate candidate_at(
    const Tables* tables, const Symbol* symbols, size_t left
) noexcept nogil:
    """Without a merge, `merged` is ABSENT and the order is the highest."""
    cdef const Slot* slot
    if symbols[left].next != ABSENT:
        slot = slot_of(tables, symbols[left].id, symbols[symbols[left].next].id)
        if slot.rank:
            return Candidate(<uint64_t>slot.rank << 32 | left, slot.merged)
    return Candidate(~<uint64_t>0, ABSENT)


cdef inline void join(Symbol* symbols, size_t left, uint32_t merged) noexcept nogil:
    cdef Symbol* right = symbols + symbols[left].next
    symbols[left].id, symbols[left].stop, symbols[left].next = merged, right.stop, right.next
    right.id = ABSENT
    if right.next != ABSENT:
        symbols[right.next].previous = left


cdef void merge_by_scanning(const Tables* tables, Symbol* symbols, size_t count) noexcept nogil:
    cdef Candidate[MAX_SCANNED] candidates
    cdef uint64_t least
    cdef size_t left, previous
    for left in range(count):
        candidates[left] = candidate_at(tables, symbols, left)
    while True:
        least = ~<uint64_t>0
        for left in range(count):
            least = min(least, candidates[left].order)
        if least == ~<uint64_t>0:
            return
        left = <uint32_t>least
        candidates[symbols[left].next].order = ~<uint64_t>0
        join(symbols, left, candidates[left].merged)
        candidates[left] = candidate_at(tables, symbols, left)
        previous = symbols[left].previous
        if previous != ABSENT:
            candidates[previous] = candidate_at(tables, symbols, previous)


cdef inline bint heap_push(Buffer* heap, Candidate candidate) noexcept nogil:
    if candidate.merged == ABSENT:
        return True
    if not buffer_reserve(heap, sizeof(Candidate)):
        return False
    cdef Candidate* items = <Candidate*>heap.data
    cdef size_t at = heap.size // sizeof(Candidate)
    heap.size += sizeof(Candidate)
    while at and items[(at - 1) // 2].order > candidate.order:
        items[at] = items[(at - 1) // 2]
        at = (at - 1) // 2
    items[at] = candidate
    return True


cdef inline Candidate heap_pop(Buffer* heap) noexcept nogil:
    cdef Candidate* items = <Candidate*>heap.data
    heap.size -= sizeof(Candidate)
    cdef size_t count = heap.size // sizeof(Candidate), at = 0, child = 1
    cdef Candidate least = items[0], moved = items[count]
    while child < count:
        child += items[child + 1].order < items[child].order
        if items[child].order >= moved.order:
            break
        items[at] = items[child]
        at, child = child, 2 * child + 1
    items[at] = moved
    return least


cdef bint merge_by_heap(
    const Tables* tables, Scratch* scratch, Symbol* symbols, size_t count
) noexcept nogil:
    cdef Buffer* heap = &scratch.heap
    cdef Candidate top
    cdef size_t left, previous
    heap.size = 0
    for left in range(count):
        if is_stopped(scratch) or not heap_push(heap, candidate_at(tables, symbols, left)):
            return False
    while heap.size:
        if is_stopped(scratch):
            return False
        top = heap_pop(heap)
        left = <uint32_t>top.order
        # As in `tokenizers`, a candidate holds if the pair that is there now has the same result.
        if symbols[left].id == ABSENT or candidate_at(tables, symbols, left).merged != top.merged:
            continue
        join(symbols, left, top.merged)
        previous = symbols[left].previous
        if previous != ABSENT and not heap_push(heap, candidate_at(tables, symbols, previous)):
            return False
        if not heap_push(heap, candidate_at(tables, symbols, left)):
            return False
    return True


cdef bint add_word(
    const Tables* tables, Scratch* scratch, const Text* word, Output* output
) noexcept nogil:
    cdef uint32_t id
    if tables.ignores_merges:
        id = id_of(&tables.spellings, word.data, word.length)
        if id != ABSENT:
            return emit(output, id, 0, word.length)
    if not start_symbols(tables, scratch, word):
        return False
    cdef Symbol* symbols = <Symbol*>scratch.symbols.data
    cdef size_t count = scratch.symbols.size // sizeof(Symbol), at = 0
    if count == 0:
        return True
    symbols[count - 1].next = ABSENT
    if count <= tables.max_scanned:
        merge_by_scanning(tables, symbols, count)
    elif not merge_by_heap(tables, scratch, symbols, count):
        return False
    while at != ABSENT:
        if not emit(output, symbols[at].id, symbols[at].start, symbols[at].stop):
            return False
        at = symbols[at].next
    return True


cdef bint tokenize(
    const Engine* engine, void* scratch, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef Output output
    cdef size_t row
    for row in range(text_count):
        output = Output(ids, NULL, 0)
        if not add_word(<const Tables*>engine.tables, <Scratch*>scratch, texts + row, &output):
            return False
        counts[row] = output.count
    return True


cdef bint trace(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil:
    cdef Output output = Output(NULL, ranges, 0)
    return add_word(<const Tables*>engine.tables, <Scratch*>scratch, text, &output)


cdef int add_merges(Tables* tables, bytes merges, tuple spellings) except -1:
    """Of two merges of one pair, the later counts."""
    cdef const uint32_t* ids = words_of(merges)
    cdef size_t count = len(merges) // 12, index
    cdef uint32_t left, right, merged
    tables.multiplier = int.from_bytes(os.urandom(8), "little") | 1
    tables.slot_bits = highest_bit(count + 1) + 2
    tables.slots = <Slot*>calloc(<size_t>1 << tables.slot_bits, sizeof(Slot))
    if tables.slots == NULL:
        raise MemoryError("no memory for the merge table")
    tables.max_scanned = MAX_SCANNED
    for index in range(count):
        left, right, merged = ids[3 * index], ids[3 * index + 1], ids[3 * index + 2]
        if max(left, right, merged) >= len(spellings):
            raise ValueError(f"merge {index} has an id that is not in the vocabulary")
        slot_of(tables, left, right)[0] = Slot(<uint64_t>left << 32 | right, index + 1, merged)
        # Only if a merge adds nothing to a spelling can an outdated candidate hold.
        if merged == left:
            tables.max_scanned = 0
    return 0


cdef class CharacterBpeEngine(EngineOwner):
    """`merges` holds the left, right and merged id of each merge as uint32, by falling priority.

    `whole_spellings` is empty, or is `spellings` with "" for all that don't start as one symbol.
    """

    cdef Tables tables
    # The tables point into these.
    cdef bytes prefix, suffix

    def __cinit__(
        self, tuple spellings not None, *, bytes merges not None, unknown_id, bint drops_unknown,
        bint fuses_unknown, bint has_byte_fallback, bytes prefix not None, bytes suffix not None,
        bint ignores_merges, tuple whole_spellings not None,
    ):
        cdef Tables* tables = &self.tables
        cdef size_t affix_size = len(prefix) + len(suffix)
        if affix_size > MAX_AFFIX_BYTES:
            raise ValueError(
                f"BPE's prefix and suffix are over the limit of {<int>MAX_AFFIX_BYTES} bytes"
            )
        spellings_build(&tables.spellings, spellings)
        if whole_spellings:
            spellings_build(&tables.whole, whole_spellings)
        if tables.whole.longest > MAX_TOKEN_CHARACTERS:
            raise ValueError(
                f"a whole token is over the limit of {<int>MAX_TOKEN_CHARACTERS:,} characters"
            )
        add_merges(tables, merges, spellings)
        self.prefix, self.suffix = prefix, suffix
        tables.prefix = Text(<const uint8_t*>prefix, len(prefix), 0)
        tables.suffix = Text(<const uint8_t*>suffix, len(suffix), 0)
        tables.prefix_node = descend(&tables.spellings, ROOT, prefix, len(prefix))
        tables.unknown_id = ABSENT if unknown_id is None else unknown_id
        tables.drops_unknown = drops_unknown
        tables.fuses_unknown = fuses_unknown
        tables.has_byte_fallback = has_byte_fallback
        tables.ignores_merges = ignores_merges
        cdef bytes every_byte = bytes(range(256))
        cdef bint knows_all = has_byte_fallback and has_byte_ids(&tables.spellings, every_byte, 256)
        self.engine.tables = tables
        self.engine.tokenize = tokenize
        self.engine.trace = trace
        self.engine.scratch = ScratchShape(sizeof(Scratch), 2, NULL, NULL)
        self.engine.leaves_gaps = drops_unknown and not knows_all
        self.engine.can_refuse = (has_byte_fallback and affix_size > 0) or (
            unknown_id is None and not drops_unknown and not knows_all
        )

    def __dealloc__(self):
        spellings_free(&self.tables.spellings)
        spellings_free(&self.tables.whole)
        free(self.tables.slots)
