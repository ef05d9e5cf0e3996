"""The owner of an engine, and its pool of warm scratch.

The pool is an array of atomic cells. It has no lock that a fork could leave held.
"""

from libc.stdlib cimport calloc, free

from .parallel cimport parallel_limit
from .threads cimport MAX_THREADS, atomic_exchange, atomic_load, atomic_replace


cdef class EngineOwner:
    """Keeps an engine's tables and idle scratch alive."""

    def __cinit__(self):
        self.engine.idle_scratch = <int64_t*>calloc(MAX_THREADS, sizeof(int64_t))
        if self.engine.idle_scratch == NULL:
            raise MemoryError()

    def __dealloc__(self):
        cdef int i
        if self.engine.idle_scratch == NULL:
            return
        for i in range(MAX_THREADS):
            if self.engine.idle_scratch[i]:
                self.engine.scratch_free(<void*>self.engine.idle_scratch[i])
        free(self.engine.idle_scratch)

    @property
    def vocab_size(self):
        """The highest id plus one."""
        return self.engine.vocabulary.size


cdef bint engine_locate(
    const Engine* engine, void* scratch, const Text* text, const uint32_t* ids, size_t count,
    uint32_t* ends,
) noexcept nogil:
    cdef const uint32_t* offsets = engine.vocabulary.offsets
    cdef uint32_t end = 0
    cdef size_t i
    if engine.locate != NULL:
        return engine.locate(engine, scratch, text, ids, count, ends)
    for i in range(count):
        end += offsets[ids[i] + 1] - offsets[ids[i]]
        ends[i] = min(end, text.length)
    return True


cdef void* scratch_acquire(const Engine* engine) noexcept nogil:
    cdef int64_t address
    cdef size_t i
    for i in range(parallel_limit()):
        if atomic_load(&engine.idle_scratch[i]):
            address = atomic_exchange(&engine.idle_scratch[i], 0)
            if address:
                return <void*>address
    return engine.scratch_new(engine)


cdef void scratch_release(const Engine* engine, void* scratch) noexcept nogil:
    cdef size_t i
    for i in range(parallel_limit()):
        if atomic_replace(&engine.idle_scratch[i], 0, <int64_t>scratch):
            return
    engine.scratch_free(scratch)
