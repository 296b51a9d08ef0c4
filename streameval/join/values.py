"""The arguments of `predict` and `label` cut into one value for each id, and put together again.

A value is a private copy of what the caller passed for that row: a scalar, a dict, a 1-D array, or
a `Described` array if its columns had names. What it means is left to the input kinds.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from streameval.intake import shapes
from streameval.intake.containers import may_have_rounded
from streameval.intake.described import Described
from streameval.intake.source import Source, source_of
from streameval.rows import scalars
from streameval.rows.errors import InputError
from streameval.rows.schema import Schema

PLAIN = frozenset({float, int, bool, str})
ROWS = frozenset({np.ndarray, Described, dict})


def plain(value: Any) -> Any:
    """A private copy in Python's own types. An invalid value is left for intake to refuse."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, dict):
        return {plain(label): plain(score) for label, score in value.items()}
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        source = source_of("a row", value)
        if source.ndim > 1:
            raise InputError("shape", f"a row has shape {source.shape()}, and may have one axis")
        return _rows(source, 1)[0]
    value = scalars.unwrapped(value)
    if isinstance(value, int) or scalars.as_text(value) is not None:
        return scalars.label(value)
    number = scalars.number(value)
    if number != number:
        return number if isinstance(value, float) else value
    return int(value) if 2**53 <= abs(number) <= 2**200 else number  # a long label stays exact


def _rows(source: Source, n: int) -> list[Any]:
    """The n rows of a source as arrays, each with memory of its own."""
    table = source.numeric()
    if table is None:
        items = map(plain, source.items(0, source.size))
        table = np.fromiter(items, object, source.size)
    rows = list(map(np.ndarray.copy, table.reshape(n, -1)))
    return rows if source.names is None else [Described(row, names=source.names) for row in rows]


def _is_across(schema: Schema, name: str) -> bool:
    has_classes = name == "y_pred" or (name == "y_true" and schema.soft)
    return has_classes and schema.class_axis in (0, -2) and not schema.per_column


def flattens(schema: Schema, name: str) -> bool:
    """Whether the value for one id may have several axes, all of whose elements are rows."""
    has_classes = name == "y_pred" and schema.class_axis is not None
    return schema.flatten and not schema.per_column and not has_classes


def split(source: Source, n: int, single: bool, schema: Schema) -> Any:
    """One value for each of n ids, as an array of floats where that loses nothing, or a list."""
    shape = given = source.shape()
    if n == source.size == 0:
        return []
    if flattens(schema, source.name) and len(shape) > 2 - single and not source.ragged:
        if single or shape[0] == n:
            source.reshape((n, source.size // n))
            shape, source.names = source.shape(), None
    elif single and len(shape) < 2 and not source.ragged:
        source.name_row()
        shape = (1, *shape)
    elif len(shape) == 2 and shape[1] > 1 and _is_across(schema, source.name):
        source.rearrange(np.transpose, ())
        shape, source.names = shape[::-1], None
    if not (schema.per_column or (schema.wide and schema.wide.RAGGED)):
        shape = shapes.without_trailing_one(shape)
    if len(shape) not in (1, 2) or shape[0] != n:
        problem = f"{source.name} has shape {given} and there are {n} ids: give one value an id"
        raise InputError("shape", problem)
    if len(shape) == 2:
        return _rows(source, n)
    numbers = source.numeric()
    if numbers is not None:
        floats = np.ascontiguousarray(numbers.reshape(n), np.float64)
        if numbers.dtype.kind == "f" or not may_have_rounded(floats):
            return floats
    items = source.items(0, n)
    return items if PLAIN.issuperset(map(type, items)) else list(map(plain, items))


def by_model(names: tuple[Any, ...], columns: list[Any]) -> list[dict[Any, Any]]:
    """For each id, a dict of the values that `split` gave for each model."""
    lists = [column if type(column) is list else column.tolist() for column in columns]
    return [dict(zip(names, row, strict=True)) for row in zip(*lists, strict=True)]


def _form(value: Any, ragged: bool | None) -> Any:
    """The form of a value, such as its shape. Only values of one form can share a batch."""
    if type(value) is Described:
        return value.values.shape, value.names
    if type(value) is np.ndarray:
        return ragged or value.shape
    return tuple(value) if type(value) is dict and ragged is None else type(value) is dict


def runs(schema: Schema, n: int, *columns: Any) -> Iterator[tuple[int, int]]:
    """Cut n rows where the form of a value changes. The columns are arrays, lists or `...`."""
    lists = [c for c in columns if type(c) is list and not ROWS.isdisjoint(map(type, c))]
    # The dicts of a `PerColumn` must have the same names in the same order.
    ragged = None if schema.per_column else bool(schema.wide and schema.wide.RAGGED)
    forms = zip(*[[_form(value, ragged) for value in column] for column in lists], strict=True)
    start = 0
    for size in [sum(1 for _ in run) for _, run in itertools.groupby(forms)] or [n]:
        yield start, start + size
        start += size


def together(column: Any, start: int, stop: int, schema: Schema, name: str) -> Any:
    """A run of values as an argument of `update`."""
    if column is ...:
        return column
    run = column[start:stop]
    if type(run[0]) is Described:
        return Described(_stacked([row.values for row in run]), names=run[0].names)
    if type(run[0]) is not np.ndarray or (schema.wide and schema.wide.RAGGED):
        return run
    return _stacked(run).T if _is_across(schema, name) else _stacked(run)


def _stacked(rows: list[Any]) -> Any:
    table = np.array(rows)
    return np.array(rows, object) if table.dtype.kind == "f" and may_have_rounded(table) else table


def filled(default: Any, prediction: Any, schema: Schema) -> Any:
    """The default label for each column of a prediction, or for each element under `flatten`."""
    row = prediction.values if type(prediction) is Described else prediction
    if type(row) is dict and not (schema.per_column or schema.multilabel):  # class scores
        return default
    return np.full(len(row), default, object) if type(row) in ROWS else default
