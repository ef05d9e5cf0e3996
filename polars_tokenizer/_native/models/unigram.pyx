"""Unigram: the tokens whose scores have the highest sum.

Pieces are laid end to end as letters, with a boundary after each, and searched a window at a time.
All walks of the trie in a window take their first step, then their second, and so on. So their
cache misses overlap, and no branch depends on the vocabulary.
"""

from libc.math cimport NAN, fabs, isfinite
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc

from ..base.buffer cimport Buffer, buffer_reserve
from ..base.compiler cimport likely, prefetch, unlikely
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop, should_stop_at
from ..engine.engine cimport Engine, EngineOwner, ScratchShape, Text, refuse_text
from .output cimport Output, emit
from .spellings cimport (
    ABSENT, BOUNDARY, FOREIGN, MAX_TOKEN_CHARACTERS, ROOT, Node, Spellings, descend, has_byte_ids,
    read_letter, spellings_build, spellings_free,
)


cdef enum:
    WINDOW = 512
    # Short pieces are searched together, up to this many bytes.
    GROUP_BYTES = 2048
    # SentencePiece starts again from zero when a sum is further from it than this.
    RECENTERING_SUM = 100000


cdef struct Tables:
    # A node's value is its token's score, or NaN. A letter that is no token has the unknown's.
    Spellings spellings
    # By node.
    uint32_t* ids
    uint32_t unknown_id
    bint has_byte_fallback
    bint is_sentencepiece


cdef struct Walk:
    # node << 32 | start in the window << 16 | letters with the next
    uint64_t token
    # Where the node's child for the next letter would be.
    uint64_t child


cdef struct Match:
    double score
    # node << 32 | start in the window << 16 | letters
    uint64_t token


cdef struct Scratch:
    Buffer letters
    # By letter: its offset in its piece, the best sum of the letters before it (NaN for none yet),
    # and the last `Match.token` in that sum.
    Buffer offsets
    Buffer sums
    Buffer lasts
    # A window's matches of several letters by length, and then all its matches by start.
    Buffer found
    Buffer matches
    size_t steps
    Walk walks[WINDOW]
    uint32_t places[WINDOW]


cdef Py_ssize_t read_pieces(
    const Tables* tables, Scratch* scratch, const Text* pieces, size_t count, size_t most,
    uint32_t* lengths,
) noexcept nogil:
    """Returns the number of letters and boundaries, which is at most `most`, or -1."""
    if not (
        buffer_reserve(&scratch.letters, (most + 1) * sizeof(uint32_t))
        and buffer_reserve(&scratch.offsets, most * sizeof(uint32_t))
        and buffer_reserve(&scratch.sums, most * sizeof(double))
        and buffer_reserve(&scratch.lasts, most * sizeof(uint64_t))
    ):
        return -1
    cdef uint32_t* letters = <uint32_t*>scratch.letters.data
    cdef uint32_t* offsets = <uint32_t*>scratch.offsets.data
    cdef double* sums = <double*>scratch.sums.data
    cdef const uint8_t* text
    cdef size_t place = 0, piece, first, at, size, pause
    for piece in range(count):
        text, size, first, at = pieces[piece].data, pieces[piece].length, place, 0
        sums[place] = 0
        while at < size:
            if at and should_stop():
                return -1
            pause = min(size, at + STEPS_PER_LOOK)
            while at < pause:
                offsets[place] = at
                at += read_letter(&tables.spellings, text + at, text + size, letters + place)
                place += 1
                sums[place] = NAN
        letters[place], offsets[place] = BOUNDARY, size
        lengths[piece] = place - first
        place += 1
    letters[place] = BOUNDARY
    return place


cdef Py_ssize_t find_matches(
    const Node* nodes, Scratch* scratch, const uint32_t* letters, size_t size
) noexcept nogil:
    """Fill `matches` with the tokens that start in a window. Returns their number, or -1."""
    cdef Walk* walks = scratch.walks
    cdef uint32_t* places = scratch.places
    cdef size_t walk_count = 0, found_count = 0, total = 0, length = 1, kept, index, is_child, more
    cdef size_t child, letter, start
    cdef uint64_t token
    cdef const Node* node
    cdef Match* found = NULL
    cdef Walk walk
    for index in range(size):
        letter = letters[index]
        child = nodes[letter].base + letters[index + 1]
        prefetch(nodes + child)
        walks[walk_count] = Walk(<uint64_t>letter << 32 | index << 16 | 2, child)
        walk_count += nodes[letter].base != 0
        places[index] = 0
    while walk_count:
        if not buffer_reserve(&scratch.found, (found_count + walk_count) * sizeof(Match)):
            return -1
        found, kept = <Match*>scratch.found.data, 0
        length += 1
        for index in range(walk_count):
            walk = walks[index]
            node = nodes + walk.child
            is_child = node.parent == walk.token >> 32
            token = walk.child << 32 | <uint32_t>walk.token
            start = <uint32_t>token >> 16
            found[found_count] = Match(node.value.score, token)
            more = is_child & (node.value.score == node.value.score)
            found_count += more
            places[start] += more
            child = node.base & 0 - is_child
            more = child != 0
            child += letters[start + length]
            prefetch(nodes + child)
            walks[kept] = Walk(token + 1, child)
            kept += more
        walk_count = kept

    if not buffer_reserve(&scratch.matches, (found_count + size) * sizeof(Match)):
        return -1
    cdef Match* matches = <Match*>scratch.matches.data
    for index in range(size):
        letter, more = letters[index], places[index]
        matches[total] = Match(nodes[letter].value.score, <uint64_t>letter << 32 | index << 16 | 1)
        total += letter != BOUNDARY
        places[index] = total
        total += more
    for index in range(found_count):
        start = <uint16_t>(found[index].token >> 16)
        matches[places[start]] = found[index]
        places[start] += 1
    scratch.steps += length * size
    return total


