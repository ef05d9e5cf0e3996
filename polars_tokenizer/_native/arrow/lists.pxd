# Read the rows of a List, ListView, Array or Null column in place, as ranges of its items.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport atoll
from libc.string cimport memset, strncmp

from .abi cimport ArrowArray, ArrowSchema, has_format, is_valid, validity_of


cdef struct Lists:
    bint is_all_null
    const uint8_t* validity
    size_t offset
    # An Array has neither kind of offsets, but a width.
    const int32_t* offsets_32
    const int64_t* offsets_64
    size_t width
    # NULL except in a ListView. They are as wide as the offsets.
    const void* sizes
    size_t first_item


cdef inline bint is_list_type(const ArrowSchema* schema) noexcept nogil:
    return (
        has_format(schema, "+l") or has_format(schema, "+L") or not strncmp(schema.format, "+w:", 3)
        or has_format(schema, "+vl") or has_format(schema, "+vL")
    )


cdef inline Lists lists_open(const ArrowSchema* schema, const ArrowArray* array) noexcept nogil:
    cdef Lists lists
    memset(&lists, 0, sizeof(lists))
    lists.is_all_null = has_format(schema, "n")
    if lists.is_all_null:
        return lists
    lists.validity = validity_of(array)
    lists.offset = array.offset
    if schema.format[1] == c"v":
        lists.sizes = array.buffers[2]
    if has_format(schema, "+l") or has_format(schema, "+vl"):
        lists.offsets_32 = <const int32_t*>array.buffers[1]
    elif has_format(schema, "+L") or has_format(schema, "+vL"):
        lists.offsets_64 = <const int64_t*>array.buffers[1]
    else:
        lists.width = atoll(schema.format + 3)
        # Polars 1.30 slices the items and keeps the offset, which then applies only to validity.
        if <size_t>array.children[0].length >= (array.offset + array.length) * lists.width:
            lists.first_item = array.offset * lists.width
    return lists


cdef inline bint list_is_null(const Lists* lists, size_t row) noexcept nogil:
    return lists.is_all_null or not is_valid(lists.validity, lists.offset + row)


cdef inline size_t list_start(const Lists* lists, size_t row) noexcept nogil:
    if lists.offsets_64 != NULL:
        return lists.offsets_64[lists.offset + row]
    if lists.offsets_32 != NULL:
        return lists.offsets_32[lists.offset + row]
    return lists.first_item + row * lists.width


cdef inline size_t list_stop(const Lists* lists, size_t row) noexcept nogil:
    if lists.sizes == NULL:
        return list_start(lists, row + 1)
    if lists.offsets_64 != NULL:
        return list_start(lists, row) + (<const int64_t*>lists.sizes)[lists.offset + row]
    return list_start(lists, row) + (<const int32_t*>lists.sizes)[lists.offset + row]
