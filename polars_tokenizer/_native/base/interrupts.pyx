"""Look for signals while a call runs without the GIL."""

import threading

# Python code would run the pending handler, whose error nobody here could pass on. The functions
# of `signal` are wrappers in Python around these.
from _signal import SIGINT, default_int_handler, getsignal

from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.string cimport memset

from .threads cimport after_fork, atomic_exchange, atomic_load


cdef extern from "pythread.h" nogil:
    unsigned long this_thread "PyThread_get_thread_ident"()

cdef extern from "signals.h" nogil:
    """
    static PT_THREAD_LOCAL void* pt_watch;
    """
    void* current "pt_watch"
    int64_t milliseconds "pt_milliseconds"()
    int64_t sigint_count "pt_sigint_count"
    void sigint_listen "pt_sigint_listen"()
    void sigint_leave "pt_sigint_leave"()
    void sigint_forget "pt_sigint_forget"()


cdef unsigned long main_thread = threading.main_thread().ident


cdef void watch_start(Watch* watch) noexcept nogil:
    global current
    memset(watch, 0, sizeof(Watch))
    watch.thread, watch.outer = this_thread(), <Watch*>current
    watch.runs_handlers = watch.thread == main_thread
    current = watch


cdef int watch_end(Watch* watch) except -1:
    watch_adopt(watch.outer)
    if watch.error == NULL:
        return 0
    error = <object>watch.error
    Py_DECREF(error)
    raise error


cdef void watch_sigint_start(Watch* watch) noexcept nogil:
    watch_start(watch)
    watch.runs_handlers, watch.listens = False, True
    watch.sigints_seen = atomic_load(&sigint_count)
    sigint_listen()


cdef bint watch_sigint_end(Watch* watch) noexcept nogil:
    sigint_leave()
    watch_adopt(watch.outer)
    return atomic_load(&watch.is_stopped)


cdef Watch* watch_current() noexcept nogil:
    return <Watch*>current


cdef void watch_adopt(Watch* watch) noexcept nogil:
    global current
    current = watch


cdef bint handler_raises(Watch* watch) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        Py_INCREF(error)
        watch.error = <PyObject*>error
    return watch.error != NULL


cdef bint sigint_raises() noexcept with gil:
    return getsignal(SIGINT) is default_int_handler


cdef bint has_signal(Watch* watch) noexcept nogil:
    cdef int64_t now
    if watch.listens:
        now = atomic_load(&sigint_count)
        if now == watch.sigints_seen:
            return False
        watch.sigints_seen = now
        return sigint_raises()
    if not watch.runs_handlers:
        return False
    now = milliseconds()
    if watch.next_look and now < watch.next_look:
        return False
    # The first look only starts the clock, so that a short call never takes the GIL.
    cdef bint is_first = watch.next_look == 0
    watch.next_look = now + LOOK_MILLISECONDS
    return not is_first and handler_raises(watch)


cdef bint should_stop() noexcept nogil:
    cdef Watch* watch = <Watch*>current
    if watch == NULL:
        return False
    if not atomic_load(&watch.is_stopped) and watch.thread == this_thread() and has_signal(watch):
        atomic_exchange(&watch.is_stopped, 1)
    return atomic_load(&watch.is_stopped)


cdef void start_afresh() noexcept nogil:
    """The thread that forked is the child's main thread, and its only one."""
    global main_thread
    main_thread = this_thread()
    sigint_forget()


if not after_fork(start_afresh):
    raise MemoryError()
