from ..arrow.integers cimport Integers
from ..base.buffer cimport Buffer
from ..engine.engine cimport Engine, Vocabulary
from ..runtime.call cimport Call

# Text to List(UInt32).
cdef bint encode_describe(Call* call) noexcept nogil
cdef bint encode_run(Call* call) noexcept nogil

# A List or Array of integers to String. Unless strict, broken UTF-8 becomes U+FFFD.
cdef bint decode_describe(Call* call) noexcept nogil
cdef bint decode_run(Call* call) noexcept nogil

# Append the bytes of ids[start:stop], none of them null, to `out`. Returns `stop`, or the position
# of the first unknown id, or -1 when out of memory.
cdef Py_ssize_t append_tokens(
    const Vocabulary* vocabulary, const Integers* ids, size_t start, size_t stop, Buffer* out
) noexcept nogil

# Finish the decoded text that `out` holds from `start` on, if its engine asks for that.
cdef void drop_first_space(const Engine* engine, Buffer* out, size_t start) noexcept nogil
