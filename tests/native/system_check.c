/* Checks the shims for threads, atomics, pairs, pages and bits. It is also what MinGW compiles. */
#include <stdio.h>

#include "compiler.h"
#include "pages.h"
#include "double_word.h"
#include "threads.h"

enum { THREADS = 4, ADDITIONS = 100000, TABLE_BYTES = 3 << 20 };

static int64_t shared_total;
static PT_THREAD_LOCAL int64_t own_total;

static void add_up(void *result) {
    for (int i = 0; i < ADDITIONS; i++, own_total++) pt_atomic_add(&shared_total, 1);
    *(int64_t *)result = own_total;
}

static void do_nothing(void) {}

static int threads_work(void) {
    pt_thread threads[THREADS];
    int64_t results[THREADS];
    for (int i = 0; i < THREADS; i++) {
        threads[i].function = add_up;
        threads[i].argument = &results[i];
        if (!pt_thread_start(&threads[i])) return 0;
    }
    int right = pt_after_fork(do_nothing);
    for (int i = 0; i < THREADS; i++) {
        pt_thread_join(&threads[i]);
        right &= results[i] == ADDITIONS;
    }
    return right && own_total == 0 && pt_atomic_load(&shared_total) == THREADS * ADDITIONS;
}

static int atomics_work(void) {
    int64_t large = (int64_t)1 << 40, cell = 1;
    return pt_atomic_exchange(&cell, large) == 1 && !pt_atomic_replace(&cell, 0, 2) &&
           pt_atomic_replace(&cell, large, 3) && pt_atomic_add(&cell, 1) == 3 && cell == 4;
}

static _Alignas(16) pt_double_word shared_pair;

/* Every pair that is stored has equal words, so unequal ones are parts of two stores. */
static void race_on_pair(void *torn) {
    for (uint64_t i = 0; i < 100 * ADDITIONS; i++) {
        pt_double_word seen = pt_double_word_load(&shared_pair);
        *(int *)torn |= seen.low != seen.high;
        pt_double_word_store(&shared_pair, (pt_double_word){i, i});
    }
}

static int pairs_stay_whole(void) {
    if (!pt_double_words_are_atomic()) return 1;
    int torn[2] = {0, 0};
    pt_thread other = {.function = race_on_pair, .argument = &torn[0]};
    if (!pt_thread_start(&other)) return 0;
    race_on_pair(&torn[1]);
    pt_thread_join(&other);
    return !torn[0] && !torn[1];
}

static int pages_are_zeroed(void) {
    uint8_t *table = pt_pages_new(TABLE_BYTES);
    if (!table) return 0;
    pt_prefetch(table);
    uint64_t seen = 0;
    for (size_t at = 0; at < TABLE_BYTES; at += 8) seen |= pt_load64(table + at);
    memset(table, 1, TABLE_BYTES);
    pt_pages_free(table, TABLE_BYTES);
    return seen == 0;
}

static int bits_are_found(void) {
    for (unsigned bit = 0; bit < 64; bit++)
        if (pt_lowest_bit(UINT64_MAX << bit) != bit || pt_highest_bit(UINT64_MAX >> bit) != 63 - bit)
            return 0;
    return 1;
}

int main(void) {
    if (!threads_work()) return puts("threads are wrong"), 1;
    if (!atomics_work()) return puts("atomics are wrong"), 1;
    if (!pairs_stay_whole()) return puts("pairs are torn"), 1;
    if (!pages_are_zeroed()) return puts("pages are wrong"), 1;
    if (!bits_are_found()) return puts("bit scans are wrong"), 1;
    puts("threads, atomics, pairs, pages and bit scans work");
    return 0;
}
