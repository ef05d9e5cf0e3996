# The steps that every decoder is made of. Each turns a list of tokens into another.

from libc.stdint cimport uint8_t

from ..base.buffer cimport Buffer, buffer_append
from ..regex.program cimport Program


cdef enum StepKind:
    # Each `pattern` becomes `content`. An empty one is found around every character.
    REPLACE
    # The same, but it becomes nothing in the first token, or in the last.
    REPLACE_AFTER_FIRST
    REPLACE_BEFORE_LAST
    # The same as REPLACE, but an empty token stays empty.
    REPLACE_IN_TEXT
    # Each match of `program` becomes `content`.
    REPLACE_MATCHES
    # After the first, a token loses the `pattern` that it starts with, or else gains a space.
    SPACE_WORDS
    # A token loses up to `start` of `pattern` at its start, and up to `stop` at its end.
    STRIP
    # A token in GPT-2's alphabet becomes its bytes.
    UNSPELL
    # A run of tokens such as <0x0A> becomes one token of their bytes.
    GATHER_BYTES
    REPAIR
    FUSE
    DROP_REPEATS
    DROP_EMPTY


cdef struct Bytes:
    const uint8_t* data
    size_t size


cdef struct Step:
    StepKind kind
    Bytes pattern
    Bytes content
    size_t start
    size_t stop
    const Program* program


cdef struct Tokens:
    # All zeros is an empty list. `ends` holds each token's end in `text`, as a size_t.
    Buffer text
    Buffer ends


cdef enum Reading:
    # The tokens are one text. Broken UTF-8 is left as it is, or becomes U+FFFD.
    AS_BYTES
    AS_TEXT
    # Each token stands alone, as the first of a text or as a later one.
    EACH_FIRST
    EACH_LATER


cdef enum Outcome:
    DONE = 0
    # Out of memory, told to stop, or after `refuse_text`.
    FAILED = -1
    TOO_LONG = -2


# Replace `tokens` by what the steps make of them, unless that takes more than `limit` bytes.
cdef Outcome run_steps(
    const Step* steps, size_t count, Reading reading, size_t limit, Tokens* tokens
) noexcept nogil

cdef void tokens_free(Tokens* tokens) noexcept nogil


cdef inline bint end_token(Tokens* tokens) noexcept nogil:
    return buffer_append(&tokens.ends, &tokens.text.size, sizeof(size_t))


cdef inline bint add_token(Tokens* tokens, Bytes token) noexcept nogil:
    return buffer_append(&tokens.text, token.data, token.size) and end_token(tokens)
