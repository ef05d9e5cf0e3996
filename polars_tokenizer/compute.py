"""The column functions on Arrow data. They do not run Polars, so they work in a forked child.

Each takes any object with `__arrow_c_array__`, and gives a `pyarrow.Array`, or with
`__arrow_c_stream__`, and gives a `pyarrow.ChunkedArray`. An aggregate is a `pyarrow.Scalar`.
"""

from ._arrow import array_function as _spell
from ._columns import coding as _coding
from ._columns import counting as _counting
from ._columns import pricing as _pricing

__all__ = [
    "cost",
    "count",
    "decode",
    "encode",
    "estimate_cost",
    "estimate_cost_details",
    "total",
]

count = _spell(_counting.count)
total = _spell(_counting.total)
encode = _spell(_coding.encode)
decode = _spell(_coding.decode)
cost = _spell(_pricing.cost)
estimate_cost = _spell(_pricing.estimate_cost)
estimate_cost_details = _spell(_pricing.estimate_cost_details)
