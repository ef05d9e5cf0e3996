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


cdef inline unsigned bit_count(uint64_t bits) noexcept nogil:
    """By arithmetic, since the baseline of x86-64 has no instruction for it."""
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    return (bits + (bits >> 4) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56
