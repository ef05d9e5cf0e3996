# NFC alone, in the terms of `PipelineEngine`.

from libc.stdint cimport uint8_t

from ..base.buffer cimport Buffer
from .form_tables cimport Form, form_append, form_find, form_is_stable, form_weigh


cdef class Nfc:
    cdef const void* tables
    cdef Form form


cdef inline bint nfc_find(
    const void* tables, const uint8_t* text, size_t size, size_t* start, size_t* stop
) noexcept nogil:
    return form_find(tables, text, size, start, stop)


cdef inline bint nfc_append(
    const void* tables, const uint8_t* text, size_t size, Buffer* work, Buffer* out
) noexcept nogil:
    return form_append(tables, text, size, work, out)


cdef inline bint nfc_is_stable(const void* tables, const uint8_t* text, size_t size) noexcept nogil:
    return form_is_stable(tables, text, size)


cdef inline size_t nfc_weigh(
    const void* tables, const uint8_t* text, size_t size, size_t* parts
) noexcept nogil:
    return form_weigh(tables, text, size, parts)
