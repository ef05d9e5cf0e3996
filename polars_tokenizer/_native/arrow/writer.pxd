# Write Arrow results. A function that returns false ran out of memory.
#
# The formats are "b", "I", "l", "g", "U" (large string), "+L" (large list), "+w:N" (array)
# and "+s" (struct). Release callbacks only call `free`, so they need no GIL.

from libc.stdint cimport int64_t

from ..base.buffer cimport Buffer, buffer_append
from .abi cimport ArrowArray, ArrowSchema


cdef enum Shape:
    FIXED_WIDTH
    BOOLEANS
    STRINGS
    LISTS
    ARRAYS
    STRUCTS


cdef struct Builder:
    # An array that is being written. Kernels append to these buffers directly.
    Shape shape
    # The bytes per row in `data`, for FIXED_WIDTH and BOOLEANS (a byte each until exported).
    # The items per row, for ARRAYS.
    size_t width
    Buffer data
    # For STRINGS and LISTS: 0, then where each row ends, as int64.
    Buffer offsets
    # The null rows, as size_t. A null row still takes its place in the other buffers.
    Buffer nulls
    Builder* children
    size_t child_count


# Fill in a nullable field, copying both strings. The caller then fills in each child in the same
# way, and releases the root in the end whether or not any step failed.
cdef bint schema_init(
    ArrowSchema* schema, const char* format, const char* name, size_t child_count
) noexcept nogil

# Make a zeroed builder ready for rows of this type. It needs `builder_free` even on failure.
cdef bint builder_init(Builder* builder, const ArrowSchema* schema) noexcept nogil
cdef void builder_free(Builder* builder) noexcept nogil
cdef size_t builder_length(const Builder* builder) noexcept nogil
# Append a copy of the rows of a builder of the same type.
cdef bint builder_extend(Builder* builder, const Builder* other) noexcept nogil
# Move the rows into `array`, which is left released on failure. Only `builder_free` may follow.
cdef bint builder_export(Builder* builder, ArrowArray* array) noexcept nogil


cdef inline bint builder_mark_null(Builder* builder, size_t row) noexcept nogil:
    return buffer_append(&builder.nulls, &row, sizeof(row))


cdef inline bint builder_end_row(Builder* builder, int64_t end) noexcept nogil:
    return buffer_append(&builder.offsets, &end, sizeof(end))


cdef inline bint builder_append_text(
    Builder* builder, const void* text, size_t size
) noexcept nogil:
    return buffer_append(&builder.data, text, size) and builder_end_row(builder, builder.data.size)
