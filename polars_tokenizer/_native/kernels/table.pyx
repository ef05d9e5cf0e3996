"""The table of column kernels."""

from libc.string cimport strcmp

from ..base.status cimport BAD_VALUE, fail
from ..runtime.request cimport KERNEL_ARGUMENT, request_string
from .batching cimport batch_id_describe, batch_id_run, pack_describe, pack_run
from .chunking cimport chunk_describe, chunk_run
from .coding cimport encode_describe, encode_run
from .counting cimport count_describe, count_run
from .cutting cimport fits_describe, fits_run, truncate_describe, truncate_run
from .decoding cimport decode_describe, decode_run
from .estimating cimport approx_count_run
from .messages cimport messages_describe, messages_run
from .model_inputs cimport model_inputs_describe, model_inputs_run
from .prepared cimport counts_describe, counts_run, ids_describe, ids_run, only_ids_describe
from .pricing cimport cost_describe, cost_details_describe, cost_details_run, cost_run
from .usage cimport usage_cost_describe, usage_cost_run


cdef struct Kernel:
    const char* name
    bint (*describe)(Call* call) noexcept nogil
    bint (*run)(Call* call) noexcept nogil


cdef Kernel* kernels = [
    Kernel("count", count_describe, count_run),
    Kernel("encode", encode_describe, encode_run),
    Kernel("decode", decode_describe, decode_run),
    Kernel("approx_count", count_describe, approx_count_run),
    Kernel("count_messages", messages_describe, messages_run),
    Kernel("fits", fits_describe, fits_run),
    Kernel("truncate", truncate_describe, truncate_run),
    Kernel("chunk", chunk_describe, chunk_run),
    Kernel("counts", counts_describe, counts_run),
    Kernel("ids", ids_describe, ids_run),
    Kernel("only_ids", only_ids_describe, ids_run),
    Kernel("batch_id", batch_id_describe, batch_id_run),
    Kernel("pack", pack_describe, pack_run),
    Kernel("model_inputs", model_inputs_describe, model_inputs_run),
    Kernel("cost", cost_describe, cost_run),
    Kernel("cost_details", cost_details_describe, cost_details_run),
    Kernel("usage_cost", usage_cost_describe, usage_cost_run),
    Kernel(NULL, NULL, NULL),
]


cdef const Kernel* find_kernel(Call* call) noexcept nogil:
    cdef const char* name = request_string(&call.request, KERNEL_ARGUMENT)
    cdef const Kernel* kernel = kernels
    while kernel.name != NULL:
        if strcmp(kernel.name, name) == 0:
            return kernel
        kernel += 1
    fail(&call.status, BAD_VALUE, "this version of polars_tokenizer has no function '%s'", name)
    return NULL


cdef bint kernel_describe(Call* call) noexcept nogil:
    cdef const Kernel* kernel = find_kernel(call)
    return kernel != NULL and kernel.describe(call)


cdef bint kernel_run(Call* call) noexcept nogil:
    cdef const Kernel* kernel = find_kernel(call)
    return kernel != NULL and kernel.describe(call) and kernel.run(call)
