"""One pass over a histogram's bins for each of ROC AUC, average precision and KS."""

from __future__ import annotations

import math

from streameval.summaries import bins as binning
from streameval.summaries import summary
from streameval.summaries.bins import Bins

NAN = float("nan")


def roc_area(bins: Bins) -> tuple[float, float]:
    """The midpoint of the bounds on the AUC, and their distance from it.

    The order of a positive and a negative is unknown only where their bins overlap, which needs
    one bin to lie in the other's subtree.
    """
    positives, negatives = bins.total(0), bins.total(1)
    if not (positives > 0.0 and negatives > 0.0):
        return NAN, NAN
    # Scaling by powers of two is exact, so counts still give the correctly rounded fraction.
    up, down = unit_of(positives), unit_of(negatives)
    edges, mass = bins.edges, bins.mass
    right = [0.0, 0.0]
    below = [0.0, 0.0]
    doubt = shift = 0.0
    for i in range(bins.size):
        positive, negative = mass[2 * i] * up, mass[2 * i + 1] * down
        summary.add(right, 0, positive * (below[0] + below[1] + 0.5 * negative))
        summary.add(below, 0, negative)
        low, high = edges[2 * i], edges[2 * i + 1]
        if low == high:
            continue
        doubt += positive * negative
        split, span = binning.position(low, high), binning.half_span(low, high)
        first, last = split - span - 1, split + span
        j = i - 1
        while j >= 0 and edges[2 * j] >= first:
            if edges[2 * j + 1] >= low:
                counted, missed = positive * mass[2 * j + 1] * down, negative * mass[2 * j] * up
                shift, doubt = shift + 0.5 * (missed - counted), doubt + missed + counted
            j -= 1
        j = i + 1
        while j < bins.size and edges[2 * j + 1] <= last:
            if edges[2 * j] <= high:
                missed, counted = positive * mass[2 * j + 1] * down, negative * mass[2 * j] * up
                shift, doubt = shift + 0.5 * (missed - counted), doubt + missed + counted
            j += 1
    pairs = (positives * up) * (negatives * down)
    return max(0.0, min((right[0] + right[1] + shift) / pairs, 1.0)), 0.5 * doubt / pairs


def unit_of(total: float) -> float:
    """A power of two that brings the total near 1."""
    return math.pow(2.0, -max(-1000.0, math.floor(math.log2(total))))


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
