"""The kernel that counts chats: lists of structs with a role, content and a name."""

from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset, strcmp

from ..arrow.abi cimport (
    ArrowArray, ArrowSchema, Column, column_length, has_format, is_valid, type_name, validity_of,
)
from ..arrow.lists cimport Lists, is_list_type, list_is_null, list_start, list_stop, lists_open
from ..arrow.text cimport (
    ALL_NULL, NOT_TEXT, Span, TextChunk, first_bad_index, text_at, text_layout, text_open,
    value_type,
)
from ..arrow.writer cimport builder_mark_null
from ..base.buffer cimport Buffer, buffer_append, buffer_free
from ..base.interrupts cimport should_stop_at
from ..base.status cimport BAD_TYPE, BAD_VALUE, NO_ADVICE, fail, fail_memory, fail_row, fail_stopped
from ..runtime.call cimport call_make_parts, call_result
from ..runtime.drivers cimport NULL_MEASURE, measure_spans
from ..runtime.row_models cimport (
    NO_RECORD, check_models_type, common_length, find_records, has_row_models, measure_by_record,
)
from .counting cimport count_block


cdef enum:
    ROLE = 0
    CONTENT = 1
    NAME = 2
    FIELD_COUNT = 3

    TOKENS_PER_CHAT = 3
    TOKENS_PER_MESSAGE = 3
    TOKENS_PER_NAME = 1


cdef const char** field_names = ["role", "content", "name"]


cdef struct Chats:
    # Every text to count, as a `Span`, and the row that each belongs to, as size_t.
    Buffer spans
    Buffer rows
    bint has_binary
    # Each row's tokens so far. Only a null row has none.
    uint64_t* totals
    # Each row's record, or NULL if the request names one engine for all.
    uint32_t* records


cdef Py_ssize_t find_field(const ArrowSchema* message, size_t field) noexcept nogil:
    cdef Py_ssize_t child
    cdef const char* name
    for child in range(message.n_children):
        name = message.children[child].name
        if name != NULL and strcmp(name, field_names[field]) == 0:
            return child
    return -1


cdef bint check_message_type(Call* call, const ArrowSchema* message) noexcept nogil:
    cdef Py_ssize_t child
    cdef size_t field
    if not has_format(message, "+s"):
        return fail(
            &call.status, BAD_TYPE, "expected a List of message Structs, got a List of %s",
            type_name(message),
        )
    if find_field(message, CONTENT) < 0:
        return fail(&call.status, BAD_TYPE, "the messages have no field named 'content'")
    for field in range(FIELD_COUNT):
        child = find_field(message, field)
        if child >= 0 and text_layout(message.children[child]) == NOT_TEXT:
            return fail(
                &call.status, BAD_TYPE, "the messages' field '%s' must be text, but is %s",
                field_names[field], type_name(value_type(message.children[child])),
            )
    return True


cdef bint messages_describe(Call* call) noexcept nogil:
    cdef const ArrowSchema* schema = call.inputs[0].schema
    if is_list_type(schema):
        if not (
            has_format(schema.children[0], "n") or check_message_type(call, schema.children[0])
        ):
            return False
    elif not has_format(schema, "n"):
        return fail(
            &call.status, BAD_TYPE, "expected a List of message Structs, got %s",
            type_name(schema),
        )
    return check_models_type(call) and call_result(call, "I", 0)


cdef bint open_fields(
    Call* call, const ArrowSchema* schema, const ArrowArray* messages, TextChunk* fields
) noexcept nogil:
    cdef Py_ssize_t child
    cdef size_t field
    for field in range(FIELD_COUNT):
        child = find_field(schema, field)
        memset(&fields[field], 0, sizeof(TextChunk))
        fields[field].layout = ALL_NULL
        if child >= 0:
            fields[field] = text_open(schema.children[child], messages.children[child])
            if first_bad_index(&fields[field]) < fields[field].row_count:
                return fail(
                    &call.status, BAD_VALUE, "dictionary index out of range in field '%s'",
                    field_names[field],
                )
    return True


cdef size_t first_field_row(const ArrowArray* messages) noexcept nogil:
    """Polars 1.30 slices the fields and keeps the offset, which then applies only to validity."""
    return messages.offset if messages.children[0].length > messages.length else 0


