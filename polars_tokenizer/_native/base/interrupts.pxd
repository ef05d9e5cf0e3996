# Stop a long call on a signal. An entrance keeps a `Watch` over its call, and every long loop asks
# `should_stop` now and then. A loop that is told to stop fails as if memory had run out, and the
# entrance, which asks its watch first, reports the true cause.

from cpython.object cimport PyObject
from libc.stdint cimport int64_t


cdef enum:
    # A loop that spends nanoseconds on a step asks once in this many.
    STEPS_PER_LOOK = 1 << 16
    # The time between two looks at signals, each of which may wait for the GIL.
    LOOK_MILLISECONDS = 200


cdef struct Watch:
    int64_t is_stopped
    # The rest belongs to the thread that started the watch.
    unsigned long thread
    Watch* outer
    int64_t next_look
    bint runs_handlers
    # Owned: what a handler raised.
    PyObject* error
    bint listens
    int64_t sigints_seen


# For a call from Python. On the main thread, signal handlers run during it.
cdef void watch_start(Watch* watch) noexcept nogil
# Raise what a handler raised, if one did.
cdef int watch_end(Watch* watch) except -1

# For a call from Polars, whose threads run no handlers. It stops on a Ctrl-C that is going to raise
# KeyboardInterrupt.
cdef void watch_sigint_start(Watch* watch) noexcept nogil
# Return whether the call was stopped.
cdef bint watch_sigint_end(Watch* watch) noexcept nogil

# This thread's watch, or NULL. A helper thread adopts that of the thread that started it.
cdef Watch* watch_current() noexcept nogil
cdef void watch_adopt(Watch* watch) noexcept nogil

# Once true, it stays true until the call ends.
cdef bint should_stop() noexcept nogil


cdef inline bint should_stop_at(size_t step) noexcept nogil:
    return step % STEPS_PER_LOOK == STEPS_PER_LOOK - 1 and should_stop()
