"""The checks that let the commands hand a block of JSON Lines to PyArrow. Both release the GIL."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr

from .base.buffer cimport Buffer, buffer_append, buffer_empty, buffer_free
from .base.utf8 cimport utf8_valid_prefix


cdef enum:
    OTHER_LINE = -1
    NO_MEMORY = -2


cdef Py_ssize_t add_lines(const uint8_t* text, size_t size, Buffer* starts) noexcept nogil:
    """Returns the number of empty lines, OTHER_LINE or NO_MEMORY."""
    cdef int64_t start = 0, end, stop, blank_count = 0
    cdef const uint8_t* line_feed
    while start < size:
        line_feed = <const uint8_t*>memchr(text + start, c"\n", size - start)
        end = size if line_feed == NULL else line_feed - text
        stop = end - (end > start and text[end - 1] == c"\r")
        if stop == start:
            blank_count += 1
        elif (
            text[start] != c"{" or text[stop - 1] != c"}"
            or utf8_valid_prefix(text + start, stop - start) != stop - start
        ):
            return OTHER_LINE
        elif not buffer_append(starts, &start, sizeof(start)):
            return NO_MEMORY
        start = end + 1
    return blank_count


def find_object_lines(block):
    """Where the lines that are not empty start, as int64, and how many are empty.

    None unless each of the former is UTF-8, starts with `{` and ends with `}`.
    """
    cdef Buffer starts = buffer_empty()
    cdef Py_ssize_t blank_count
    cdef Py_buffer view
    PyObject_GetBuffer(block, &view, PyBUF_SIMPLE)
    try:
        with nogil:
            blank_count = add_lines(<const uint8_t*>view.buf, view.len, &starts)
        if blank_count == NO_MEMORY:
            raise MemoryError("no memory to list a file's lines")
        if blank_count == OTHER_LINE:
            return None
        return starts.data[:starts.size] if starts.size else b"", blank_count
    finally:
        buffer_free(&starts)
        PyBuffer_Release(&view)


def is_utf8(data):
    cdef Py_buffer view
    cdef bint is_valid
    PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
    with nogil:
        is_valid = utf8_valid_prefix(<const uint8_t*>view.buf, view.len) == view.len
    PyBuffer_Release(&view)
    return is_valid
