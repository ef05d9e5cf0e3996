"""The kernels that price token counts. Rates and labels arrive as data."""

from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport strlen

from .arrow_abi cimport Column, type_name
from .arrow_integers cimport (
    Integers, clamping_note, integer_at, integer_is_null, integers_open, is_integer_type,
)
from .arrow_out cimport STRINGS, Builder, builder_end_row, builder_length, builder_mark_null
from .buffer cimport buffer_append, buffer_reserve
from .call cimport call_field, call_make_parts, call_result
from .request cimport (
    BOOL_ARGUMENT, INT_ARGUMENT, NONE_ARGUMENT, ArgumentKind, Request, request_float, request_int,
    request_kind, request_string,
)
from .status cimport BAD_TYPE, BAD_VALUE, fail, fail_memory


cdef enum:
    DOLLARS_ARGUMENT = 1
    TOKENS_ARGUMENT = 2
    FIRST_LABEL_ARGUMENT = 3

    COUNT_FIELD = 0
    COST_FIELD = 1
    FIRST_LABEL_FIELD = 2


cdef bint require_counts(Call* call) noexcept nogil:
    return is_integer_type(call.inputs[0].schema) or fail(
        &call.status, BAD_TYPE, 0, "expected an integer column of token counts, got %s",
        type_name(call.inputs[0].schema),
    )


cdef inline bint append_value(
    Builder* out, const void* value, size_t size, size_t row, bint is_null
) noexcept nogil:
    return buffer_append(&out.data, value, size) and (not is_null or builder_mark_null(out, row))


cdef bint price_rows(Call* call, Builder* costs, Builder* counts) noexcept nogil:
    """Append each row's cost and, unless `counts` is NULL, its count."""
    cdef const Column* column = &call.inputs[0]
    cdef double dollars = request_float(&call.request, DOLLARS_ARGUMENT)
    cdef double tokens = request_float(&call.request, TOKENS_ARGUMENT)
    cdef size_t row = 0, i, at
    cdef Integers chunk
    cdef int64_t count
    cdef uint32_t narrow_count
    cdef double cost
    cdef bint is_null
    for i in range(column.chunk_count):
        chunk = integers_open(column.schema, column.chunks[i])
        for at in range(<size_t>column.chunks[i].length):
            is_null = integer_is_null(&chunk, at)
            count = 0 if is_null else integer_at(&chunk, at)
            if count < 0:
                return fail(
                    &call.status, BAD_VALUE, row, "negative token count %lld%s in row %zu",
                    <long long>count, clamping_note(count), row,
                )
            if count == INT64_MAX:
                return fail(&call.status, BAD_VALUE, row, "token count too large in row %zu", row)
            cost, narrow_count = count * dollars / tokens, count
            if not append_value(costs, &cost, sizeof(cost), row, is_null) or (
                counts != NULL
                and not append_value(counts, &narrow_count, sizeof(narrow_count), row, is_null)
            ):
                return fail_memory(&call.status)
            row += 1
    return True


cdef bint cost_describe(Call* call) noexcept nogil:
    return require_counts(call) and call_result(call, "g", 0)


cdef bint cost_run(Call* call) noexcept nogil:
    return call_make_parts(call, 1) and price_rows(call, &call.parts[0], NULL)


cdef inline size_t label_name_argument(size_t field) noexcept nogil:
    return FIRST_LABEL_ARGUMENT + 2 * (field - FIRST_LABEL_FIELD)


cdef const char* label_format(ArgumentKind kind) noexcept nogil:
    if kind == BOOL_ARGUMENT:
        return "b"
    if kind == INT_ARGUMENT:
        return "l"
    return "U"


cdef bint repeat_label(
    Builder* out, const Request* request, size_t argument, size_t rows
) noexcept nogil:
    cdef int64_t number = request_int(request, argument)
    cdef const void* value = &number
    cdef size_t size = out.width, row
    cdef bint is_null = request_kind(request, argument) == NONE_ARGUMENT
    if out.shape == STRINGS:
        value = request_string(request, argument)
        size = strlen(<const char*>value)
    if not buffer_reserve(&out.data, rows * size):
        return False
    for row in range(rows):
        if not append_value(out, value, size, row, is_null):
            return False
        if out.shape == STRINGS and not builder_end_row(out, out.data.size):
            return False
    return True


cdef bint cost_details_describe(Call* call) noexcept nogil:
    cdef size_t field_count = FIRST_LABEL_FIELD, field, name
    while label_name_argument(field_count) < call.request.argument_count:
        field_count += 1
    if not (
        require_counts(call)
        and call_result(call, "+s", field_count)
        and call_field(call, call.result.children[COUNT_FIELD], "I", "token_count", 0)
        and call_field(call, call.result.children[COST_FIELD], "g", "cost_usd", 0)
    ):
        return False
    for field in range(FIRST_LABEL_FIELD, field_count):
        name = label_name_argument(field)
        if not call_field(
            call, call.result.children[field], label_format(request_kind(&call.request, name + 1)),
            request_string(&call.request, name), 0,
        ):
            return False
    return True


cdef bint cost_details_run(Call* call) noexcept nogil:
    if not call_make_parts(call, 1):
        return False
    cdef Builder* fields = call.parts[0].children
    if not price_rows(call, &fields[COST_FIELD], &fields[COUNT_FIELD]):
        return False
    cdef size_t rows = builder_length(&fields[COUNT_FIELD]), field
    for field in range(FIRST_LABEL_FIELD, call.parts[0].child_count):
        if not repeat_label(&fields[field], &call.request, label_name_argument(field) + 1, rows):
            return fail_memory(&call.status)
    return True
