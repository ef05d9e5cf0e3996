"""The Arrow spelling of the column functions: `tokens.compute.f`."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, cast

from ._arrow_types import ArrowArray, ArrowStream
from ._columns.column import Column, spell
from ._native import arrow_entry

P = ParamSpec("P")


class _Chunk:
    """Hands one result chunk to pyarrow."""

    def __init__(self, capsules: tuple[object, object]) -> None:
        self._capsules = capsules

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


class _ArrowColumn:
    kind = "an Arrow array or stream"

    def __init__(self, values: object) -> None:
        self.values = values
        self._source: arrow_entry.Source | None = None

    @property
    def source(self) -> arrow_entry.Source:
        # Python 3.11's cached_property has one lock for all instances, which a fork can leave held.
        if self._source is None:
            self._source = arrow_entry.Source(self.values)
        return self._source

    def beside(self, value: object) -> "_ArrowColumn | None":
        if hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__"):
            return _ArrowColumn(value)
        return value if isinstance(value, _ArrowColumn) else None

    def apply(self, request: bytes, *others: Column) -> "_ArrowColumn":
        import pyarrow as pa

        sources = [cast(_ArrowColumn, column).source for column in (self, *others)]
        is_stream, chunks = arrow_entry.run(request, sources)
        arrays = [pa.array(_Chunk(capsules)) for capsules in chunks]
        return _ArrowColumn(pa.chunked_array(arrays) if is_stream else arrays[0])

    def apply_in_order(self, request: bytes, *, changes_length: bool = False) -> "_ArrowColumn":
        return self.apply(request)

    def sum(self) -> "_ArrowColumn":
        import pyarrow.compute as pc

        # pyarrow adds integers up in 64 bits.
        return _ArrowColumn(pc.sum(self.values, min_count=0).cast("int64"))


def array_function(
    function: Callable[Concatenate[Column, P], Column],
) -> Callable[Concatenate[ArrowArray | ArrowStream, P], Any]:
    """Spell a column function as `compute.f(array, ...)`."""

    def spelling(array: ArrowArray | ArrowStream, *args: P.args, **kwargs: P.kwargs) -> Any:
        return cast(_ArrowColumn, function(_ArrowColumn(array), *args, **kwargs)).values

    return spell(function, spelling, "polars_tokenizer.compute")
