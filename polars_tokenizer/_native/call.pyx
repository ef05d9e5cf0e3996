"""The state of one kernel call, and the registry in which calls find their engines."""

from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport strcmp

from .arrow_out cimport builder_extend, builder_free, builder_init, schema_init
from .engine cimport EngineOwner
from .request cimport ENGINE_ARGUMENT, request_string
from .status cimport BAD_VALUE, INTERRUPTED, fail, fail_memory
from .threads cimport atomic_exchange, atomic_load


cdef struct Registration:
    const char* reference
    const Engine* engine
    const Registration* older


# The newest registration's address. The list only grows, under the GIL, so readers need no lock.
cdef int64_t newest = 0
# The Python objects that the registrations point into.
cdef list kept_alive = []


cdef const Engine* find_registered(const char* reference) noexcept nogil:
    cdef const Registration* entry = <const Registration*>atomic_load(&newest)
    while entry != NULL and strcmp(entry.reference, reference) != 0:
        entry = entry.older
    return entry.engine if entry != NULL else NULL


cdef int register(bytes reference) except -1:
    from polars_tokenizer._registry import find_engine

    cdef EngineOwner owner = find_engine(reference.decode())
    kept_alive.append((reference, owner))
    cdef Registration* entry = <Registration*>malloc(sizeof(Registration))
    if entry == NULL:
        raise MemoryError()
    entry.reference = reference
    entry.engine = &owner.engine
    entry.older = <const Registration*>atomic_load(&newest)
    atomic_exchange(&newest, <int64_t>entry)
    return 0


cdef void try_to_register(const char* reference, Status* status) noexcept with gil:
    try:
        register(reference)
    except MemoryError:
        fail_memory(status)
    except KeyboardInterrupt:
        fail(status, INTERRUPTED, 0, "interrupted while loading a tokenizer")
    except Exception as error:
        message = str(error).encode("utf-8", "replace")
        fail(status, BAD_VALUE, 0, "%s", <const char*>message)


cdef bint call_load_engine(Call* call) noexcept nogil:
    cdef const char* reference = call.engine_reference
    if reference == NULL:
        reference = request_string(&call.request, ENGINE_ARGUMENT)
    if call.engine == NULL:
        call.engine = find_registered(reference)
    if call.engine == NULL:
        try_to_register(reference, &call.status)
        call.engine = find_registered(reference)
    return call.engine != NULL or fail(&call.status, BAD_VALUE, 0, "cannot load %s", reference)


cdef bint call_result(Call* call, const char* format, size_t child_count) noexcept nogil:
    cdef const char* name = call.inputs[0].schema.name
    if name == NULL:
        name = ""
    return call_field(call, &call.result, format, name, child_count)


cdef bint call_field(
    Call* call, ArrowSchema* field, const char* format, const char* name, size_t child_count
) noexcept nogil:
    return schema_init(field, format, name, child_count) or fail_memory(&call.status)


cdef bint call_make_parts(Call* call, size_t count) noexcept nogil:
    cdef size_t i
    count = max(count, <size_t>1)
    call.parts = <Builder*>calloc(count, sizeof(Builder))
    if call.parts == NULL:
        return fail_memory(&call.status)
    call.part_count = count
    for i in range(count):
        if not builder_init(&call.parts[i], &call.result):
            return fail_memory(&call.status)
    return True


cdef bint call_join_parts(Call* call) noexcept nogil:
    cdef size_t i
    for i in range(1, call.part_count):
        if not builder_extend(&call.parts[0], &call.parts[i]):
            return fail_memory(&call.status)
        builder_free(&call.parts[i])
    call.part_count = 1
    return True


cdef void call_free(Call* call) noexcept nogil:
    cdef size_t i
    for i in range(call.part_count):
        builder_free(&call.parts[i])
    free(call.parts)
    call.parts, call.part_count = NULL, 0
    if call.result.release != NULL:
        call.result.release(&call.result)
