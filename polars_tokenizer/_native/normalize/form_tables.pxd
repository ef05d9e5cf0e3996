# A normalization form. Broken UTF-8 gives meaningless results but is memory-safe.
#
# A character is *stable* if the form leaves it alone and nothing before it can combine with it or
# move past it. Text can be cut before a stable character, and each side normalized alone.

from libc.stdint cimport uint8_t, uint32_t

from ..base.buffer cimport Buffer


cdef enum:
    # Every code point from here on is stable and has no decomposition.
    TABLE_SIZE = 0x30000


cdef class Form:
    # Owns the tables, which never change. `tables` is what the functions below take.
    cdef const void* tables
    cdef bytes content


# Find the first stretch of the text that may change, from before one stable character (or the
# start) to before the next (or the end). False if there is none.
cdef bint form_find(
    const void* tables, const uint8_t* text, size_t size, size_t* start, size_t* stop
) noexcept nogil

# Append the text's normal form to `out`. False when out of memory.
cdef bint form_append(
    const void* tables, const uint8_t* text, size_t size, Buffer* work, Buffer* out
) noexcept nogil

# Whether the first character of a text of at least one byte is stable.
cdef bint form_is_stable(const void* tables, const uint8_t* text, size_t size) noexcept nogil

cdef bint form_decomposes(const void* tables, uint32_t code) noexcept nogil

# The size of the first character of such a text. Adds the length of its full decomposition to
# `parts`: the sum is the same for a text and for its normal form.
cdef size_t form_weigh(
    const void* tables, const uint8_t* text, size_t size, size_t* parts
) noexcept nogil
