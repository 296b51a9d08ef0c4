"""The formula of the AUC, and one pass over the bins for each of average precision and KS."""

from __future__ import annotations

import math
from typing import Any

from streameval.core.formula import Formula
from streameval.rows.context import Context
from streameval.summaries import summary
from streameval.summaries.bins import Bins
from streameval.summaries.histogram import Histogram
from streameval.summaries.summary import SummarySet

NAN = float("nan")


class BinaryAUC(Formula):
    """The AUC of one histogram, compiled so that it can be read after every row."""

    def __init__(self, histogram: Histogram) -> None:
        Formula.__init__(self, (histogram,), histogram)

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        histogram: Histogram = rows.part(self.first)
        return histogram.auc()


def average_precision(bins: Bins, lone_weight: float) -> float:
    """The mean, over positives, of the precision among the rows that score at least as high.

    `lone_weight` is what one positive row may weigh.
    """
    positives = bins.total(0)
    if not positives > 0.0:
        return NAN
    area = [0.0, 0.0]
    found = [0.0, 0.0]
    taken = [0.0, 0.0]
    for i in range(bins.size - 1, -1, -1):
        positive, both = bins.mass[2 * i], bins.mass[2 * i] + bins.mass[2 * i + 1]
        if positive > 0.0:
            hits, rows = positive, both
            if bins.edges[2 * i] < bins.edges[2 * i + 1]:
                # Of a bin's other rows, half lie above any one positive on average.
                own = min(lone_weight, positive)
                hits, rows = 0.5 * (positive + own), 0.5 * (both + own)
            precision = (found[0] + found[1] + hits) / (taken[0] + taken[1] + rows)
            summary.add(area, 0, positive * precision)
        summary.add(found, 0, positive)
        summary.add(taken, 0, both)
    return min((area[0] + area[1]) / positives, 1.0)


def separation(bins: Bins) -> float:
    """The largest gap between the two sides' distributions of scores."""
    positives, negatives = bins.total(0), bins.total(1)
    if not (positives > 0.0 and negatives > 0.0):
        return NAN
    up = [0.0, 0.0]
    down = [0.0, 0.0]
    gap = 0.0
    for i in range(bins.size):
        summary.add(up, 0, bins.mass[2 * i])
        summary.add(down, 0, bins.mass[2 * i + 1])
        gap = max(gap, math.fabs((up[0] + up[1]) / positives - (down[0] + down[1]) / negatives))
    return gap
