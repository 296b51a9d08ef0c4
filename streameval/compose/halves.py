"""Predictions and labels that come apart: split into rows of plain values, and checked early."""

from __future__ import annotations

import sys
from datetime import date
from typing import Any

import numpy as np

from streameval.intake import scalars, shapes
from streameval.intake.context import CLASS_COLUMNS
from streameval.intake.errors import InvalidRow, Refused
from streameval.intake.rules import Rules
from streameval.intake.source import Source, source_of
from streameval.metrics.engine import Engine
from streameval.metrics.formula import Formula
from streameval.metrics.ledger import Ledger
from streameval.summaries.summary import Bundle

PLAIN = frozenset({float, int, str})
NOT_AN_ID = "an id must be an integer, a string or a UUID"
NOTHING = Bundle([])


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
    if isinstance(value, float):
        return float(value)
    if isinstance(value, dict):
        return {plain_value(label): plain_value(score) for label, score in value.items()}
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        source = source_of("y_pred", value)
        return tuple(map(plain_value, source.items(0, source.size)))
    value = scalars.unwrapped(value)
    if isinstance(value, int | str):
        return scalars.label(value)
    number = scalars.number(value)
    if number != number:
        return value
    return int(value) if abs(number) >= 2**53 and hasattr(value, "to_integral") else number


def is_time(value: Any) -> bool:
    """Whether this is one time, and not a batch of them."""
    return isinstance(value, int | float | date | np.generic)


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
    if name == "t" and source.values is not None and source.values.dtype == "M8[ns]":
        ticks = source.values.ravel()  # as `update` reads them, to agree on the edges of panes
        if source.missing is None and not np.isnat(ticks).any():
            return list((ticks.astype(np.int64) / 1e9).tolist())
    return source.items(0, n)


def rows_of(name: str, data: Any, n: int, single: bool, rules: Rules) -> list[Any]:
    """One plain value for each id: a number, a label, or a tuple or dict of those."""
    columns = "absent" in rules.needs
    source = source_of(name, data)
    shape = source.shape()
    if n == source.size == 0:
        return []
    if single and len(shape) < 2:
        shape = (1, *shape)
    if not columns:
        shape = shapes.without_trailing_one(shape)
    by_class = len(shape) == 2 and name == "y_pred" and not columns
    across = by_class and not single and rules.class_axis in (0, -2)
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
    order, held = rules.column_names if columns else rules.labels or range(width), source.names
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


def _engine(ledger: Ledger) -> Engine:
    engine = Engine.__new__(Engine)
    engine._wire(ledger, Formula(()), False)
    return engine


