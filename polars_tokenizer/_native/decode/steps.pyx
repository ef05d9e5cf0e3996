"""Run a decoder's steps, one after another, over a list of tokens."""

from libc.string cimport memchr, memcmp, memset

from ..base.buffer cimport buffer_empty, buffer_free, buffer_reserve
from ..base.interrupts cimport should_stop, should_stop_at
from ..base.utf8 cimport utf8_repair, utf8_valid_prefix
from ..engine.engine cimport Range
from ..regex.matcher cimport regex_find_all


cdef enum:
    # GPT-2's alphabet ends before this code point.
    ALPHABET_END = 0x144
    # A search for a longer pattern asks `should_stop` at every try.
    SHORT_PATTERN = 256


cdef void tokens_free(Tokens* tokens) noexcept nogil:
    buffer_free(&tokens.text)
    buffer_free(&tokens.ends)


cdef inline size_t token_count(const Tokens* tokens) noexcept nogil:
    return tokens.ends.size // sizeof(size_t)


cdef inline Bytes token_at(const Tokens* tokens, size_t index) noexcept nogil:
    cdef const size_t* ends = <const size_t*>tokens.ends.data
    cdef size_t start = ends[index - 1] if index else 0
    return Bytes(tokens.text.data + start, ends[index] - start)


cdef inline Bytes after(Bytes text, size_t size) noexcept nogil:
    return Bytes(text.data + size, text.size - size)


cdef inline bint starts_with(Bytes text, Bytes prefix) noexcept nogil:
    return prefix.size <= text.size and memcmp(text.data, prefix.data, prefix.size) == 0


cdef inline bint write(Buffer* out, Bytes text) noexcept nogil:
    return buffer_append(out, text.data, text.size)


cdef bint write_between(Bytes token, Bytes content, size_t limit, Buffer* out) noexcept nogil:
    cdef size_t at
    for at in range(token.size):
        if out.size > limit or should_stop_at(at):
            return False
        if token.data[at] & 0xC0 != 0x80 and not write(out, content):
            return False
        if not write(out, Bytes(token.data + at, 1)):
            return False
    return write(out, content)


cdef bint write_replaced(
    Bytes token, Bytes pattern, Bytes content, size_t limit, Buffer* out
) noexcept nogil:
    cdef size_t written = 0, at = 0, tries = 0
    cdef const uint8_t* found
    if pattern.size == 0:
        return write_between(token, content, limit, out)
    while at + pattern.size <= token.size:
        found = <const uint8_t*>memchr(token.data + at, pattern.data[0], token.size - at)
        if found == NULL:
            break
        at = found - token.data
        if starts_with(after(token, at), pattern):
            if not (write(out, Bytes(token.data + written, at - written)) and write(out, content)):
                return False
            at += pattern.size
            written = at
        else:
            at += 1
        tries += 1
        if out.size > limit or should_stop_at(tries):
            return False
        if pattern.size > SHORT_PATTERN and should_stop():
            return False
    return write(out, after(token, written))


