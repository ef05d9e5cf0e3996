# A growable run of bytes on the C heap. All zeros is an empty buffer. A function that returns
# false ran out of memory and left the buffer as it was.

from libc.stdint cimport uint8_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy


cdef struct Buffer:
    uint8_t* data
    size_t size
    size_t capacity


cdef inline Buffer buffer_empty() noexcept nogil:
    cdef Buffer buffer
    buffer.data = NULL
    buffer.size = buffer.capacity = 0
    return buffer


cdef inline bint buffer_reserve(Buffer* buffer, size_t extra) noexcept nogil:
    """Make room for `extra` bytes after `size`. On success `data` is not NULL."""
    if buffer.data != NULL and extra <= buffer.capacity - buffer.size:
        return True
    cdef size_t capacity = max(buffer.size + extra, 2 * buffer.capacity, <size_t>64)
    cdef uint8_t* data = <uint8_t*>realloc(buffer.data, capacity)
    if data == NULL:
        return False
    buffer.data = data
    buffer.capacity = capacity
    return True


cdef inline bint buffer_append(Buffer* buffer, const void* data, size_t size) noexcept nogil:
    if not buffer_reserve(buffer, size):
        return False
    if size:
        memcpy(buffer.data + buffer.size, data, size)
    buffer.size += size
    return True


cdef inline void buffer_free(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    buffer[0] = buffer_empty()
