/* The largest of 16 keys, with instructions that every CPU of its family has.
 *
 * SSE2 has no 32-bit integer maximum, but non-negative floats order as their bits do. So a key
 * must be 0 or the bits of a normal float: at least 2^23 and below 2^30. */
#ifndef PT_MAXIMUM_H
#define PT_MAXIMUM_H

#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
static inline uint32_t pt_maximum16(const uint32_t *keys) {
    const float *floats = (const float *)keys;
    __m128 best = _mm_max_ps(_mm_max_ps(_mm_loadu_ps(floats), _mm_loadu_ps(floats + 4)),
                             _mm_max_ps(_mm_loadu_ps(floats + 8), _mm_loadu_ps(floats + 12)));
    best = _mm_max_ps(best, _mm_movehl_ps(best, best));
    best = _mm_max_ss(best, _mm_shuffle_ps(best, best, 1));
    return (uint32_t)_mm_cvtsi128_si32(_mm_castps_si128(best));
}
#else
static inline uint32_t pt_maximum16(const uint32_t *keys) {
    uint32_t best = 0;
    for (int i = 0; i < 16; i++) best = keys[i] > best ? keys[i] : best;
    return best;
}
#endif

#endif
