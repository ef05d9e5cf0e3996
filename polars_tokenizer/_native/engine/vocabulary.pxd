# Tables arrive from Python as bytes that hold little-endian uint32.

from libc.stdint cimport uint32_t

from .engine cimport Vocabulary


cdef inline const uint32_t* words_of(bytes data):
    return <const uint32_t*><const char*>data


cdef inline Vocabulary checked_vocabulary(bytes blob, bytes offsets) except *:
    """A vocabulary that borrows both arguments."""
    cdef size_t count = len(offsets) // 4, index
    cdef const uint32_t* starts = words_of(offsets)
    cdef bint is_sound = count > 1 and starts[count - 1] <= len(blob)
    for index in range(1, count):
        is_sound &= starts[index - 1] <= starts[index]
    if not is_sound:
        raise ValueError("the vocabulary's offsets do not fit its bytes")
    return Vocabulary(blob, starts, count - 1)
