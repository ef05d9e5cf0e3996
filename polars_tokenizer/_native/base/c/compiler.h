/* Bit instructions, hints and unaligned access, spelled for GCC, Clang and MSVC.
 * Every supported platform is little-endian and 64-bit. */
#ifndef PT_COMPILER_H
#define PT_COMPILER_H

#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "polars_tokenizer needs a little-endian CPU"
#endif
#if UINTPTR_MAX != UINT64_MAX
#error "polars_tokenizer needs a 64-bit Python"
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define pt_likely(condition) (condition)
#define pt_unlikely(condition) (condition)
#if defined(_M_X64)
#define pt_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#else
#define pt_prefetch(address) __prefetch(address)
#endif
static inline unsigned pt_lowest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return index;
}
static inline unsigned pt_highest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanReverse64(&index, bits);
    return index;
}
#else
#define pt_likely(condition) __builtin_expect(!!(condition), 1)
#define pt_unlikely(condition) __builtin_expect(!!(condition), 0)
#define pt_prefetch(address) __builtin_prefetch(address)
#define pt_lowest_bit(bits) ((unsigned)__builtin_ctzll(bits))
#define pt_highest_bit(bits) (63u - (unsigned)__builtin_clzll(bits))
#endif

static inline uint64_t pt_load64(const void *address) {
    uint64_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

static inline uint32_t pt_load32(const void *address) {
    uint32_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

#endif
