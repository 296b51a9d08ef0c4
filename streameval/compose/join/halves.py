"""The arguments of `predict` and `label`, split into rows of plain values that can be kept."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from streameval.intake import shapes
from streameval.intake.source import Source, source_of
from streameval.rows import scalars
from streameval.rows.errors import InvalidRow, Refused
from streameval.rows.schema import Schema

PLAIN = frozenset({float, int, str})
IDS = frozenset({int, str})
NOT_AN_ID = "an id must be an integer, a string or a UUID"


def plain_id(value: Any) -> int | str | None:
    """The one form of an id, or None if this is not one."""
    value = scalars.unwrapped(value)
    if isinstance(value, getattr(sys.modules.get("uuid"), "UUID", ())):
        return str(value)
    if isinstance(value, float) and abs(value) >= 2**53:  # several ids round to such a float
        return None
    try:
        return scalars.label(value)
    except Refused:
        return None


def plain_value(value: Any) -> Any:
    """A private copy in Python's own types. What is no number or text stays, to be refused."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, dict):
        return {plain_value(label): plain_value(score) for label, score in value.items()}
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        source = source_of("y_pred", value)
        if source.ndim > 1:
            raise ValueError(f"a row has shape {source.shape()}, and may have only one axis")
        return tuple(map(plain_value, source.items(0, source.size)))
    value = scalars.unwrapped(value)
    if isinstance(value, int | str):
        return scalars.label(value)
    number = scalars.number(value)
    if number != number:
        return value
    return int(value) if 2**53 <= abs(number) <= 2**200 else number  # a long label stays exact


def _items(source: Source) -> list[Any]:
    return source.items(0, source.size)


def ids_of(data: Any) -> tuple[list[Any], bool]:
    """The ids of a call, as they were given, and whether there was just one."""
    source = source_of("id", data)
    if len(shapes.without_trailing_one(source.shape())) > 1:
        raise ValueError(f"id has shape {source.shape()}: give one id, or one a row")
    return _items(source), source.ndim == 0


def beside(name: str, data: Any, n: int) -> list[Any]:
    """`w`, `t` or `by`, with one value for each of n rows."""
    source = source_of(name, data)
    if source.ndim and (n or source.size):
        shapes.spread(name, source.shape(), (n,), True)
    values = source.values
    if name == "t" and values is not None and values.dtype.kind == "M" and source.missing is None:
        seconds = (values.ravel() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return list(seconds.tolist())
    return source.items(0, n)


def rows_of(name: str, data: Any, n: int, single: bool, schema: Schema) -> list[Any]:
    """One plain value for each id: a number, a label, or a tuple or dict of those."""
    columns = "absent" in schema.needs
    source = source_of(name, data)
    shape = source.shape()
    if n == source.size == 0:
        return []
    if single and len(shape) < 2:
        shape = (1, *shape)
    if not columns:
        shape = shapes.without_trailing_one(shape)
    by_class = len(shape) == 2 and name == "y_pred" and not columns
    across = by_class and not single and schema.class_axis in (0, -2)
    if not 1 <= len(shape) <= 1 + (columns or by_class) or shape[across] != n:
        raise ValueError(f"{name} has shape {source.shape()} and there are {n} ids: give one an id")
    items = _items(source)
    if not PLAIN.issuperset(map(type, items)):
        items = [plain_value(item) for item in items]
    if len(shape) == 1:
        return items
    width = len(items) // n
    if across:
        return [tuple(items[i::n]) for i in range(n)]
    order, held = schema.column_names if columns else schema.labels or range(width), source.names
    if held is not None and order is not None and len(order) == width and set(order) == set(held):
        place = {label: i for i, label in enumerate(held)}
        return list(zip(*[items[place[label] :: width] for label in order], strict=True))
    return [tuple(items[i * width : (i + 1) * width]) for i in range(n)]


def keys_of(by: Any, n: int | None, names: tuple[str, ...] | None) -> tuple[Any, list[Any]]:
    """The names of the keys, which must be `names` if it is known, and each row's key."""
    if by is ...:
        raise TypeError("GroupBy needs each row's key: pass by=key")
    if isinstance(by, dict) and not (by and {str}.issuperset(map(type, by))):
        raise ValueError("a dict in by= maps the name of each key to its values")
    given = tuple(by) if isinstance(by, dict) else ()
    names = agreed(names, names if names and set(names) == set(given) else given)
    columns = [by[name] for name in names or ()] or [by]
    if n is None:
        sources = [source_of("by", column) for column in columns]
        n = min([source.size for source in sources if source.ndim], default=1)
        values = [source.items(0, n) for source in sources]
    else:
        values = [beside("by", column, n) for column in columns]
    keys = list(zip(*values, strict=True)) if names else values[0]
    if all(IDS.issuperset(map(type, column)) for column in values):
        return names, keys
    for row, key in enumerate(keys):
        if type(key) is not str and type(key) is not int:
            try:
                keys[row] = scalars.key(key)
            except Refused as refusal:
                raise InvalidRow("by", row, key, str(refusal)) from None
    return names, keys


def agreed(held: tuple[str, ...] | None, given: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if held is not None and given is not None and held != given:
        one, other = list(held) or "one key", list(given) or "one key"
        raise ValueError(f"the groups are by {one}, and cannot also be by {other}")
    return given if held is None else held
