# One use of a kernel: what an entrance hands in, and what it gets back. Functions that take a
# `Call` return false after recording the cause in its `status`.

from cpython.object cimport PyObject

from ..arrow.abi cimport ArrowSchema, Column
from ..arrow.writer cimport Builder
from ..base.status cimport Status
from ..engine.engine cimport Engine
from .request cimport Request


cdef struct Call:
    # The entrance zeroes the struct and sets these. There is at least one input.
    Request request
    const Column* inputs
    size_t input_count
    # NULL until `call_load_engine`.
    const Engine* engine
    # If not NULL, the engine to load in place of the request's. A kernel with several sets it.
    const char* engine_reference
    # NULL, or a reference that keeps `engine` alive until `call_free`.
    PyObject* engine_owner

    # Owned until `call_free`, or until the entrance moves them out. The result's rows are those
    # of the parts in order, and a call that ran has at least one part.
    ArrowSchema result
    Builder* parts
    size_t part_count
    Status status


# Set `engine` to the one that the request names. One that is kept for good takes the GIL only on
# its first use in a process.
cdef bint call_load_engine(Call* call) noexcept nogil

# Start `result` with the first input's name. The kernel fills in any children with `call_field`.
cdef bint call_result(Call* call, const char* format, size_t child_count) noexcept nogil
cdef bint call_field(
    Call* call, ArrowSchema* field, const char* format, const char* name, size_t child_count
) noexcept nogil

# Make `count` empty parts of the result's type, or one if `count` is 0. Once per call.
cdef bint call_make_parts(Call* call, size_t count) noexcept nogil
# Leave all rows in the first part.
cdef bint call_join_parts(Call* call) noexcept nogil
cdef void call_free(Call* call) noexcept nogil
