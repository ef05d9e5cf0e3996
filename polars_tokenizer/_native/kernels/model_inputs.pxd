from ..runtime.call cimport Call


# A second input holds each row's pair.
cdef bint model_inputs_describe(Call* call) noexcept nogil
cdef bint model_inputs_run(Call* call) noexcept nogil
