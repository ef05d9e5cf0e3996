"""The Polars entrance: version 0.1 of its plugin ABI, with one function for every kernel.

Polars opens this library by its path. In a process that has only deserialized a plan, the module
is then not initialized, so nothing cimported from another .pyx is used before `ensure_imported`.

The last input of every call is the guard that `_polars.py` adds, and no kernel sees it.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc, free
from libc.string cimport memset, strlen, strstr

from .arrow.abi cimport ArrowArray, ArrowSchema, Column
from .arrow.writer cimport builder_export
from .base.interrupts cimport Watch, watch_sigint_end, watch_sigint_start
from .base.status cimport BAD_VALUE, Status, fail, fail_memory, fail_stopped
from .base.threads cimport atomic_exchange, atomic_load
from .kernels.table cimport kernel_describe, kernel_run
from .runtime.call cimport Call, call_free
from .runtime.request cimport request_find


cdef extern from * nogil:
    """
    #include "threads.h"
    static PT_THREAD_LOCAL char pt_last_error[1024];
    #ifdef _WIN32
    #pragma comment(linker, "/export:_polars_plugin_get_version")
    #pragma comment(linker, "/export:_polars_plugin_get_last_error_message")
    #pragma comment(linker, "/export:_polars_plugin_field_tokens")
    #pragma comment(linker, "/export:_polars_plugin_tokens")
    #endif
    """
    char last_error "pt_last_error"[1024]

# Declared without Cython's error handling, which needs an initialized module.
cdef extern from "Python.h" nogil:
    ctypedef struct PyObject
    ctypedef int PyGILState_STATE
    PyGILState_STATE PyGILState_Ensure()
    void PyGILState_Release(PyGILState_STATE state)
    PyObject* PyImport_ImportModule(const char* name)
    void Py_DecRef(PyObject* reference)
    void PyErr_Clear()


cdef struct Series:
    ArrowSchema* field
    ArrowArray** arrays
    size_t array_count
    void (*release)(Series*) noexcept nogil
    void* private_data


# Zero until the module's last line has run.
cdef int64_t is_initialized


cdef bint ensure_imported(Call* call) noexcept nogil:
    cdef PyGILState_STATE state
    if not atomic_load(&is_initialized):
        state = PyGILState_Ensure()
        Py_DecRef(PyImport_ImportModule("polars_tokenizer._native.plugin"))
        PyErr_Clear()
        PyGILState_Release(state)
    return atomic_load(&is_initialized) or fail(
        &call.status, BAD_VALUE,
        "this plan was made by an installation of polars_tokenizer that this process cannot import",
    )


cdef bint start_call(
    Call* call, Column* columns, size_t count, const uint8_t* kwargs, size_t kwargs_size
) noexcept nogil:
    memset(call, 0, sizeof(Call))
    call.inputs, call.input_count = columns, count - 1
    if columns == NULL:
        return fail_memory(&call.status)
    if count < 2 or not request_find(&call.request, kwargs, kwargs_size):
        return fail(
            &call.status, BAD_VALUE, "this plan was made by another version of polars_tokenizer"
        )
    return ensure_imported(call)


cdef void report(const Call* call) noexcept nogil:
    cdef const Status* status = &call.status
    cdef const char* row = strstr(status.message, "{row}")
    cdef const char* separator = ""
    if status.advice == NULL or row == NULL:
        snprintf(last_error, sizeof(last_error), "%s", status.message)
        return
    if status.advice[0]:
        separator = "; "
    snprintf(
        last_error, sizeof(last_error), "%.*s%zu%s%s%s", <int>(row - status.message),
        status.message, status.row, row + strlen("{row}"), separator, status.advice,
    )


cdef bint run_watched(Call* call) noexcept nogil:
    cdef Watch watch
    watch_sigint_start(&watch)
    cdef bint ok = kernel_run(call)
    if watch_sigint_end(&watch):
        memset(&call.status, 0, sizeof(Status))
        return fail_stopped(&call.status)
    return ok


cdef void release_series(Series* series) noexcept nogil:
    """Polars has moved the arrays out, so only their shells are left to free."""
    if series.field.release != NULL:
        series.field.release(series.field)
    free(series.private_data)
    series.release = NULL


cdef bint export_series(Call* call, Series* out) noexcept nogil:
    # One allocation holds the field, the arrays' addresses and the arrays.
    cdef size_t count = call.part_count, i, done
    cdef ArrowSchema* field = <ArrowSchema*>calloc(
        sizeof(ArrowSchema) + count * (sizeof(ArrowArray*) + sizeof(ArrowArray)), 1
    )
    if field == NULL:
        return fail_memory(&call.status)
    cdef ArrowArray** arrays = <ArrowArray**>(field + 1)
    for i in range(count):
        arrays[i] = <ArrowArray*>(arrays + count) + i
        if not builder_export(&call.parts[i], arrays[i]):
            for done in range(i):
                arrays[done].release(arrays[done])
            free(field)
            return fail_memory(&call.status)
    field[0] = call.result
    call.result.release = NULL
    out[0] = Series(field, arrays, count, release_series, field)
    return True


cdef void release_input(Series* series) noexcept nogil:
    cdef size_t i
    for i in range(series.array_count):
        if series.arrays[i].release != NULL:
            series.arrays[i].release(series.arrays[i])
    if series.release != NULL:
        series.release(series)


cdef public uint32_t _polars_plugin_get_version() noexcept nogil:
    return 1  # major << 16 | minor


cdef public const char* _polars_plugin_get_last_error_message() noexcept nogil:
    return last_error


cdef public void _polars_plugin_field_tokens(
    void* fields, size_t count, void* out, const uint8_t* kwargs, size_t kwargs_size
) noexcept nogil:
    """Write the result's ArrowSchema to `out`, or leave it alone on failure."""
    cdef Column* columns = <Column*>calloc(count + 1, sizeof(Column))
    cdef Call call
    cdef size_t i
    if start_call(&call, columns, count, kwargs, kwargs_size):
        for i in range(count):
            columns[i].schema = <ArrowSchema*>fields + i
        if kernel_describe(&call):
            (<ArrowSchema*>out)[0] = call.result
            call.result.release = NULL
        call_free(&call)
    report(&call)
    free(columns)


cdef public void _polars_plugin_tokens(
    void* inputs, size_t count, const uint8_t* kwargs, size_t kwargs_size, void* out,
    const uint64_t* context,
) noexcept nogil:
    """Write the result's Series to `out`, or leave it alone on failure. Consumes the inputs."""
    cdef Series* series = <Series*>inputs
    cdef Column* columns = <Column*>calloc(count + 1, sizeof(Column))
    cdef Call call
    cdef size_t i
    if start_call(&call, columns, count, kwargs, kwargs_size):
        for i in range(count):
            columns[i] = Column(series[i].field, series[i].arrays, series[i].array_count)
        if run_watched(&call):
            export_series(&call, <Series*>out)
        call_free(&call)
    report(&call)
    free(columns)
    for i in range(count):
        release_input(&series[i])


atomic_exchange(&is_initialized, 1)
