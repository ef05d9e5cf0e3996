"""The engine that prepares text for another: it takes out added tokens and normalizes the rest.

A text is a run of *passages*, each followed by at most one added token. The inner engine sees every
passage as a text of its own.
"""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcmp, memset

from ..base.buffer cimport Buffer, buffer_append
from ..base.interrupts cimport should_stop, should_stop_at
from ..base.unicode cimport is_continuation
from ..engine.engine cimport (
    CONTINUES, MAX_TEXT_BYTES, Engine, EngineOwner, ScratchShape, Text, engine_locate,
    scratch_header,
)
from ..engine.lexicon cimport Lexicon, Words, words_longest, words_next_start
from ..engine.trie cimport NO_TOKEN
from ..normalize.nfc cimport Nfc, nfc_append, nfc_find, nfc_is_stable, nfc_weigh


cdef enum Prefix:
    NO_PREFIX
    # Before a text, even one that starts with an added token.
    TEXT_PREFIX
    # Before the passage at a text's start, or before each passage, if it is not empty.
    FIRST_PASSAGE_PREFIX
    PASSAGE_PREFIX


cdef enum:
    # The id of a word that is matched, and so hides what it overlaps, but stays text.
    SHADOW = 0x7FFFFFFE
    BATCH_PASSAGES = 1024
    BATCH_BYTES = 64 * 1024
    MAX_CHARACTER_BYTES = 4
    METASPACE_BYTES = 3


cdef struct Tables:
    const Engine* inner
    # NULL if there is no added token, or no NFC.
    const Words* added
    const void* nfc
    Prefix prefix
    bint prefixes_a_space
    # U+2581 is read as a space, since the vocabulary writes spaces that way.
    bint has_metaspace


cdef struct Passage:
    Text text
    # Where its normal form starts in `Scratch.normal`, or -1 if the text is already normal.
    Py_ssize_t normal_start
    size_t row
    uint32_t added_id
    uint32_t added_size


cdef struct Edit:
    # These bytes of a passage's normal form stand for its own up to `source_stop`.
    size_t start
    size_t stop
    size_t source_stop


cdef struct Scratch:
    Buffer normal
    Buffer ids
    Buffer work
    Buffer edits
    Passage passages[BATCH_PASSAGES]
    Text texts[BATCH_PASSAGES]
    uint32_t counts[BATCH_PASSAGES]


cdef inline bint is_metaspace(
    const Tables* tables, const uint8_t* text, size_t size
) noexcept nogil:
    return (
        tables.has_metaspace and size >= METASPACE_BYTES
        and memcmp(text, b"\xe2\x96\x81", METASPACE_BYTES) == 0
    )


cdef inline Passage passage_at(const Tables* tables, const Text* text, size_t start) noexcept nogil:
    cdef const Words* added = tables.added
    cdef size_t at = start if added != NULL else text.length, size
    cdef Passage passage
    while at < text.length:
        if not added.is_first[text.data[at]]:
            at = words_next_start(added, text.data, at, text.length)
            continue
        size = words_longest(added, text.data + at, text.length - at, &passage.added_id)
        if size and passage.added_id != SHADOW:
            passage.added_size = size
            break
        at += max(size, <size_t>1)
    else:
        passage.added_id, passage.added_size = NO_TOKEN, 0
    passage.text = Text(text.data + start, at - start, text.place == CONTINUES and start == 0)
    return passage


cdef inline bint needs_prefix(const Tables* tables, const Text* text, bint is_first) noexcept nogil:
    if tables.prefix == NO_PREFIX or text.place == CONTINUES:
        return False
    if tables.prefix == TEXT_PREFIX:
        return is_first
    return (
        text.length and (is_first or tables.prefix == PASSAGE_PREFIX)
        and (
            tables.prefixes_a_space
            or not (text.data[0] == c" " or is_metaspace(tables, text.data, text.length))
        )
    )


cdef inline bint find_change(
    const Tables* tables, const uint8_t* text, size_t size, size_t* start, size_t* stop
) noexcept nogil:
    cdef const uint8_t* found = text
    if tables.nfc != NULL:
        return nfc_find(tables.nfc, text, size, start, stop)
    while tables.has_metaspace:
        found = <const uint8_t*>memchr(found, 0xE2, text + size - found)
        if found == NULL:
            break
        if is_metaspace(tables, found, text + size - found):
            start[0], stop[0] = found - text, found - text + METASPACE_BYTES
            return True
        found += 1
    return False


cdef inline bint note_edit(Buffer* edits, size_t start, size_t stop, size_t source) noexcept nogil:
    cdef Edit edit = Edit(start, stop, source)
    return edits == NULL or buffer_append(edits, &edit, sizeof(edit))