cdef inline void propose(double* sum, uint64_t* last, double other, uint64_t token) noexcept nogil:
    """Of equal sums the earlier stays, whose last token is the longer. Any sum replaces NaN."""
    cdef double old = sum[0]
    cdef uint64_t stays = 0 - <uint64_t>(old >= other)
    last[0] = token ^ (token ^ last[0]) & stays
    sum[0] = old if old > other else other


cdef void add_in_doubles(
    const Match* matches, size_t count, double* sums, uint64_t* lasts
) noexcept nogil:
    cdef size_t index, start, stop
    cdef uint64_t token
    for index in range(count):
        token = matches[index].token
        start = <uint16_t>(token >> 16)
        stop = start + <uint16_t>token
        propose(sums + stop, lasts + stop, sums[start] + matches[index].score, token)


cdef void add_in_floats(
    const Match* matches, size_t count, double* sums, uint64_t* lasts, const uint32_t* letters,
    size_t longest,
) noexcept nogil:
    """A sum of two floats that is rounded to a double first still rounds to the same float."""
    cdef size_t index, start, stop
    cdef uint64_t token
    cdef double center
    for index in range(count):
        token = matches[index].token
        start = <uint16_t>(token >> 16)
        center = sums[start]
        if unlikely(fabs(center) > <double>RECENTERING_SUM):
            for stop in range(start, start + longest + 1):
                sums[stop] = <float>(sums[stop] - center)
                if letters[stop] == BOUNDARY:
                    break
        stop = start + <uint16_t>token
        propose(sums + stop, lasts + stop, <float>(sums[start] + matches[index].score), token)


cdef bint search(const Tables* tables, Scratch* scratch, size_t size) noexcept nogil:
    cdef const uint32_t* letters = <const uint32_t*>scratch.letters.data
    cdef double* sums = <double*>scratch.sums.data
    cdef uint64_t* lasts = <uint64_t*>scratch.lasts.data
    cdef const Match* matches
    cdef Py_ssize_t count
    cdef size_t at = 0
    while at < size:
        count = find_matches(
            tables.spellings.nodes, scratch, letters + at, min(size - at, <size_t>WINDOW)
        )
        if count < 0:
            return False
        matches = <const Match*>scratch.matches.data
        if tables.is_sentencepiece:
            add_in_floats(
                matches, count, sums + at, lasts + at, letters + at, tables.spellings.longest
            )
        else:
            add_in_doubles(matches, count, sums + at, lasts + at)
        at += WINDOW
        if scratch.steps >= STEPS_PER_LOOK:
            scratch.steps = 0
            if should_stop():
                return False
    return True


cdef bint add_unknown(
    const Tables* tables, const uint8_t* text, size_t start, size_t stop, Output* output
) noexcept nogil:
    """A run of unknown characters, which `tokenizers` looks up once more as a whole."""
    cdef const Spellings* spellings = &tables.spellings
    cdef uint32_t id = tables.ids[descend(spellings, ROOT, text + start, stop - start)]
    cdef size_t at
    if id != ABSENT and not tables.is_sentencepiece:
        return emit(output, id, start, stop)
    if not tables.has_byte_fallback or not has_byte_ids(spellings, text + start, stop - start):
        return emit(output, tables.unknown_id, start, stop)
    for at in range(start, stop):
        if not emit(output, spellings.byte_ids[text[at]], at, at + 1):
            return False
    return True


cdef inline bint is_unknown(const Tables* tables, uint32_t id) noexcept nogil:
    return id == ABSENT or id == tables.unknown_id


cdef inline bint gather_path(const Tables* tables, uint64_t* lasts, size_t length) noexcept nogil:
    """Move a piece's best tokens to the end of its `lasts`, and their first index to entry 0."""
    cdef size_t at, index = length + 1
    cdef uint64_t token
    # `tokenizers` fails wherever an unknown character leads, even off the best path.
    if tables.unknown_id == ABSENT:
        for at in range(1, length + 1):
            if tables.ids[lasts[at] >> 32] == ABSENT:
                return refuse_text("has an unknown character, and the model has no unknown token")
    at = length
    while at:
        index -= 1
        lasts[index] = token = lasts[at]
        prefetch(tables.ids + (token >> 32))
        at -= <uint16_t>token
    lasts[0] = index
    return True


