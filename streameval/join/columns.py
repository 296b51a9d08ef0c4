"""Halves and whole rows as columns, and as batches for the same intake that `update` uses."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import models
from streameval.intake.batch import RowKeys
from streameval.join import _row, values
from streameval.join.table import Table
from streameval.rows import scalars
from streameval.rows.schema import Schema


def picked(column: Any, rows: Any) -> Any:
    """Some rows of a column, which may be an array, a list, None or NOT_GIVEN."""
    if type(column) is list:
        return [column[row] for row in rows.tolist()]
    return column[rows] if isinstance(column, np.ndarray) else column


class Columns:
    """Halves or rows. Values are an array of floats or a list, or NOT_GIVEN for a missing side."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.y_true: Any = scalars.NOT_GIVEN
        self.y_pred: Any = scalars.NOT_GIVEN
        self.weights: Any = None
        self.keys: Any = None
        self.extras: Any = None

    def only(self, rows: Any) -> Columns:
        """A copy with just these rows."""
        other = Columns(len(rows))
        other.y_true, other.y_pred = picked(self.y_true, rows), picked(self.y_pred, rows)
        other.weights, other.keys = picked(self.weights, rows), picked(self.keys, rows)
        other.extras = picked(self.extras, rows)
        return other

    def fill(self, missing: Any, default: Any, schema: Schema) -> None:
        """Give the default label to the rows where `missing` is true."""
        given = np.zeros(self.n) if self.y_true is scalars.NOT_GIVEN else self.y_true
        several = schema.per_column or schema.multilabel or values.flattens(schema, "y_pred")
        if type(given) is not list and not several and abs(scalars.plain_number(default)) < 9e15:
            self.y_true = np.where(missing, default, given)
            return
        rows = zip(missing.tolist(), given, self._of_each_model(schema)[0], strict=True)
        self.y_true = [
            (values.filled(default, p, schema) if several else default) if lacks else y
            for lacks, y, p in rows
        ]

    def _of_each_model(self, schema: Schema) -> list[Any]:
        compares = schema.models and self.y_pred is not scalars.NOT_GIVEN and self.n
        return models.split(self.y_pred, schema.models) if compares else [self.y_pred]

    def batches(self, schema: Schema, key_names: Any) -> list[tuple[Any, ...]]:
        """`(start, stop, y_true, y_pred, w, by, extras)` for each run of rows of one form."""
        y_true, weights, each = self.y_true, self.weights, self._of_each_model(schema)
        result = []
        for start, stop in values.runs(schema, self.n, y_true, *each) if self.n else ():
            given = [] if self.extras is None else [row or {} for row in self.extras[start:stop]]
            names = {name: None for row in given for name in row}
            y_pred = [values.together(column, start, stop, schema, "y_pred") for column in each]
            keyed = key_names is not None and self.keys is not None
            result.append(
                (
                    start,
                    stop,
                    values.together(y_true, start, stop, schema, "y_true"),
                    dict(zip(schema.models, y_pred, strict=True)) if len(each) > 1 else y_pred[0],
                    None if weights is None else weights[start:stop],
                    RowKeys(key_names, self.keys[start:stop]) if keyed else scalars.NOT_GIVEN,
                    {name: [row.get(name) for row in given] for name in names} or None,
                )
            )
        return result


def of_side(table: Table, slots: native.Array, side: int, schema: Schema) -> Columns:
    """One half of each of these rows."""
    columns = Columns(slots.shape[0])
    if side == _row.LABEL:
        columns.y_true = table.values(side, slots)
        return columns
    columns.y_pred = table.values(side, slots)
    if table.weights is not None:
        columns.weights = table.weights[slots]
    if schema.grouped:
        columns.keys = table.listed(_row.KEYS, slots)
    if schema.extras:
        columns.extras = table.listed(_row.EXTRAS, slots)
    return columns


def of_rows(table: Table, slots: native.Array, schema: Schema, default: Any) -> Columns:
    """Both halves of these rows, with the default label for those that have none."""
    columns = of_side(table, slots, _row.PREDICTION, schema)
    columns.y_true = table.values(_row.LABEL, slots)
    if default is not None:
        columns.fill(
            table.cells(_row.FLAGS, slots) & (_row.HAS << _row.LABEL) == 0, default, schema
        )
    return columns
