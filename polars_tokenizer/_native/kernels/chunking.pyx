"""The kernel that divides rows into chunks.

The row's own tokens propose each cut. A slice can have other tokens than it had in the row, so
nothing is accepted until it has been counted as a text of its own.
"""

from libc.stdint cimport uint8_t, uint32_t

from ..arrow.abi cimport ArrowSchema
from ..arrow.writer cimport Builder, builder_append_text, builder_end_row, builder_length
from ..base.buffer cimport buffer_append
from ..base.status cimport NO_ADVICE, NO_FAILURE, fail_memory, fail_row
from ..base.unicode cimport is_continuation
from ..engine.engine cimport Text
from ..runtime.call cimport call_field, call_result
from ..runtime.drivers cimport BLOCK_ROWS, Block, block_row, build_result, require_text
from ..runtime.request cimport FIRST_OWN_ARGUMENT, request_int
from ..runtime.tasks cimport Worker
from .breaks cimport best_break, first_break
from .cutter cimport (
    SMALL_STEPS, Cutter, character_ceiling, character_floor, cutter_count, cutter_open,
    cutter_reach, cutter_read, tokens_up_to,
)
from .cutting cimport count_short_rows


cdef enum:
    MAX_TOKENS_ARGUMENT = FIRST_OWN_ARGUMENT
    OVERLAP_ARGUMENT = FIRST_OWN_ARGUMENT + 1
    BOUNDARY_ARGUMENT = FIRST_OWN_ARGUMENT + 2
    # How many special tokens go around each chunk. The limit is what they leave.
    FRAME_ARGUMENT = FIRST_OWN_ARGUMENT + 3
    # Tokens are read this far beyond a window, so that the engine works on long stretches.
    READ_AHEAD_TOKENS = 4096


cdef struct Chunker:
    Cutter cutter
    size_t max_tokens
    size_t overlap
    bint at_breaks
    size_t frame
    # The chunk in hand, in bytes, and its count. Until it is found, `stop` is the last chunk's.
    size_t start
    size_t stop
    size_t count


cdef inline bint has_failed(const Chunker* self) noexcept nogil:
    return self.cutter.worker.status.failure != NO_FAILURE


cdef inline bint try_stop(Chunker* self, size_t stop) noexcept nogil:
    """End the chunk here if it then fits. After a failure everything does, so that loops end."""
    cdef Py_ssize_t count = cutter_count(&self.cutter, self.start, stop)
    if count > <Py_ssize_t>self.max_tokens:
        return False
    self.stop, self.count = stop, count
    return True


cdef bint search_stop(Chunker* self, size_t good, size_t far) noexcept nogil:
    """End the chunk as near to `far` as fits, given that it fits up to `good`."""
    cdef Py_ssize_t stop = cutter_reach(&self.cutter, self.start, good, far, self.max_tokens)
    return stop > <Py_ssize_t>self.stop and try_stop(self, stop)


cdef void fill_chunk(Chunker* self) noexcept nogil:
    """Add whole tokens while they fit."""
    cdef Cutter* cutter = &self.cutter
    cdef size_t token, steps = 0
    while self.count < self.max_tokens and self.stop < cutter.row.length:
        steps += 1
        if steps == SMALL_STEPS:
            search_stop(self, self.stop, cutter.frontier)
        token = tokens_up_to(cutter, self.stop)
        if not (
            cutter_read(cutter, token + 1)
            and token < cutter.token_count
            and try_stop(self, character_ceiling(&cutter.row, cutter.ends[token]))
        ):
            return


