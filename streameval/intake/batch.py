"""The arguments of one `update`, lined up row for row."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.intake import shapes
from streameval.intake import source as sources
from streameval.intake.reduction import Reduced
from streameval.intake.source import Source
from streameval.rows import scalars
from streameval.rows.context import Context


def order_of(source: Source, names: Any) -> list[int] | None:
    """Where each of `names` is among a data frame's columns, if those are its column names."""
    held = source.names
    if held is None or names is None or len(held) != len(names) or set(held) != set(names):
        return None
    position = {name: i for i, name in enumerate(held)}
    return [position[name] for name in names] if len(position) == len(held) else None


def reorder(source: Source, order: list[int] | None) -> None:
    if (
        order is not None
        and order != sorted(order)
        and source.shape()[source.ndim - 1 :] == (len(order),)
    ):
        source.rearrange(np.take, (order, -1))


def name_row(source: Source, data: Any) -> None:
    """A pandas Series that is one row names its values by its index."""
    if source.ndim == 1 and hasattr(data, "iloc"):
        source.names = data.index.tolist()


class Batch:
    """`n` items, `width` to a row. `classes` is how many scores an array gives each row."""

    def line_up(self, context: Context, y_true: Any, y_pred: Any, columns: bool) -> Any:
        """Take the two main arguments. Returns the shape of the rows, or None if it is (n,)."""
        self.w: Source | None = None
        self.t: Source | None = None
        self.by: Source | None = None
        self.reduced: Any = None
        self.width, self.classes, self.dicts = 1, 0, False
        self.blank = False  # every prediction is missing, so their form cannot be told
        if columns:
            return self._line_up_columns(context, y_true, y_pred)
        y, p = sources.source_of("y_true", y_true), sources.source_of("y_pred", y_pred)
        self.y, self.p, self.n = y, p, y.size
        if type(p.constant) is Reduced:
            self.reduced, self.classes = p.constant, p.constant.classes
            return y.shape()
        if p.ndim <= 1 and not (p.is_real or p.is_whole):
            self._look_for_rows_of_scores()
            p = self.p
        if y.ndim == p.ndim <= 1 and y.size == p.size:
            return None
        if y.size == 0 and p.size == 0:
            return None
        schema = context.schema
        rows, axis = shapes.plan(y.shape(), p.shape(), schema)
        if axis is not None:
            shape = shapes.without_trailing_one(p.shape())
            self.classes = shape[axis]
            name_row(p, y_pred)
            if p.names is not None:
                reorder(p, order_of(p, schema.labels or range(self.classes)))
            if len(shape) == 1:
                p.reshape((1, self.classes))
            elif len(shape) != p.ndim:
                p.reshape(shape)
            if axis != len(shape) - 1:
                p.rearrange(np.moveaxis, (axis, -1))
        return rows

    def _look_for_rows_of_scores(self) -> None:
        """Python objects in `y_pred` may be dicts of scores, or a column of score lists."""
        p = self.p
        first = None
        for row in range(p.size):
            first = p.item(row)
            if not scalars.is_missing(first):
                break
        else:
            self.blank = p.size > 0
        self.dicts = isinstance(first, dict)
        if p.ndim == 1 and isinstance(first, (list, tuple, np.ndarray)) and np.ndim(first) == 1:
            gap = [None] * len(first)
            rows = [row if hasattr(row, "__len__") else gap for row in p.items(0, p.size)]
            self.p = sources.source_of("y_pred", rows)

    def _line_up_columns(self, context: Context, y_true: Any, y_pred: Any) -> Any:
        names = context.schema.column_names
        self.y = self._columns_of("y_true", y_true, names)
        self.p = self._columns_of("y_pred", y_pred, names)
        self.n = self.y.size
        if self.n == 0 and self.p.size == 0:
            return None
        # Columns pair by position unless both sides are named, so one side's order serves both.
        y_order, p_order = order_of(self.y, names), order_of(self.p, names or self.y.names)
        reorder(self.y, y_order or (p_order if names else None))
        reorder(self.p, p_order or y_order)
        rows = shapes.plan_columns(self.y.shape(), self.p.shape())
        self.width = rows[1]
        context.set_width(self.width)
        return rows

    def _columns_of(self, name: str, data: Any, names: Any) -> Source:
        if isinstance(data, dict):
            if names is None or data.keys() != set(names):
                raise ValueError(
                    f"{name} is a dict of {list(data)}, so PerColumn needs those as its names="
                )
            data = [data[column] for column in names]
        source = sources.source_of(name, data)
        name_row(source, data)
        return source

    def beside(self, name: str, data: Any, rows: Any) -> Source:
        """`w`, `t` or `by`, with one value for each item."""
        source = sources.source_of(name, data)
        if source.ndim == 0 or (rows is None and source.ndim == 1 and source.size == self.n):
            return source
        rows = (self.n,) if rows is None else rows or (1,)
        source.reshape(shapes.spread(name, source.shape(), rows, name == "w" or self.width == 1))
        source.rearrange(np.broadcast_to, (rows,))
        return source

    def keys(self, context: Context, by: Any, rows: Any) -> Source:
        if not isinstance(by, dict):
            context.set_key_names(())
            return self.beside("by", by, rows)
        if not by or not {str}.issuperset(map(type, by)):
            raise ValueError("a dict in by= maps the name of each key to its values")
        names = context.key_names
        if names is None or by.keys() != set(names):
            names = tuple(by)
        context.set_key_names(names)
        source = sources.source_of("by", None)
        source.parts = [self.beside("by", by[name], rows) for name in names]
        return source

    def shown(self, source: Source, row: int) -> Any:
        """What to quote of a row in an error."""
        if source is not self.p or not self.classes:
            return source.item(row)
        if self.reduced is not None:
            return self.reduced.shown(row)
        return source.chunk(source.ndim - 1, row, 1)[0].tolist()