cdef bint replace_matches(
    const Step* step, const Tokens* tokens, size_t limit, Tokens* out
) noexcept nogil:
    cdef Buffer work = buffer_empty(), matches = buffer_empty()
    cdef size_t index, written, i
    cdef Bytes token
    cdef Range match
    try:
        for index in range(token_count(tokens)):
            token, written, matches.size = token_at(tokens, index), 0, 0
            if not regex_find_all(step.program, token.data, token.size, &work, &matches):
                return False
            for i in range(matches.size // sizeof(Range)):
                match = (<const Range*>matches.data)[i]
                if out.text.size > limit or not (
                    write(&out.text, Bytes(token.data + written, match.start - written))
                    and write(&out.text, step.content)
                ):
                    return False
                written = match.stop
            if should_stop_at(index) or not add_token(out, after(token, written)):
                return False
        return True
    finally:
        buffer_free(&work)
        buffer_free(&matches)


cdef Bytes stripped(const Step* step, Bytes token) noexcept nogil:
    cdef size_t size = step.pattern.size, left = step.start, right = step.stop
    while left and starts_with(token, step.pattern):
        token = after(token, size)
        left -= 1
    while right and size <= token.size:
        if not starts_with(after(token, token.size - size), step.pattern):
            break
        token.size -= size
        right -= 1
    return token


cdef inline int byte_of_character(size_t code) noexcept nogil:
    """The byte that a character of GPT-2's alphabet stands for, or -1."""
    if code < 0x100:
        return <int>code if 0x20 < code < 0x7F or (code > 0xA0 and code != 0xAD) else -1
    if code >= ALPHABET_END:
        return -1
    if code == ALPHABET_END - 1:
        return 0xAD
    return code - 0x100 if code <= 0x120 else code - 0x121 + 0x7F


cdef bint write_unspelled(Bytes token, Buffer* out) noexcept nogil:
    """A token with a character from outside the alphabet stands for its own text."""
    cdef size_t at = 0, size = out.size, code
    cdef int byte
    if not buffer_reserve(out, token.size):
        return False
    while at < token.size:
        code = token.data[at]
        at += 1
        if 0xC2 <= code < 0xE0 and at < token.size:
            code = (code & 0x1F) << 6 | token.data[at] & 0x3F
            at += 1
        elif code >= 0x80:
            code = ALPHABET_END
        byte = byte_of_character(code)
        if byte < 0:
            return write(out, token)
        out.data[size] = byte
        size += 1
    out.size = size
    return True


cdef inline int hex_digit(uint8_t character) noexcept nogil:
    if c"0" <= character <= c"9":
        return character - 0x30
    character |= 0x20
    return character - 0x61 + 10 if c"a" <= character <= c"f" else -1


cdef int named_byte(Bytes token) noexcept nogil:
    """The byte that a token such as <0x0A> names, or -1. `tokenizers` reads <0x+A> too."""
    if token.size != 6 or memcmp(token.data, b"<0x", 3) != 0 or token.data[5] != c">":
        return -1
    cdef int high = 0 if token.data[3] == c"+" else hex_digit(token.data[3])
    cdef int low = hex_digit(token.data[4])
    return -1 if high < 0 or low < 0 else high << 4 | low


cdef bint end_run(Tokens* out, size_t size, Reading reading) noexcept nogil:
    """End the last `size` bytes as a token. If any is broken, each becomes a token of U+FFFD."""
    cdef size_t start = out.text.size - size
    if size == 0:
        return True
    if reading != AS_TEXT or utf8_valid_prefix(out.text.data + start, size) == size:
        return end_token(out)
    out.text.size = start
    for _ in range(size):
        if not add_token(out, Bytes(b"\xef\xbf\xbd", 3)):
            return False
    return True


cdef bint gather_bytes(const Tokens* tokens, Reading reading, Tokens* out) noexcept nogil:
    cdef size_t run = 0, index
    cdef int value
    cdef uint8_t byte
    for index in range(token_count(tokens)):
        value = named_byte(token_at(tokens, index))
        if value < 0 or reading >= EACH_FIRST:
            if not end_run(out, run, reading):
                return False
            run = 0
        if value >= 0:
            byte = value
            run += 1
            if not buffer_append(&out.text, &byte, 1):
                return False
        elif not add_token(out, token_at(tokens, index)):
            return False
        if should_stop_at(index):
            return False
    return end_run(out, run, reading)


cdef inline bint is_dropped(const Step* step, const Tokens* tokens, size_t index) noexcept nogil:
    cdef Bytes token = token_at(tokens, index), before
    if step.kind == DROP_REPEATS and index:
        before = token_at(tokens, index - 1)
        return before.size == token.size and starts_with(token, before)
    return step.kind == DROP_EMPTY and token.size == 0


cdef inline bint write_token(
    const Step* step, Bytes token, bint is_first, bint is_last, size_t limit, Buffer* out
) noexcept nogil:
    cdef StepKind kind = step.kind
    cdef Bytes content = step.content
    if (kind == REPLACE_AFTER_FIRST and is_first) or (kind == REPLACE_BEFORE_LAST and is_last):
        content.size = 0
    if kind < REPLACE_IN_TEXT or (kind == REPLACE_IN_TEXT and token.size):
        return write_replaced(token, step.pattern, content, limit, out)
    if kind == SPACE_WORDS and not is_first:
        if starts_with(token, step.pattern):
            return write(out, after(token, step.pattern.size))
        return buffer_append(out, b" ", 1) and write(out, token)
    if kind == UNSPELL:
        return write_unspelled(token, out)
    if kind == REPAIR:
        return utf8_repair(token.data, token.size, out)
    return write(out, stripped(step, token) if kind == STRIP else token)


cdef bint run_step(
    const Step* step, const Tokens* tokens, Reading reading, size_t limit, Tokens* out
) noexcept nogil:
    cdef size_t count = token_count(tokens), index
    cdef bint is_first
    if step.kind == GATHER_BYTES:
        return gather_bytes(tokens, reading, out)
    if step.kind == REPLACE_MATCHES:
        return replace_matches(step, tokens, limit, out)
    if step.kind == FUSE:
        return add_token(out, Bytes(tokens.text.data, tokens.text.size))
    for index in range(count):
        is_first = reading == EACH_FIRST or (index == 0 and reading != EACH_LATER)
        if not is_dropped(step, tokens, index) and not (
            write_token(
                step, token_at(tokens, index), is_first, index == count - 1, limit, &out.text
            )
            and end_token(out)
        ):
            return False
        if out.text.size > limit or should_stop_at(index):
            return False
    return True


cdef Outcome run_steps(
    const Step* steps, size_t count, Reading reading, size_t limit, Tokens* tokens
) noexcept nogil:
    cdef Tokens made
    cdef size_t index
    memset(&made, 0, sizeof(made))
    # So that no token's address is NULL.
    cdef bint ok = buffer_reserve(&tokens.text, 0) and buffer_reserve(&made.text, 0)
    for index in range(count):
        if not ok:
            break
        if steps[index].kind != REPAIR or reading == AS_TEXT:
            made.text.size = made.ends.size = 0
            ok = run_step(&steps[index], tokens, reading, limit, &made)
            tokens[0], made = made, tokens[0]
        if tokens.text.size > 1 << 16 and should_stop():
            ok = False
    tokens_free(&made)
    if tokens.text.size > limit:
        return TOO_LONG
    return DONE if ok else FAILED
