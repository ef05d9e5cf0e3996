"""Summarize the token counts of a frame's text columns."""

from collections.abc import Sequence

import polars as pl

from ._columns import counting
from ._columns.arguments import require_one_model
from ._polars import expr_function
from ._tokenizer import Tokenizer

QUANTILES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
FIGURES = ("rows", "nulls", "total", "mean", "min", *QUANTILES, "max", "bytes_per_token")

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_count = expr_function(counting.count)


def describe(
    frame: pl.DataFrame | pl.LazyFrame,
    columns: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    tokenizer: str | Tokenizer | None = None,
    model: str | None = None,
    strict: bool = True,
) -> pl.DataFrame:
    """Summarize token counts, with a row for each text column and group.

    The frame is streamed once, and only each row's count and size are kept.

    Args:
        columns: The columns to count. By default, those of type String, Categorical or Enum that
            are not in `by`.
        by: The columns to group by. Groups come in order of first appearance.

    The other arguments are `count`'s.
    """
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        raise TypeError(f"expected a DataFrame or LazyFrame, got {type(frame).__name__}")
    require_one_model(model)
    schema = frame.collect_schema()
    keys = [] if by is None else _names("by", by, schema)
    if columns is None:
        names = [name for name in schema if schema[name] in _TEXT_TYPES and name not in keys]
    else:
        names = _names("columns", columns, schema)
    if not names:
        raise ValueError(f"there is no text column to describe; the columns are {dict(schema)}")
    for key in keys:
        if key in ("column", *FIGURES):
            raise ValueError(f"the result has its own {key!r} column; rename the one in `by`")

    # Columns go by position, so that no name is taken for a pattern or clashes with ours.
    renamed = {name: f"column {index}" for index, name in enumerate(schema)}
    position = {name: pl.col(renamed[name]) for name in schema}
    aliases = {f"key {index}": key for index, key in enumerate(keys)}
    measures = {alias: position[key] for alias, key in aliases.items()}
    for index, name in enumerate(names):
        measures[f"tokens {index}"] = _count(position[name], tokenizer, model=model, strict=strict)
        measures[f"bytes {index}"] = _size(position[name], schema[name])
    measured = frame.lazy().rename(renamed).select(**measures).collect(engine="streaming")

    tables = []
    for index, name in enumerate(names):
        figures = _figures(pl.col(f"tokens {index}"), pl.col(f"bytes {index}"))
        if keys:
            table = measured.group_by(*aliases, maintain_order=True).agg(**figures)
        else:
            table = measured.select(**figures)
        tables.append(table.select(pl.lit(name).alias("column"), pl.all()).rename(aliases))
    return pl.concat(tables)


def _names(argument: str, value: str | Sequence[str], schema: pl.Schema) -> list[str]:
    names = list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    for name in names:
        if not isinstance(name, str) or name not in schema:
            raise ValueError(f"{argument} names {name!r}, but the columns are {schema.names()}")
    return list(dict.fromkeys(map(str, names)))


def _size(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Binary:
        return text.bin.size()
    # `count` reports a column that is not text, and a failed cast must not get ahead of it.
    return text.cast(pl.String).str.len_bytes() if dtype in _TEXT_TYPES else pl.lit(0)


def _figures(counts: pl.Expr, sizes: pl.Expr) -> dict[str, pl.Expr]:
    total = counts.cast(pl.Int64).sum()
    total_size = sizes.filter(counts.is_not_null()).cast(pl.Int64).sum()
    return {
        "rows": pl.len().cast(pl.Int64),
        "nulls": counts.null_count().cast(pl.Int64),
        "total": total,
        "mean": counts.mean(),
        "min": counts.min(),
        **{name: counts.quantile(q, "nearest").cast(pl.UInt32) for name, q in QUANTILES.items()},
        "max": counts.max(),
        "bytes_per_token": pl.when(total > 0).then(total_size / total),
    }
