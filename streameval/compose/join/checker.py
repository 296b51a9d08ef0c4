"""The input rules of `update`, applied to a prediction or a label before the other is known."""

from __future__ import annotations

from typing import Any

from streameval.compose.join.halves import PLAIN
from streameval.core.engine import Engine
from streameval.core.formula import Formula
from streameval.core.state import State
from streameval.rows.errors import InvalidRow
from streameval.rows.schema import Schema
from streameval.summaries.summary import SummarySet

NOTHING = SummarySet([])


def _engine(state: State) -> Engine:
    engine = Engine.__new__(Engine)
    engine._wire(state, Formula(()), False)
    return engine


class Checker:
    """Runs halves through the input rules of `update`, into a ledger that keeps no rows.

    It has every label of the rows counted and of those that wait, so what it lets by can be
    counted later. Its checks raise, or return False for a row to skip. The values of a row under
    `PerColumn` are skipped one by one, when the row is counted.
    """

    def __init__(self, schema: Schema, source: State) -> None:
        self.schema = schema
        needs = schema.needs - {"t", "pane", "key", "ticket"}
        self.state = source.extract(schema._replace(needs=needs, losses=()), NOTHING, [])
        self.context = self.state.context
        self.update = _engine(self.state).update
        self.columns = "absent" in needs
        self.skips = schema.on_invalid == "skip" and not self.columns
        self.guesses = not needs.isdisjoint({"guess", "called"})
        positive = 1 if schema.pos_label is None else schema.pos_label
        self.positive = 2 if positive == schema.ignore_label and "side" not in needs else positive
        self.width = 0
        self.loss = None
        if schema.losses:
            lossy = schema._replace(needs=needs & {"y", "p", "absent"})
            self.loss = State(lossy, NOTHING)

    def copy(self) -> Checker:
        other = Checker(self.schema, self.state)
        other.width = self.width
        return other

    def is_ahead_of(self, state: State) -> bool:
        """Whether it knows of labels or forms that no counted row has shown."""
        mine, theirs = self.context, state.context
        tables = (mine.classes, theirs.classes), (mine.sides, theirs.sides)
        extra = any(a is not None and len(a.labels) != len(b.labels) for a, b in tables)
        return extra or mine.form != theirs.form or self.width not in (0, theirs.width)

    def in_order(self, name: str, row: Any) -> Any:
        """A row under `PerColumn` as a tuple, with None for what is neither number nor text."""
        names = self.schema.column_names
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
            labels = self.schema.labels or (0, 1)
        elif isinstance(y_pred, dict) and y_pred:
            labels = y_pred
        else:
            labels = () if self.context.classes is None else self.context.classes.labels
        return next((x for x in labels if x != self.schema.ignore_label), self.positive)

    def passes(self, y_true: Any, y_pred: Any) -> bool:
        """A quick pass for an ordinary pair or, with None as the truth, a prediction alone."""
        if y_true is None:
            plain = type(y_pred) is float and not self.guesses
            y_true = self.positive if plain else self._any_truth(y_pred)
        context = self.context
        counted = context.counted
        try:
            self.update(y_true, y_pred)
        except ValueError:
            return False
        return context.counted != counted

    def all_pass(self, y_true: list[Any] | None, y_pred: list[Any]) -> bool:
        """`passes` for a batch. After False, drop the checker: it may have learnt labels."""
        kinds = set(map(type, y_pred))
        by_class = kinds == {tuple} and self.schema.class_axis in (None, 1, -1)
        if self.columns or self.loss is not None or not (by_class or kinds <= PLAIN):
            return False
        if y_true is None:
            alike = self.guesses and not by_class
            y_true = y_pred if alike else [self._any_truth(y_pred[0])] * len(y_pred)
        counted = self.context.counted
        try:
            self.update(y_true, y_pred)
        except ValueError:
            return False
        return self.context.counted == counted + len(y_pred)

    def rows(self, y_true: Any, y_pred: Any, w: Any) -> Checker:
        """Learn the labels of whole rows, which must go together with those that wait."""
        self.state.count(y_true, y_pred, w, None, ...)
        if self.width and self.context.width not in (0, self.width):
            raise ValueError(f"PerColumn has {self.width} columns, and these rows do not")
        return self

    def prediction(self, y_pred: Any) -> bool:
        before = self.context.skipped
        try:
            self.update(self._any_truth(y_pred), y_pred)
        except InvalidRow as error:
            raise InvalidRow("y_pred", 0, error.value, error.reason) from None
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
        schema, classes = self.schema, self.context.classes
        low, high, _ = schema.y_range
        if "y" in schema.needs and (type(y_true) is str or not low <= y_true <= high):
            return False
        if "side" in schema.needs and y_true not in self.context.sides.codes:
            return False
        return classes is None or y_true in classes.codes

    def label(self, y_true: Any) -> bool:
        """Checks a label as a prediction of itself, which holds whatever form predictions take."""
        if self.knows(y_true):
            return True
        if isinstance(y_true, dict | tuple) and not self.columns:
            raise ValueError(f"y_true must be one value an id, not {y_true!r}")
        schema = self.schema
        needs = set(schema.needs & {"absent"})
        needs |= {"y", "p"} if "y" in schema.needs else set()
        needs |= {"side", "called"} if "side" in schema.needs else set()
        needs |= {"truth", "guess"} if self.context.classes is not None else set()
        own = schema._replace(
            needs=frozenset(needs), p_range=schema.y_range, losses=(), probabilities=False
        )
        alone = self.state.extract(own, NOTHING, [])
        try:
            alone.count(y_true, y_true, None, None, ...)
        except InvalidRow as error:
            reason = error.reason.replace("the prediction is missing", "the label is missing")
            raise InvalidRow("y_true", 0, error.value, reason) from None
        for mine, theirs in (
            (self.context.classes, alone.context.classes),
            (self.context.sides, alone.context.sides),
        ):
            for label in theirs.labels[len(mine.labels) :] if theirs is not None else ():
                mine.admit(label)
        return not self.skips or alone.context.skipped == self.context.skipped
