# Kernels over an integer column of token counts. Their first two arguments are the price of one
# token as a fraction, so that a cost is rounded once.

from .call cimport Call

# To Float64.
cdef bint cost_describe(Call* call) noexcept nogil
cdef bint cost_run(Call* call) noexcept nogil

# To a struct of `token_count`, `cost_usd` and constant labels. The remaining arguments are each
# label's name and value; None is a null string. The counts must fit 32 bits.
cdef bint cost_details_describe(Call* call) noexcept nogil
cdef bint cost_details_run(Call* call) noexcept nogil
