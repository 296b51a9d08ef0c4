"""Formulas turn a state into a value. These are the general ones, and those for regression."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from streameval.rows.context import Context
from streameval.summaries.moments import Moments
from streameval.summaries.summary import Summary, SummarySet
from streameval.summaries.totals import Total

NAN = float("nan")


class Formula:
    """Computes a value from some summaries. `slots` holds their positions in the `SummarySet`."""

    def __init__(self, summaries: tuple[Summary, ...], *args: Any) -> None:
        self.summaries, self.args = summaries, args
        self._place(tuple(range(len(summaries))))

    def _place(self, slots: tuple[int, ...]) -> None:
        self.slots = slots
        self.first = slots[0] if slots else 0
        self.second = slots[1] if len(slots) > 1 else 0

    def placed(self, slots: tuple[int, ...]) -> Formula:
        """A copy that reads these slots of a larger `SummarySet`, such as a suite's."""
        formula = type(self)(*self.args)
        formula._place(slots)
        return formula

    def parts(self, summary: Any) -> list[Any]:
        return [summary.part(slot) for slot in self.slots]

    def value(self, summary: Any, context: Context) -> Any:
        raise NotImplementedError


class Average(Formula):
    """The weighted mean of a total's terms, or its square root."""

    def __init__(self, total: Total, root: bool = False) -> None:
        Formula.__init__(self, (total,), total, root)
        self.root = root

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        total: Total = rows.part(self.first)
        weight = rows.weight[0] + rows.weight[1]
        if weight <= 0.0:
            return NAN
        mean = (total.sum[0] + total.sum[1]) / weight
        return math.sqrt(mean) if self.root else mean


class AverageOrInfinite(Formula):
    """The weighted mean of a total's terms, or inf once a second total has counted any row."""

    def __init__(self, total: Total, infinite: Total) -> None:
        Formula.__init__(self, (total, infinite), total, infinite)

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        total: Total = rows.part(self.first)
        infinite: Total = rows.part(self.second)
        weight = rows.weight[0] + rows.weight[1]
        if weight <= 0.0:
            return NAN
        return math.inf if infinite.sum[0] else (total.sum[0] + total.sum[1]) / weight


class Quotient(Formula):
    """One total over another, times a factor. 0 / 0 is NaN."""

    def __init__(self, top: Total, bottom: Total, factor: float = 1.0) -> None:
        Formula.__init__(self, (top, bottom), top, bottom, factor)
        self.factor = factor

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        top: Total = rows.part(self.first)
        bottom: Total = rows.part(self.second)
        if bottom.value() == 0.0:
            return top.value() * math.inf
        return self.factor * (top.value() / bottom.value())


class Explained(Formula):
    """1 - SSR / SST, adjusted for `features` predictors. A negative `features` adjusts nothing."""

    def __init__(self, residuals: Total, truths: Moments, features: int = -1) -> None:
        Formula.__init__(self, (residuals, truths), residuals, truths, features)
        self.features = features

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        residuals: Total = rows.part(self.first)
        truths: Moments = rows.part(self.second)
        if not truths.spread() > 0.0 or rows.n <= self.features + 1:
            return NAN
        unexplained = residuals.value() / truths.spread()
        if self.features < 0:
            return 1.0 - unexplained
        return 1.0 - unexplained * (rows.n - 1.0) / (rows.n - self.features - 1.0)


class Computed(Formula):
    """`function(rows, context, *summaries)`, or `empty()` when there are no rows."""

    def __init__(
        self, function: Callable[..., Any], summaries: tuple[Summary, ...], empty: Any = None
    ) -> None:
        Formula.__init__(self, summaries, function, summaries, empty)

    def value(self, summary: Any, context: Context) -> Any:
        function, _, empty = self.args
        if summary.total_weight() > 0.0:
            return function(summary, context, *self.parts(summary))
        return NAN if empty is None else empty()


class Named(Formula):
    """A dict of other formulas' values."""

    def __init__(self, formulas: dict[str, Formula]) -> None:
        Formula.__init__(self, (), formulas)

    def value(self, summary: Any, context: Context) -> Any:
        values = {}
        for name, formula in self.args[0].items():
            values[name] = formula.value(summary, context)
        return values
