"""WordPiece: the longest token that fits, again and again, or else one unknown token."""

from libc.stdint cimport uint8_t, uint32_t

from ..base.buffer cimport Buffer, buffer_append
from ..base.compiler cimport prefetch
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..base.unicode cimport is_continuation
from ..engine.engine cimport MAX_TEXT_BYTES, Engine, EngineOwner, ScratchShape, Text, refuse_text
from .output cimport Output, emit, retract
from .spellings cimport (
    ABSENT, MAX_TOKEN_CHARACTERS, ROOT, Node, Spellings, descend, longest_token, read_letter,
    spellings_build, spellings_free,
)


cdef enum:
    GROUP_WORDS = 128
    SHORT_BYTES = 40


cdef struct Walk:
    # A short word, and where its walk of the trie stands.
    const uint8_t* text
    uint32_t size
    uint32_t at
    uint32_t node
    # Where its child for the letter before `at` would be.
    uint32_t child
    # The longest token since the last one that was taken, or ABSENT.
    uint32_t found
    uint32_t found_stop
    # The tokens taken. The last is ABSENT if the word is unknown.
    uint32_t count
    uint32_t ids[SHORT_BYTES]


cdef struct Scratch:
    Walk walks[GROUP_WORDS]


cdef struct Tables:
    Spellings spellings
    # The prefix's node, from which every token but a word's first is sought.
    uint32_t continuation
    uint32_t unknown_id
    size_t max_characters


cdef inline bint is_too_long(const Tables* tables, const Text* word) noexcept nogil:
    cdef size_t characters = 0, at
    if word.length <= tables.max_characters:
        return False
    for at in range(min(<size_t>word.length, 4 * tables.max_characters + 1)):
        characters += not is_continuation(word.data[at])
    return characters > tables.max_characters


cdef bint add_unknown(const Tables* tables, const Text* word, Output* output) noexcept nogil:
    if tables.unknown_id == ABSENT:
        return refuse_text("has an unknown word, and the vocabulary has no unknown token")
    retract(output)
    return emit(output, tables.unknown_id, 0, word.length)


cdef inline bint add_word(
    const Tables* tables, const Text* word, Output* output, size_t* steps
) noexcept nogil:
    cdef size_t start = 0, stop
    cdef uint32_t node = ROOT, id
    if is_too_long(tables, word):
        return add_unknown(tables, word, output)
    while start < word.length:
        stop = start + longest_token(
            &tables.spellings, node, word.data + start, word.length - start, &id, steps
        )
        if id == ABSENT:
            return add_unknown(tables, word, output)
        if not emit(output, id, start, stop):
            return False
        if steps[0] >= STEPS_PER_LOOK:
            steps[0] = 0
            if should_stop():
                return False
        start, node = stop, tables.continuation
    return True


cdef inline size_t choose(size_t mask, size_t if_set, size_t if_clear) noexcept nogil:
    return if_clear ^ ((if_set ^ if_clear) & mask)


cdef void walk_together(const Tables* tables, Scratch* scratch, size_t count) noexcept nogil:
    """Each round takes one step in every word, so misses overlap and no branch has to guess."""
    cdef const Node* nodes = tables.spellings.nodes
    cdef Walk* walks = scratch.walks
    cdef Walk* active[GROUP_WORDS]
    cdef Walk* walk
    cdef size_t index, kept, child, goes_on, is_token, is_over, at, found, found_stop
    cdef uint32_t letter
    for index in range(count):
        active[index] = walks + index
    while count:
        kept = 0
        for index in range(count):
            walk = active[index]
            walk.at += read_letter(
                &tables.spellings, walk.text + walk.at, walk.text + walk.size, &letter
            )
            walk.child = nodes[walk.node].base + letter
            prefetch(nodes + walk.child)
        for index in range(count):
            active[kept] = walk = active[index]
            child, at = walk.child, walk.at
            goes_on = 0 - <size_t>(nodes[child].parent == walk.node)
            is_token = goes_on & (0 - <size_t>(nodes[child].value.id != ABSENT))
            found = choose(is_token, nodes[child].value.id, walk.found)
            found_stop = choose(is_token, at, walk.found_stop)
            # Where the trie or the word ends, the longest token so far is taken.
            goes_on &= 0 - <size_t>(at < walk.size)
            walk.ids[walk.count] = found
            walk.count += 1 & ~goes_on
            is_over = (goes_on == 0) & ((found == ABSENT) | (found_stop == walk.size))
            walk.at, walk.found_stop = choose(goes_on, at, found_stop), found_stop
            walk.node = choose(goes_on, child, tables.continuation)
            walk.found = choose(goes_on, found, ABSENT)
            kept += 1 - is_over
        count = kept


