# One thread budget for the whole process. It counts callers as well as the helpers that they
# start, so a caller that is itself one of many busy threads gets no helpers.


cdef enum:
    # The least text that repays starting a thread.
    BYTES_PER_WORKER = 128 * 1024

# No two threads of one run have the same `worker`, which is below the run's `worker_count`.
ctypedef void (*TaskFunction)(void* context, size_t task, size_t worker) noexcept nogil

# The most threads that should be at work at once, from 1 to MAX_THREADS.
cdef size_t parallel_limit() noexcept nogil

# How many workers are worth using on this much text: at least 1.
cdef size_t parallel_workers(size_t byte_count) noexcept nogil

# Call `function` once for each task, starting them in order, and return when all are done. The
# caller works too, so this cannot fail. No thread outlives the call. A task may start a run.
cdef void parallel_run(
    size_t task_count, size_t worker_count, TaskFunction function, void* context
) noexcept nogil
