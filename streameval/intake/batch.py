"""The arguments of one call, lined up row for row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from streameval import native
from streameval.intake import containers, shapes, zones
from streameval.intake import source as sources
from streameval.intake.described import Described, combined
from streameval.intake.reduction import Reduced
from streameval.intake.source import Source
from streameval.rows import names as naming
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.errors import InputError


class RowKeys(NamedTuple):
    """Stands for `by=` where each row's whole key is known already, as a tuple if it has names.

    With `places`, a row's key is the one at its place in `keys`. That list may then serve many
    calls and grow between them, and each of its keys is looked up only once.
    """

    names: tuple[str, ...]
    keys: list[Any]
    places: native.Array | None = None


def require_same_order(one: Source | None, other: Source | None) -> None:
    """Refuse two pandas indexes that show the same rows in different orders."""
    if one is None or other is None or one.index is None or other.index is None:
        return
    if one.index is not other.index and containers.is_shuffle_of(one.index, other.index):
        raise InputError(
            "index_order",
            f"the indexes of {one.name} and {other.name} hold the same labels in different orders",
            f"To pair the rows by label, pass {other.name}.reindex({one.name}.index); to pair "
            "them by position, pass .to_numpy()",
        )


def _names_columns(index: Any, columns: Any, rows: Any) -> bool:
    """Whether a pandas index has the names of a frame's columns, and is not that of its rows."""
    if naming.are_default(columns) or len(index) != len(columns) or index.equals(rows):
        return False
    return set(containers.column_names(index.tolist())) == set(columns)


