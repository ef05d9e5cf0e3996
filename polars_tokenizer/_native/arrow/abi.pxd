# The structs of Arrow's C data and stream interfaces, and what every reader needs of them.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport strcmp, strlen, strncmp


cdef enum:
    ARROW_FLAG_NULLABLE = 2


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data


cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data


cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema* out) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray* out) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data


cdef struct Column:
    # All borrowed. There are no chunks while only the result's type is asked for.
    const ArrowSchema* schema
    ArrowArray** chunks
    size_t chunk_count


cdef inline size_t column_length(const Column* column) noexcept nogil:
    cdef size_t rows = 0, i
    for i in range(column.chunk_count):
        rows += column.chunks[i].length
    return rows


cdef inline bint has_format(const ArrowSchema* schema, const char* format) noexcept nogil:
    return schema.dictionary == NULL and strcmp(schema.format, format) == 0


cdef inline const uint8_t* validity_of(const ArrowArray* array) noexcept nogil:
    """The bitmap of an array that is not of type Null, or NULL if no row is null."""
    return <const uint8_t*>array.buffers[0] if array.null_count != 0 else NULL


cdef inline bint is_valid(const uint8_t* validity, size_t position) noexcept nogil:
    return validity == NULL or (validity[position >> 3] >> (position & 7)) & 1


cdef inline const char* type_name(const ArrowSchema* schema) noexcept nogil:
    """Name a type for an error message, as Polars does. Its children are left out."""
    # Pairs of the start of a format and a name.
    cdef const char* entry = (
        b"n\0Null\0b\0Boolean\0c\0Int8\0C\0UInt8\0s\0Int16\0S\0UInt16\0i\0Int32\0I\0UInt32\0"
        b"l\0Int64\0L\0UInt64\0_pli128\0Int128\0_plu128\0UInt128\0e\0Float16\0f\0Float32\0"
        b"g\0Float64\0d\0Decimal\0u\0String\0U\0String\0vu\0String\0z\0Binary\0Z\0Binary\0"
        b"vz\0Binary\0w\0FixedSizeBinary\0td\0Date\0tt\0Time\0ts\0Datetime\0tD\0Duration\0"
        b"ti\0Interval\0+l\0List\0+L\0List\0+v\0ListView\0+w\0Array\0+s\0Struct\0+m\0Map\0"
        b"+u\0Union\0+r\0RunEndEncoded\0"
    )
    cdef const char* name
    if schema.dictionary != NULL:
        return "Dictionary"
    while entry[0]:
        name = entry + strlen(entry) + 1
        if strncmp(schema.format, entry, strlen(entry)) == 0:
            return name
        entry = name + strlen(name) + 1
    return schema.format
