# A first-in first-out cache of whole texts' counts. It borrows the texts, so it lasts for one call.
#
# Entries are numbered from 1 as they arrive and live in a ring. Each links to the previous entry
# of its bucket. Nothing is ever unlinked: an entry is gone once `capacity` newer ones exist.

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memset

from ..base.buffer cimport Buffer, buffer_reserve
from ..base.compiler cimport load64
from ..engine.engine cimport Text


cdef enum:
    # A lookup gives up after this many entries, so colliding texts cannot make it slow.
    LONGEST_CHAIN = 8


cdef struct CacheEntry:
    const uint8_t* data
    uint64_t hash
    uint64_t previous
    uint32_t length
    uint32_t count


cdef struct ValueCache:
    uint64_t capacity
    uint64_t newest
    # The ring's size and the number of buckets are powers of two.
    uint64_t ring_mask
    uint64_t bucket_mask
    CacheEntry* ring
    uint64_t* buckets


cdef inline ValueCache* cache_in(Buffer* memory, size_t capacity) noexcept nogil:
    """The cache that lives in `memory`, which is empty at first. NULL means out of memory."""
    cdef size_t ring_size = 1, size
    cdef ValueCache* cache
    if memory.size == 0:
        while ring_size < capacity:
            ring_size *= 2
        size = sizeof(ValueCache) + ring_size * (sizeof(CacheEntry) + 2 * sizeof(uint64_t))
        if not buffer_reserve(memory, size):
            return NULL
        memory.size = size
        cache = <ValueCache*>memory.data
        cache[0] = ValueCache(capacity, 0, ring_size - 1, 2 * ring_size - 1, NULL, NULL)
        cache.ring = <CacheEntry*>(cache + 1)
        cache.buckets = <uint64_t*>(cache.ring + ring_size)
        memset(cache.buckets, 0, 2 * ring_size * sizeof(uint64_t))
    return <ValueCache*>memory.data


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)


cdef inline uint64_t text_hash(const Text* text) noexcept nogil:
    cdef uint64_t even = text.length, odd = 0
    cdef size_t at = 0
    if text.length < 8:
        for at in range(text.length):
            odd = odd << 8 | text.data[at]
    else:
        while at + 16 < text.length:
            even = mix(even, load64(text.data + at))
            odd = mix(odd, load64(text.data + at + 8))
            at += 16
        even = mix(even, load64(text.data + min(at, <size_t>text.length - 8)))
        odd = mix(odd, load64(text.data + text.length - 8))
    return mix(mix(even, 0), odd)


cdef inline CacheEntry* cache_entry(const ValueCache* cache, uint64_t number) noexcept nogil:
    return &cache.ring[number & cache.ring_mask]


cdef inline uint64_t cache_find_or_add(ValueCache* cache, const Text* text) noexcept nogil:
    """Return the number of the text's entry. The caller sets a new entry's count."""
    cdef uint64_t hash = text_hash(text)
    cdef uint64_t* bucket = &cache.buckets[hash & cache.bucket_mask]
    cdef uint64_t number = bucket[0]
    cdef const CacheEntry* entry
    cdef int _step
    for _step in range(LONGEST_CHAIN):
        if number == 0 or number + cache.capacity <= cache.newest:
            break
        entry = cache_entry(cache, number)
        if (
            entry.hash == hash
            and entry.length == text.length
            and memcmp(entry.data, text.data, text.length) == 0
        ):
            return number
        number = entry.previous
    cache.newest += 1
    cache_entry(cache, cache.newest)[0] = CacheEntry(text.data, hash, bucket[0], text.length, 0)
    bucket[0] = cache.newest
    return cache.newest
