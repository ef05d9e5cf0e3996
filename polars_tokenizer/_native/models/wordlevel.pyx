"""WordLevel: each piece is one token."""

from libc.stdint cimport uint32_t

from ..base.buffer cimport Buffer
from ..base.interrupts cimport should_stop_at
from ..engine.engine cimport Engine, EngineOwner, Text, refuse_text
from .output cimport Output, emit
from .spellings cimport ABSENT, Spellings, id_of, spellings_build, spellings_free


cdef struct Tables:
    Spellings spellings
    uint32_t unknown_id


cdef inline bint add_word(const Tables* tables, const Text* word, Output* output) noexcept nogil:
    if word.length == 0:
        return True
    cdef uint32_t id = id_of(&tables.spellings, word.data, word.length)
    if id == ABSENT:
        id = tables.unknown_id
    if id == ABSENT:
        return refuse_text("has an unknown word, and the vocabulary has no unknown token")
    return emit(output, id, 0, word.length)


cdef bint tokenize(
    const Engine* engine, void* scratch, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef Output output
    cdef size_t row
    for row in range(text_count):
        output = Output(ids, NULL, 0)
        if should_stop_at(row) or not add_word(<const Tables*>engine.tables, texts + row, &output):
            return False
        counts[row] = output.count
    return True


cdef bint trace(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil:
    cdef Output output = Output(NULL, ranges, 0)
    return add_word(<const Tables*>engine.tables, text, &output)


cdef class WordLevelEngine(EngineOwner):
    cdef Tables tables

    def __cinit__(self, tuple spellings not None, *, unknown_id):
        spellings_build(&self.tables.spellings, spellings)
        self.tables.unknown_id = ABSENT if unknown_id is None else unknown_id
        self.engine.tables = &self.tables
        self.engine.tokenize = tokenize
        self.engine.trace = trace
        self.engine.can_refuse = unknown_id is None

    def __dealloc__(self):
        spellings_free(&self.tables.spellings)
