"""The byte-level BPE engine: stage, split, cut, resolve."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from .buffer cimport Buffer, buffer_empty, buffer_free
from .cuts cimport Seams, cut_stage, seams_add_vocabulary
from .engine cimport VOCABULARY_PADDING, Engine, EngineOwner, Text
from .merge cimport Merges, merge_long, merge_plainly, merges_build, merges_free
from .pattern cimport CL100K, GPT2, O200K, Pattern, always_splits, piece_end
from .pieces cimport resolve_stage, resolver_free, resolver_new
from .split cimport split_stage
from .stage cimport STAGE_BYTES, Excerpt, Stage
from .unicode cimport CODE_POINTS, Character, character_at, is_continuation


cdef enum:
    MAX_EXCERPTS = 1024
    MAX_CHARACTER_BYTES = 4


cdef struct Tables:
    Pattern pattern
    Merges merges
    Seams seams


cdef struct Scratch:
    Stage stage
    Excerpt excerpts[MAX_EXCERPTS]
    void* resolver


cdef void* scratch_new(const Engine* engine) noexcept nogil:
    cdef Scratch* scratch = <Scratch*>calloc(1, sizeof(Scratch))
    if scratch != NULL:
        scratch.resolver = resolver_new(&(<const Tables*>engine.tables).merges)
        if scratch.resolver != NULL:
            return scratch
    free(scratch)
    return NULL


cdef void scratch_free(void* scratch) noexcept nogil:
    resolver_free((<Scratch*>scratch).resolver)
    free(scratch)


cdef inline size_t fill_stage(
    Scratch* scratch, const Text* texts, size_t text_count, size_t skipped
) noexcept nogil:
    """Stage as much as fits, from byte `skipped` of the first text. Returns the excerpt count."""
    cdef size_t size = 0, count = 0, left
    cdef Excerpt* excerpt
    while count < min(text_count, <size_t>MAX_EXCERPTS) and size < STAGE_BYTES:
        excerpt = &scratch.excerpts[count]
        left = texts[count].length - skipped
        excerpt.offset = size
        excerpt.size = min(left, STAGE_BYTES - size)
        if left:
            excerpt.start = texts[count].data + skipped
            excerpt.text_stop = excerpt.start + left
            memcpy(
                scratch.stage.text + size, excerpt.start,
                min(left, excerpt.size + MAX_CHARACTER_BYTES),
            )
        size += excerpt.size
        count += 1
        skipped = 0
    scratch.stage.size = size
    # Stale continuation bytes would make the last character look longer than it is.
    if size < STAGE_BYTES:
        memset(scratch.stage.text + size, 0, MAX_CHARACTER_BYTES)
    return count


cdef size_t add_long_piece(
    const Tables* tables, const Excerpt* excerpt, uint32_t* count, Buffer* ids
) noexcept nogil:
    """Tokenize a piece that no stage holds. Returns its size, or 0 when out of memory."""
    cdef size_t size = piece_end(&tables.pattern, excerpt.start, excerpt.text_stop) - excerpt.start
    cdef Buffer work = buffer_empty(), unwanted_ids = buffer_empty()
    if ids == NULL:
        ids = &unwanted_ids
    cdef size_t before = ids.size
    if not merge_long(&tables.merges, excerpt.start, size, &work, ids):
        size = 0
    count[0] += (ids.size - before) // sizeof(uint32_t)
    buffer_free(&work)
    buffer_free(&unwanted_ids)
    return size


cdef bint tokenize(
    const Engine* engine, void* worker, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>engine.tables
    cdef Scratch* scratch = <Scratch*>worker
    cdef const Excerpt* excerpt
    cdef const uint16_t* tokens_before
    # The texts before `row` are done, and so are `done` bytes of that one.
    cdef size_t row = 0, done = 0, staged, index, step
    if text_count:
        memset(counts, 0, text_count * sizeof(uint32_t))
    while row < text_count:
        staged = fill_stage(scratch, texts + row, text_count - row, done)
        split_stage(&tables.pattern, &scratch.stage, scratch.excerpts, staged)
        cut_stage(&tables.seams, &scratch.stage)
        tokens_before = resolve_stage(scratch.resolver, &scratch.stage, ids)
        if tokens_before == NULL:
            return False
        for index in range(staged):
            excerpt = &scratch.excerpts[index]
            counts[row + index] += (
                tokens_before[excerpt.offset + excerpt.size] - tokens_before[excerpt.offset]
            )

        excerpt = &scratch.excerpts[staged - 1]
        step = excerpt.size
        if staged > 1:
            row += staged - 1
            done = 0
        elif step == 0 and texts[row].length:
            step = add_long_piece(tables, excerpt, counts + row, ids)
            if step == 0:
                return False
        done += step
        if done == texts[row].length:
            row += 1
            done = 0
    return True


cdef size_t restart(
    const Engine* engine, const Text* text, size_t start, size_t stop
) noexcept nogil:
    cdef const uint8_t* classes = (<const Tables*>engine.tables).pattern.classes
    cdef const uint8_t* text_stop = text.data + text.length
    cdef size_t at = start - 1
    while at and start - at < MAX_CHARACTER_BYTES and is_continuation(text.data[at]):
        at -= 1
    cdef Character before = character_at(classes, text.data + at, text_stop), after
    at += before.size
    while at < stop:
        after = character_at(classes, text.data + at, text_stop)
        if at >= start and always_splits(before.kind, after.kind, text.data[at]):
            return at
        at += after.size
        before = after
    return stop


cdef Pattern pattern_named(str name) except *:
    if name == "gpt2":
        return Pattern(GPT2, 0, True, NULL)
    if name == "cl100k":
        return Pattern(CL100K, 3, True, NULL)
    if name == "o200k":
        return Pattern(O200K, 3, False, NULL)
    raise ValueError(f"unknown split pattern {name!r}")


cdef const uint32_t* words_of(bytes data):
    return <const uint32_t*><const char*>data


cdef class BpeEngine(EngineOwner):
    """A byte-level BPE tokenizer. Arrays are little-endian uint32, passed as bytes.

    Id i is `blob[offsets[i]:offsets[i + 1]]`, `byte_ids` has the id of each byte, and `merges` is
    as `merges_build` takes it.
    """

    cdef Tables tables
    # The tables point into these.
    cdef bytes blob, offsets, classes

    def __cinit__(
        self, *, bytes blob not None, bytes offsets not None, bytes byte_ids not None,
        bytes merges not None, str pattern not None, bytes classes not None,
    ):
        if len(classes) != CODE_POINTS or len(byte_ids) != 4 * 256 or len(offsets) < 4:
            raise ValueError("a tokenizer table has the wrong size")
        self.blob = blob + bytes(VOCABULARY_PADDING)
        self.offsets = offsets
        self.classes = classes
        self.engine.vocabulary.blob = self.blob
        self.engine.vocabulary.offsets = words_of(offsets)
        self.engine.vocabulary.size = len(offsets) // 4 - 1
        self.tables.pattern = pattern_named(pattern)
        self.tables.pattern.classes = classes
        merges_build(
            &self.tables.merges, &self.engine.vocabulary, words_of(byte_ids), words_of(merges),
            len(merges) // 12,
        )
        seams_add_vocabulary(&self.tables.seams, &self.engine.vocabulary)

        self.engine.tables = &self.tables
        self.engine.tokenize = tokenize
        self.engine.restart = restart
        self.engine.restart_reach = MAX_CHARACTER_BYTES
        self.engine.scratch_new = scratch_new
        self.engine.scratch_free = scratch_free

    def __dealloc__(self):
        merges_free(&self.tables.merges)

    def reference_encode(self, bytes text not None):
        """The ids by the reference splitter and merge alone, which every shortcut must equal."""
        cdef const uint8_t* start = text
        cdef const uint8_t* stop = start + len(text)
        cdef const uint8_t* end
        cdef Buffer work = buffer_empty(), ids = buffer_empty()
        cdef size_t index
        try:
            while start < stop:
                end = piece_end(&self.tables.pattern, start, stop)
                if not merge_plainly(&self.tables.merges, start, end - start, &work, &ids):
                    raise MemoryError()
                start = end
            return [(<uint32_t*>ids.data)[index] for index in range(ids.size // sizeof(uint32_t))]
        finally:
            buffer_free(&work)
            buffer_free(&ids)
