"""Starts the copy of one `update`'s arguments to the host, safe from the caller's later changes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from streameval.device.cuda import Transport
from streameval.device.partials import Partial, Reducer
from streameval.intake import reduction, shapes
from streameval.intake.containers import Described, converter
from streameval.intake.described import Lists
from streameval.intake.labels import PRED_CODE
from streameval.intake.margins import HINGE
from streameval.intake.score_fields import CLASS_MATRIX
from streameval.intake.scores import P_TRUE
from streameval.intake.source import source_of
from streameval.rows import scalars
from streameval.rows.context import Context
from streameval.rows.errors import InputError
from streameval.rows.fields import P
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary

# With fewer than REDUCE_FROM scores, launching the kernels costs more than the host would spend on
# them. With fewer than NARROWEST classes, the statistics are no smaller than the scores.
REDUCE_FROM = 1 << 15
NARROWEST = 5
PIECE_ITEMS = 1 << 24  # scores reduced at once: 64 MiB as float32
IMMUTABLE = frozenset({type(None), type(...), bool, int, float, str, bytes})
LABEL_TYPES = frozenset({"uint8", "int8", "int16", "int32", "int64"})
PLAIN_TYPES = LABEL_TYPES | {"bool", "float16", "bfloat16", "float32", "float64"}


def type_of(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def pieces(scores: Any, column: Any, limit: int) -> Iterator[tuple[Any, Any]]:
    """(rows, classes) pieces of at most `limit` scores, or one row, each with its true classes.

    Cutting comes before flattening, which copies scores that are not contiguous.
    """
    shape = scores.shape
    each = math.prod(shape[1:])
    if len(shape) == 2 and shape[0] * each <= limit:
        yield scores, column
        return
    if each > limit and scores.ndim > 2:
        for i in range(len(scores)):
            yield from pieces(scores[i], None if column is None else column[i], limit)
        return
    step = max(1, limit // each)
    for start in range(0, len(scores), step):
        cut = slice(start, start + step)
        truth = None if column is None else column[cut].reshape(-1)
        yield scores[cut].reshape(-1, scores.shape[-1]), truth


class Stager:
    """Stages the updates of one accumulator.

    Attributes:
        devices, fetched: The devices of the latest update, and the host arrays that they will fill.
        size: How many bytes that update holds, on the host and on its device.
    """

    def __init__(self, schema: Schema, template: Summary, transport: Transport) -> None:
        self.schema, self.transport = schema, transport
        self.wanted = reduction.Wanted.by(schema)
        # Metrics that need any of these fields get the scores themselves. So a binary metric has
        # its scores reduced only if it reads nothing but which of the two is higher.
        unreduced = {HINGE, CLASS_MATRIX, *((P, P_TRUE, PRED_CODE) if schema.binary else ())}
        self.reduces = not schema.soft and unreduced.isdisjoint(schema.fields)
        self.positions = {label: i for i, label in enumerate(schema.labels or ())}
        if all(label == i for label, i in self.positions.items()):
            self.positions = {}  # each label is its own column
        whole = (k for k in self.positions if isinstance(k, int) and -(2**63) <= k < 2**63)
        pairs = sorted((label, self.positions[label]) for label in whole) or [(0, 0)]
        self.table = np.array(pairs, np.int64).T.copy()  # sorted labels, and their columns
        self.reducer = Reducer(schema, template, transport)
        self.devices: set[Any] = set()
        self.fetched: list[Any] = []
        self.size = 0

    def has_device_arrays(self, y_true: Any, y_pred: Any, *others: Any) -> bool:
        predictions = y_pred.values() if isinstance(y_pred, dict) else (y_pred,)
        return any(map(self.transport.holds, (y_true, *predictions, *others)))

    def stage(
        self, context: Context, y_true: Any, y_pred: Any, *others: Any
    ) -> list[Any] | Partial:
        """The arguments for `State.count`, or a `Partial`, valid once `devices` have caught up."""
        self.devices, self.fetched, self.size = set(), [], 0
        partial = self._partial(context, y_true, y_pred, *others)
        if partial is not None:
            return partial
        truth = self._keep(y_true)
        if self.schema.models and isinstance(y_pred, dict):
            given = [name for name in self.schema.models if name in y_pred]
            # Whatever else the dict holds is not read, but its names may be quoted in an error.
            prediction = dict.fromkeys(y_pred)
            prediction |= {name: self._prediction(y_true, y_pred[name]) for name in given}
        else:
            prediction = self._prediction(y_true, y_pred)
        return [truth, prediction, *map(self._keep, others)]

    def stage_rows(self, partial: Partial) -> list[Any]:
        """As `stage`, for a batch that needs its rows after all."""
        self.devices, self.fetched, self.size = set(), [], 0
        transport, given = self.transport, partial.given
        rows = {name: self._fetch(transport.borrow(each)) for name, each in given.items()}
        y_true, y_pred, w = rows.pop("y"), rows.pop("p", ...), rows.pop("w", None)
        if rows:
            y_pred = reduction.Reduced([*rows], [*rows.values()], partial.plan.sizes["classes"])
        return [y_true, y_pred, w, None, ..., None]

    def _partial(
        self, context: Context, y_true: Any, y_pred: Any, w: Any, *others: Any
    ) -> Partial | None:
        """A long batch as its partial state, if the accumulator can take one."""
        transport = self.transport
        n = math.prod(y_true.shape) if transport.holds(y_true) else 0
        if not self.reducer.tries(n) or any(
            each is not None and each is not ... for each in others
        ):
            return None
        arrays = self._on_one_device(y_true, y_pred, w)
        if arrays is None:
            return None
        prediction = arrays.get("p", y_true)
        rows, axis = shapes.plan(tuple(y_true.shape), tuple(prediction.shape), self.schema)
        classes = 0 if axis is None else prediction.shape[axis]
        plan = self.reducer.plan(context, n, classes, w is not None)
        if plan is None or (classes and not self._can_reduce(prediction)):
            return None
        if w is not None:
            w = arrays["w"]
            w = w.reshape(shapes.spread("w", tuple(w.shape), rows, True)) if w.ndim else w
            arrays["w"] = transport.xp.broadcast_to(w, rows or (1,))
        stats: dict[Any, Any] = {}
        if axis is not None:
            scores = self._classes_last(arrays.pop("p"), rows, axis)
            fused = self._fused(y_true, scores)
            stats = dict(zip(*fused, strict=True)) if fused else self._unfused(y_true, scores)
        given = {name: transport.flat_copy(each) for name, each in arrays.items()} | stats
        self.size += sum(each.nbytes for each in given.values())
        return self.reducer.reduce(plan, given, self._fetch)

    def _on_one_device(self, y_true: Any, y_pred: Any, w: Any) -> dict[str, Any] | None:
        """The arguments by name, if all are plain arrays on one device. `w` may be a number."""
        transport, device = self.transport, y_true.device
        if self.schema.unary != (y_pred is ...):
            return None
        arrays = {"y": y_true} if y_pred is ... else {"y": y_true, "p": y_pred}
        is_number = type(w) in (int, float) and abs(w) < 2**53
        if not (w is None or is_number):
            arrays["w"] = w
        if not all(transport.holds(each) and each.device == device for each in arrays.values()):
            return None
        arrays = {name: transport.borrow(each) for name, each in arrays.items()}
        if is_number:
            arrays["w"] = transport.xp.full((), w, dtype=transport.xp.float64, device=device)
        return arrays if PLAIN_TYPES.issuperset(map(type_of, arrays.values())) else None

    def _fetch(self, array: Any) -> Any:
        self.devices.add(array.device)
        self.size += array.nbytes
        host = self.transport.fetch(array)
        self.fetched.append(host)
        return host

    def _keep(self, data: Any) -> Any:
        """A copy for the host, which nothing that the caller does next can change."""
        if type(data) in IMMUTABLE or isinstance(data, (str, np.generic)):
            return data
        if self.transport.holds(data):
            return self._fetch(self.transport.borrow(data))
        if isinstance(data, dict):
            return {name: self._keep(value) for name, value in data.items()}
        if type(data) is Described:
            return data._replace(values=self._keep(data.values), missing=self._keep(data.missing))
        if isinstance(data, (list, tuple)):
            self.size += 8 * len(data)
            flat = IMMUTABLE.issuperset(map(type, data))
            items = list(data if flat else map(self._keep_item, data))
            return items if isinstance(data, list) else tuple(items)
        if type(data) is np.ndarray:
            self.size += data.nbytes
            if data.dtype != object:
                return data.copy()
            kept = np.fromiter(map(self._keep_item, data.flat), object, data.size)
            return kept.reshape(data.shape)
        if getattr(data, "shape", None) == ():
            return scalars.unwrapped(data)
        read = converter(type(data))(data)
        if type(read) is Lists:
            return Lists(*map(self._keep, read))
        return data if read is data else self._keep(read)

    def _keep_item(self, item: Any) -> Any:
        """As `_keep` for one item of a list, which must not come back as `Described`."""
        kept = self._keep(item)
        return source_of("a row", kept).everything() if type(kept) is Described else kept

    def _prediction(self, y_true: Any, y_pred: Any) -> Any:
        """Wide class scores as their statistics, and any other prediction as it is."""
        if not self.transport.holds(y_pred):
            return self._keep(y_pred)
        scores = self.transport.borrow(y_pred)
        shape = tuple(scores.shape)
        on_device = self.transport.holds(y_true)
        y_shape = tuple(y_true.shape) if on_device else source_of("y_true", y_true).shape()
        vectors = self.schema.wide is not None and self.schema.wide.TAKES != "class_scores"
        if y_shape == shape or 0 in shape or self.schema.per_column or vectors:
            return self._fetch(scores)
        rows, axis = shapes.plan(y_shape, shape, self.schema)  # bad shapes are refused at once
        if axis is None or shape[axis] < NARROWEST or math.prod(shape) < REDUCE_FROM:
            return self._fetch(scores)
        if not self._can_reduce(scores):
            return self._fetch(scores)
        scores = self._classes_last(scores, rows, axis)
        fused = self._fused(y_true, scores)
        if fused:
            return reduction.Reduced(fused[0], self._fetch(fused[1]), shape[axis])
        stats = self._unfused(y_true, scores)
        return reduction.Reduced([*stats], [*map(self._fetch, stats.values())], shape[axis])

    def _can_reduce(self, scores: Any) -> bool:
        # 8-bit floats have no argmax.
        return self.reduces and "float" in str(scores.dtype) and scores.itemsize > 1

    def _classes_last(self, scores: Any, rows: shapes.Shape, axis: int) -> Any:
        """A view of the scores, with the rows in the shape of the truth."""
        shape = tuple(scores.shape)
        wanted = (*(rows or (1,)), shape[axis])
        if shape == wanted and axis == len(shape) - 1:
            return scores
        scores = scores.reshape(shapes.without_trailing_one(shape))
        return self.transport.xp.moveaxis(scores, axis, -1).reshape(wanted)

    def _fused(self, y_true: Any, scores: Any) -> Any:
        """The names of the statistics and an array with a row for each, if a kernel can run."""
        transport = self.transport
        if not transport.has_kernels(scores):
            return None
        if not self.wanted.truth:
            column = None
        elif (
            transport.holds(y_true)
            and y_true.device == scores.device
            and type_of(y_true) in LABEL_TYPES
            and not self.positions
        ):
            # The kernel itself clamps each label to a column that exists.
            column = transport.borrow(y_true)
        else:
            column = self._true_columns(y_true, scores.shape[-1], scores.device)
        return transport.fused("statistics", scores, column, self.wanted)

    def _unfused(self, y_true: Any, scores: Any) -> dict[int, Any]:
        """The statistics by the library's own operations, which copy a bounded piece at a time."""
        xp, column = self.transport.xp, None
        if self.wanted.truth:
            column = self._true_columns(y_true, scores.shape[-1], scores.device)
            column = column.reshape(scores.shape[:-1])
        makes_copies = self.wanted.truth or scores.ndim > 2
        limit = PIECE_ITEMS if makes_copies else math.prod(scores.shape)
        parts = [
            reduction.statistics(xp, piece, truth, self.wanted)
            for piece, truth in pieces(scores, column, limit)
        ]
        return {name: self._joined([part[name] for part in parts]) for name in parts[0]}

    def _joined(self, parts: list[Any]) -> Any:
        """One statistic of all the pieces, in a type that NumPy has, which bfloat16 is not."""
        xp = self.transport.xp
        values = parts[0] if len(parts) == 1 else xp.concatenate(parts)
        return self.transport.cast(values, xp.float32) if values.itemsize < 4 else values

    def _true_columns(self, y_true: Any, classes: int, device: Any) -> Any:
        """The column of each row's truth, on the device.

        A truth that has none (padding, NaN, a wrong label) gets any column that exists, as an
        index out of range would end the CUDA context. The host then drops or refuses that row.
        """
        xp, transport = self.transport.xp, self.transport
        if not transport.holds(y_true):
            return transport.send(self._host_columns(y_true, classes), device)
        truth = transport.borrow(y_true).reshape(-1)
        if not self.positions:
            return xp.clip(xp.asarray(truth, dtype=xp.int64, device=device), 0, classes - 1)
        # The copy is contiguous, which `searchsorted` wants.
        truth = xp.asarray(truth, dtype=xp.int64, device=device, copy=True)
        # The table is sent anew each time, since a kept one might be read from another CUDA stream
        # before it had arrived.
        table = transport.send(self.table, device)
        return table[1][xp.clip(xp.searchsorted(table[0], truth), 0, table.shape[1] - 1)]

    def _host_columns(self, y_true: Any, classes: int) -> Any:
        source = source_of("y_true", y_true)
        columns = []
        for item in source.items(0, source.size):
            try:
                label = scalars.label(item)
            except InputError:
                label = None
            column = self.positions.get(label) if self.positions else label
            columns.append(column if isinstance(column, int) and 0 <= column < classes else 0)
        return np.array(columns, np.int64)
