"""The state of one kernel call, and the registry in which calls find their engines."""

from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport strcmp

from ..arrow.writer cimport builder_extend, builder_free, builder_init, schema_init
from ..base.interrupts cimport should_stop
from ..base.status cimport fail_memory, fail_stopped, fail_with
from ..base.threads cimport atomic_exchange, atomic_load
from ..engine.engine cimport EngineOwner
from .request cimport ENGINE_ARGUMENT, request_string


cdef struct Registration:
    const char* reference
    const Engine* engine
    const Registration* older


# The engines that last as long as the process, by the newest one's address. The list only grows,
# under the GIL, so readers need no lock.
cdef int64_t newest = 0
# The Python objects that the registrations point into.
cdef list kept_alive = []
cdef object engine_finder = None


def set_engine_finder(finder):
    """`finder` turns a reference into its engine, and whether that lasts as long as the process."""
    global engine_finder
    engine_finder = finder


cdef const Engine* find_registered(const char* reference) noexcept nogil:
    cdef const Registration* entry = <const Registration*>atomic_load(&newest)
    while entry != NULL and strcmp(entry.reference, reference) != 0:
        entry = entry.older
    return entry.engine if entry != NULL else NULL


cdef int find_in_python(Call* call, bytes reference) except -1:
    cdef EngineOwner owner
    owner, is_kept = engine_finder(reference.decode())
    if is_kept:
        register(reference, owner)
    else:
        Py_INCREF(owner)
        Py_XDECREF(call.engine_owner)
        call.engine_owner = <PyObject*>owner
    call.engine = &owner.engine
    return 0


cdef int register(bytes reference, EngineOwner owner) except -1:
    kept_alive.append((reference, owner))
    cdef Registration* entry = <Registration*>malloc(sizeof(Registration))
    if entry == NULL:
        raise MemoryError()
    entry.reference = reference
    entry.engine = &owner.engine
    entry.older = <const Registration*>atomic_load(&newest)
    atomic_exchange(&newest, <int64_t>entry)
    return 0


cdef void try_in_python(Call* call, const char* reference) noexcept with gil:
    try:
        find_in_python(call, reference)
    except (Exception, KeyboardInterrupt) as error:
        fail_with(&call.status, error, str(error))


cdef bint call_load_engine(Call* call) noexcept nogil:
    cdef const char* reference = call.engine_reference
    if reference == NULL:
        reference = request_string(&call.request, ENGINE_ARGUMENT)
    if call.engine == NULL:
        call.engine = find_registered(reference)
    if call.engine == NULL:
        try_in_python(call, reference)
    return call.engine != NULL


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
        if should_stop():
            return fail_stopped(&call.status)
        builder_free(&call.parts[i])
    call.part_count = 1
    return True


cdef void release_engine(Call* call) noexcept with gil:
    Py_XDECREF(call.engine_owner)
    call.engine_owner = NULL


cdef void call_free(Call* call) noexcept nogil:
    cdef size_t i
    for i in range(call.part_count):
        builder_free(&call.parts[i])
    free(call.parts)
    if call.engine_owner != NULL:
        release_engine(call)
    call.parts, call.part_count = NULL, 0
    if call.result.release != NULL:
        call.result.release(&call.result)
