from libc.stdint cimport uint32_t, uint64_t


cdef extern from "compiler.h" nogil:
    bint likely "pt_likely"(bint condition)
    bint unlikely "pt_unlikely"(bint condition)
    void prefetch "pt_prefetch"(const void* address)
    # The index of a set bit. `bits` must not be 0.
    unsigned lowest_bit "pt_lowest_bit"(uint64_t bits)
    unsigned highest_bit "pt_highest_bit"(uint64_t bits)
    uint64_t load64 "pt_load64"(const void* address)
    uint32_t load32 "pt_load32"(const void* address)
