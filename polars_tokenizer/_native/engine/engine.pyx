"""The owner of an engine, and its pool of warm scratch.

The pool is an array of atomic cells. It has no lock that a fork could leave held.
"""

from libc.stdlib cimport calloc, free

from ..base.buffer cimport buffer_free, buffer_reserve
from ..base.parallel cimport parallel_limit
from ..base.threads cimport MAX_THREADS, atomic_exchange, atomic_load, atomic_replace


cdef extern from *:
    """
    #include "threads.h"
    static PT_THREAD_LOCAL const char* pt_refusal;
    """
    const char* refusal "pt_refusal"


cdef enum:
    # One text can need any amount of working space. A larger buffer is not kept.
    KEPT_BYTES = 4 << 20


cdef class EngineOwner:
    """Keeps an engine's tables and idle scratch alive."""

    def __cinit__(self):
        self.engine.idle_scratch = <int64_t*>calloc(MAX_THREADS, sizeof(int64_t))
        if self.engine.idle_scratch == NULL:
            raise MemoryError()
        self.engine.restart = no_restart
        self.is_lossless = True

    def __dealloc__(self):
        cdef int i
        if self.engine.idle_scratch == NULL:
            return
        for i in range(MAX_THREADS):
            if self.engine.idle_scratch[i]:
                scratch_free(<void*>self.engine.idle_scratch[i])
        free(self.engine.idle_scratch)

    @property
    def leaves_gaps(self):
        return self.engine.leaves_gaps

    @property
    def vocab_size(self):
        """The highest id plus one."""
        return self.engine.vocabulary.size if self.decoder is None else self.decoder.size

    def mark_special(self, ids):
        """Say, before an engine without a decoder is shared, which run of its ids is special."""
        self.engine.special_ids = Range(min(ids, default=0), max(ids, default=-1) + 1)


cdef bint engine_trace(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil:
    if engine.trace != NULL:
        return engine.trace(engine, scratch, text, ranges)
    return trace_by_sizes(engine, scratch, text, ranges)


cdef bint trace_by_sizes(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil:
    cdef const uint32_t* offsets = engine.vocabulary.offsets
    cdef size_t first = ranges.size, i
    cdef uint32_t count, stop = text.length, id, size
    if not (
        engine.tokenize(engine, scratch, text, 1, &count, ranges)
        and buffer_reserve(ranges, count * sizeof(uint32_t))
    ):
        return False
    # Backwards, since each range takes the room of two ids.
    for i in range(count, 0, -1):
        id = (<const uint32_t*>(ranges.data + first))[i - 1]
        size = min(offsets[id + 1] - offsets[id], stop)
        (<Range*>(ranges.data + first))[i - 1] = Range(stop - size, stop)
        stop -= size
    ranges.size = first + count * sizeof(Range)
    return True


cdef size_t no_restart(
    const Engine* engine, const Text* text, size_t start, size_t stop
) noexcept nogil:
    return stop


cdef bint refuse_text(const char* reason) noexcept nogil:
    global refusal
    refusal = reason
    return False


cdef const char* take_refusal() noexcept nogil:
    global refusal
    cdef const char* reason = refusal
    refusal = NULL
    return reason


cdef void* scratch_new(const Engine* engine) noexcept nogil:
    cdef size_t size = sizeof(ScratchHeader) + engine.scratch.size
    cdef ScratchHeader* header = <ScratchHeader*>calloc(1, size)
    if header == NULL:
        return NULL
    header.shape = engine.scratch
    if engine.scratch.open == NULL or engine.scratch.open(engine, header + 1):
        return header + 1
    scratch_free(header + 1)
    return NULL


cdef inline void scratch_trim(void* scratch, size_t kept) noexcept nogil:
    cdef size_t i
    for i in range(scratch_header(scratch).shape.buffer_count):
        if (<Buffer*>scratch)[i].capacity > kept:
            buffer_free(<Buffer*>scratch + i)


cdef void scratch_free(void* scratch) noexcept nogil:
    cdef ScratchHeader* header = scratch_header(scratch)
    scratch_trim(scratch, 0)
    if header.shape.close != NULL:
        header.shape.close(scratch)
    free(header)


cdef inline void* take_idle(const Engine* engine) noexcept nogil:
    cdef int64_t address
    cdef size_t i
    for i in range(parallel_limit()):
        if atomic_load(&engine.idle_scratch[i]):
            address = atomic_exchange(&engine.idle_scratch[i], 0)
            if address:
                return <void*>address
    return scratch_new(engine)


cdef void* scratch_acquire(const Engine* engine) noexcept nogil:
    cdef void* scratch = take_idle(engine)
    if scratch != NULL and engine.inner != NULL:
        scratch_header(scratch).inner = scratch_acquire(engine.inner)
        if scratch_header(scratch).inner == NULL:
            scratch_free(scratch)
            return NULL
    return scratch


cdef void scratch_release(const Engine* engine, void* scratch) noexcept nogil:
    cdef size_t i
    if engine.inner != NULL:
        scratch_release(engine.inner, scratch_header(scratch).inner)
    scratch_trim(scratch, KEPT_BYTES)
    for i in range(parallel_limit()):
        if atomic_replace(&engine.idle_scratch[i], 0, <int64_t>scratch):
            return
    scratch_free(scratch)
