"""One accumulator for each column of a multi-output or multilabel task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from streameval.compose.wrapper import Keyed, Pieces
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.core.state import Ledger
from streameval.rows.context import Context
from streameval.summaries.keyed import Columns
from streameval.summaries.summary import Summary


def _by_name(state: Any, context: Context) -> dict[Any, Summary]:
    """A column without rows gets the empty template, which is only to be read."""
    names = context.rules.column_names or range(context.width)
    return {name: state.parts.get(i, state.inner) for i, name in enumerate(names)}


class _ByColumn(Formula):
    def value(self, state: Any, context: Context) -> Any:
        read = self.args[0].value
        return {name: read(part, context) for name, part in _by_name(state, context).items()}


def _mean(values: list[Any]) -> Any:
    if not isinstance(values[0], dict):
        return sum(values) / len(values)
    keys = {key: None for value in values for key in value}
    return {key: _mean([value[key] for value in values if key in value]) for key in keys}


class PerColumn(Keyed):
    """One accumulator for each column of `y_true` and `y_pred`.

    `update` takes two (rows, columns) arrays, or one row as a list or a dict. An invalid or
    absent value affects only its own column; `skipped`, `late` and `counted` count values, and
    `n` the rows of the fullest column.

    Args:
        metric: An empty metric, suite or wrapper.
        names: The columns' names; by default 0, 1, 2...

    >>> m = se.PerColumn(se.MAE(), names=["lat", "lon"])
    >>> m.update([[1.0, 2.0], [3.0, 4.0]], [[1.0, 1.0], [1.0, 1.0]])
    >>> m.get(), m.mean()
    ({'lat': 1.0, 'lon': 2.0}, 1.5)
    """

    def __init__(self, metric: Accumulator, names: Sequence[int | str] | None = None) -> None:
        checked = None if names is None else checks.labels("names", names)
        rules = self._take(metric, "absent")
        if rules.needs & {"rank", "matrix"}:
            raise ValueError(
                f"PerColumn gives one value a column, and {self.name} needs class scores"
            )
        self._start(
            {"names": checked},
            rules.needing("absent", column_names=checked and tuple(checked)),
            Columns(self._inner._blank),
            _ByColumn((), self._inner._own_formula),
        )

    def __getitem__(self, name: Any) -> Any:
        """A copy of one column."""

        def column(ledger: Ledger) -> list[Summary]:
            state: Any = ledger.state
            names = self._options["names"] or range(ledger.context.width)
            if name not in names:
                raise KeyError(name)
            return [state.parts.get(names.index(name)) or state.inner.fresh()]

        return self._one(column)

    def mean(self) -> Any:
        """The plain average of the columns' values. It is NaN if any of them is."""
        values = list(self.get().values())
        return _mean(values) if values else self._inner.get()

    def _pieces(self, state: Summary, context: Context, now: float) -> Pieces:
        if not self._inner._rules.needs & {"key", "pane"}:
            yield {}, self._bare(), state.covered(context.clock, now)
            return
        for name, part in _by_name(state, context).items():
            for columns, leaf, piece in self._inner._pieces(part, context, now):
                yield {**columns, "column": name}, leaf, piece
