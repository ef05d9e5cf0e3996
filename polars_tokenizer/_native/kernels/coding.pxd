from ..runtime.call cimport Call
from ..runtime.request cimport FIRST_OWN_ARGUMENT


cdef enum:
    # How many special tokens go before and after each text, and then their ids.
    BEFORE_ARGUMENT = FIRST_OWN_ARGUMENT
    AFTER_ARGUMENT = FIRST_OWN_ARGUMENT + 1
    FRAME_IDS_ARGUMENT = FIRST_OWN_ARGUMENT + 2


# Text to List(UInt32).
cdef bint encode_describe(Call* call) noexcept nogil
cdef bint encode_run(Call* call) noexcept nogil