cdef bint note_characters(
    const void* nfc, Buffer* edits, Text source, size_t source_start, Text normal, size_t start
) noexcept nogil:
    """Note a changed stretch as the shortest runs of characters that decompose to one length."""
    cdef size_t read = 0, written = 0, read_before = 0, written_before = 0
    cdef size_t read_parts = 0, written_parts = 0
    while read < source.length or written < normal.length:
        if written == normal.length or (read < source.length and read_parts <= written_parts):
            read += nfc_weigh(nfc, source.data + read, source.length - read, &read_parts)
        else:
            written += nfc_weigh(
                nfc, normal.data + written, normal.length - written, &written_parts
            )
        if read_parts != written_parts and (read < source.length or written < normal.length):
            continue
        if read - read_before != written - written_before or memcmp(
            source.data + read_before, normal.data + written_before, read - read_before
        ):
            if not note_edit(edits, start + written_before, start + written, source_start + read):
                return False
        read_before, written_before = read, written
    return True


cdef bint normalize(
    const Tables* tables, Scratch* scratch, Passage* passage, bint is_first, Buffer* edits
) noexcept nogil:
    """Append the passage to `scratch.normal` if it changes, and each change to any `edits`."""
    cdef const Text* text = &passage.text
    cdef Buffer* out = &scratch.normal
    cdef size_t base = out.size, done = 0, changes = 0, start, stop, before
    cdef const uint8_t* source
    passage.normal_start = -1
    if needs_prefix(tables, text, is_first):
        if not (buffer_append(out, b" ", 1) and note_edit(edits, 0, 1, 0)):
            return False
    while find_change(tables, text.data + done, text.length - done, &start, &stop):
        if not buffer_append(out, text.data + done, start):
            return False
        before, source = out.size, text.data + done + start
        if not (
            nfc_append(tables.nfc, source, stop - start, &scratch.work, out)
            if tables.nfc != NULL else buffer_append(out, b" ", 1)
        ):
            return False
        if edits != NULL and not (
            note_characters(
                tables.nfc, edits, Text(source, stop - start, False), done + start,
                Text(out.data + before, out.size - before, False), before - base,
            )
            if tables.nfc != NULL else note_edit(edits, before - base, out.size - base, done + stop)
        ):
            return False
        done += stop
        changes += 1
        if should_stop_at(changes):
            return False
    if out.size == base:
        return True
    passage.normal_start = base
    if not buffer_append(out, text.data + done, text.length - done):
        return False
    passage.text.length = out.size - base
    return out.size - base <= MAX_TEXT_BYTES


cdef inline Text normal_text(const Scratch* scratch, const Passage* passage) noexcept nogil:
    if passage.normal_start < 0:
        return passage.text
    return Text(scratch.normal.data + passage.normal_start, passage.text.length, False)


cdef bint finish_batch(
    const Tables* tables, Scratch* scratch, size_t size, uint32_t* counts, Buffer* ids
) noexcept nogil:
    cdef const Passage* passage
    cdef size_t index, taken = 0, byte_count
    cdef bint interleaves = False
    for index in range(size):
        scratch.texts[index] = normal_text(scratch, &scratch.passages[index])
        interleaves |= ids != NULL and scratch.passages[index].added_size != 0
    scratch.ids.size = 0
    if not tables.inner.tokenize(
        tables.inner, scratch_header(scratch).inner, scratch.texts, size, scratch.counts,
        &scratch.ids if interleaves else ids,
    ):
        return False
    for index in range(size):
        passage = &scratch.passages[index]
        counts[passage.row] += scratch.counts[index] + (passage.added_size != 0)
        if interleaves:
            byte_count = scratch.counts[index] * sizeof(uint32_t)
            if byte_count and not buffer_append(ids, scratch.ids.data + taken, byte_count):
                return False
            if passage.added_size and not buffer_append(ids, &passage.added_id, sizeof(uint32_t)):
                return False
            taken += byte_count
    scratch.normal.size = 0
    return True


