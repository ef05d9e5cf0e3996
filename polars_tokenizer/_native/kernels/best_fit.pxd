# Best-fit decreasing: from the largest item down, each goes to the fullest batch that has room.
#
# Items only shrink, so a batch that has room for one has room for all later ones until it gets one.
# Such batches lie on a stack, the fullest on top. The others wait in a heap, the roomiest first.

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ..base.buffer cimport Buffer, buffer_append, buffer_empty, buffer_free
from ..base.interrupts cimport should_stop_at


cdef struct Batch:
    int64_t room
    uint32_t id
    uint32_t rows


cdef inline bint _heap_push(Buffer* heap, Batch batch) noexcept nogil:
    cdef size_t at = heap.size // sizeof(Batch)
    if not buffer_append(heap, &batch, sizeof(batch)):
        return False
    cdef Batch* batches = <Batch*>heap.data
    while at and batches[(at - 1) // 2].room < batch.room:
        batches[at] = batches[(at - 1) // 2]
        at = (at - 1) // 2
    batches[at] = batch
    return True


cdef inline Batch _heap_pop(Buffer* heap) noexcept nogil:
    heap.size -= sizeof(Batch)
    cdef Batch* batches = <Batch*>heap.data
    cdef size_t count = heap.size // sizeof(Batch), at = 0, child = 1
    cdef Batch top = batches[0], last = batches[count]
    while child < count:
        child += child + 1 < count and batches[child + 1].room > batches[child].room
        if batches[child].room <= last.room:
            break
        batches[at] = batches[child]
        at, child = child, 2 * child + 1
    batches[at] = last
    return top


cdef inline bint sort_largest_first(uint64_t* items, size_t count) noexcept nogil:
    """An item is its size << 32 | its row. The sort is stable, a byte of the size at a time."""
    cdef uint64_t* spare = <uint64_t*>malloc((count + 1) * sizeof(uint64_t))
    cdef size_t places[257]
    cdef size_t index, digit, shift
    if spare == NULL:
        return False
    # An even number of passes ends in `items`.
    for shift in range(32, 64, 8):
        memset(places, 0, sizeof(places))
        for index in range(count):
            places[256 - ((items[index] >> shift) & 0xFF)] += 1
        for digit in range(256):
            places[digit + 1] += places[digit]
        for index in range(count):
            digit = 255 - ((items[index] >> shift) & 0xFF)
            spare[places[digit]] = items[index]
            places[digit] += 1
        items, spare = spare, items
    free(spare)
    return True


cdef inline bint fit_best(
    const uint64_t* items, size_t count, int64_t capacity, int64_t max_rows, uint32_t* ids
) noexcept nogil:
    """Write the batch of each sorted item at its row. False when out of memory or told to stop."""
    cdef Buffer stack = buffer_empty(), heap = buffer_empty()
    cdef uint32_t opened = 0
    cdef int64_t size
    cdef size_t index
    cdef Batch batch
    cdef bint ok = True
    for index in range(count):
        size = items[index] >> 32
        while ok and heap.size and (<Batch*>heap.data).room >= size:
            batch = _heap_pop(&heap)
            ok = buffer_append(&stack, &batch, sizeof(batch))
        if stack.size:
            stack.size -= sizeof(Batch)
            batch = (<Batch*>(stack.data + stack.size))[0]
        else:
            batch = Batch(capacity, opened, 0)
            opened += 1
        ids[<uint32_t>items[index]] = batch.id
        batch.room -= size
        batch.rows += 1
        if ok and batch.rows < max_rows:
            if batch.room >= size:
                ok = buffer_append(&stack, &batch, sizeof(batch))
            else:
                ok = _heap_push(&heap, batch)
        if not ok or should_stop_at(index):
            ok = False
            break
    buffer_free(&stack)
    buffer_free(&heap)
    return ok
