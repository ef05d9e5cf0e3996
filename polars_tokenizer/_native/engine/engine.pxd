# The contract between engines and everything above them. Kernels are written against `Engine`
# and know no algorithm; engines know nothing of Arrow or threads.

from libc.stdint cimport int64_t, uint8_t, uint32_t

from ..base.buffer cimport Buffer


cdef enum:
    # The longest text, so that counts and offsets fit 32 bits.
    MAX_TEXT_BYTES = 0x7FFFFFFF
    # This many bytes may be read from the start of any token in a `Vocabulary`.
    VOCABULARY_PADDING = 16


cdef struct Text:
    # Borrowed. No byte after the end may be read.
    const uint8_t* data
    uint32_t length
    # A `Place`, or HEAD plus the number of leading bytes that come from the row's first character.
    uint32_t place


cdef enum Place:
    # A whole row, or its part before a restart.
    ROW_START = 0
    # The part of a longer text that follows a restart.
    CONTINUES = 1
    # A text that an earlier stage made or cut out.
    HEAD = 2


cdef struct Range:
    uint32_t start
    uint32_t stop


cdef struct Vocabulary:
    # Id i decodes to blob[offsets[i]:offsets[i + 1]]. An id without bytes is not in use.
    const uint8_t* blob
    const uint32_t* offsets
    uint32_t size


cdef struct ScratchShape:
    # Scratch starts as `size` zeros. Its first fields are `buffer_count` buffers, which are freed
    # with it, and between tasks if they have grown large.
    size_t size
    size_t buffer_count
    # NULL, or what else starts and ends it. `open` returns false when out of memory, and `close`
    # follows even then. An engine's tables may be gone by the time of `close`.
    bint (*open)(const Engine* engine, void* scratch) noexcept nogil
    void (*close)(void* scratch) noexcept nogil


cdef struct ScratchHeader:
    # It lies before the scratch itself.
    ScratchShape shape
    void* inner
    void* padding


cdef struct Engine:
    # Write each text's number of tokens to `counts` and, unless `ids` is NULL, append the tokens
    # to it as uint32. Returns false when out of memory, when told to stop, or after `refuse_text`.
    # Pass many short texts at once: work is done in blocks that span them. Broken UTF-8 gives
    # meaningless tokens but is memory-safe.
    bint (*tokenize)(
        const Engine* engine, void* scratch, const Text* texts, size_t text_count,
        uint32_t* counts, Buffer* ids,
    ) noexcept nogil

    # The first restart in [start, stop), or `stop` if none is found; 0 < start, stop <= length.
    # A restart is a character boundary at which the text's tokens are those of the part before,
    # followed by those of the part after (whose place is CONTINUES). It depends on no more than
    # `restart_reach` bytes on each side, so it is a restart of any slice that includes them.
    size_t (*restart)(
        const Engine* engine, const Text* text, size_t start, size_t stop
    ) noexcept nogil
    size_t restart_reach
    # If not 0, `restart` reads the characters within this many bytes, though a slice needs fewer.
    size_t restart_context

    # Append a `Range` for each of a text's tokens, in order and without overlap. A token before a
    # restart ends at or before it, and one after it ends later. NULL if the tokens' bytes in
    # `vocabulary` join to the text; `engine_trace` covers both cases. It fails as `tokenize` does.
    bint (*trace)(
        const Engine* engine, void* scratch, const Text* text, Buffer* ranges
    ) noexcept nogil

    # Scratch holds buffers and caches of bounded size for one worker at a time. It never changes
    # a result.
    ScratchShape scratch
    # NULL, or the engine that this one passes text on to. Its scratch is borrowed with this
    # one's, so engines that share it share its caches.
    const Engine* inner

    # What the functions above read. Its type is the engine's own.
    const void* tables
    Vocabulary vocabulary
    # The outermost engine's `Decoding`. If it is NULL, ids decode to their bytes in `vocabulary`,
    # and those within `special_ids` are special.
    const void* decoding
    Range special_ids
    # True if text need not be UTF-8.
    bint takes_any_bytes
    # True if normalizing can move characters past each other.
    bint reorders
    # True if some text can belong to no token.
    bint leaves_gaps
    # True if a text can make it call `refuse_text`.
    bint can_refuse

    # Addresses of warm scratch that no worker is using, or 0. `EngineOwner` sets this up, and
    # only `scratch_acquire` and `scratch_release` touch it.
    int64_t* idle_scratch


cdef class EngineOwner:
    # Subclasses own an engine's tables, which never change once built, and fill in this struct
    # field by field.
    cdef Engine engine
    # None, or the owner of `engine.decoding`.
    cdef readonly object decoder
    cdef object __weakref__
    cdef public bint is_lossless
    # For whoever built it.
    cdef public object parts


cdef bint engine_trace(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil

# Lay the tokens' bytes end to end, so that the last ends with the text.
cdef bint trace_by_sizes(
    const Engine* engine, void* scratch, const Text* text, Buffer* ranges
) noexcept nogil

# The `restart` of an engine that knows of none.
cdef size_t no_restart(
    const Engine* engine, const Text* text, size_t start, size_t stop
) noexcept nogil

# Note for this thread why a text has no tokens, and return false. `reason` is static text that
# follows the text's name, as in "row 3 has a word that ...".
cdef bint refuse_text(const char* reason) noexcept nogil
# Return this thread's reason, or NULL, and forget it.
cdef const char* take_refusal() noexcept nogil


cdef inline size_t head_size(const Text* text) noexcept nogil:
    """How many of the text's first bytes come from the first character of its row."""
    cdef size_t size = 1
    if text.place != ROW_START:
        return max(text.place, <uint32_t>HEAD) - HEAD
    while size < text.length and text.data[size] & 0xC0 == 0x80:
        size += 1
    return size


cdef inline ScratchHeader* scratch_header(void* scratch) noexcept nogil:
    return <ScratchHeader*>scratch - 1


# Borrow scratch, warm if any is idle. NULL means out of memory.
cdef void* scratch_acquire(const Engine* engine) noexcept nogil
# Give it back. An engine keeps no more than the thread limit's worth, and frees the rest.
cdef void scratch_release(const Engine* engine, void* scratch) noexcept nogil
