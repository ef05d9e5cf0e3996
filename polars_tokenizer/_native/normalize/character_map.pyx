"""The normalizer that replaces each character by a string, whatever is around it."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memset

from ..base.buffer cimport Buffer, buffer_append, buffer_empty, buffer_free, buffer_reserve
from ..base.interrupts cimport STEPS_PER_LOOK, should_stop
from ..base.unicode cimport CODE_POINTS
from ..engine.engine cimport HEAD, Text
from .form_tables cimport TABLE_SIZE, Form, form_append, form_decomposes
from .normalizer cimport CHANGED, FAILED, UNCHANGED, Normalizer, NormalizerOwner, Outcome, note_edit
from .rewriting cimport check_normal_size, read_character, write_character


cdef enum:
    BLOCK_SIZE = 256
    BLOCKS = CODE_POINTS // BLOCK_SIZE
    # An *entry* is 0 for a character that stays. Any other has its string's size in SIZE, and the
    # string's offset in the blob, which is never 0, from bit OFFSET_SHIFT on.
    SIZE = 0x7F
    # The string ends with a combining mark that can trade places with the next.
    MOVES = 0x80
    OFFSET_SHIFT = 8
    MAX_BLOB_BYTES = 1 << 23
    # This many bytes may be read from the start of any string.
    PADDING = 16
    NOT_ASCII = 0xFF
    MAX_STAGES = 3

cdef uint32_t[BLOCK_SIZE] empty_block


cdef struct Tables:
    uint32_t* blocks[BLOCKS]
    Buffer blob
    # What a byte becomes if it and its string are one ASCII character each, or else NOT_ASCII.
    uint8_t ascii[256]
    # What gives the normal form of a run of characters that can trade places.
    const Normalizer* stages[MAX_STAGES]


cdef inline uint32_t entry_of(const Tables* tables, uint32_t code) noexcept nogil:
    return tables.blocks[code // BLOCK_SIZE][code % BLOCK_SIZE]


cdef inline const uint8_t* string_of(const Tables* tables, uint32_t entry) noexcept nogil:
    return tables.blob.data + (entry >> OFFSET_SHIFT)


cdef inline size_t next_change(
    const Tables* tables, const uint8_t* text, size_t at, size_t size
) noexcept nogil:
    cdef uint32_t code
    cdef size_t end
    while at < size:
        if text[at] < 0x80 and tables.ascii[text[at]] == text[at]:
            at += 1
            continue
        end = read_character(text, at, size, &code)
        if entry_of(tables, code):
            break
        at = end
    return at


cdef size_t end_of_marks(
    const Tables* tables, const uint8_t* text, size_t at, size_t size
) noexcept nogil:
    """Where the last mark ends of those that follow `at` with only deleted characters between."""
    cdef size_t end = at
    cdef uint32_t code, entry
    while at < size:
        at = read_character(text, at, size, &code)
        entry = entry_of(tables, code)
        if entry & MOVES:
            end = at
        elif entry == 0 or entry & SIZE:
            break
    return end


cdef bint append_by_stages(
    const Tables* tables, Text text, Buffer* work, Buffer* out
) noexcept nogil:
    cdef Buffer forms[MAX_STAGES]
    cdef Outcome outcome = UNCHANGED
    cdef size_t index
    memset(forms, 0, sizeof(forms))
    for index in range(MAX_STAGES):
        if text.length and outcome != FAILED:
            outcome = tables.stages[index].rewrite(
                tables.stages[index], &text, work, &forms[index], NULL
            )
            if outcome == CHANGED:
                text = Text(forms[index].data, forms[index].size, HEAD)
    cdef bint ok = outcome != FAILED and buffer_append(out, text.data, text.length)
    for index in range(MAX_STAGES):
        buffer_free(&forms[index])
    return ok


cdef Outcome rewrite(
    const Normalizer* normalizer, const Text* text, Buffer* work, Buffer* out, Buffer* edits
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>normalizer.tables
    cdef const uint8_t* data = text.data
    cdef size_t size = text.length, base = out.size, stop, end, marks_end, start, index
    cdef size_t at = next_change(tables, data, 0, size)
    cdef uint32_t code, entry
    cdef uint8_t* to
    cdef uint8_t byte
    if at == size:
        return UNCHANGED
    # From here on, `out` always has room for the rest of the text as it is.
    if not (buffer_reserve(out, size) and buffer_append(out, data, at)):
        return FAILED
    while at < size:
        stop, to = min(size, at + STEPS_PER_LOOK), out.data + out.size
        while at < stop:
            byte = tables.ascii[data[at]]
            if byte != NOT_ASCII and (edits == NULL or byte == data[at]):
                to[0] = byte
                to += 1
                at += 1
                continue
            end = read_character(data, at, size, &code)
            entry = entry_of(tables, code)
            if entry == 0:
                if size - at >= 4:
                    memcpy(to, data + at, 4)
                else:
                    for index in range(end - at):
                        to[index] = data[at + index]
                to += end - at
                at = end
                continue
            start = out.size = to - out.data
            marks_end = end_of_marks(tables, data, end, size) if entry & MOVES else end
            if marks_end > end:
                end = marks_end
                if not (
                    append_by_stages(tables, Text(data + at, end - at, HEAD), work, out)
                    and buffer_reserve(out, size - end)
                ):
                    return FAILED
            else:
                if not buffer_reserve(out, size - end + SIZE):
                    return FAILED
                if entry & SIZE <= PADDING:
                    memcpy(out.data + start, string_of(tables, entry), PADDING)
                else:
                    memcpy(out.data + start, string_of(tables, entry), entry & SIZE)
                out.size += entry & SIZE
            if not note_edit(edits, start - base, out.size - base, at, end):
                return FAILED
            at, to = end, out.data + out.size
        out.size = to - out.data
        if not check_normal_size(out.size - base) or (at < size and should_stop()):
            return FAILED
    return CHANGED


cdef bint leaves_alone(
    const Normalizer* normalizer, const Text* text, size_t start, size_t stop
) noexcept nogil:
    return next_change(<const Tables*>normalizer.tables, text.data, start, stop) == stop


@cython.final
cdef class CharacterMap(NormalizerOwner):
    """In each run `(first, last, parts)` of code points, a character joins the parts.

    Raises OverflowError if a string is longer than 127 bytes, or all of them exceed 8 MB.
    """

    cdef Tables tables
    cdef tuple stages

    def __cinit__(self, runs=()):
        cdef uint32_t code, first, last
        for code in range(BLOCKS):
            self.tables.blocks[code] = empty_block
        for code in range(256):
            self.tables.ascii[code] = code if code < 0x80 else NOT_ASCII
        self.extend(b"", 1)
        self.normalizer.tables = &self.tables
        self.normalizer.rewrite = rewrite
        self.normalizer.leaves_alone = leaves_alone
        for first, last, parts in runs:
            if last >= CODE_POINTS:
                raise ValueError(f"{last} is not a code point")
            self.add_run(first, last, [part.encode() for part in parts])

    def __dealloc__(self):
        cdef size_t block
        for block in range(BLOCKS):
            if self.tables.blocks[block] != empty_block:
                free(self.tables.blocks[block])
        buffer_free(&self.tables.blob)

    cdef inline int extend(self, const uint8_t* data, size_t size) except -1:
        if self.tables.blob.size + size > MAX_BLOB_BYTES:
            raise OverflowError("the character map is too large")
        if not buffer_reserve(&self.tables.blob, size + PADDING):
            raise MemoryError()
        buffer_append(&self.tables.blob, data, size)
        return 0

    cdef inline uint32_t entry_from(self, size_t start) except 0:
        """The entry for the blob's end, from `start` on."""
        if self.tables.blob.size - start > SIZE:
            raise OverflowError("a character's replacement is too long")
        return start << OFFSET_SHIFT | self.tables.blob.size - start

    cdef inline int put(self, uint32_t code, uint32_t entry) except -1:
        cdef uint32_t* block = self.tables.blocks[code // BLOCK_SIZE]
        if block == empty_block:
            block = <uint32_t*>calloc(BLOCK_SIZE, sizeof(uint32_t))
            if block == NULL:
                raise MemoryError()
            self.tables.blocks[code // BLOCK_SIZE] = block
        block[code % BLOCK_SIZE] = entry
        if code < 0x80:
            self.tables.ascii[code] = (
                string_of(&self.tables, entry)[0] if entry & SIZE == 1 else NOT_ASCII
            )
        self.normalizer.leaves_gaps |= entry & SIZE == 0
        return 0

    cdef int add_run(self, uint32_t first, uint32_t last, list parts) except -1:
        cdef bytes before = parts[0], after = parts[len(parts) - 1]
        cdef bint keeps = len(parts) > 1
        cdef uint8_t encoded[4]
        cdef uint32_t code, entry = 0
        cdef size_t start, before_size = len(before), after_size = len(after)
        cdef const uint8_t* before_data = before
        cdef const uint8_t* after_data = after
        for code in range(first, last + 1):
            if keeps or code == first:
                start = self.tables.blob.size
                self.extend(before_data, before_size)
                if keeps:
                    self.extend(encoded, write_character(code, encoded))
                    self.extend(after_data, after_size)
                entry = self.entry_from(start)
            self.put(code, entry)
        return 0

    cdef uint32_t add_mapped(self, const Tables* tables, const uint8_t* text, size_t size) except 0:
        cdef size_t start = self.tables.blob.size, at = 0, end
        cdef uint32_t code, entry
        while at < size:
            end = read_character(text, at, size, &code)
            entry = entry_of(tables, code)
            if entry:
                self.extend(string_of(tables, entry), entry & SIZE)
            else:
                self.extend(text + at, end - at)
            at = end
        return self.entry_from(start)

    def then(self, CharacterMap other not None):
        """Return the map that does what this one does and then the other."""
        cdef CharacterMap both = CharacterMap()
        cdef const Tables* first = &self.tables
        cdef const Tables* second = &other.tables
        cdef uint32_t block, code, entry, size
        cdef uint32_t second_shift = first.blob.size << OFFSET_SHIFT
        cdef const uint8_t* string
        cdef uint8_t encoded[4]
        both.extend(first.blob.data + 1, first.blob.size - 1)
        both.extend(second.blob.data, second.blob.size)
        for block in range(BLOCKS):
            if first.blocks[block] == empty_block and second.blocks[block] == empty_block:
                continue
            for code in range(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE):
                entry = entry_of(first, code)
                if entry == 0:
                    if entry_of(second, code):
                        both.put(code, entry_of(second, code) + second_shift)
                    continue
                string, size = string_of(first, entry), entry & SIZE
                if next_change(second, string, 0, size) < size:
                    entry = both.add_mapped(second, string, size)
                    string, size = string_of(&both.tables, entry), entry & SIZE
                    if size == write_character(code, encoded) and not memcmp(string, encoded, size):
                        continue
                both.put(code, entry)
        return both

    def order_marks(self, list marks not None, tuple stages not None):
        """Finish building: where two of `marks` meet, run the three `stages` instead."""
        cdef uint32_t code, entry
        cdef uint8_t encoded[4]
        cdef size_t index
        if len(stages) != MAX_STAGES:
            raise ValueError(f"there must be {MAX_STAGES} stages")
        self.stages = stages
        for index in range(MAX_STAGES):
            self.tables.stages[index] = &(<NormalizerOwner?>stages[index]).normalizer
        for code in marks:
            entry = entry_of(&self.tables, code) or self.add_mapped(
                &self.tables, encoded, write_character(code, encoded)
            )
            self.put(code, entry | MOVES)
        self.normalizer.reorders = True


def decompositions():
    """Return the map of each character to its own NFD."""
    cdef CharacterMap result = CharacterMap()
    cdef Form form = Form("NFD")
    cdef Buffer work = buffer_empty(), out = buffer_empty()
    cdef uint8_t encoded[4]
    cdef uint32_t code
    cdef size_t start, size
    try:
        for code in range(TABLE_SIZE):
            if form_decomposes(form.tables, code):
                start, out.size = result.tables.blob.size, 0
                size = write_character(code, encoded)
                if not form_append(form.tables, encoded, size, &work, &out):
                    raise MemoryError()
                result.extend(out.data, out.size)
                result.put(code, result.entry_from(start))
    finally:
        buffer_free(&work)
        buffer_free(&out)
    return result