cdef bint tokenize(
    const Engine* engine, void* worker, const Text* texts, size_t text_count,
    uint32_t* counts, Buffer* ids,
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>engine.tables
    cdef Scratch* scratch = <Scratch*>worker
    cdef Passage* passage
    cdef size_t size = 0, row, start, stop
    cdef bint ok = True
    scratch.normal.size = 0
    for row in range(text_count):
        counts[row] = start = 0
        while ok and start < texts[row].length:
            passage = &scratch.passages[size]
            passage[0] = passage_at(tables, &texts[row], start)
            passage.row = row
            stop = start + passage.text.length + passage.added_size
            ok = normalize(tables, scratch, passage, start == 0, NULL)
            start = stop
            size += 1
            if size == BATCH_PASSAGES or scratch.normal.size >= BATCH_BYTES:
                ok = ok and finish_batch(tables, scratch, size, counts, ids) and not should_stop()
                size = 0
    ok = ok and finish_batch(tables, scratch, size, counts, ids)
    return ok


cdef void map_to_source(
    const Buffer* edits, size_t base, uint32_t* ends, size_t count
) noexcept nogil:
    """Turn ends in a normal form into ends in the text. One inside an edit moves to its end."""
    cdef const Edit* edit = <const Edit*>edits.data
    cdef size_t left = edits.size // sizeof(Edit), normal = 0, source = 0, index
    for index in range(count):
        while left and edit.start < ends[index]:
            normal, source = edit.stop, edit.source_stop
            edit += 1
            left -= 1
        ends[index] = base + source + max(<size_t>ends[index], normal) - normal


cdef bint locate(
    const Engine* engine, void* worker, const Text* text, const uint32_t* ids, size_t count,
    uint32_t* ends,
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>engine.tables
    cdef Scratch* scratch = <Scratch*>worker
    cdef size_t start = 0, done = 0, stop, index
    cdef uint32_t inner_count = count
    cdef Passage passage
    cdef Text normal
    while start < text.length:
        passage = passage_at(tables, text, start)
        stop = start + passage.text.length + passage.added_size
        scratch.normal.size = scratch.edits.size = scratch.ids.size = 0
        if not normalize(tables, scratch, &passage, start == 0, &scratch.edits):
            return False
        normal = normal_text(scratch, &passage)
        # Merging can make an added token's id too, so the ids don't show where a passage ends.
        inner_count = count - done
        if passage.added_size and not tables.inner.tokenize(
            tables.inner, scratch_header(scratch).inner, &normal, 1, &inner_count, &scratch.ids
        ):
            return False
        # With broken UTF-8, a text that was shared among threads can have had other tokens.
        inner_count = min(<size_t>inner_count, count - done)
        if not engine_locate(
            tables.inner, scratch_header(scratch).inner, &normal, ids + done, inner_count,
            ends + done,
        ):
            return False
        map_to_source(&scratch.edits, start, ends + done, inner_count)
        done += inner_count
        if passage.added_size and done < count:
            ends[done] = stop
            done += 1
        start = stop
    for index in range(done, count):
        ends[index] = text.length
    return True


cdef inline bint is_stable(const Tables* tables, const Text* text, size_t at) noexcept nogil:
    cdef size_t size = text.length - at
    if size and tables.nfc != NULL:
        return nfc_is_stable(tables.nfc, text.data + at, size)
    return not is_metaspace(tables, text.data + at, size)


cdef bint is_untouched(const Tables* tables, const Text* text, size_t at) noexcept nogil:
    """Whether the characters on both sides of `at` reach the inner engine as they are."""
    cdef size_t before = at - 1, after = at + 1, start, size
    cdef uint32_t id
    while before and at - before < MAX_CHARACTER_BYTES and is_continuation(text.data[before]):
        before -= 1
    while after < text.length and is_continuation(text.data[after]):
        after += 1
    if not (
        is_stable(tables, text, before) and is_stable(tables, text, at)
        and is_stable(tables, text, after)
    ):
        return False
    if tables.added != NULL:
        for start in range(at - min(at, tables.added.trie.longest), at + 1):
            if tables.added.is_first[text.data[start]]:
                size = words_longest(tables.added, text.data + start, text.length - start, &id)
                if size and start + size >= at:
                    return False
    return True


cdef size_t restart(
    const Engine* engine, const Text* text, size_t start, size_t stop
) noexcept nogil:
    cdef const Tables* tables = <const Tables*>engine.tables
    while start < stop:
        start = tables.inner.restart(tables.inner, text, start, stop)
        if start < stop and is_untouched(tables, text, start):
            return start
        start = stop if should_stop_at(start) else start + 1
    return stop


PREFIXES = {
    None: NO_PREFIX,
    "text": TEXT_PREFIX,
    "first passage": FIRST_PASSAGE_PREFIX,
    "passage": PASSAGE_PREFIX,
}
SHADOW_ID = SHADOW


cdef class PipelineEngine(EngineOwner):
    """An engine with added tokens, a space before text, and NFC or U+2581 for spaces.

    `added` gives SHADOW_ID to a word that is matched but stays text. `prefix` is a key of PREFIXES;
    unless `prefixes_a_space`, a passage that starts with a space gets none. With
    `drops_first_space`, decoding takes one space off a text's start.
    """

    cdef Tables tables
    cdef tuple parts

    def __cinit__(
        self, EngineOwner inner not None, *, Lexicon added=None, Nfc nfc=None, prefix=None,
        bint prefixes_a_space=False, bint has_metaspace=False, bint drops_first_space=False,
    ):
        if nfc is not None and has_metaspace:
            raise ValueError("NFC together with U+2581 for spaces is not supported")
        self.parts = (inner, added, nfc)
        memset(&self.tables, 0, sizeof(Tables))
        self.tables.inner = &inner.engine
        if added is not None:
            self.tables.added = &added.words
        if nfc is not None:
            self.tables.nfc = nfc.tables
        self.tables.prefix = PREFIXES[prefix]
        self.tables.prefixes_a_space = prefixes_a_space
        self.tables.has_metaspace = has_metaspace

        self.engine.vocabulary = inner.engine.vocabulary
        self.engine.drops_first_space = drops_first_space
        self.engine.reorders = nfc is not None
        self.engine.tables = &self.tables
        self.engine.tokenize = tokenize
        self.engine.locate = locate
        self.engine.restart = restart
        self.engine.restart_reach = inner.engine.restart_reach
        self.engine.scratch = ScratchShape(sizeof(Scratch), 4, NULL, NULL)
        self.engine.inner = &inner.engine