cdef inline bint is_short(const Tables* tables, const Text* word) noexcept nogil:
    return 0 < word.length <= min(<size_t>SHORT_BYTES, tables.max_characters)


cdef bint add_group(
    const Tables* tables, Scratch* scratch, const Text* words, size_t count, uint32_t* counts,
    Buffer* ids,
) noexcept nogil:
    cdef Walk* walk = scratch.walks
    cdef Output output
    cdef size_t row, steps = 0
    for row in range(count):
        if is_short(tables, words + row):
            walk.text, walk.size, walk.found = words[row].data, words[row].length, ABSENT
            walk.at = walk.found_stop = walk.count = walk.node = ROOT
            walk += 1
    walk_together(tables, scratch, walk - scratch.walks)
    walk = scratch.walks
    for row in range(count):
        output = Output(ids, NULL, 0)
        if not is_short(tables, words + row):
            if not add_word(tables, words + row, &output, &steps):
                return False
        else:
            if walk.ids[walk.count - 1] == ABSENT:
                if not add_unknown(tables, words + row, &output):
                    return False
            elif ids == NULL or buffer_append(ids, walk.ids, walk.count * sizeof(uint32_t)):
                output.count = walk.count
            else:
                return False
            walk += 1
        counts[row] = output.count
    return True


cdef bint tokenize(
    const Engine* engine, void* scratch, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef size_t done = 0, size
    while done < text_count:
        size = min(text_count - done, <size_t>GROUP_WORDS)
        if not add_group(
            <const Tables*>engine.tables, <Scratch*>scratch, texts + done, size, counts + done, ids
        ):
            return False
        done += size
    return True


cdef bint trace(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil:
    cdef Output output = Output(NULL, ranges, 0)
    cdef size_t steps = 0
    return add_word(<const Tables*>engine.tables, text, &output, &steps)


cdef class WordPieceEngine(EngineOwner):
    cdef Tables tables

    def __cinit__(
        self, tuple spellings not None, *, unknown_id, bytes prefix not None, max_characters
    ):
        if max_characters < 0:
            raise ValueError("max_input_chars_per_word must not be negative")
        self.tables.max_characters = min(max_characters, MAX_TEXT_BYTES)
        spellings_build(&self.tables.spellings, spellings)
        if min(self.tables.spellings.longest, self.tables.max_characters) > MAX_TOKEN_CHARACTERS:
            raise ValueError(
                f"a WordPiece token is over the limit of {<int>MAX_TOKEN_CHARACTERS:,} characters"
            )
        self.tables.continuation = descend(&self.tables.spellings, ROOT, prefix, len(prefix))
        self.tables.unknown_id = ABSENT if unknown_id is None else unknown_id
        self.engine.tables = &self.tables
        self.engine.tokenize = tokenize
        self.engine.trace = trace
        self.engine.scratch = ScratchShape(sizeof(Scratch), 0, NULL, NULL)
        self.engine.can_refuse = unknown_id is None

    def __dealloc__(self):
        spellings_free(&self.tables.spellings)
