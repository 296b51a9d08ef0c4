"""Halves from the table, put together as batches for the same intake that `update` uses."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.batch import RowKeys
from streameval.join import halves as table
from streameval.join import values
from streameval.join.halves import Halves
from streameval.rows import scalars
from streameval.rows.schema import Schema


def values_of(halves: Halves, slots: native.Array, default: Any) -> Any:
    """The values of these halves, as an array of floats or a list. A slot of -1 is the default."""
    given, n = native.i64(slots, 0), slots.shape[0]
    numbers = np.empty(n)
    out, stand_in = native.f64(numbers, 0), scalars.plain_number(default)
    for i in range(n):
        if given[i] < 0 and -9e15 < stand_in < 9e15:
            out[i] = stand_in
        elif given[i] < 0 or halves.flags(given[i]) & table.VALUE_OBJECT:
            return [default if slot < 0 else halves.value_of(slot) for slot in slots.tolist()]
        else:
            out[i] = halves.f64[given[i] * table.CELLS + table.VALUE]
    return numbers


def batches(
    halves: Halves, predictions: Any, labels: Any, schema: Schema, default: Any, key_names: Any
) -> list[tuple[Any, ...]]:
    """`(start, stop, y_true, y_pred, w, by, extras)` for each run of rows that have one form.

    `predictions` and `labels` are arrays of slots, and one of them may be None.
    """
    y_true = scalars.NOT_GIVEN if labels is None else values_of(halves, labels, default)
    y_pred = scalars.NOT_GIVEN if predictions is None else values_of(halves, predictions, None)
    weights = keys = extras = None
    if predictions is not None:
        weights = halves.cells(table.WEIGHT, predictions).view(np.float64)
        weights = weights if np.count_nonzero(weights != 1.0) else None
        keys = None if key_names is None else _objects(halves, table.KEYS, predictions)
        extras = _objects(halves, table.EXTRAS, predictions) if schema.extras else None
        several = schema.per_column or values.flattens(schema, "y_pred")
        if labels is not None and default is not None and several:
            pairs = zip(labels.tolist(), y_true, y_pred, strict=True)
            y_true = [values.filled(default, p, schema) if slot < 0 else y for slot, y, p in pairs]
    n = len(labels if predictions is None else predictions)
    names = None if extras is None else [dict.fromkeys(each or ()) for each in extras]
    result = []
    for start, stop in values.runs(schema, n, y_true, y_pred, names) if n else ():
        given = None if extras is None else extras[start:stop]
        result.append(
            (
                start,
                stop,
                values.together(y_true, start, stop, schema, "y_true"),
                values.together(y_pred, start, stop, schema, "y_pred"),
                None if weights is None else weights[start:stop],
                scalars.NOT_GIVEN if keys is None else RowKeys(key_names, keys[start:stop]),
                {name: [row.get(name) for row in given] for name in given[0]}
                if given and given[0]
                else None,
            )
        )
    return result


def _objects(halves: Halves, which: int, slots: native.Array) -> list[Any]:
    given, objects = native.i64(slots, 0), []
    for i in range(slots.shape[0]):
        objects.append(halves.get(which, given[i]))
    return objects


def sides(halves: Halves, slots: native.Array) -> tuple[Any, Any]:
    """The prediction and the label of the row that each of these halves is in. -1 is no label."""
    predictions, labels = slots.copy(), halves.partners(slots)
    one, other = native.i64(predictions, 0), native.i64(labels, 0)
    for i in range(slots.shape[0]):
        if halves.flags(one[i]) & table.IS_LABEL:
            one[i], other[i] = other[i], one[i]
    return predictions, labels