cdef bint find_stop(Chunker* self) noexcept nogil:
    """Find a chunk from `start` that ends after the last one. False if none fits."""
    cdef Cutter* cutter = &self.cutter
    cdef size_t first = tokens_up_to(cutter, self.start), last = first + self.max_tokens - 1
    cdef size_t lowest = character_ceiling(&cutter.row, self.stop + 1), stop = cutter.row.length
    cdef size_t middle, at_break, steps = 0
    if last + 1 >= cutter.token_count and not cutter_read(cutter, last + READ_AHEAD_TOKENS):
        return False
    # The row's last token takes along any text after it that has none.
    if last + 1 < cutter.token_count:
        stop = max(lowest, character_floor(&cutter.row, cutter.ends[last]))
    if stop == cutter.row.length:
        if try_stop(self, stop):
            return True
        stop = character_floor(&cutter.row, stop - 1)
    if self.at_breaks and stop >= lowest:
        middle = cutter.ends[(first + min(last, cutter.token_count - 1)) // 2]
        at_break = best_break(&cutter.row, max(lowest, middle), stop)
        while at_break:
            if try_stop(self, at_break):
                return True
            at_break = best_break(&cutter.row, max(lowest, middle), at_break - 1)
    while stop >= lowest:
        if try_stop(self, stop):
            fill_chunk(self)
            return True
        stop = character_floor(&cutter.row, stop - 1)
        steps += 1
        if steps == SMALL_STEPS and search_stop(self, self.start, stop):
            return True
    return False


cdef inline size_t token_after(const Chunker* self, size_t at) noexcept nogil:
    """The next end of a token, rounded up to a character and held to `stop`. at < stop."""
    cdef const Cutter* cutter = &self.cutter
    cdef size_t token = tokens_up_to(cutter, at)
    # Text that the tokenizer drops has no tokens.
    if token == cutter.token_count:
        return self.stop
    return min(self.stop, character_ceiling(&cutter.row, cutter.ends[token]))


cdef size_t within_overlap(Chunker* self, size_t start) noexcept nogil:
    """Move `start` on by tokens until the text from there to `stop` counts up to `overlap`."""
    cdef Cutter* cutter = &self.cutter
    cdef Py_ssize_t found
    for _ in range(SMALL_STEPS):
        if start >= self.stop or cutter_count(cutter, start, self.stop) <= <Py_ssize_t>self.overlap:
            return start
        start = token_after(self, start)
    found = cutter_reach(cutter, self.stop, self.stop, start, self.overlap)
    return self.stop if found < 0 else found


cdef size_t next_start(Chunker* self) noexcept nogil:
    """Where the chunk after the one in hand starts: the text they share counts up to `overlap`."""
    cdef Cutter* cutter = &self.cutter
    cdef size_t tokens = tokens_up_to(cutter, self.stop), start
    if self.overlap == 0:
        return self.stop
    start = token_after(self, self.start)
    if tokens > self.overlap:
        start = max(start, character_ceiling(&cutter.row, cutter.ends[tokens - self.overlap - 1]))
    if self.at_breaks:
        start = first_break(&cutter.row, start, self.stop)
    return within_overlap(self, start)


cdef inline uint32_t count_characters(const uint8_t* text, size_t size) noexcept nogil:
    cdef uint32_t count = 0
    cdef size_t at
    for at in range(size):
        count += not is_continuation(text[at])
    return count


cdef bint append_chunk(
    Worker* worker, Builder* fields, const uint8_t* text, size_t size, uint32_t start,
    uint32_t count,
) noexcept nogil:
    cdef uint32_t end = start + count_characters(text, size)
    return (
        builder_append_text(&fields[0], text, size)
        and buffer_append(&fields[1].data, &start, sizeof(start))
        and buffer_append(&fields[2].data, &end, sizeof(end))
        and buffer_append(&fields[3].data, &count, sizeof(count))
    ) or fail_memory(&worker.status)


cdef bint chunk_row(Chunker* self, size_t row_number, Builder* fields) noexcept nogil:
    cdef Worker* worker = self.cutter.worker
    cdef const uint8_t* text = self.cutter.row.data
    # `characters` precede byte `measured`.
    cdef size_t characters = 0, measured = 0
    cdef bint is_found
    self.start = self.stop = 0
    while True:
        is_found = find_stop(self)
        if has_failed(self):
            return False
        if not is_found and self.start < self.stop:
            # The overlap leaves no room for the next character.
            self.start = within_overlap(self, token_after(self, self.start))
            continue
        characters += count_characters(text + measured, self.start - measured)
        measured = self.start
        if not is_found:
            return fail_row(
                &worker.status, row_number, NO_ADVICE,
                "character %zu of row {row} alone has more tokens than max_tokens=%zu",
                characters, self.max_tokens + self.frame,
            )
        if not append_chunk(
            worker, fields, text + self.start, self.stop - self.start, characters,
            self.count + self.frame,
        ):
            return False
        if self.stop == self.cutter.row.length:
            return True
        self.start = next_start(self)


cdef bint chunk_block(
    const Call* call, Worker* worker, const Block* block, Builder* out
) noexcept nogil:
    cdef Builder* fields = out.children[0].children
    cdef uint32_t counts[BLOCK_ROWS]
    cdef const Text* row
    cdef Chunker chunker
    cdef size_t i
    chunker.max_tokens = request_int(&call.request, MAX_TOKENS_ARGUMENT)
    chunker.overlap = request_int(&call.request, OVERLAP_ARGUMENT)
    chunker.at_breaks = request_int(&call.request, BOUNDARY_ARGUMENT)
    chunker.frame = request_int(&call.request, FRAME_ARGUMENT)
    if not count_short_rows(worker, block, chunker.max_tokens, counts, &worker.spare):
        return False
    for i in range(block.size):
        row = &block.texts[i]
        if counts[i] > chunker.max_tokens:
            chunker.cutter = cutter_open(worker, row[0])
            if not chunk_row(&chunker, block_row(block, i), fields):
                return False
        elif row.length and not append_chunk(
            worker, fields, row.data, row.length, 0, counts[i] + chunker.frame
        ):
            return False
        if not builder_end_row(out, builder_length(fields)):
            return fail_memory(&worker.status)
    return True


cdef bint chunk_describe(Call* call) noexcept nogil:
    if not (
        require_text(call, call.inputs[0].schema)
        and call_result(call, "+L", 1)
        and call_field(call, call.result.children[0], "+s", "item", 4)
    ):
        return False
    cdef ArrowSchema** fields = call.result.children[0].children
    return (
        call_field(call, fields[0], "U", "text", 0)
        and call_field(call, fields[1], "I", "start", 0)
        and call_field(call, fields[2], "I", "end", 0)
        and call_field(call, fields[3], "I", "token_count", 0)
    )


cdef bint chunk_run(Call* call) noexcept nogil:
    return build_result(call, chunk_block, True)