class Batch:
    """The sources of one call, and the draft context that it works on.

    Attributes:
        n: How many items there are. Under `PerColumn` a row has `width` of them, and otherwise one.
        rows: The shape of the rows, or None if it is (n,).
        wide: Whether the schema's wide kind reads it, not the flat ones.
        dicts: Whether each prediction is a dict.
        blank: Whether every prediction is missing, so that their form cannot be told.
        reduced: The statistics that stand in for class scores that were reduced on a GPU.
        accepted: Whether the rows' times and groups were accepted earlier, as late labels' are.
        extras: The sources of further keywords, by name.
        models, waits: Each model's share, and whether they wait for the codes of new labels.
    """

    def hold(self, context: Context, y: Any, p: Any, n: int) -> None:
        """Take the two main sources. One may be None, and `n` then says how many rows there are."""
        self.context = context
        self.y: Source = y
        self.p: Source = p
        self.n, self.width = n, 1
        if not native.zeroes_fields():
            self._clear()

    def _clear(self) -> None:
        none: Any = None
        self.w: Source = none
        self.t: Source = none
        self.by: Source = none
        self.extras: dict[str, Source] = none
        self.models: list[Any] = none
        self.rows: Any = None
        self.reduced: Any = None
        self.wide = self.dicts = self.blank = self.accepted = self.waits = False

    def plan(self) -> Any:
        """Line up a truth of one value a row. Returns the class axis of `y_pred`, if it has one."""
        y, p = self.y, self.p
        if y is not None:
            self.n = y.size
            y.require_even()
            if p is None:
                shapes.plan(y.shape(), (y.shape()[0],), self.context.schema)
                return None
        if type(p.constant) is Reduced:
            self.reduced, self.rows = p.constant, y.shape()
            return None
        if p.ndim <= 1 and not (p.is_real or p.is_whole):
            p = self.p = self.unpacked(p)
        if y is not None and y.ndim == p.ndim <= 1 and y.size == p.size:
            return None
        if self.n == 0 and p.size == 0:
            return None
        y_shape = (self.n,) if y is None else y.shape()
        self.rows, axis = shapes.plan(y_shape, p.shape(), self.context.schema)
        return axis

    def unpacked(self, p: Source) -> Source:
        """Look into a `y_pred` of Python objects, and set `blank` and `dicts` by what it holds.

        A column of lists is returned as a source with two axes, and anything else as it is.
        """
        first = p.first_present()
        self.blank = first is None and p.size > 0
        self.dicts = isinstance(first, dict)
        if p.ndim == 1 and isinstance(first, (list, tuple, np.ndarray)) and np.ndim(first) == 1:
            gap = [None] * len(first)
            rows = [row if hasattr(row, "__len__") else gap for row in p.items(0, p.size)]
            index, p = p.index, sources.source_of("y_pred", rows)
            p.index = index
        p.require_even()
        return p

    def pair_by_name(self) -> None:
        """Where both arguments are data frames of the same columns, put them in the same order."""
        if self.y is not None and self.p is not None and self.p.names is not None:
            self.p.reorder(naming.order_of(self.p.names, self.y.names))

    def line_up_columns(self) -> None:
        """Line up the (rows, columns) of a `PerColumn`."""
        context = self.context
        given = [source.as_table() for source in (self.y, self.p) if source is not None]
        first, last = given[0], given[len(given) - 1]
        if self.y is not None:
            self.y = first
        if self.p is not None:
            self.p = last
        self.n = first.size
        if self.n == 0 and last.size == 0:
            return
        self.rows = shapes.plan_columns(first.shape(), last.shape())
        self.width = self.rows[1]
        context.settle_width(self.width)
        if len(given) == 2:
            self._order_columns(first, last)

    def _order_columns(self, y: Source, p: Source) -> None:
        """Order the columns of both arguments by the first column names that came."""
        context = self.context
        if y.names is None and p.names is None:
            return
        named = [names for names in (y.names, p.names) if names and not naming.are_default(names)]
        if context.column_names is None and named and len(set(named[0])) == self.width:
            context.column_names = (
                tuple(named[0]) if set(named[0]) != {*range(self.width)} else None
            )
        names = context.column_names or range(self.width)
        y_order, p_order = naming.order_of(y.names, names), naming.order_of(p.names, names)
        if y_order is None and p_order is None:
            learnt = context.column_names is not context.schema.column_names
            if named and (learnt or y.from_dicts or p.from_dicts):
                raise naming.mismatch(named[0], names)
            p_order = naming.order_of(p.names, y.names)
            p.reorder(p_order)
            return
        # An argument that lacks these names is paired with a data frame by position, so it is
        # reordered as the frame is. Beside a dict, whose order means nothing, it is taken to be in
        # the order of the names already.
        y.reorder(y_order or (None if p.from_dicts else p_order))
        if p is not y:  # For a metric with no prediction, `y` and `p` are the same source.
            p.reorder(p_order or (None if y.from_dicts else y_order))

    def beside(self, name: str, data: Any) -> Source:
        """The source of an argument such as `w`, `t` or `by`, broadcast to one value an item."""
        source, rows = sources.source_of(name, data), self.rows
        if source.ndim == 0:
            return source
        source.require_even()
        per_item = name in ("w", "scale", "squared_scale")
        if source.index is not None:
            y, is_table = self.y, per_item and source.ndim == 1 and len(rows or ()) == 2
            if is_table and y is not None and _names_columns(source.index, y.names, y.index):
                source.name_row()
                source.reorder(naming.order_of(source.names, y.names))
                source.rearrange(np.broadcast_to, (rows,))
                return source
            require_same_order(self.y, source)
            require_same_order(self.p, source)
        if rows is None and source.ndim == 1 and source.size == self.n:
            return source
        if source.names is not None and self.y is not None:
            source.reorder(naming.order_of(source.names, self.y.names))
        rows = (self.n,) if rows is None else rows or (1,)
        wide = self.context.schema.wide
        if wide is not None and wide.RAGGED and self.n == 1 and source.size > 1:
            raise InputError(
                "shape",
                f"{name} has {source.size:,} values, and two flat lists are one query",
                "Group the table by its query, with a list of relevances and a list of scores for "
                f"each, and give {name} one value a query",
            )
        source.reshape(shapes.spread(name, source.shape(), rows, per_item or self.width == 1))
        source.rearrange(np.broadcast_to, (rows,))
        return source

    def attach_times(self, t: Any, clock: Clock) -> None:
        self.t = self.beside("t", t)
        if clock.zone is not None:
            self.t = self.beside("t", zones.placed(t, self.t, clock.zone))
        elif clock.follows_wall and type(t) is not float and self.t.size:
            zones.refuse_local_now(self.t.item(self.t.size - 1), clock.wall())

    def keys(self, by: Any) -> Source:
        context = self.context
        if type(by) is RowKeys:
            context.settle_key_names(by.names)
            if by.places is not None:
                return self.beside("by", Described(by.places, None, by.keys))
            return self.beside("by", np.fromiter(by.keys, object, len(by.keys)))
        if not isinstance(by, dict):
            columns = None if type(by) is sources.NDARRAY else containers.columns_of(by)
            # A frame of one column is a plain column of keys.
            if columns is None or len(columns) < 2 or self.rows == tuple(by.shape):
                context.settle_key_names(())
                return self.beside("by", by)
            by = {str(name): column for name, column in columns}
        if not by or not {str}.issuperset(map(type, by)):
            raise InputError("key_names", "a dict in by= maps the name of each key to its values")
        names = context.key_names
        if names is None or by.keys() != set(names):
            names = tuple(by)
        context.settle_key_names(names)
        parts, coded = [self.beside("by", by[name]) for name in names], []
        for source in parts:
            if source.categories is not None and source.missing is None and source.ndim == 1:
                coded.append(Described(source.values, None, source.categories))
        joint = combined(coded) if len(coded) == len(parts) else None
        source = sources.source_of("by", joint)
        source.parts = parts if joint is None else None
        return source
