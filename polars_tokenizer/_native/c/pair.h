/* Two words that are read and written as one, so that threads can share them without a lock.
 *
 * Intel and AMD guarantee this for an aligned 16-byte move on a CPU with AVX. Elsewhere these are
 * plain copies, and `pt_pairs_are_atomic` says so. A pair in memory must be aligned to 16 bytes. */
#ifndef PT_PAIR_H
#define PT_PAIR_H

#include <stdint.h>

typedef struct {
    uint64_t low, high;
} pt_pair;

#if defined(__x86_64__) && defined(__GNUC__)
/* Being volatile, an access is neither split nor repeated. */
typedef volatile uint64_t pt_whole_pair __attribute__((vector_size(16), may_alias));
typedef uint64_t pt_pair_value __attribute__((vector_size(16)));

/* Threads race on these by design, and ThreadSanitizer cannot know that the moves are atomic. */
#ifdef __SANITIZE_THREAD__
#define PT_RACES __attribute__((no_sanitize("thread")))
#else
#define PT_RACES
#endif

static inline int pt_pairs_are_atomic(void) {
    return __builtin_cpu_supports("avx") && (__builtin_cpu_is("intel") || __builtin_cpu_is("amd"));
}
PT_RACES static inline pt_pair pt_pair_load(const pt_pair *pair) {
    pt_pair_value value = *(const pt_whole_pair *)pair;
    return (pt_pair){value[0], value[1]};
}
PT_RACES static inline void pt_pair_store(pt_pair *pair, pt_pair value) {
    *(pt_whole_pair *)pair = (pt_pair_value){value.low, value.high};
}
#else
static inline int pt_pairs_are_atomic(void) { return 0; }
static inline pt_pair pt_pair_load(const pt_pair *pair) { return *pair; }
static inline void pt_pair_store(pt_pair *pair, pt_pair value) { *pair = value; }
#endif

#endif
