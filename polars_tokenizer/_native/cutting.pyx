"""The kernels `fits` and `truncate`. Both read a long row only as far as the limit."""

from .arrow_out cimport Builder, builder_append_text
from .call cimport call_result
from .cutter cimport (
    Cutter, character_ceiling, character_floor, cutter_count, cutter_open, cutter_read,
    cutter_read_last, read_ahead,
)
from .drivers cimport BLOCK_ROWS, build_result, measure_result, require_text
from .engine cimport Text
from .request cimport FIRST_OWN_ARGUMENT, request_int
from .status cimport fail_memory
from .tasks cimport worker_tokenize


cdef enum:
    MAX_TOKENS_ARGUMENT = FIRST_OWN_ARGUMENT
    KEEPS_END_ARGUMENT = FIRST_OWN_ARGUMENT + 1


cdef bint count_short_rows(
    Worker* worker, const Block* block, size_t max_tokens, uint32_t* counts, Buffer* ids
) noexcept nogil:
    cdef Text texts[BLOCK_ROWS]
    cdef size_t longest = 3 * max_tokens + (256 if ids == NULL else 0), i
    for i in range(block.size):
        texts[i] = block.texts[i]
        if texts[i].length > longest:
            texts[i].length = 0
    if ids != NULL:
        ids.size = 0
    if not worker_tokenize(worker, texts, block.size, counts, ids):
        return False
    for i in range(block.size):
        if block.texts[i].length > longest:
            counts[i] = NOT_COUNTED
    return True


cdef Py_ssize_t count_past(Worker* worker, const Text* row, size_t limit) noexcept nogil:
    """The row's count, or some number over `limit` if the count is. -1 on failure."""
    cdef size_t start = 0, stop, total = 0
    cdef uint32_t count
    cdef Text part
    while start < row.length and total <= limit:
        stop = read_ahead(worker, row, start, limit + 1 - total)
        part = Text(row.data + start, stop - start, start > 0)
        if not worker_tokenize(worker, &part, 1, &count, NULL):
            return -1
        total += count
        start = stop
    return total


cdef bint fits_block(
    const Call* call, Worker* worker, const Block* block, uint32_t* values
) noexcept nogil:
    cdef Py_ssize_t max_tokens = request_int(&call.request, MAX_TOKENS_ARGUMENT), count
    cdef size_t i
    if not count_short_rows(worker, block, max_tokens, values, NULL):
        return False
    for i in range(block.size):
        count = values[i]
        if values[i] == NOT_COUNTED:
            count = count_past(worker, &block.texts[i], max_tokens)
            if count < 0:
                return False
        values[i] = count <= max_tokens
    return True


cdef bint fits_describe(Call* call) noexcept nogil:
    return require_text(call, call.inputs[0].schema) and call_result(call, "b", 0)


cdef bint fits_run(Call* call) noexcept nogil:
    cdef size_t row
    if not measure_result(call, fits_block, True):
        return False
    cdef Buffer* data = &call.parts[0].data
    data.size //= sizeof(uint32_t)
    for row in range(data.size):
        data.data[row] = (<const uint32_t*>data.data)[row]
    return True


cdef Py_ssize_t kept_prefix(Cutter* cutter, size_t max_tokens) noexcept nogil:
    """Where the prefix to keep stops. -1 on failure."""
    if not cutter_read(cutter, max_tokens + 1):
        return -1
    if cutter.token_count <= max_tokens:
        return cutter.row.length
    cdef size_t stop = character_floor(&cutter.row, cutter.ends[max_tokens - 1])
    cdef Py_ssize_t count
    while stop:
        count = cutter_count(cutter, 0, stop)
        if count <= <Py_ssize_t>max_tokens:
            return -1 if count < 0 else stop
        stop = character_floor(&cutter.row, stop - 1)
    return 0


cdef Py_ssize_t kept_suffix(Cutter* cutter, size_t max_tokens) noexcept nogil:
    """Where the suffix to keep starts. -1 on failure."""
    if not cutter_read_last(cutter, max_tokens + 1):
        return -1
    if cutter.token_count <= max_tokens:
        return 0
    cdef size_t start = cutter.ends[cutter.token_count - max_tokens - 1]
    cdef Py_ssize_t count
    start = character_ceiling(&cutter.row, start)
    while start < cutter.row.length:
        count = cutter_count(cutter, start, cutter.row.length)
        if count <= <Py_ssize_t>max_tokens:
            return -1 if count < 0 else start
        start = character_ceiling(&cutter.row, start + 1)
    return start


cdef bint truncate_block(
    const Call* call, Worker* worker, const Block* block, Builder* out
) noexcept nogil:
    cdef size_t max_tokens = request_int(&call.request, MAX_TOKENS_ARGUMENT), i
    cdef bint keeps_end = request_int(&call.request, KEEPS_END_ARGUMENT)
    cdef uint32_t counts[BLOCK_ROWS]
    cdef Py_ssize_t start, stop
    cdef Cutter cutter
    if not count_short_rows(worker, block, max_tokens, counts, &worker.spare):
        return False
    for i in range(block.size):
        start, stop = 0, block.texts[i].length
        if counts[i] > max_tokens:
            cutter = cutter_open(worker, block.texts[i])
            if keeps_end:
                start = kept_suffix(&cutter, max_tokens)
            else:
                stop = kept_prefix(&cutter, max_tokens)
            if start < 0 or stop < 0:
                return False
        if not builder_append_text(out, block.texts[i].data + start, stop - start):
            return fail_memory(&worker.status)
    return True


cdef bint truncate_describe(Call* call) noexcept nogil:
    return require_text(call, call.inputs[0].schema) and call_result(call, "U", 0)


cdef bint truncate_run(Call* call) noexcept nogil:
    return build_result(call, truncate_block, True)
