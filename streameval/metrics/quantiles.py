"""Quantiles of the absolute error, from the histogram."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from streameval.core import options as checks
from streameval.core.formula import Computed
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.numbers import NUMBERS
from streameval.native import Array
from streameval.rows.context import Context
from streameval.summaries.histogram import ErrorHistogram
from streameval.summaries.summary import SummarySet


def _places(weights: Array, q: float) -> tuple[int, int, float]:
    """The indices of the two values to average, and the quantile's place in the first's weight."""
    reached = weights.cumsum()
    target, rounding = q * reached[-1], 1e-13 * reached[-1]
    first = min(int(reached.searchsorted(target - rounding)), len(reached) - 1)
    on_edge = q > 0.0 and reached[first] <= target + rounding
    if q == 1.0:
        return len(reached) - 1, len(reached) - 1, 1.0
    inside = 1.0 - (reached[first] - target) / weights[first] if weights[first] else 0.5
    return first, min(first + on_edge, len(reached) - 1), float(inside)


def _exact(values: Array, weights: Array, q: float) -> float:
    order = values.argsort(kind="stable")
    first, second, _ = _places(weights[order], q)
    return float(values[order[first]] + values[order[second]]) / 2


def _bounds(errors: ErrorHistogram, q: float) -> tuple[float, float]:
    low, high, weights, _ = errors.settled().columns()
    if not len(weights):
        return math.nan, math.nan
    return _exact(low, weights, q), _exact(high, weights, q)


def _quantile(q: float, rows: SummarySet, context: Context, errors: ErrorHistogram) -> float:
    low, high, weights, _ = errors.settled().columns()
    if not len(weights):
        return math.nan
    first, second, inside = _places(weights, q)
    if np.array_equal(low, high):
        return float(low[first] + low[second]) / 2
    least, most = _bounds(errors, q)
    return max(least, min(float(low[first] + inside * (high[first] - low[first])), most))


class _Quantile(Metric):
    SMOOTH = False

    def __init__(self, q: float, options: dict[str, Any], inputs: Mapping[str, Any]) -> None:
        self._q = q
        errors = ErrorHistogram(options["max_bins"])
        super().__init__(
            options, inputs, NUMBERS, Computed(functools.partial(_quantile, q), (errors,))
        )

    def bounds(self) -> tuple[float, float]:
        """An interval sure to hold the exact value. It is one point while that is known."""
        with self._state as state:
            return _bounds(self._parts(state)[0], self._q)

    def distribution(self) -> tuple[Array, Array]:
        """The absolute errors, ascending, and the weight at each."""
        with self._state as state:
            low, high, weights, _ = self._parts(state)[0].settled().columns()
        middle = (low + high) / 2
        order = middle.argsort(kind="stable")
        return middle[order], weights[order]

    def _draw(self, name: str, ax: Any) -> Any:
        from streameval.display import canvas, curves

        value = self.get()
        return curves.error_distribution(canvas.entry(name, value), *self.distribution(), value, ax)


class MedianAE(_Quantile):
    """The median absolute error, which outliers do not move.

    Args:
        max_bins: The result is exact up to this many distinct errors; None is always exact.

    >>> m = se.MedianAE()
    >>> m.update([1.0, 2.0, 100.0], [0.0, 0.0, 0.0])
    >>> m.get()
    2.0
    """

    KEY = "median_ae"

    def __init__(self, max_bins: int | None = 16384, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__(0.5, {"max_bins": checks.max_bins(max_bins)}, inputs)


class ErrorQuantile(_Quantile):
    """A quantile of the absolute error, as NumPy's `method="averaged_inverted_cdf"` defines it.

    Args:
        q: From 0 to 1.
        max_bins: The result is exact up to this many distinct errors; None is always exact.
    """

    KEY = "error_quantile"

    def __init__(
        self, q: float, max_bins: int | None = 16384, **inputs: Unpack[NumberInputs]
    ) -> None:
        q = checks.real("q", q, 0.0, 1.0)
        super().__init__(q, {"q": q, "max_bins": checks.max_bins(max_bins)}, inputs)

    def _stem(self) -> str:
        return f"error_p{100 * self._q:.12g}"
