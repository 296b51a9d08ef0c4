"""Rows of a block as plain data, for the one summary that keeps rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval.rows import codec
from streameval.rows.block import Block, layout_of
from streameval.rows.context import Context


def _whole_limits(context: Context) -> dict[str, tuple[int, int]]:
    classes = 0 if context.classes is None else len(context.classes.labels)
    keys = 0 if context.keys is None else len(context.keys.labels)
    return {
        **dict.fromkeys(("side", "called", "hit", "absent"), (0, 1)),
        **dict.fromkeys(("truth", "guess"), (0, classes - 1)),
        "key": (0, keys - 1),
        "pane": (-(2**62), 2**62),
        "ticket": (0, 2**63 - 1),
    }


def _real_limits(context: Context) -> dict[str, tuple[float, float]]:
    schema = context.schema
    return {
        "y": schema.y_range[:2],
        "p": schema.p_range[:2] if "y" in schema.needs else (-math.inf, math.inf),
        "w": (0.0, 1e200),
        "t": (-1e15, 1e15),
        "chance": (-math.inf, 0.0) if schema.from_logits else (0.0, 1.0),
        "square": (0.0, 3.0),
        "confidence": (0.0, 1.0),
        "rank": (0.0, math.inf),
    }


def dump_rows(block: Block, n: int) -> dict[str, Any]:
    data = {name: codec.write_array(column.array[:n]) for name, column in block.columns.items()}
    if block.matrix is not None:
        data["matrix"] = codec.write_array(block.matrix[:n])
    return data


def load_rows(data: Any, n: int, width: int, context: Context) -> Block:
    """A block of exactly the n rows that `dump_rows` wrote."""
    schema = context.schema
    codec.require(len(codec.read_array(data, "w", np.float64)) == n, "a window lacks rows")
    block = Block(layout_of(schema.needs, len(schema.losses)), n)
    block.width, block.weighted = width, True
    i64 = _whole_limits(context)
    limits: dict[str, Any] = {**_real_limits(context), **i64}
    present: Any = slice(None)
    for name, column in block.columns.items():  # sorted, so "absent" comes first
        values = codec.read_array(data, name, np.int64 if name in i64 else np.float64)
        codec.require(len(values) == n, f"a window lacks rows of {name!r}")
        low, high = limits.get(name, (-1e200, math.inf))
        checked = values if name in ("key", "pane", "t", "w", "ticket") else values[present]
        codec.require(((low <= checked) & (checked <= high)).all(), f"{name!r} is out of range")
        column.array[:] = values.view(np.float64)
        if name == "absent":
            present = values == 0
        if name in ("key", "pane"):
            rows = values.reshape(-1, block.width)
            codec.require((rows == rows[:, :1]).all(), f"a row has two values of {name!r}")
    if "matrix" in schema.needs:
        values = codec.read_array(data, "matrix", np.float64)
        classes = len(values) // n
        fits = len(values) == n * classes and classes <= len(context.classes.labels)
        codec.require(fits and (values >= 0).all(), "a window's class scores do not fit")
        block.matrix = values.reshape(n, classes)
    return block
