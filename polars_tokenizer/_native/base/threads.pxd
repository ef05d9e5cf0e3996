from libc.stdint cimport int64_t


cdef enum:
    # No thread limit is higher.
    MAX_THREADS = 1024


cdef extern from "threads.h" nogil:
    # Each of these three returns what the cell held before.
    int64_t atomic_load "pt_atomic_load"(int64_t* cell)
    int64_t atomic_exchange "pt_atomic_exchange"(int64_t* cell, int64_t value)
    int64_t atomic_add "pt_atomic_add"(int64_t* cell, int64_t amount)
    # Store `value` if the cell holds `expected`, and say whether it did.
    bint atomic_replace "pt_atomic_replace"(int64_t* cell, int64_t expected, int64_t value)

    # Must stay where it is from its start until it is joined.
    ctypedef struct Thread "pt_thread":
        void (*function)(void* argument) noexcept nogil
        void* argument

    bint thread_start "pt_thread_start"(Thread* thread)
    # Wait no longer than this for the thread's function to return, and say whether it has.
    bint thread_wait "pt_thread_wait"(Thread* thread, int milliseconds)
    void thread_join "pt_thread_join"(Thread* thread)
    bint after_fork "pt_after_fork"(void (*in_child)() noexcept nogil)
