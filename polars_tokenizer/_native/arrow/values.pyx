"""Read one row of a nested column as Python values."""

from libc.stdint cimport uint8_t, uint64_t

from .abi cimport has_format, is_valid, validity_of
from .integers cimport Integers, integer_at, integers_open, is_integer_type
from .lists cimport Lists, is_list_type, list_start, list_stop, lists_open
from .text cimport NOT_TEXT, Span, TextChunk, text_layout, text_open, value_at


cdef enum:
    DEEPEST = 200


cdef object python_value(const ArrowSchema* schema, const ArrowArray* array, size_t row):
    return value_within(schema, array, row, 0)


cdef object value_within(const ArrowSchema* schema, const ArrowArray* array, size_t row, int depth):
    cdef size_t at = array.offset + row
    cdef Integers integers
    cdef TextChunk text
    cdef Span span
    cdef Lists lists
    if depth > DEEPEST:
        raise ValueError("a value is nested too deeply")
    if has_format(schema, "n"):
        return None
    # Unions and runs have no bitmap.
    if schema.format[0] == c"+" and (schema.format[1] == c"u" or schema.format[1] == c"r"):
        return NotImplemented
    if not is_valid(validity_of(array), at):
        return None
    if schema.dictionary != NULL:
        integers = integers_open(schema, array)
        row = integer_at(&integers, row)
        if row >= <size_t>array.dictionary.length:
            raise ValueError("a dictionary index is out of range")
        return value_within(schema.dictionary, array.dictionary, row, depth + 1)
    if text_layout(schema) != NOT_TEXT:
        text = text_open(schema, array)
        span = value_at(&text, row)
        return (<const char*>span.data)[:span.size].decode()
    if has_format(schema, "+s"):
        return struct_value(schema, array, row, depth)
    if has_format(schema, "+m"):
        return map_value(schema, array, row, depth)
    if is_list_type(schema):
        lists = lists_open(schema, array)
        return [
            value_within(schema.children[0], array.children[0], item, depth + 1)
            for item in range(list_start(&lists, row), list_stop(&lists, row))
        ]
    if has_format(schema, "b"):
        return is_valid(<const uint8_t*>array.buffers[1], at)
    if has_format(schema, "f"):
        return (<const float*>array.buffers[1])[at]
    if has_format(schema, "g"):
        return (<const double*>array.buffers[1])[at]
    if has_format(schema, "L"):
        return (<const uint64_t*>array.buffers[1])[at]
    if is_integer_type(schema):
        integers = integers_open(schema, array)
        return integer_at(&integers, row)
    return NotImplemented


cdef dict struct_value(const ArrowSchema* schema, const ArrowArray* array, size_t row, int depth):
    cdef dict fields = {}
    cdef Py_ssize_t child
    for child in range(schema.n_children):
        value = value_within(
            schema.children[child], array.children[child], first_field_row(array) + row, depth + 1
        )
        if value is not None and schema.children[child].name != NULL:
            fields[schema.children[child].name.decode()] = value
    return fields


cdef dict map_value(const ArrowSchema* schema, const ArrowArray* array, size_t row, int depth):
    cdef const int* offsets = <const int*>array.buffers[1] + array.offset
    cdef const ArrowSchema* kinds = schema.children[0]
    cdef const ArrowArray* entries = array.children[0]
    cdef dict members = {}
    cdef size_t at
    for at in range(entries.offset + offsets[row], entries.offset + offsets[row + 1]):
        key = str(value_within(kinds.children[0], entries.children[0], at, depth + 1))
        members[key] = value_within(kinds.children[1], entries.children[1], at, depth + 1)
    return members
