"""The Arrow entrance: run a kernel on any object that offers the PyCapsule interface."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset, strerror

from .arrow.abi cimport ArrowArray, ArrowArrayStream, ArrowSchema, Column, column_length
from .arrow.writer cimport builder_export
from .base.buffer cimport Buffer, buffer_append, buffer_free
from .base.interrupts cimport Watch, watch_end, watch_start
from .base.status cimport raise_failure
from .kernels.table cimport kernel_describe, kernel_run
from .runtime.call cimport Call, call_free, call_join_parts
from .runtime.request cimport request_find


cdef void free_schema_capsule(object capsule) noexcept:
    cdef ArrowSchema* schema = <ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema")
    if schema.release != NULL:
        schema.release(schema)
    free(schema)


cdef void free_array_capsule(object capsule) noexcept:
    cdef ArrowArray* array = <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")
    if array.release != NULL:
        array.release(array)
    free(array)


cdef object new_capsule(size_t size, const char* name, void (*destructor)(object) noexcept):
    """A capsule that owns a zeroed struct."""
    cdef void* memory = calloc(size, 1)
    if memory == NULL:
        raise MemoryError()
    try:
        return PyCapsule_New(memory, name, destructor)
    except BaseException:
        free(memory)
        raise


cdef object new_schema_capsule():
    return new_capsule(sizeof(ArrowSchema), "arrow_schema", free_schema_capsule)


cdef object new_array_capsule():
    return new_capsule(sizeof(ArrowArray), "arrow_array", free_array_capsule)


cdef ArrowSchema* schema_in(object capsule) except NULL:
    return <ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema")


cdef ArrowArray* array_in(object capsule) except NULL:
    return <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")


cdef int check_stream(ArrowArrayStream* stream, int code) except -1:
    cdef const char* message
    if code != 0:
        message = stream.get_last_error(stream)
        if message == NULL:
            message = strerror(code)
        raise OSError(code, f"cannot read the Arrow stream: {message.decode('utf-8', 'replace')}")
    return 0


@cython.final
cdef class Source:
    """An input column, which several calls may use although a stream can be read only once.

    Its capsules own the schema and the chunks that `column` points to.
    """

    cdef Column column
    cdef Buffer chunks
    cdef list capsules
    # The stream's capsule, or None for an array.
    cdef object stream
    cdef bint is_read

    def __cinit__(self, values):
        cdef ArrowArrayStream* stream
        self.capsules = []
        if hasattr(values, "__arrow_c_array__"):
            schema, array = values.__arrow_c_array__()
            self.add_chunk(array)
            self.is_read = True
        elif hasattr(values, "__arrow_c_stream__"):
            self.stream = values.__arrow_c_stream__()
            stream = self.open_stream()
            schema = new_schema_capsule()
            check_stream(stream, stream.get_schema(stream, schema_in(schema)))
        else:
            raise TypeError(
                "expected an Arrow array or stream (with __arrow_c_array__ or __arrow_c_stream__), "
                f"got {type(values).__name__}"
            )
        self.capsules.append(schema)
        self.column.schema = schema_in(schema)
        if self.column.schema.release == NULL:
            raise ValueError("the Arrow schema has already been consumed")

    def __dealloc__(self):
        buffer_free(&self.chunks)

    cdef ArrowArrayStream* open_stream(self) except NULL:
        cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
            self.stream, "arrow_array_stream"
        )
        if stream.release == NULL:
            raise ValueError("the Arrow stream has already been consumed")
        return stream

    cdef int add_chunk(self, object capsule) except -1:
        cdef ArrowArray* array = array_in(capsule)
        if array.release == NULL:
            raise ValueError("the Arrow array has already been consumed")
        self.capsules.append(capsule)
        if not buffer_append(&self.chunks, &array, sizeof(array)):
            raise MemoryError()
        self.column.chunks = <ArrowArray**>self.chunks.data
        self.column.chunk_count += 1
        return 0

    cdef int read_stream(self) except -1:
        cdef ArrowArrayStream* stream = self.open_stream()
        cdef ArrowArray* array
        cdef int code
        while True:
            PyErr_CheckSignals()
            capsule = new_array_capsule()
            array = array_in(capsule)
            with nogil:
                code = stream.get_next(stream, array)
            check_stream(stream, code)
            if array.release == NULL:
                self.is_read = True
                return 0
            self.add_chunk(capsule)


cdef int start_call(Call* call, bytes request, const Column* columns, size_t count) except -1:
    memset(call, 0, sizeof(Call))
    call.inputs, call.input_count = columns, count
    if count == 0 or not request_find(&call.request, <const uint8_t*>request, len(request)):
        raise ValueError("not a request")
    return 0


cdef object describe(bytes request, const Column* columns, size_t count):
    """Return a capsule with the result's type."""
    cdef Call call
    capsule = new_schema_capsule()
    cdef ArrowSchema* schema = schema_in(capsule)
    start_call(&call, request, columns, count)
    if not kernel_describe(&call):
        call_free(&call)
        raise_failure(&call.status)
    schema[0] = call.result
    return capsule


cdef int read_columns(bytes request, list sources, Column* columns) except -1:
    cdef Source source
    cdef size_t i
    for i, source in enumerate(sources):
        columns[i].schema = source.column.schema
    # Refuse a bad type before a stream is used up.
    describe(request, columns, len(sources))
    for i, source in enumerate(sources):
        if not source.is_read:
            source.read_stream()
        columns[i] = source.column
        if column_length(&columns[i]) != column_length(columns):
            raise ValueError(
                "the columns differ in length: "
                f"{column_length(columns)} and {column_length(&columns[i])} rows"
            )
    return 0


cdef list run_on(bytes request, const Column* columns, size_t count, bint is_stream):
    cdef Call call
    cdef size_t i
    cdef bint ok
    cdef Watch watch
    start_call(&call, request, columns, count)
    try:
        watch_start(&watch)
        with nogil:
            ok = kernel_run(&call) and (is_stream or call_join_parts(&call))
        watch_end(&watch)
        if not ok:
            raise_failure(&call.status)
        chunks = []
        for i in range(call.part_count):
            array = new_array_capsule()
            if not builder_export(&call.parts[i], array_in(array)):
                raise MemoryError()
            chunks.append((describe(request, columns, count), array))
        return chunks
    finally:
        call_free(&call)


def run(bytes request not None, list sources not None):
    """Run a kernel on columns of one length. Return whether the first is a stream, and the chunks.

    Each chunk of the result is a schema capsule and an array capsule. An array gives exactly one
    chunk, and a stream at least one.
    """
    cdef Column* columns = <Column*>calloc(len(sources) + 1, sizeof(Column))
    if columns == NULL:
        raise MemoryError()
    try:
        read_columns(request, sources, columns)
        is_stream = (<Source>sources[0]).stream is not None
        return is_stream, run_on(request, columns, len(sources), is_stream)
    finally:
        free(columns)
