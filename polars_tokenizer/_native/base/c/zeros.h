/* Advice for a large block from calloc that is about to be written nearly all over. Huge pages
 * save most of its page faults. */
#ifndef PT_ZEROS_H
#define PT_ZEROS_H

#include "pages.h"

static inline void pt_will_fill(void *block, size_t size) {
#if defined(MADV_HUGEPAGE)
    uintptr_t start = pt_whole_huge_pages((uintptr_t)block);
    uintptr_t stop = ((uintptr_t)block + size) & ~(uintptr_t)(PT_HUGE_PAGE - 1);
    if (start < stop) madvise((void *)start, stop - start, MADV_HUGEPAGE);
#else
    (void)block, (void)size;
#endif
}

#endif