cdef bint add_message(
    Chats* chats, const TextChunk* fields, size_t message, size_t row
) noexcept nogil:
    cdef size_t field
    cdef Span span
    chats.totals[row] += TOKENS_PER_MESSAGE
    for field in range(FIELD_COUNT):
        span = text_at(&fields[field], message)
        if span.data == NULL:
            continue
        if field == NAME:
            chats.totals[row] += TOKENS_PER_NAME
        chats.has_binary |= fields[field].is_binary
        if not (
            buffer_append(&chats.spans, &span, sizeof(span))
            and buffer_append(&chats.rows, &row, sizeof(row))
        ):
            return False
    return True


cdef bint add_chats(
    Call* call, Chats* chats, const ArrowArray* array, size_t base, size_t copies
) noexcept nogil:
    """Add one chunk's chats, each `copies` times. A null in place of a message is no message."""
    cdef const ArrowSchema* schema = call.inputs[0].schema
    cdef Lists lists = lists_open(schema, array)
    cdef TextChunk fields[FIELD_COUNT]
    cdef size_t row, at, item
    if lists.is_all_null:
        return True
    cdef const ArrowArray* messages = array.children[0]
    cdef bint has_messages = has_format(schema.children[0], "+s")
    cdef const uint8_t* validity = validity_of(messages) if has_messages else NULL
    if has_messages and not open_fields(call, schema.children[0], messages, fields):
        return False
    for row in range(base, base + array.length * copies):
        if should_stop_at(row):
            return fail_stopped(&call.status)
        at = row - base if copies == 1 else 0
        if list_is_null(&lists, at) or (chats.records != NULL and chats.records[row] == NO_RECORD):
            continue
        chats.totals[row] = TOKENS_PER_CHAT
        for item in range(list_start(&lists, at), list_stop(&lists, at)):
            if (
                has_messages and is_valid(validity, messages.offset + item)
                and not add_message(chats, fields, first_field_row(messages) + item, row)
            ):
                return fail_memory(&call.status)
    return True


cdef bint add_counts(Call* call, Chats* chats) noexcept nogil:
    cdef size_t count = chats.rows.size // sizeof(size_t), index
    cdef const size_t* rows = <const size_t*>chats.rows.data
    cdef uint32_t* counts = <uint32_t*>calloc(count + 1, sizeof(uint32_t))
    if counts == NULL:
        return fail_memory(&call.status)
    cdef const Span* spans = <const Span*>chats.spans.data
    cdef bint ok
    if chats.records == NULL:
        ok = measure_spans(call, spans, rows, count, chats.has_binary, count_block, True, counts)
    else:
        ok = measure_by_record(
            call, spans, rows, count, chats.has_binary, count_block, chats.records, counts
        )
    for index in range(count if ok else 0):
        if counts[index] == NULL_MEASURE:
            chats.totals[rows[index]] = 0
        elif chats.totals[rows[index]]:
            chats.totals[rows[index]] += counts[index]
    free(counts)
    return ok


cdef bint write_totals(Call* call, const uint64_t* totals, size_t row_count) noexcept nogil:
    cdef size_t row
    cdef uint32_t total
    for row in range(row_count):
        if totals[row] > UINT32_MAX:
            return fail_row(&call.status, row, NO_ADVICE, "row {row}'s count overflows UInt32")
        total = totals[row]
        if not (
            buffer_append(&call.parts[0].data, &total, sizeof(total))
            and (total or builder_mark_null(call.parts, row))
        ):
            return fail_memory(&call.status)
    return True


cdef bint messages_run(Call* call) noexcept nogil:
    cdef const Column* column = &call.inputs[0]
    cdef size_t row_count = 0, base = 0, chunk
    if not common_length(call, &row_count):
        return False
    cdef size_t copies = row_count if column_length(column) == 1 else 1
    cdef Chats chats
    memset(&chats, 0, sizeof(chats))
    chats.totals = <uint64_t*>calloc(row_count + 1, sizeof(uint64_t))
    cdef bint ok = chats.totals != NULL or fail_memory(&call.status)
    if ok and has_row_models(call):
        chats.records = find_records(call, row_count)
        ok = chats.records != NULL
    for chunk in range(column.chunk_count):
        ok = ok and add_chats(call, &chats, column.chunks[chunk], base, copies)
        base += column.chunks[chunk].length
    ok = (
        ok and add_counts(call, &chats) and call_make_parts(call, 1)
        and write_totals(call, chats.totals, row_count)
    )
    buffer_free(&chats.spans)
    buffer_free(&chats.rows)
    free(chats.totals)
    free(chats.records)
    return ok
