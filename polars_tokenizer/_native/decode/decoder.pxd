# Turn ids into text, for any engine.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from ..arrow.integers cimport Integers, integer_at
from ..base.buffer cimport Buffer, buffer_reserve
from ..base.compiler cimport likely, unlikely
from ..engine.engine cimport VOCABULARY_PADDING, Engine, Vocabulary
from .steps cimport FAILED


cdef struct DecodeOptions:
    bint skips_special
    # True if the caller is going to write U+FFFD for any broken UTF-8 that is left.
    bint repairs


cdef Py_ssize_t decode_with_care(
    const Engine* engine, const Integers* ids, size_t start, size_t stop, DecodeOptions options,
    Buffer* out,
) noexcept nogil


cdef inline Py_ssize_t join_tokens(
    const Vocabulary* vocabulary, const Integers* ids, size_t start, size_t stop, Buffer* out
) noexcept nogil:
    """Append tokens' bytes. Return `stop`, the position of an id that has none, or FAILED."""
    # Copies, which stay in registers while bytes are written.
    cdef Vocabulary tokens = vocabulary[0]
    cdef Integers source = ids[0]
    cdef uint8_t* data = out.data
    cdef size_t size = out.size, capacity = out.capacity, at = start, length
    cdef uint64_t id
    while at < stop:
        id = integer_at(&source, at)
        length = tokens.offsets[id + 1] - tokens.offsets[id] if id < tokens.size else 0
        if unlikely(length == 0):
            break
        if unlikely(capacity - size < length + VOCABULARY_PADDING):
            out.size = size
            if not buffer_reserve(out, length + VOCABULARY_PADDING):
                return FAILED
            data, capacity = out.data, out.capacity
        # A copy of fixed size is one instruction. The next token overwrites the excess.
        if likely(length <= VOCABULARY_PADDING):
            memcpy(data + size, tokens.blob + tokens.offsets[id], VOCABULARY_PADDING)
        else:
            memcpy(data + size, tokens.blob + tokens.offsets[id], length)
        size += length
        at += 1
    out.size = size
    return at


cdef inline Py_ssize_t decode_ids(
    const Engine* engine, const Integers* ids, size_t start, size_t stop, DecodeOptions options,
    Buffer* out,
) noexcept nogil:
    """Append the text of ids[start:stop], none of them null.

    Return `stop`, the position of the first unknown id, or an `Outcome` below zero.
    """
    if engine.decoding == NULL and not options.skips_special:
        return join_tokens(&engine.vocabulary, ids, start, stop, out)
    return decode_with_care(engine, ids, start, stop, options, out)