class Checker:
    """Runs halves through the input rules of `update`, into a ledger that keeps no rows.

    It has every label of the rows counted and of those that wait, so what it lets by can be
    counted later. Its checks raise, or return False for a row to skip. The values of a row under
    `PerColumn` are skipped one by one, when the row is counted.
    """

    def __init__(self, rules: Rules, source: Ledger) -> None:
        self.rules = rules
        needs = rules.needs - {"t", "pane", "key", "ticket"}
        self.ledger = source.extract(rules._replace(needs=needs, losses=()), NOTHING, [])
        self.context = self.ledger.context
        self.update = _engine(self.ledger).update
        self.columns = "absent" in needs
        self.skips = rules.on_invalid == "skip" and not self.columns
        self.guesses = not needs.isdisjoint({"guess", "called"})
        positive = 1 if rules.pos_label is None else rules.pos_label
        self.positive = 2 if positive == rules.ignore_label and "side" not in needs else positive
        self.width = 0
        self.loss = None
        if rules.losses:
            lossy = rules._replace(needs=needs & {"y", "p", "absent"})
            self.loss = Ledger(lossy, NOTHING)

    def copy(self) -> Checker:
        other = Checker(self.rules, self.ledger)
        other.width = self.width
        return other

    def is_ahead_of(self, ledger: Ledger) -> bool:
        """Whether it knows of labels or forms that no counted row has shown."""
        mine, theirs = self.context, ledger.context
        tables = (mine.classes, theirs.classes), (mine.sides, theirs.sides)
        extra = any(a is not None and len(a.labels) != len(b.labels) for a, b in tables)
        return extra or mine.form != theirs.form or self.width not in (0, theirs.width)

    def in_order(self, name: str, row: Any) -> Any:
        """A row under `PerColumn` as a tuple, with None for what is neither number nor text."""
        names = self.rules.column_names
        if isinstance(row, dict):
            if names is None or row.keys() != set(names):
                raise ValueError(
                    f"{name} is a dict of {list(row)}, so PerColumn needs those as its names="
                )
            row = tuple([row[column] for column in names])
        if not isinstance(row, tuple) or not row:
            raise ValueError(f"PerColumn needs a row of columns as {name}, not {row!r}")
        self.width = self.context.width or self.width or len(row)
        if len(row) != self.width:
            raise ValueError(f"PerColumn has {self.width} columns, and cannot take {len(row)}")
        return tuple([value if type(value) in PLAIN else None for value in row])

    def _any_truth(self, y_pred: Any) -> Any:
        """A truth that cannot be at fault beside this prediction."""
        if self.columns:
            return y_pred if self.guesses else (self.positive,) * len(y_pred)
        if type(y_pred) in PLAIN:
            return y_pred if self.guesses else self.positive
        if isinstance(y_pred, tuple):
            labels = self.rules.labels or (0, 1)
        elif isinstance(y_pred, dict) and y_pred:
            labels = y_pred
        else:
            labels = () if self.context.classes is None else self.context.classes.labels
        return next((x for x in labels if x != self.rules.ignore_label), self.positive)

    def passes(self, y_pred: Any, y_true: Any) -> bool:
        """A quick pass for an ordinary pair, or with None for a prediction alone."""
        if y_true is None:
            plain = type(y_pred) is float and not self.guesses
            y_true = self.positive if plain else self._any_truth(y_pred)
        counted = self.context.counted
        try:
            self.update(y_true, y_pred)
        except ValueError:
            return False
        return bool(self.context.counted != counted)

    def rows(self, y_true: Any, y_pred: Any, w: Any) -> None:
        self.ledger.count(y_true, y_pred, w, None, ...)
        if self.width and self.context.width not in (0, self.width):
            raise ValueError(f"PerColumn has {self.width} columns, and these rows do not")

    def prediction(self, y_pred: Any, w: Any) -> bool:
        before = self.context.skipped
        try:
            self.update(self._any_truth(y_pred), y_pred, w)
        except InvalidRow as error:
            name = "w" if error.argument == "w" else "y_pred"
            raise InvalidRow(name, 0, error.value, error.reason) from None
        return not self.skips or self.context.skipped == before

    def pair(self, y_true: Any, y_pred: Any) -> bool:
        before = self.context.skipped
        if self.loss is not None:
            self.loss.context.skipped = 0
            self.loss.count(y_true, y_pred, None, None, ...)
            if self.skips and self.loss.context.skipped:
                return False
        self.update(y_true, y_pred)
        return not self.skips or self.context.skipped == before

    def knows(self, y_true: Any) -> bool:
        """A quick pass for most labels, which changes nothing."""
        if type(y_true) not in PLAIN or self.columns:
            return False
        rules, classes = self.rules, self.context.classes
        low, high, _ = rules.y_range
        if "y" in rules.needs and (type(y_true) is str or not low <= y_true <= high):
            return False
        if "side" in rules.needs and y_true not in self.context.sides.codes:
            return False
        return classes is None or y_true in classes.codes

    def label(self, y_true: Any) -> bool:
        """Checks a label as a prediction of itself, which holds whatever form predictions take."""
        if self.knows(y_true):
            return True
        if isinstance(y_true, dict | tuple) and not self.columns:
            raise ValueError(f"y_true must be one value an id, not {y_true!r}")
        rules = self.rules
        needs = set(rules.needs & {"absent"})
        needs |= {"y", "p"} if "y" in rules.needs else set()
        needs |= {"side", "called"} if "side" in rules.needs else set()
        needs |= {"truth", "guess"} if rules.needs & CLASS_COLUMNS else set()
        own = rules._replace(
            needs=frozenset(needs), p_range=rules.y_range, losses=(), probabilities=False
        )
        alone = self.ledger.extract(own, NOTHING, [])
        alone.count(y_true, y_true, None, None, ...)
        for mine, theirs in (
            (self.context.classes, alone.context.classes),
            (self.context.sides, alone.context.sides),
        ):
            for label in theirs.labels[len(mine.labels) :] if theirs is not None else ():
                mine.admit(label)
        return not self.skips or alone.context.skipped == self.context.skipped
