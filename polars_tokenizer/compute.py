"""The column functions on Arrow data. They do not run Polars, so they work in a forked child.

Each takes any object with `__arrow_c_array__`, and gives a `pyarrow.Array`, or with
`__arrow_c_stream__`, and gives a `pyarrow.ChunkedArray`. A list, tuple or NumPy array gives an
`Array` too. An aggregate is a `pyarrow.Scalar`.
`register` makes the count a function of `pyarrow.compute` itself.
"""

from ._arrow import array_function as _spell
from ._arrow import free_function as _spell_free
from ._arrow_functions import register
from ._columns import batching as _batching
from ._columns import chat_encoding as _chat_encoding
from ._columns import chats as _chat_columns
from ._columns import coding as _coding
from ._columns import counting as _counting
from ._columns import cutting as _cutting
from ._columns import estimating as _estimating
from ._columns import inputs as _inputs
from ._columns import messages as _messages
from ._columns import pricing as _pricing
from ._columns import usage as _usage

__all__ = [
    "approx_count",
    "batch_id",
    "chunk",
    "cost",
    "count",
    "count_messages",
    "decode",
    "encode",
    "encode_chat",
    "estimate_cost",
    "estimate_cost_details",
    "fits",
    "model_inputs",
    "pack",
    "register",
    "render_chat",
    "total",
    "truncate",
    "usage_cost",
]

count = _spell(_counting.count)
total = _spell(_counting.total)
encode = _spell(_coding.encode)
decode = _spell(_coding.decode)
approx_count = _spell(_estimating.approx_count)
count_messages = _spell(_messages.count_messages)
render_chat = _spell(_chat_columns.render_chat)
encode_chat = _spell(_chat_encoding.encode_chat)
fits = _spell(_cutting.fits)
truncate = _spell(_cutting.truncate)
chunk = _spell(_cutting.chunk)
batch_id = _spell(_batching.batch_id)
pack = _spell(_batching.pack)
model_inputs = _spell(_inputs.model_inputs)
cost = _spell(_pricing.cost)
estimate_cost = _spell(_pricing.estimate_cost)
estimate_cost_details = _spell(_pricing.estimate_cost_details)
usage_cost = _spell_free(_usage.usage_cost)
