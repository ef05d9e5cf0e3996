# How code without the GIL reports failure. It returns false after writing the cause to a `Status`,
# and an entrance turns that into an exception. All zeros is a status without a failure.

cdef extern from "<stdarg.h>" nogil:
    ctypedef struct va_list:
        pass
    void va_start(va_list arguments, const char* last)
    void va_end(va_list arguments)

cdef extern from "<stdio.h>" nogil:
    int vsnprintf(char* out, size_t size, const char* template, va_list arguments)


cdef enum Failure:
    NO_FAILURE
    BAD_TYPE
    BAD_VALUE
    OUT_OF_MEMORY
    INTERRUPTED


cdef struct Status:
    Failure failure
    # The row at fault, or 0 if no row is.
    size_t row
    char message[512]


cdef inline bint fail(
    Status* status, Failure failure, size_t row, const char* template, ...
) noexcept nogil:
    """Record a failure with a printf-style message, and return false.

    The lowest row wins, so that the error does not depend on the order in which rows were read.
    """
    cdef va_list arguments
    if status.failure == NO_FAILURE or row < status.row:
        status.failure = failure
        status.row = row
        va_start(arguments, template)
        vsnprintf(status.message, sizeof(status.message), template, arguments)
        va_end(arguments)
    return False


cdef inline bint fail_memory(Status* status) noexcept nogil:
    return fail(status, OUT_OF_MEMORY, 0, "out of memory")


cdef inline int raise_failure(const Status* status) except -1:
    message = (<bytes>status.message).decode("utf-8", "replace")
    if status.failure == BAD_TYPE:
        raise TypeError(message)
    if status.failure == OUT_OF_MEMORY:
        raise MemoryError(message)
    if status.failure == INTERRUPTED:
        raise KeyboardInterrupt()
    raise ValueError(message)
