# A kernel's name and arguments as one bytes value, which `_request.py` writes. It holds no
# address, so a serialized plan means the same in another process.
#
# In little-endian 64-bit words: the magic word, the size in bytes, the number of arguments, and a
# kind and a value for each. NUL-terminated UTF-8 strings follow; a string's value is its offset.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from ..base.compiler cimport load64


cdef enum ArgumentKind:
    NONE_ARGUMENT
    BOOL_ARGUMENT
    INT_ARGUMENT
    FLOAT_ARGUMENT
    STRING_ARGUMENT


cdef enum:
    HEADER_BYTES = 24
    ARGUMENT_BYTES = 16

    # Every request starts with its kernel's name. One that tokenizes or decodes goes on with the
    # engine's reference and with whether broken UTF-8 is an error, and then has its own arguments.
    KERNEL_ARGUMENT = 0
    ENGINE_ARGUMENT = 1
    STRICT_ARGUMENT = 2
    FIRST_OWN_ARGUMENT = 3


cdef struct Request:
    # Borrowed, and not aligned.
    const uint8_t* data
    size_t size
    size_t argument_count


cdef inline bint request_find(Request* request, const uint8_t* data, size_t size) noexcept nogil:
    """Find the request in `data`, which may be a pickle that contains it."""
    cdef const char* magic = "tokens:1"
    while size > HEADER_BYTES and memcmp(data, magic, 8) != 0:
        data += 1
        size -= 1
    if size <= HEADER_BYTES:
        return False
    request[0] = Request(data, load64(data + 8), load64(data + 16))
    return (
        HEADER_BYTES < request.size <= size
        and request.argument_count <= (request.size - HEADER_BYTES) // ARGUMENT_BYTES
        and data[request.size - 1] == 0
    )


# An argument past the last reads as None, which is 0 as a number and "" as a string.

cdef inline ArgumentKind request_kind(const Request* request, size_t index) noexcept nogil:
    if index >= request.argument_count:
        return NONE_ARGUMENT
    return <ArgumentKind>load64(request.data + HEADER_BYTES + index * ARGUMENT_BYTES)


cdef inline int64_t request_int(const Request* request, size_t index) noexcept nogil:
    if index >= request.argument_count:
        return 0
    return load64(request.data + HEADER_BYTES + index * ARGUMENT_BYTES + 8)


cdef inline double request_float(const Request* request, size_t index) noexcept nogil:
    cdef int64_t bits = request_int(request, index)
    cdef double value = 0
    memcpy(&value, &bits, sizeof(value))
    return value


cdef inline const char* request_string(const Request* request, size_t index) noexcept nogil:
    cdef uint64_t offset = request_int(request, index)
    if request_kind(request, index) != STRING_ARGUMENT or offset >= request.size:
        return ""
    return <const char*>request.data + offset
