# The likely mode's cache. A *piece* lies between two positions that no token spans. Most are
# *settled*: one segmentation of the piece wins whatever tokens stand around it. Their ids are
# remembered, and only the text between them is searched. docs/engine.md has the argument.

from libc.stdint cimport uint32_t

from ...base.buffer cimport Buffer
from ...engine.cache cimport Cache
from ...engine.engine cimport Text
from .likelihood cimport Likelihood


cdef struct LikelyScratch:
    # Working space.
    Buffer places
    Buffer paths
    Buffer padded_text
    Buffer cuts
    Buffer unwanted_ids
    Cache cache


# Append the most likely ids of a scanned text to `ids`, unless that is NULL. `endings` is
# overwritten. Returns their number, or -1 when out of memory or told to stop.
cdef Py_ssize_t add_likely(
    const Likelihood* model, LikelyScratch* scratch, const Text* text, uint32_t* endings,
    Buffer* ids,
) noexcept nogil
