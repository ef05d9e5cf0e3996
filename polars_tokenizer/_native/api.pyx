"""The Arrow entrance: run a kernel on any object that offers the PyCapsule interface."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset, strerror

from .arrow_abi cimport ArrowArray, ArrowArrayStream, ArrowSchema, Column
from .arrow_out cimport builder_export
from .buffer cimport Buffer, buffer_append, buffer_free
from .call cimport Call, call_free, call_join_parts
from .kernels cimport kernel_describe, kernel_run
from .request cimport request_find
from .status cimport raise_failure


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


@cython.internal
cdef class Source:
    """An input column. Its capsules own the schema and the chunks that `column` points to."""

    cdef Column column
    cdef Buffer chunks
    cdef list capsules
    # The stream's capsule, or None for an array.
    cdef object stream

    def __cinit__(self, values):
        cdef ArrowArrayStream* stream
        self.capsules = []
        if hasattr(values, "__arrow_c_array__"):
            schema, array = values.__arrow_c_array__()
            self.add_chunk(array)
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
            capsule = new_array_capsule()
            array = array_in(capsule)
            with nogil:
                code = stream.get_next(stream, array)
            check_stream(stream, code)
            if array.release == NULL:
                return 0
            self.add_chunk(capsule)


cdef int start_call(Call* call, bytes request, Source source) except -1:
    memset(call, 0, sizeof(Call))
    call.inputs, call.input_count = &source.column, 1
    if not request_find(&call.request, <const uint8_t*>request, len(request)):
        raise ValueError("not a request")
    return 0


cdef object describe(bytes request, Source source):
    """Return a capsule with the result's type."""
    cdef Call call
    capsule = new_schema_capsule()
    cdef ArrowSchema* schema = schema_in(capsule)
    start_call(&call, request, source)
    if not kernel_describe(&call):
        call_free(&call)
        raise_failure(&call.status)
    schema[0] = call.result
    return capsule


def run(bytes request not None, values):
    """Run a kernel. Return whether `values` is a stream, and the result's chunks.

    Each chunk is a schema capsule and an array capsule. An array gives exactly one chunk, and a
    stream at least one.
    """
    cdef Source source = Source(values)
    cdef bint is_stream = source.stream is not None, ok
    cdef Call call
    cdef size_t i
    if is_stream:
        # Refuse a bad type before the stream is used up.
        describe(request, source)
        source.read_stream()
    start_call(&call, request, source)
    try:
        with nogil:
            ok = kernel_run(&call) and (is_stream or call_join_parts(&call))
        if not ok:
            raise_failure(&call.status)
        chunks = []
        for i in range(call.part_count):
            array = new_array_capsule()
            if not builder_export(&call.parts[i], array_in(array)):
                raise MemoryError()
            chunks.append((describe(request, source), array))
        return is_stream, chunks
    finally:
        call_free(&call)
