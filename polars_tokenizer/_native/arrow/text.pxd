# Read any of Arrow's text types in place, one row at a time.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset, strchr

from ..base.compiler cimport load32
from .abi cimport ArrowArray, ArrowSchema, has_format, is_valid, validity_of
from .integers cimport Integers, integer_at, integer_is_null, integers_open


cdef struct Span:
    # Borrowed bytes. `data` is NULL for a null row, and then `size` is 0.
    const uint8_t* data
    size_t size


cdef enum Layout:
    NOT_TEXT
    ALL_NULL
    OFFSETS_32
    OFFSETS_64
    VIEWS
    # Our own, for text that is not in Arrow. Its formats are "*u" and "*z" (binary), and its
    # second buffer is an array of `Span`.
    SPANS


cdef enum:
    VIEW_BYTES = 16
    LONGEST_INLINE_VIEW = 12


cdef struct TextChunk:
    size_t row_count
    # These describe the rows or, in a dictionary array, the dictionary.
    Layout layout
    bint is_binary
    size_t value_count
    size_t offset
    const uint8_t* validity
    const void* entries
    const uint8_t** data
    size_t data_count

    bint is_dictionary
    Integers indices
    # What messages call each row. If NULL, that is its position in the column.
    const size_t* row_numbers


cdef inline const uint8_t* no_bytes() noexcept nogil:
    """Where an empty text points."""
    return ""


cdef inline const ArrowSchema* value_type(const ArrowSchema* schema) noexcept nogil:
    if schema.dictionary != NULL:
        return schema.dictionary
    return schema


cdef inline Layout text_layout(const ArrowSchema* schema) noexcept nogil:
    schema = value_type(schema)
    if has_format(schema, "vu") or has_format(schema, "vz"):
        return VIEWS
    if has_format(schema, "u") or has_format(schema, "z"):
        return OFFSETS_32
    if has_format(schema, "U") or has_format(schema, "Z"):
        return OFFSETS_64
    if has_format(schema, "*u") or has_format(schema, "*z"):
        return SPANS
    return ALL_NULL if has_format(schema, "n") else NOT_TEXT


cdef inline TextChunk text_open(const ArrowSchema* schema, const ArrowArray* array) noexcept nogil:
    """Open an array whose type has a `text_layout`."""
    cdef TextChunk chunk
    cdef const char* format = value_type(schema).format
    memset(&chunk, 0, sizeof(chunk))
    chunk.row_count = array.length
    chunk.layout = text_layout(schema)
    if chunk.layout == ALL_NULL or array.length == 0:
        return chunk
    if schema.dictionary != NULL:
        chunk.is_dictionary = True
        chunk.indices = integers_open(schema, array)
        array = array.dictionary
    chunk.is_binary = strchr(format, c"z") != NULL or format[0] == c"Z"
    chunk.value_count = array.length
    chunk.offset = array.offset
    chunk.validity = validity_of(array)
    chunk.entries = array.buffers[1]
    chunk.data = <const uint8_t**>array.buffers + 2
    # The last buffer of a view array only holds the others' sizes.
    chunk.data_count = max(array.n_buffers - (3 if chunk.layout == VIEWS else 2), 0)
    return chunk


cdef inline Span value_at(const TextChunk* chunk, size_t index) noexcept nogil:
    """One of the `value_count` values."""
    cdef size_t at = chunk.offset + index, start, stop
    cdef const uint8_t* view
    cdef uint32_t size
    if chunk.layout == ALL_NULL or not is_valid(chunk.validity, at):
        return Span(NULL, 0)
    if chunk.layout == VIEWS:
        view = <const uint8_t*>chunk.entries + at * VIEW_BYTES
        size = load32(view)
        if size <= LONGEST_INLINE_VIEW:
            return Span(view + 4, size)
        return Span(chunk.data[load32(view + 8)] + load32(view + 12), size)
    if chunk.layout == SPANS:
        return (<const Span*>chunk.entries)[at]
    if chunk.layout == OFFSETS_32:
        start, stop = (<const int32_t*>chunk.entries)[at], (<const int32_t*>chunk.entries)[at + 1]
    else:
        start, stop = (<const int64_t*>chunk.entries)[at], (<const int64_t*>chunk.entries)[at + 1]
    # An array of empty strings need not have a data buffer.
    if stop == start:
        return Span(no_bytes(), 0)
    return Span(chunk.data[0] + start, stop - start)


cdef inline Span text_at(const TextChunk* chunk, size_t row) noexcept nogil:
    """A row's bytes. A dictionary array must have passed `first_bad_index`."""
    if chunk.is_dictionary:
        if integer_is_null(&chunk.indices, row):
            return Span(NULL, 0)
        row = integer_at(&chunk.indices, row)
    return value_at(chunk, row)


cdef inline size_t first_bad_index(const TextChunk* chunk) noexcept nogil:
    """The first row that points outside its dictionary, or `row_count`."""
    cdef size_t row
    if chunk.is_dictionary:
        for row in range(chunk.row_count):
            if (
                not integer_is_null(&chunk.indices, row)
                and <uint64_t>integer_at(&chunk.indices, row) >= chunk.value_count
            ):
                return row
    return chunk.row_count
