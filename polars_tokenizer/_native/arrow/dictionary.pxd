# Find the values that a dictionary column uses, in time and memory that follow the number of rows
# however large the dictionary is.

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp

from ..base.buffer cimport Buffer, buffer_append
from .integers cimport integer_at, integer_is_null
from .text cimport Span, TextChunk, value_at


cdef struct UsedValues:
    # For each value, in order of first use: its `Span`, the row of that use (size_t), and its
    # index in the dictionary (size_t). Value 0 stands for a null index.
    Buffer spans
    Buffer first_rows
    Buffer indices


cdef inline bint add_used(UsedValues* used, Span span, size_t row, size_t index) noexcept nogil:
    return (
        used.spans.size // sizeof(Span) < <size_t>0xFFFFFFFFU
        and buffer_append(&used.spans, &span, sizeof(span))
        and buffer_append(&used.first_rows, &row, sizeof(row))
        and buffer_append(&used.indices, &index, sizeof(index))
    )


cdef inline bint share_dictionary(const TextChunk* a, const TextChunk* b) noexcept nogil:
    return (
        a.entries == b.entries
        and a.offset == b.offset
        and a.value_count == b.value_count
        and a.validity == b.validity
        and a.data_count == b.data_count
        and (a.data_count == 0 or memcmp(a.data, b.data, a.data_count * sizeof(void*)) == 0)
    )


cdef inline bint number_rows(
    UsedValues* used, const TextChunk* chunks, size_t chunk_count, size_t base, size_t row_count,
    uint32_t* numbers,
) noexcept nogil:
    """Number the rows of chunks that share a dictionary and start at row `base`."""
    # A slot holds a value's number, or 0. A small dictionary has a slot for each index. A large
    # one is hashed into a table that stays at most half full.
    cdef bint is_hashed = chunks[0].value_count > 2 * row_count
    cdef size_t slot_count = min(chunks[0].value_count, 2 * row_count)
    cdef uint32_t* slots = <uint32_t*>calloc(slot_count + 1, sizeof(uint32_t))
    cdef size_t i, row, index, slot
    cdef TextChunk chunk
    if slots == NULL:
        return False
    for i in range(chunk_count):
        chunk = chunks[i]
        for row in range(chunk.row_count):
            if integer_is_null(&chunk.indices, row):
                numbers[base + row] = 0
                continue
            slot = index = integer_at(&chunk.indices, row)
            if is_hashed:
                slot = (<uint64_t>index * 0x9E3779B97F4A7C15ULL >> 24) % slot_count
                while slots[slot] and (<size_t*>used.indices.data)[slots[slot]] != index:
                    slot = slot + 1 if slot + 1 < slot_count else 0
            if not slots[slot]:
                slots[slot] = used.spans.size // sizeof(Span)
                if not add_used(used, value_at(&chunk, index), base + row, index):
                    free(slots)
                    return False
            numbers[base + row] = slots[slot]
        base += chunk.row_count
    free(slots)
    return True


cdef inline bint find_used_values(
    UsedValues* used, const TextChunk* chunks, size_t chunk_count, uint32_t* numbers
) noexcept nogil:
    """Fill the empty `used`, and write the number of each row's value. False: out of memory."""
    cdef size_t start = 0, stop, base = 0, rows
    if not add_used(used, Span(NULL, 0), 0, 0):
        return False
    while start < chunk_count:
        stop, rows = start, 0
        while stop < chunk_count and share_dictionary(&chunks[start], &chunks[stop]):
            rows += chunks[stop].row_count
            stop += 1
        if not number_rows(used, chunks + start, stop - start, base, rows, numbers):
            return False
        start, base = stop, base + rows
    return True
