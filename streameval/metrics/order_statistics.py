"""A quantile of the positive side of a histogram, and the interval that is sure to hold it."""

from __future__ import annotations

from typing import Any

from streameval import native
from streameval.core.formula import Formula
from streameval.rows.context import Context
from streameval.summaries.bins import Bins
from streameval.summaries.histogram import Histogram
from streameval.summaries.summary import SummarySet

NAN = float("nan")


def _places(bins: Bins, order: Any, q: float) -> tuple[int, int, float]:
    """The two bins to average for a quantile, and how far into the first's weight it lies.

    The bins are taken in the `order` of an array of their places, or in their own if it is None.
    """
    mass, last, own = bins.mass, bins.size - 1, order is None
    places = bins.edges if own else native.i64(order, 0)
    total, i = 0.0, 0
    for j in range(bins.size):  # in the order of `reached`, so that the two round alike
        total += mass[2 * (j if own else places[j])]
    target, rounding = q * total, 1e-13 * total
    reached = mass[0 if own else 2 * places[0]]
    while i < last and (reached < target - rounding or q == 1.0):
        i += 1
        reached += mass[2 * (i if own else places[i])]
    j = min(i + (q > 0.0 and reached <= target + rounding), last)
    first, second = i if own else places[i], j if own else places[j]
    inside = 1.0 - (reached - target) / mass[2 * first] if mass[2 * first] else 0.5
    return first, second, 1.0 if q == 1.0 else inside


def _bound(bins: Bins, q: float, end: int) -> float:
    """The quantile if each bin's weight lay at its lowest (`end` 0) or highest (1) score."""
    order = bins.edge_array[end : 2 * bins.size : 2].argsort(kind="stable")
    first, second, _ = _places(bins, order, q)
    scores = native.f64(bins.edge_array, 0)  # the key of a score of 0 or more is its bits
    return (scores[2 * first + end] + scores[2 * second + end]) / 2


def bounds(bins: Bins, q: float) -> tuple[float, float]:
    return (_bound(bins, q, 0), _bound(bins, q, 1)) if bins.size else (NAN, NAN)


class Quantile(Formula):
    """Exact while each bin holds one score, and otherwise interpolated within a bin."""

    def __init__(self, histogram: Histogram, q: float) -> None:
        Formula.__init__(self, (histogram,), histogram, q)
        self.q = q

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        histogram: Histogram = rows.part(self.first)
        bins = histogram.settled()
        if not (bins.size and rows.total_weight() > 0.0):
            return NAN
        first, second, inside = _places(bins, None, self.q)
        scores = native.f64(bins.edge_array, 0)
        low, high = scores[2 * first], scores[2 * first + 1]
        if bins.is_exact():
            return (low + scores[2 * second]) / 2
        estimate = low + inside * (high - low)
        return max(_bound(bins, self.q, 0), min(estimate, _bound(bins, self.q, 1)))
