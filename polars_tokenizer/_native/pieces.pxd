# From the pieces of a stage to their tokens: through the caches, and by merging what is new.

from libc.stdint cimport int64_t, uint16_t

from .buffer cimport Buffer
from .lexicon cimport Words
from .pair_table cimport Merges
from .stage cimport Stage


# A worker's caches and working space, as an opaque pointer. NULL means out of memory.
# `unmerged` is NULL, or the tokens that no merge makes but that a whole piece can be.
# `shared_entries` is a cell of the engine's, first 0, which it must pass to `shared_entries_free`.
cdef void* resolver_new(
    const Merges* merges, const Words* unmerged, int64_t* shared_entries
) noexcept nogil
cdef void resolver_free(void* resolver) noexcept nogil

# Append the stage's ids to `ids`, unless that is NULL. `stage.starts` must also mark `stage.size`.
# Returns the number of tokens before each marked offset, indexed by that offset and valid until
# the next call, or NULL when out of memory.
cdef const uint16_t* resolve_stage(void* resolver, Stage* stage, Buffer* ids) noexcept nogil
