# Copy on change: a normalizer names what it replaces, in order, and the rest is copied for it.
# A function that returns false ran out of memory or refused the text.

from libc.stdint cimport uint8_t, uint32_t

from ..base.buffer cimport Buffer, buffer_append
from ..base.unicode cimport decode_character, encoded_size, is_continuation
from ..engine.engine cimport MAX_TEXT_BYTES, Text, refuse_text
from .normalizer cimport CHANGED, FAILED, UNCHANGED, Outcome, note_edit


cdef enum:
    REPLACEMENT = 0xFFFD


cdef struct Rewriter:
    const uint8_t* text
    size_t size
    Buffer* out
    Buffer* edits
    # Where the normal form starts in `out`, and how much of the text it stands for so far.
    size_t base
    size_t done
    bint has_changed


cdef inline Rewriter rewriter_start(const Text* text, Buffer* out, Buffer* edits) noexcept nogil:
    return Rewriter(text.data, text.length, out, edits, out.size, 0, False)


cdef inline bint check_normal_size(size_t size) noexcept nogil:
    return size <= MAX_TEXT_BYTES or refuse_text("is longer than 2 GB once it is normalized")


cdef inline bint keep_until(Rewriter* rewriter, size_t stop) noexcept nogil:
    cdef size_t start = rewriter.done
    rewriter.done = stop
    return buffer_append(rewriter.out, rewriter.text + start, stop - start)


cdef inline bint replace_range(
    Rewriter* rewriter, size_t start, size_t stop, const uint8_t* content, size_t size
) noexcept nogil:
    cdef size_t at = rewriter.out.size - rewriter.base + start - rewriter.done
    if not (check_normal_size(at + size) and keep_until(rewriter, start)):
        return False
    rewriter.done, rewriter.has_changed = stop, True
    return (
        buffer_append(rewriter.out, content, size)
        and note_edit(rewriter.edits, at, at + size, start, stop)
    )


cdef inline Outcome rewriter_finish(Rewriter* rewriter) noexcept nogil:
    if not rewriter.has_changed:
        return UNCHANGED
    if keep_until(rewriter, rewriter.size) and check_normal_size(rewriter.out.size - rewriter.base):
        return CHANGED
    return FAILED


cdef inline size_t read_character(
    const uint8_t* text, size_t at, size_t size, uint32_t* code
) noexcept nogil:
    """Returns where the character at `at` ends. A broken byte is U+FFFD."""
    cdef size_t length = decode_character(text + at, text + size, code)
    if length == 0:
        code[0] = REPLACEMENT
    return at + max(length, <size_t>1)


cdef inline size_t last_character(const uint8_t* text, size_t start, size_t stop) noexcept nogil:
    """Where the last character of text[start:stop], which is not empty, starts."""
    cdef size_t at = stop - 1
    while at > start and stop - at < 4 and is_continuation(text[at]):
        at -= 1
    return at


cdef inline size_t write_character(uint32_t code, uint8_t* out) noexcept nogil:
    cdef size_t size = encoded_size(code), index
    for index in range(1, size):
        out[size - index] = 0x80 | code & 0x3F
        code >>= 6
    out[0] = <uint8_t>(code | 0xFF00 >> size if size > 1 else code)
    return size


cdef inline bint replace_match(
    Rewriter* rewriter, size_t start, size_t stop, const uint8_t* content, size_t size
) noexcept nogil:
    """As `replace_range`, but the content stands for the last character alone."""
    cdef size_t last = start
    if size and start < stop:
        last = last_character(rewriter.text, start, stop)
    if last > start and not replace_range(rewriter, start, last, content, 0):
        return False
    return replace_range(rewriter, last, stop, content, size)