cdef inline bint add_path(
    const Tables* tables, const uint8_t* text, const uint32_t* offsets, const uint64_t* lasts,
    size_t length, Output* output,
) noexcept nogil:
    cdef size_t at = 0, start, index = lasts[0]
    cdef uint32_t id
    while index <= length:
        id, start = tables.ids[lasts[index] >> 32], at
        at += <uint16_t>lasts[index]
        index += 1
        if likely(not is_unknown(tables, id)):
            if should_stop_at(index) or not emit(output, id, offsets[start], offsets[at]):
                return False
            continue
        while index <= length and is_unknown(tables, tables.ids[lasts[index] >> 32]):
            at += <uint16_t>lasts[index]
            index += 1
        if not add_unknown(tables, text, offsets[start], offsets[at], output):
            return False
    return True


cdef bint add_pieces(
    const Tables* tables, Scratch* scratch, const Text* pieces, size_t count, uint32_t* counts,
    Output output,
) noexcept nogil:
    cdef size_t first = 0, stop, most, piece, place, length
    cdef Py_ssize_t size
    cdef uint64_t* lasts
    while first < count:
        stop, most, place = first, 0, 0
        while stop < count and most < GROUP_BYTES:
            most += <size_t>pieces[stop].length + 1
            stop += 1
        size = read_pieces(tables, scratch, pieces + first, stop - first, most, counts + first)
        if size < 0 or not search(tables, scratch, size):
            return False
        lasts = <uint64_t*>scratch.lasts.data
        for piece in range(first, stop):
            if not gather_path(tables, lasts + place, counts[piece]):
                return False
            place += counts[piece] + 1
        place = 0
        for piece in range(first, stop):
            length, output.count = counts[piece], 0
            if not add_path(
                tables, pieces[piece].data, <const uint32_t*>scratch.offsets.data + place,
                lasts + place, length, &output,
            ):
                return False
            counts[piece] = output.count
            place += length + 1
        first = stop
    return True


cdef bint tokenize(
    const Engine* engine, void* scratch, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>engine.tables
    return add_pieces(tables, <Scratch*>scratch, texts, text_count, counts, Output(ids, NULL, 0))


cdef bint trace(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>engine.tables
    cdef uint32_t count
    return add_pieces(tables, <Scratch*>scratch, text, 1, &count, Output(NULL, ranges, 0))


cdef class UnigramEngine(EngineOwner):
    """`scores` holds a double for each spelling, and `unknown_score` is for any other character."""

    cdef Tables tables

    def __cinit__(
        self, tuple spellings not None, *, bytes scores not None, unknown_id, double unknown_score,
        bint has_byte_fallback, bint is_sentencepiece, unmatched_ids,
    ):
        cdef const double* score_of = <const double*><const char*>scores
        cdef Spellings* trie = &self.tables.spellings
        cdef size_t index
        cdef uint32_t id
        if len(scores) != len(spellings) * sizeof(double):
            raise ValueError("a Unigram model needs one score for each token")
        if unknown_id is not None and not 0 <= unknown_id < len(spellings):
            raise ValueError(f"the unknown token's id {unknown_id} is not in the vocabulary")
        for index in range(len(spellings)):
            if not isfinite(score_of[index]):
                raise ValueError(f"the score of token {index} is not a finite number")
        cdef bytearray is_unmatched = bytearray(len(spellings))
        for id in unmatched_ids:
            if id >= len(spellings):
                raise ValueError(f"the id {id} is not in the vocabulary")
            is_unmatched[id] = True
        spellings_build(trie, spellings)
        if trie.longest > MAX_TOKEN_CHARACTERS:
            raise ValueError(
                f"a Unigram token is over the limit of {<int>MAX_TOKEN_CHARACTERS:,} characters"
            )
        self.tables.ids = <uint32_t*>malloc(trie.node_count * sizeof(uint32_t))
        if self.tables.ids == NULL:
            raise MemoryError("no memory for the vocabulary")
        for index in range(trie.node_count):
            id = trie.nodes[index].value.id
            if id != ABSENT and is_unmatched[id]:
                id = ABSENT
            self.tables.ids[index] = id
            if id != ABSENT:
                trie.nodes[index].value.score = score_of[id]
            elif FOREIGN <= index < trie.letter_count:
                trie.nodes[index].value.score = unknown_score
            else:
                trie.nodes[index].value.score = NAN
        self.tables.unknown_id = ABSENT if unknown_id is None else unknown_id
        self.tables.has_byte_fallback = has_byte_fallback
        self.tables.is_sentencepiece = is_sentencepiece
        self.engine.tables = &self.tables
        self.engine.tokenize = tokenize
        self.engine.trace = trace
        self.engine.scratch = ScratchShape(sizeof(Scratch), 6, NULL, NULL)
        self.engine.can_refuse = unknown_id is None

    def __dealloc__(self):
        spellings_free(&self.tables.spellings)
        free(self.tables.ids)
