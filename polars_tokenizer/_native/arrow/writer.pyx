"""Build Arrow schemas and arrays on the C heap."""

from libc.stdint cimport uint8_t
from libc.stdlib cimport atoll, calloc, free, malloc, realloc
from libc.string cimport memcpy, memset, strlen, strncmp

from ..base.buffer cimport buffer_empty, buffer_free, buffer_reserve
from .abi cimport ARROW_FLAG_NULLABLE, has_format


cdef bint schema_init(
    ArrowSchema* schema, const char* format, const char* name, size_t child_count
) noexcept nogil:
    # One allocation holds the children's addresses, the children and the two strings.
    cdef size_t child_bytes = child_count * (sizeof(ArrowSchema*) + sizeof(ArrowSchema))
    cdef size_t format_bytes = strlen(format) + 1, name_bytes = strlen(name) + 1, i
    cdef char* memory = <char*>calloc(child_bytes + format_bytes + name_bytes, 1)
    memset(schema, 0, sizeof(ArrowSchema))
    if memory == NULL:
        return False
    schema.format = <char*>memcpy(memory + child_bytes, format, format_bytes)
    schema.name = <char*>memcpy(memory + child_bytes + format_bytes, name, name_bytes)
    schema.flags = ARROW_FLAG_NULLABLE
    schema.n_children = child_count
    schema.children = <ArrowSchema**>memory
    for i in range(child_count):
        schema.children[i] = <ArrowSchema*>(schema.children + child_count) + i
    schema.release = release_schema
    schema.private_data = memory
    return True


cdef void release_schema(ArrowSchema* schema) noexcept nogil:
    cdef int64_t i
    for i in range(schema.n_children):
        if schema.children[i].release != NULL:
            schema.children[i].release(schema.children[i])
    free(schema.private_data)
    schema.release = NULL


cdef bint builder_init(Builder* builder, const ArrowSchema* schema) noexcept nogil:
    cdef size_t i
    if has_format(schema, "+s"):
        builder.shape = STRUCTS
    elif has_format(schema, "+L") or has_format(schema, "U"):
        builder.shape = LISTS if schema.n_children else STRINGS
        if not builder_end_row(builder, 0):
            return False
    elif not strncmp(schema.format, "+w:", 3):
        builder.shape, builder.width = ARRAYS, atoll(schema.format + 3)
    elif has_format(schema, "b"):
        builder.shape, builder.width = BOOLEANS, 1
    else:
        builder.shape, builder.width = FIXED_WIDTH, 4 if has_format(schema, "I") else 8
    if schema.n_children:
        builder.children = <Builder*>calloc(schema.n_children, sizeof(Builder))
        if builder.children == NULL:
            return False
        builder.child_count = schema.n_children
    for i in range(builder.child_count):
        if not builder_init(&builder.children[i], schema.children[i]):
            return False
    # Some consumers refuse a NULL buffer even when it is empty.
    return builder.child_count != 0 or buffer_reserve(&builder.data, 0)


cdef void builder_free(Builder* builder) noexcept nogil:
    cdef size_t i
    for i in range(builder.child_count):
        builder_free(&builder.children[i])
    free(builder.children)
    buffer_free(&builder.data)
    buffer_free(&builder.offsets)
    buffer_free(&builder.nulls)
    memset(builder, 0, sizeof(Builder))


cdef size_t builder_length(const Builder* builder) noexcept nogil:
    if builder.shape == STRUCTS:
        return builder_length(&builder.children[0])
    if builder.shape == ARRAYS:
        return builder_length(&builder.children[0]) // builder.width
    if builder.shape == STRINGS or builder.shape == LISTS:
        return builder.offsets.size // sizeof(int64_t) - 1
    return builder.data.size // builder.width


cdef bint builder_extend(Builder* builder, const Builder* other) noexcept nogil:
    cdef size_t rows = builder_length(builder), i
    cdef int64_t base
    for i in range(other.nulls.size // sizeof(size_t)):
        if not builder_mark_null(builder, rows + (<const size_t*>other.nulls.data)[i]):
            return False
    if other.offsets.size:
        base = (<const int64_t*>builder.offsets.data)[rows]
        for i in range(builder_length(other)):
            if not builder_end_row(builder, base + (<const int64_t*>other.offsets.data)[i + 1]):
                return False
    for i in range(builder.child_count):
        if not builder_extend(&builder.children[i], &other.children[i]):
            return False
    return other.data.size == 0 or buffer_append(&builder.data, other.data.data, other.data.size)


cdef void* take_bytes(Buffer* buffer) noexcept nogil:
    """Move a buffer's bytes out, giving back its spare capacity."""
    cdef void* data = realloc(buffer.data, max(buffer.size, <size_t>1))
    if data == NULL:
        data = buffer.data
    buffer[0] = buffer_empty()
    return data


cdef void pack_bits(Buffer* buffer) noexcept nogil:
    """Turn a byte per row into a bit per row, in place."""
    cdef size_t size = (buffer.size + 7) // 8, i, row
    cdef uint8_t bits
    for i in range(size):
        bits = 0
        for row in range(8 * i, min(8 * i + 8, buffer.size)):
            bits |= (buffer.data[row] != 0) << (row & 7)
        buffer.data[i] = bits
    buffer.size = size


cdef uint8_t* validity_bitmap(const Buffer* nulls, size_t rows) noexcept nogil:
    cdef uint8_t* bitmap = <uint8_t*>malloc(rows // 8 + 1)
    cdef size_t i, row
    if bitmap != NULL:
        memset(bitmap, 0xFF, rows // 8 + 1)
        for i in range(nulls.size // sizeof(size_t)):
            row = (<const size_t*>nulls.data)[i]
            bitmap[row >> 3] &= ~(1 << (row & 7))
    return bitmap


cdef bint builder_export(Builder* builder, ArrowArray* array) noexcept nogil:
    # One allocation holds three buffers' addresses, the children's addresses and the children.
    cdef size_t children = builder.child_count, i
    cdef void** memory = <void**>calloc(
        (3 + children) * sizeof(void*) + children * sizeof(ArrowArray), 1
    )
    memset(array, 0, sizeof(ArrowArray))
    if memory == NULL:
        return False
    array.length = builder_length(builder)
    array.null_count = builder.nulls.size // sizeof(size_t)
    array.buffers = <const void**>memory
    array.children = <ArrowArray**>(memory + 3)
    array.release = release_array
    array.private_data = memory

    array.n_buffers = 1
    if builder.offsets.data != NULL:
        memory[array.n_buffers] = take_bytes(&builder.offsets)
        array.n_buffers += 1
    if children == 0:
        if builder.shape == BOOLEANS:
            pack_bits(&builder.data)
        memory[array.n_buffers] = take_bytes(&builder.data)
        array.n_buffers += 1
    if array.null_count:
        memory[0] = validity_bitmap(&builder.nulls, array.length)
        if memory[0] == NULL:
            release_array(array)
            return False
    for i in range(children):
        array.children[i] = <ArrowArray*>(array.children + children) + i
        array.n_children += 1
        if not builder_export(&builder.children[i], array.children[i]):
            release_array(array)
            return False
    return True


cdef void release_array(ArrowArray* array) noexcept nogil:
    cdef int64_t i
    for i in range(array.n_children):
        if array.children[i].release != NULL:
            array.children[i].release(array.children[i])
    for i in range(array.n_buffers):
        free(<void*>array.buffers[i])
    free(array.private_data)
    array.release = NULL
