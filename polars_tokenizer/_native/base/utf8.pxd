from libc.stdint cimport uint8_t

from .buffer cimport Buffer

# The offset of the first sequence that is not UTF-8, as in Python's UnicodeDecodeError.start, or
# `size` if all of it is.
cdef size_t utf8_valid_prefix(const uint8_t* data, size_t size) noexcept nogil

# Append the text to `out` with U+FFFD for each broken sequence, as Python's errors="replace"
# does. The text must not lie in `out`. Returns false when out of memory.
cdef bint utf8_repair(const uint8_t* data, size_t size, Buffer* out) noexcept nogil
