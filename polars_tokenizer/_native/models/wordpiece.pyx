"""WordPiece: the longest token that fits, again and again, or else one unknown token."""

from libc.stdint cimport uint32_t

from ..base.buffer cimport Buffer
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..base.unicode cimport is_continuation
from ..engine.engine cimport MAX_TEXT_BYTES, Engine, EngineOwner, Text, refuse_text
from .output cimport Output, emit, retract
from .spellings cimport (
    ABSENT, MAX_TOKEN_CHARACTERS, ROOT, Spellings, descend, longest_token, spellings_build,
    spellings_free,
)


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


cdef bint tokenize(
    const Engine* engine, void* scratch, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef Output output
    cdef size_t row, steps = 0
    for row in range(text_count):
        output = Output(ids, NULL, 0)
        if not add_word(<const Tables*>engine.tables, texts + row, &output, &steps):
            return False
        counts[row] = output.count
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
        self.engine.can_refuse = unknown_id is None

    def __dealloc__(self):
        spellings_free(&self.tables.spellings)
