"""Read the vocabulary and merges of a `tokenizer.json`, which are nearly all of its bytes.

This takes only the regular form that `tokenizers` writes. Anything else, damage included, is left
to the general reader, which also words the errors.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp

from .base.buffer cimport Buffer, buffer_append, buffer_free
from .base.compiler cimport prefetch


cdef enum:
    MAX_TOKENS = 1 << 22
    # Merges are looked up this many at a time, so that their cache misses overlap.
    BATCH_MERGES = 64


class Irregular(Exception):
    pass


cdef struct Slot:
    # `id` is one more than the token's, or 0 in an empty slot.
    uint32_t id
    uint32_t check


cdef struct Sought:
    uint64_t hash
    size_t start
    size_t size


cdef double powers_of_ten[309]
for _power in range(309):
    powers_of_ten[_power] = float(f"1e{_power}")


cdef inline uint64_t hash_of(const uint8_t* text, size_t size) noexcept:
    cdef uint64_t hash = size
    cdef size_t at
    for at in range(size):
        hash = (hash ^ text[at]) * 0x9E3779B97F4A7C15ULL
    return (hash ^ (hash >> 29)) * 0x9E3779B97F4A7C15ULL


@cython.final
@cython.internal
cdef class Reader:
    # `at` never passes the NUL that ends a bytes object, since no rule takes a NUL.
    cdef const uint8_t* at
    cdef const uint8_t* start
    # The tokens end to end, and where each one ends after a first 0.
    cdef Buffer blob, ends
    cdef Buffer scores, merges, text
    cdef Slot* slots
    cdef unsigned slot_bits
    # How many more occupied slots may be passed over, so that no choice of tokens is slow.
    cdef Py_ssize_t patience

    def __dealloc__(self):
        buffer_free(&self.blob)
        buffer_free(&self.ends)
        buffer_free(&self.scores)
        buffer_free(&self.merges)
        buffer_free(&self.text)
        free(self.slots)

    cdef inline uint8_t peek(self) noexcept:
        cdef const uint8_t* at = self.at
        while at[0] in b" \n\r\t":
            at += 1
        self.at = at
        return at[0]

    cdef inline bint takes(self, uint8_t byte) noexcept:
        cdef bint is_next = self.peek() == byte
        self.at += is_next
        return is_next

    cdef inline int expect(self, uint8_t byte) except -1:
        if not self.takes(byte):
            raise Irregular
        return 0

    cdef inline int goes_on(self, uint8_t closer) except -1:
        return self.takes(c",") or self.expect(closer)

    cdef int add(self, Buffer* buffer, const void* data, size_t size) except -1:
        if not buffer_append(buffer, data, size):
            raise MemoryError()
        return 0

    cdef int read_string(self, Buffer* out) except -1:
        cdef const uint8_t* at
        self.expect(c'"')
        while True:
            at = self.at
            while at[0] >= c" " and at[0] != c'"' and at[0] != c"\\":
                at += 1
            self.add(out, self.at, at - self.at)
            if at[0] < c" ":
                raise Irregular
            self.at = at + 1
            if at[0] == c'"':
                return 0
            self.read_escape(out)

    cdef int read_escape(self, Buffer* out) except -1:
        cdef const char* letters = b'"\\/bfnrt'
        cdef const char* meanings = b'"\\/\b\f\n\r\t'
        cdef size_t index
        for index in range(8):
            if self.at[0] == <uint8_t>letters[index]:
                self.at += 1
                return self.add(out, meanings + index, 1)
        cdef uint32_t code = self.read_code_unit(), low
        if 0xD800 <= code < 0xDC00 and self.at[0] == c"\\":
            self.at += 1
            low = self.read_code_unit() - 0xDC00
            code = 0x10000 + ((code - 0xD800) << 10) + low if low < 0x400 else code
        if 0xD800 <= code < 0xE000:
            raise Irregular
        cdef bytes encoded = chr(code).encode()
        return self.add(out, <const char*>encoded, len(encoded))

    cdef int read_code_unit(self) except -1:
        cdef int unit = 0, index
        cdef uint8_t digit
        if self.at[0] != c"u":
            raise Irregular
        for index in range(1, 5):
            digit = self.at[index]
            if c"0" <= digit <= c"9":
                unit = 16 * unit + digit - c"0"
            elif c"a" <= (digit | 0x20) <= c"f":
                unit = 16 * unit + (digit | 0x20) - c"a" + 10
            else:
                raise Irregular
        self.at += 5
        return unit

    cdef int read_digits(self, uint64_t* number) except -1:
        """Append at least one digit to `number`, and return how many there were."""
        cdef int count = 0
        while c"0" <= self.at[0] <= c"9":
            if number[0] >= 1_000_000_000_000_000_000ULL:
                raise Irregular
            number[0] = 10 * number[0] + self.at[0] - c"0"
            self.at += 1
            count += 1
        if count == 0:
            raise Irregular
        return count

    cdef int read_whole(self, uint64_t* number) except -1:
        cdef bint starts_with_zero = self.at[0] == c"0"
        number[0] = 0
        if self.read_digits(number) > 1 and starts_with_zero:
            raise Irregular
        return 0

    cdef int read_score(self) except -1:
        """As `tokenizers` does, round the digits to a double and then scale them."""
        cdef bint is_negative = self.takes(c"-"), is_small
        cdef uint64_t digits, exponent = 0
        cdef Py_ssize_t power = 0
        self.read_whole(&digits)
        if self.at[0] == c".":
            self.at += 1
            power -= self.read_digits(&digits)
        if self.at[0] in b"eE":
            is_small = self.at[1] == c"-"
            self.at += 1 + (self.at[1] in b"+-")
            self.read_digits(&exponent)
            exponent = min(exponent, <uint64_t>1000)
            power += -<Py_ssize_t>exponent if is_small else <Py_ssize_t>exponent
        if not -309 < power < 280:
            raise Irregular
        cdef double score = digits
        score = score * powers_of_ten[power] if power > 0 else score / powers_of_ten[-power]
        score = -score if is_negative else score
        return self.add(&self.scores, &score, sizeof(score))

    cdef int skip_value(self) except -1:
        """The general reader will check it."""
        cdef size_t depth = 0
        cdef uint8_t byte
        while True:
            byte = self.peek()
            if byte == 0:
                raise Irregular
            if depth == 0 and byte in b",]}":
                return 0
            if byte == c'"':
                self.text.size = 0
                self.read_string(&self.text)
            else:
                depth += (byte in b"[{") - (byte in b"]}")
                self.at += 1

    cdef bytes read_key(self):
        self.text.size = 0
        self.read_string(&self.text)
        self.expect(c":")
        self.peek()
        return PyBytes_FromStringAndSize(<const char*>self.text.data, self.text.size)

    cdef int read_vocabulary(self) except -1:
        """Tokens with their ids in order, or with their scores."""
        cdef uint32_t end = 0
        cdef uint64_t count = 0, id
        cdef bint has_scores = self.takes(c"[")
        if not has_scores:
            self.expect(c"{")
        self.add(&self.ends, &end, sizeof(end))
        while True:
            if has_scores:
                self.expect(c"[")
            self.read_string(&self.blob)
            end = self.blob.size
            self.add(&self.ends, &end, sizeof(end))
            self.expect(c"," if has_scores else c":")
            if has_scores:
                self.read_score()
                self.expect(c"]")
            else:
                self.peek()
                self.read_whole(&id)
            if count == MAX_TOKENS or (not has_scores and id != count):
                raise Irregular
            count += 1
            if not self.goes_on(c"]" if has_scores else c"}"):
                return 0 if has_scores else self.index_tokens(count)

    cdef Slot* slot_of(self, const uint8_t* text, size_t size, uint64_t hash) except NULL:
        """The token's slot, or the empty one where it would go."""
        cdef const uint32_t* ends = <const uint32_t*>self.ends.data
        cdef size_t place = hash >> (64 - self.slot_bits)
        cdef Slot* slot = self.slots + place
        self.patience += 4
        while slot.id and not (
            slot.check == <uint32_t>hash and ends[slot.id] - ends[slot.id - 1] == size
            and memcmp(self.blob.data + ends[slot.id - 1], text, size) == 0
        ):
            place = (place + 1) & ((<size_t>1 << self.slot_bits) - 1)
            slot = self.slots + place
            self.patience -= 1
            if self.patience < 0:
                raise Irregular
        return slot

    cdef int index_tokens(self, size_t count) except -1:
        cdef const uint32_t* ends = <const uint32_t*>self.ends.data
        cdef uint64_t hash
        cdef size_t id
        cdef Slot* slot
        self.slot_bits, self.patience = (<object>count).bit_length() + 1, 1000
        self.slots = <Slot*>calloc(<size_t>1 << self.slot_bits, sizeof(Slot))
        if self.slots == NULL:
            raise MemoryError()
        for id in range(count):
            hash = hash_of(self.blob.data + ends[id], ends[id + 1] - ends[id])
            slot = self.slot_of(self.blob.data + ends[id], ends[id + 1] - ends[id], hash)
            if slot.id:
                raise Irregular
            slot[0] = Slot(id + 1, hash)
        return 0

    cdef int read_merge(self, bint is_pair, Sought* sought) except -1:
        """Append its two tokens to `text`, and describe them and their join."""
        cdef size_t start = self.text.size, middle, at, spaces = 0
        if is_pair:
            self.expect(c"[")
            self.read_string(&self.text)
            middle = self.text.size
            self.expect(c",")
            self.read_string(&self.text)
            self.expect(c"]")
        else:
            self.read_string(&self.text)
            for at in range(start, self.text.size):
                if self.text.data[at] == c" ":
                    middle, spaces = at, spaces + 1
                else:
                    self.text.data[at - spaces] = self.text.data[at]
            self.text.size -= spaces
            if spaces != 1 or (
                self.text.size - start >= 8 and memcmp(self.text.data + start, b"#version", 8) == 0
            ):
                raise Irregular
        sought[0].start, sought[0].size = start, middle - start
        sought[1].start, sought[1].size = middle, self.text.size - middle
        sought[2].start, sought[2].size = start, self.text.size - start
        for at in range(3):
            sought[at].hash = hash_of(self.text.data + sought[at].start, sought[at].size)
            prefetch(self.slots + (sought[at].hash >> (64 - self.slot_bits)))
        return 0

    cdef int read_merges(self) except -1:
        cdef Sought sought[3 * BATCH_MERGES]
        cdef size_t count, index
        cdef uint32_t id
        self.expect(c"[")
        cdef bint is_pair = self.peek() == c"[", has_more = not self.takes(c"]")
        while has_more:
            self.text.size = count = 0
            while has_more and count < 3 * BATCH_MERGES:
                self.read_merge(is_pair, sought + count)
                count += 3
                has_more = self.goes_on(c"]")
            for index in range(count):
                id = self.slot_of(
                    self.text.data + sought[index].start, sought[index].size, sought[index].hash
                ).id
                if id == 0:
                    raise Irregular
                id -= 1
                self.add(&self.merges, &id, sizeof(id))
        return 0

    cdef list read_model(self):
        """Return the start and stop of each table that was read."""
        cdef list bounds = []
        self.expect(c"{")
        while True:
            key, start = self.read_key(), self.at - self.start
            if key == b"vocab" and not bounds:
                self.read_vocabulary()
            elif key == b"merges" and len(bounds) == 1 and self.slots != NULL:
                self.read_merges()
            elif key in (b"vocab", b"merges"):
                raise Irregular
            else:
                self.skip_value()
            if key in (b"vocab", b"merges"):
                bounds.append((start, self.at - self.start))
            if not self.goes_on(c"}"):
                return bounds

    cdef tuple spellings(self):
        cdef const uint32_t* ends = <const uint32_t*>self.ends.data
        cdef const char* blob = <const char*>self.blob.data
        cdef size_t id
        return tuple([
            PyUnicode_DecodeUTF8(blob + ends[id], ends[id + 1] - ends[id], NULL)
            for id in range(self.ends.size // sizeof(uint32_t) - 1)
        ])


cdef bytes bytes_of(const Buffer* buffer):
    return PyBytes_FromStringAndSize(<const char*>buffer.data, buffer.size)


def read_tables(bytes content not None):
    """Return None, or the JSON with null for those tables, and the spellings, scores and merges.

    The last two are the bytes of doubles and of uint32 triples, or None if the model has none.
    """
    cdef Reader reader = Reader()
    cdef list bounds = None
    reader.at = reader.start = content
    try:
        reader.expect(c"{")
        while True:
            if reader.read_key() != b"model":
                reader.skip_value()
            elif bounds is None:
                bounds = reader.read_model()
            else:
                return None
            if not reader.goes_on(c"}"):
                break
        if not bounds:
            return None
        spellings = reader.spellings()
    except (Irregular, UnicodeDecodeError):
        return None
    edges = [0, *[edge for pair in bounds for edge in pair], len(content)]
    return (
        b"null".join([content[start:stop] for start, stop in zip(edges[::2], edges[1::2])]),
        spellings,
        bytes_of(&reader.scores) if reader.scores.size else None,
        bytes_of(&reader.merges) if len(bounds) == 2 else None,
    )
