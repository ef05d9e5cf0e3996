"""The BPE engine's first steps alone, with o200k_base's pattern."""

from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free

from polars_tokenizer._native.engine.engine cimport Text
from polars_tokenizer._native.engine.stage cimport MAX_EXCERPTS, Excerpt, Stage, fill_stage
from polars_tokenizer._native.split.pattern cimport O200K, Pattern
from polars_tokenizer._native.split.splitter cimport classify_stage, split_stage


def run(bytes text not None, bytes classes not None, bint splits):
    """Stage a text of under 4 GiB, and classify its bytes or also find its pieces."""
    cdef Pattern pattern = Pattern(O200K, 3, False, <const uint8_t*>classes, NULL)
    cdef Text whole = Text(<const uint8_t*>text, len(text), 0)
    cdef Excerpt excerpts[MAX_EXCERPTS]
    cdef size_t done = 0, staged
    cdef Stage* stage = <Stage*>calloc(1, sizeof(Stage))
    if stage == NULL:
        raise MemoryError
    while done < whole.length:
        fill_stage(stage, excerpts, &whole, 1, done)
        staged = stage.size
        if splits:
            split_stage(&pattern, stage, excerpts, 1)
        else:
            classify_stage(pattern.classes, stage)
        # No piece ends within a stage that one long piece fills.
        done += excerpts[0].size or staged
    free(stage)
