"""Rows of a block as plain data, for the summaries that keep rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.rows import codec
from streameval.rows.block import Block, layout_of
from streameval.rows.context import Context
from streameval.rows.fields import ABSENT, BUCKET, Field, P, Y


def dump_rows(block: Block, n: int) -> dict[str, Any]:
    arrays = {field: block.column(field).array for field in block.layout.fields}
    arrays.update(sorted((block.wide or {}).items(), key=lambda item: item[0].name))
    return {field.name: codec.write_array(array[:n]) for field, array in arrays.items()}


def _limits(field: Field, context: Context) -> tuple[float, float]:
    originals = {copy: own for pairs in context.schema.model_fields for own, copy in pairs}
    field = originals.get(field, field)
    if field is BUCKET:
        return 0, context.schema.buckets - 1
    if field.codebook:
        return 0, len(context.codebooks[field.codebook].labels) - 1
    if field is Y or field is P:
        return (context.schema.y_range if field is Y else context.schema.p_range)[:2]
    return field.low, field.high


def load_rows(data: Any, n: int, width: int, context: Context, fields: frozenset[Field]) -> Block:
    """A block of exactly the n rows, with these fields, that `dump_rows` wrote."""
    codec.require(len(codec.read_array(data, "w", np.float64)) == n, "a window lacks rows")
    block = Block(layout_of(fields), n)
    block.width, block.weighted = width, True
    present: Any = slice(None)
    wide = [field for field in fields if field.wide]
    for field in sorted([*block.layout.fields, *wide], key=lambda field: field is not ABSENT):
        name = field.name
        values = codec.read_array(data, name, np.int64 if field.whole else np.float64)
        each = len(values) // n if field.wide else 1
        codec.require(len(values) == n * each, f"a window lacks rows of {name!r}")
        if field.wide:
            # A wide field that has a codebook has one place for each of its labels.
            codec.require(each <= _limits(field, context)[1] + 1 or not field.codebook, "too wide")
            block.hold(field, values.reshape(n, each))
            low, high, checked = field.low, field.high, values
        else:
            block.column(field).array[:] = values.view(np.float64)
            low, high = _limits(field, context)
            checked = values if field.shared or name == "w" else values[present]
        codec.require(((low <= checked) & (checked <= high)).all(), f"{name!r} is out of range")
        if field is ABSENT:
            present = values == 0
        if field.shared and field.whole:
            rows = values.reshape(-1, width)
            codec.require((rows == rows[:, :1]).all(), f"a row has two values of {name!r}")
    widths = {table.shape[1] for field, table in (block.wide or {}).items() if field.codebook}
    codec.require(len(widths) <= 1, "a window's tables differ in width")
    return block
