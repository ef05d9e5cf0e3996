/* Two words that are read and written as one, so that threads can share them without a lock.
 *
 * Intel and AMD guarantee this for an aligned 16-byte move on a CPU with AVX. Elsewhere these are
 * plain copies, and `pt_double_words_are_atomic` says so. A pair in memory must be aligned to 16 bytes. */
#ifndef PT_DOUBLE_WORD_H
#define PT_DOUBLE_WORD_H

#include <stdint.h>

typedef struct {
    uint64_t low, high;
} pt_double_word;

#if defined(__x86_64__) && defined(__GNUC__)
/* Being volatile, an access is neither split nor repeated. */
typedef volatile uint64_t pt_whole_double_word __attribute__((vector_size(16), may_alias));
typedef uint64_t pt_double_word_value __attribute__((vector_size(16)));

/* Threads race on these by design, and ThreadSanitizer cannot know that the moves are atomic. */
#ifdef __SANITIZE_THREAD__
#define PT_RACES __attribute__((no_sanitize("thread")))
#else
#define PT_RACES
#endif

static inline int pt_double_words_are_atomic(void) {
    return __builtin_cpu_supports("avx") && (__builtin_cpu_is("intel") || __builtin_cpu_is("amd"));
}
PT_RACES static inline pt_double_word pt_double_word_load(const pt_double_word *pair) {
    pt_double_word_value value = *(const pt_whole_double_word *)pair;
    return (pt_double_word){value[0], value[1]};
}
PT_RACES static inline void pt_double_word_store(pt_double_word *pair, pt_double_word value) {
    *(pt_whole_double_word *)pair = (pt_double_word_value){value.low, value.high};
}
#else
static inline int pt_double_words_are_atomic(void) { return 0; }
static inline pt_double_word pt_double_word_load(const pt_double_word *pair) { return *pair; }
static inline void pt_double_word_store(pt_double_word *pair, pt_double_word value) { *pair = value; }
#endif

#endif
