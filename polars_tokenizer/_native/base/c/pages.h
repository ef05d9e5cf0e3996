/* Zeroed memory for large tables that are read at random. Pages are committed on first touch, and
 * are huge where the system allows, which saves a TLB miss on nearly every probe. */
#ifndef PT_PAGES_H
#define PT_PAGES_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32)
#include "win32.h"
static inline void *pt_pages_new(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}
static inline void pt_pages_free(void *pages, size_t size) {
    (void)size;
    if (pages) VirtualFree(pages, 0, MEM_RELEASE);
}
#else
#include <sys/mman.h>
#define PT_HUGE_PAGE ((size_t)2 << 20)

static inline size_t pt_whole_huge_pages(size_t size) {
    return (size + PT_HUGE_PAGE - 1) & ~(PT_HUGE_PAGE - 1);
}

/* Maps one huge page too many, and gives back what lies outside the aligned part. */
static inline void *pt_pages_new(size_t size) {
    size = pt_whole_huge_pages(size);
    char *mapping = (char *)mmap(NULL, size + PT_HUGE_PAGE, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANON, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    size_t before = pt_whole_huge_pages((uintptr_t)mapping) - (uintptr_t)mapping;
    if (before) munmap(mapping, before);
    munmap(mapping + before + size, PT_HUGE_PAGE - before);
#if defined(MADV_HUGEPAGE)
    madvise(mapping + before, size, MADV_HUGEPAGE);
#endif
    return mapping + before;
}
static inline void pt_pages_free(void *pages, size_t size) {
    if (pages) munmap(pages, pt_whole_huge_pages(size));
}
#endif

#endif
