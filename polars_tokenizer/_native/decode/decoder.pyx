"""A tokenizer's decoder: the spelling of every id, and the steps that make text of spellings.

Most decoders treat each token alone, apart from the first. Their steps are run once over the whole
vocabulary, and decoding then joins the results.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memmove, memset

from ..base.buffer cimport buffer_append
from ..base.interrupts cimport should_stop_at
from ..base.utf8 cimport utf8_valid_prefix
from ..engine.engine cimport MAX_TEXT_BYTES, EngineOwner
from ..regex.matcher cimport Matcher
from .steps cimport (
    AS_BYTES, AS_TEXT, DONE, DROP_EMPTY, DROP_REPEATS, EACH_FIRST, EACH_LATER, FUSE, GATHER_BYTES,
    REPAIR, REPLACE, REPLACE_AFTER_FIRST, REPLACE_BEFORE_LAST, REPLACE_IN_TEXT, REPLACE_MATCHES,
    SPACE_WORDS, STRIP, TOO_LONG, UNSPELL, Bytes, Outcome, Reading, Step, StepKind, Tokens,
    add_token, run_steps, tokens_free,
)


cdef enum:
    # An id's flags.
    IS_EMPTY = 1
    IS_SPECIAL = 2


cdef dict KINDS = {
    "replace": REPLACE,
    "replace after first": REPLACE_AFTER_FIRST,
    "replace before last": REPLACE_BEFORE_LAST,
    "replace in text": REPLACE_IN_TEXT,
    "replace matches": REPLACE_MATCHES,
    "space words": SPACE_WORDS,
    "strip": STRIP,
    "unspell": UNSPELL,
    "gather bytes": GATHER_BYTES,
    "repair": REPAIR,
    "fuse": FUSE,
    "drop repeats": DROP_REPEATS,
    "drop empty": DROP_EMPTY,
}


cdef struct Decoding:
    Vocabulary spellings
    const uint8_t* flags
    Step* steps
    size_t step_count
    # If true, the rest stands in for the steps.
    bint has_tables
    # What each id gives as a text's first token, and as a later one.
    Vocabulary first
    Vocabulary later
    bint gathers_bytes
    bint drops_first_space


cdef inline Bytes bytes_of(const Vocabulary* tokens, uint64_t id) noexcept nogil:
    return Bytes(tokens.blob + tokens.offsets[id], tokens.offsets[id + 1] - tokens.offsets[id])


cdef inline bint is_known(const Decoding* decoding, uint64_t id) noexcept nogil:
    return id < decoding.spellings.size and (
        bytes_of(&decoding.spellings, id).size != 0 or decoding.flags[id] & IS_EMPTY != 0
    )


cdef inline bint is_skipped(
    const Decoding* decoding, uint64_t id, DecodeOptions options
) noexcept nogil:
    return options.skips_special and decoding.flags[id] & IS_SPECIAL != 0


cdef Py_ssize_t join_ordinary(
    const Engine* engine, const Integers* ids, size_t start, size_t stop, Buffer* out
) noexcept nogil:
    """Decode without special tokens, for an engine that has no decoder."""
    cdef size_t at
    cdef uint64_t id
    cdef Bytes token
    for at in range(start, stop):
        id = integer_at(ids, at)
        if id >= engine.vocabulary.size or bytes_of(&engine.vocabulary, id).size == 0:
            return at
        token = bytes_of(&engine.vocabulary, id)
        if not engine.special_ids.start <= id < engine.special_ids.stop:
            if not buffer_append(out, token.data, token.size):
                return FAILED
    return stop


cdef Py_ssize_t decode_by_steps(
    const Decoding* decoding, const Integers* ids, size_t start, size_t stop,
    DecodeOptions options, Buffer* out,
) noexcept nogil:
    cdef Tokens tokens
    cdef size_t at = start
    cdef uint64_t id
    cdef Outcome outcome = DONE
    memset(&tokens, 0, sizeof(tokens))
    while at < stop and outcome == DONE:
        id = integer_at(ids, at)
        if not is_known(decoding, id):
            break
        if should_stop_at(at - start) or not (
            is_skipped(decoding, id, options)
            or add_token(&tokens, bytes_of(&decoding.spellings, id))
        ):
            outcome = FAILED
        at += 1
    if at == stop and outcome == DONE:
        outcome = run_steps(
            decoding.steps, decoding.step_count, AS_TEXT if options.repairs else AS_BYTES,
            MAX_TEXT_BYTES, &tokens,
        )
        if outcome == DONE and not buffer_append(out, tokens.text.data, tokens.text.size):
            outcome = FAILED
    tokens_free(&tokens)
    return <Py_ssize_t>at if outcome == DONE else <Py_ssize_t>outcome


cdef Py_ssize_t decode_by_tables(
    const Decoding* decoding, const Integers* ids, size_t start, size_t stop,
    DecodeOptions options, Buffer* out,
) noexcept nogil:
    cdef const Vocabulary* table = &decoding.first
    cdef size_t text_start = out.size, size
    cdef Py_ssize_t at = start
    cdef uint64_t id
    cdef Bytes token
    cdef bint has_empty = False
    while at < <Py_ssize_t>stop:
        id = integer_at(ids, at)
        if not is_known(decoding, id):
            return at
        at += 1
        if is_skipped(decoding, id, options):
            continue
        token = bytes_of(table, id)
        has_empty |= token.size == 0 and table == &decoding.later
        table = &decoding.later
        if not buffer_append(out, token.data, token.size):
            return FAILED
        if not options.skips_special:
            at = join_tokens(table, ids, at, stop, out)
            if at < 0:
                return at
    size = out.size - text_start
    if size == 0:
        return stop
    # A broken run of bytes is repaired as a whole, and the joined text does not show where it ends.
    if decoding.gathers_bytes and options.repairs and (
        has_empty or utf8_valid_prefix(out.data + text_start, size) < size
    ):
        out.size = text_start
        return decode_by_steps(decoding, ids, start, stop, options, out)
    if decoding.drops_first_space and out.data[text_start] == c" ":
        out.size -= 1
        memmove(out.data + text_start, out.data + text_start + 1, size - 1)
    return stop


cdef Py_ssize_t decode_with_care(
    const Engine* engine, const Integers* ids, size_t start, size_t stop, DecodeOptions options,
    Buffer* out,
) noexcept nogil:
    cdef const Decoding* decoding = <const Decoding*>engine.decoding
    if decoding == NULL:
        return join_ordinary(engine, ids, start, stop, out)
    if decoding.has_tables:
        return decode_by_tables(decoding, ids, start, stop, options, out)
    return decode_by_steps(decoding, ids, start, stop, options, out)


cdef Bytes borrowed(bytes value) except *:
    return Bytes(value, len(value))


cdef class Decoder:
    """`spellings` are by id, and empty for one that is not in use unless `empty_ids` has it.

    A step is its kind's name and the other fields of a `Step`, with a `Matcher` for its program.
    """

    cdef Decoding decoding
    # The Python objects that `decoding` points into.
    cdef list kept
    # True if the spellings are the text's own bytes.
    cdef public bint holds_bytes

    def __cinit__(self, list spellings not None, empty_ids, special_ids, tuple steps not None):
        cdef Tokens tokens
        cdef Step* step
        cdef size_t index
        flags = bytearray(len(spellings))
        for ids, flag in ((empty_ids, IS_EMPTY), (special_ids, IS_SPECIAL)):
            for id in ids:
                (<object>flags)[id] |= flag
        self.kept = [bytes(flags), steps]
        self.decoding.flags = <bytes>self.kept[0]
        self.decoding.steps = <Step*>calloc(len(steps) + 1, sizeof(Step))
        if self.decoding.steps == NULL:
            raise MemoryError()
        self.decoding.step_count = len(steps)
        for index, (kind, pattern, content, start, stop, matcher) in enumerate(steps):
            step = &self.decoding.steps[index]
            step.kind, step.start, step.stop = <StepKind>KINDS[kind], start, stop
            step.pattern, step.content = borrowed(pattern), borrowed(content)
            if step.kind == REPLACE_MATCHES:
                step.program = &(<Matcher?>matcher).program
        memset(&tokens, 0, sizeof(tokens))
        try:
            for spelling in spellings:
                if not add_token(&tokens, borrowed(spelling)):
                    raise MemoryError()
            self.decoding.spellings = self.keep(&tokens)
        finally:
            tokens_free(&tokens)

    def __dealloc__(self):
        free(self.decoding.steps)

    cdef Vocabulary keep(self, Tokens* tokens) except *:
        cdef size_t count = tokens.ends.size // sizeof(size_t), index
        cdef bytes padding = bytes(VOCABULARY_PADDING)
        if tokens.text.size > MAX_TEXT_BYTES:
            raise ValueError("the vocabulary is larger than 2 GiB")
        if not buffer_append(&tokens.text, <const char*>padding, VOCABULARY_PADDING):
            raise MemoryError()
        cdef bytes blob = tokens.text.data[:tokens.text.size]
        cdef bytearray offsets = bytearray((count + 1) * sizeof(uint32_t))
        cdef uint32_t* starts = <uint32_t*><char*>offsets
        for index in range(count):
            starts[index + 1] = (<const size_t*>tokens.ends.data)[index]
        self.kept += [blob, offsets]
        return Vocabulary(blob, starts, count)

    cdef bint make_table(self, size_t step_count, Reading reading, Vocabulary* table) except -1:
        """False if the table would be much larger than the vocabulary."""
        cdef const Vocabulary* spellings = &self.decoding.spellings
        cdef size_t limit = 4 * <size_t>spellings.offsets[spellings.size] + spellings.size, id
        cdef Tokens tokens, known
        cdef Outcome outcome
        cdef size_t index = 0, end = 0
        memset(&tokens, 0, sizeof(tokens))
        memset(&known, 0, sizeof(known))
        try:
            for id in range(spellings.size):
                if is_known(&self.decoding, id) and not add_token(&known, bytes_of(spellings, id)):
                    raise MemoryError()
            outcome = run_steps(self.decoding.steps, step_count, reading, limit, &known)
            PyErr_CheckSignals()
            if outcome == TOO_LONG:
                return False
            if outcome != DONE:
                raise MemoryError()
            # An id that is not in use gets no bytes.
            for id in range(spellings.size):
                if is_known(&self.decoding, id):
                    end = (<const size_t*>known.ends.data)[index]
                    index += 1
                if not buffer_append(&tokens.ends, &end, sizeof(end)):
                    raise MemoryError()
            tokens.text, known.text = known.text, tokens.text
            table[0] = self.keep(&tokens)
            return True
        finally:
            tokens_free(&tokens)
            tokens_free(&known)

    def tabulate(self, size_t step_count, bint drops_first_space):
        """Let tables of the first `step_count` steps, which treat each token alone, do for all."""
        cdef Decoding* decoding = &self.decoding
        cdef bint first_differs = False
        cdef size_t index
        step_count = min(step_count, decoding.step_count)
        for index in range(step_count):
            first_differs |= decoding.steps[index].kind in (REPLACE_AFTER_FIRST, SPACE_WORDS)
            decoding.gathers_bytes |= decoding.steps[index].kind == GATHER_BYTES
        decoding.later = decoding.spellings
        if step_count and not self.make_table(step_count, EACH_LATER, &decoding.later):
            return
        decoding.first = decoding.later
        if first_differs and not self.make_table(step_count, EACH_FIRST, &decoding.first):
            return
        decoding.has_tables, decoding.drops_first_space = True, drops_first_space

    def attach(self, EngineOwner owner not None):
        """Become the decoder of an engine that is not shared yet."""
        owner.decoder, owner.engine.decoding = self, &self.decoding

    @property
    def size(self):
        return self.decoding.spellings.size


def spelling_of(EngineOwner owner not None, Py_ssize_t id, /):
    """Return a token's bytes as they are before any step, or None if the id is not in use."""
    cdef const Decoding* decoding = <const Decoding*>owner.engine.decoding
    cdef const Vocabulary* tokens = &owner.engine.vocabulary
    if decoding != NULL:
        tokens = &decoding.spellings
    if not 0 <= id < tokens.size:
        return None
    cdef Bytes token = bytes_of(tokens, id)
    if token.size or (decoding != NULL and is_known(decoding, id)):
        return token.data[:token.size]
    return None
