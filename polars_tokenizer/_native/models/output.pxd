# Where a model puts a piece's tokens, so that `tokenize` and `trace` share one algorithm.

from libc.stdint cimport uint32_t

from ..base.buffer cimport Buffer, buffer_append
from ..engine.engine cimport Range


cdef struct Output:
    # Either may be NULL.
    Buffer* ids
    Buffer* ranges
    # The current piece's tokens so far.
    size_t count


cdef inline bint emit(Output* output, uint32_t id, size_t start, size_t stop) noexcept nogil:
    """Add a token, or return false when out of memory."""
    cdef Range covered
    output.count += 1
    if output.ranges != NULL:
        covered = Range(start, stop)
        return buffer_append(output.ranges, &covered, sizeof(covered))
    return output.ids == NULL or buffer_append(output.ids, &id, sizeof(id))


cdef inline void retract(Output* output) noexcept nogil:
    """Take back the current piece's tokens."""
    if output.ranges != NULL:
        output.ranges.size -= output.count * sizeof(Range)
    elif output.ids != NULL:
        output.ids.size -= output.count * sizeof(uint32_t)
    output.count = 0
