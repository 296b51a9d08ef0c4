"""One accumulator for each column of a multi-output or multilabel task."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from streameval.compose.wrapper import KeyedWrapper, Pieces, across, average
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.core.state import State
from streameval.rows.context import Context
from streameval.rows.fields import ABSENT
from streameval.summaries.keyed import Columns
from streameval.summaries.summary import Summary

if TYPE_CHECKING:
    from streameval.display.table import Table


def _by_name(summary: Any, context: Context) -> dict[Any, Summary]:
    """Each column's summary, by name. A column without rows gets the empty template, read-only."""
    names = context.column_names or range(context.width)
    return {name: summary.parts.get(i, summary.inner) for i, name in enumerate(names)}


class _ByColumn(Formula):
    def value(self, summary: Any, context: Context) -> Any:
        read = self.args[0].value
        return {name: read(part, context) for name, part in _by_name(summary, context).items()}


class PerColumn(KeyedWrapper):
    """One accumulator for each column of `y_true` and `y_pred`.

    `update` takes two (rows, columns) arrays, or one row as a list or a dict. An invalid or
    absent value affects only its own column; `skipped`, `late` and `counted` count values, and
    `n` the rows of the fullest column.

    Args:
        metric: An empty metric, suite or wrapper.
        names: The columns' names. By default they are those of the first data frame or dict, and
            until one comes 0, 1, 2...

    >>> m = se.PerColumn(se.MAE(), names=["lat", "lon"])
    >>> m.update([[1.0, 2.0], [3.0, 4.0]], [[1.0, 1.0], [1.0, 1.0]])
    >>> m.get(), m.mean()
    ({'lat': 1.0, 'lon': 2.0}, 1.5)
    """

    BY_COLUMN = True

    def __init__(self, metric: Accumulator, names: Sequence[int | str] | None = None) -> None:
        checked = None if names is None else checks.labels("names", names)
        schema = self._take(metric, ABSENT)
        if schema.multilabel:
            raise ValueError(
                "multilabel=True reads the columns itself. For a value for each tag give "
                "average=None, or leave multilabel= out inside PerColumn"
            )
        if not schema.flat:
            scores = "class_scores" in schema.takes
            needs = "class scores" if scores else "a list a row; use GroupBy for its slices"
            raise ValueError(f"PerColumn gives one value a column, and {self.name} needs {needs}")
        self._start(
            {"names": checked},
            schema.having(ABSENT, column_names=checked and tuple(checked)),
            Columns(self._inner._template),
            _ByColumn((), self._inner._own_formula),
        )

    def __getitem__(self, name: Any) -> Any:
        """A copy of one column, by its name or, unless `names=` was given, by its position."""

        def column(state: State) -> list[Summary]:
            summary: Any = state.summary
            names: Any = state.context.column_names or ()
            if name not in names and not self._options["names"]:
                names = range(state.context.width)
            if name not in names:
                raise KeyError(name)
            return [summary.parts.get(names.index(name)) or summary.inner.fresh()]

        return self._one(column)

    @functools.cached_property
    def _terms(self) -> Accumulator:
        return self._in_a_mean()

    def mean(self) -> Any:
        """The plain average of the columns' values, as `average="macro"` is of classes.

        A column whose value is NaN is left out. A rate such as precision instead counts as 0 in a
        column that has true or predicted positives, so that never predicting a tag does not pay.
        """
        values = list(self._terms._with(self._state).get().values())
        return across(values, average) if values else self._inner.get()

    def _unwrapped(self) -> Any:
        raise ValueError("columns do not share classes; report one, as m[column].report()")

    def _table(self, title: str) -> Table:
        from streameval.display.table import Table

        if self.key_names:
            return super()._table(title)
        found = self._annotated()._with(self._state).get()
        columns = {column: self._inner._flat(value, "") for column, value in found.items()}
        names = list({name: None for values in columns.values() for name in values})
        rows = [[column, *map(values.get, names)] for column, values in columns.items()]
        return Table(title, ["column", *names], rows)

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        if not (self._inner._schema.grouped or self._inner._schema.window):
            yield {}, self._unwindowed(), summary.covered(context.clock, now)
            return
        for name, part in _by_name(summary, context).items():
            for columns, leaf, piece in self._inner._pieces(part, context, now):
                yield {**columns, "column": name}, leaf, piece
