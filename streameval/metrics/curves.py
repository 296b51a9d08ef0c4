"""Curves and thresholds, read from a histogram after the fact."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from streameval.metrics.labels import Confusion, logit
from streameval.native import Array
from streameval.summaries.bins import Bins


class Scale(NamedTuple):
    """How the histogram's scores relate to thresholds: as they are, as logits, or as odds."""

    logits: bool = False
    odds: bool = False

    def score(self, threshold: float) -> float:
        if self.odds:
            return max(threshold, 0.0) / (1.0 - threshold) if threshold < 1.0 else math.inf
        return logit(threshold) if self.logits else threshold

    def thresholds(self, scores: Array) -> Array:
        """Each score as a user's threshold, rounded down so that the score still reaches it."""
        if not (self.odds or self.logits):
            return scores
        with np.errstate(all="ignore"):
            thresholds = (1.0 / (1.0 + (1.0 / scores if self.odds else np.exp(-scores)))).tolist()
        for i, score in enumerate(scores.tolist()):
            while self.score(thresholds[i]) > score:
                thresholds[i] = math.nextafter(thresholds[i], -math.inf)
        return np.array(thresholds)


def steps(bins: Bins) -> tuple[Array, Array, Array]:
    """Scores from the highest down, with the positive and negative weight at or above each."""
    low, _, positive, negative = bins.columns()
    # Bins can overlap. One that starts below an earlier bin takes that bin's lowest score, so that
    # the scores stay in order.
    scores = np.maximum.accumulate(low)[::-1]
    last = np.append(scores[1:] != scores[:-1], True)[: len(scores)]
    return scores[last], positive[::-1].cumsum()[last], negative[::-1].cumsum()[last]


def _share(weights: Array) -> Array:
    return weights / weights[-1] if len(weights) and weights[-1] else np.full(len(weights), np.nan)


def roc(bins: Bins, scale: Scale) -> tuple[Array, Array, Array]:
    scores, tp, fp = steps(bins)
    thresholds = np.append(np.inf, scale.thresholds(scores))
    return _share(np.append(0.0, fp)), _share(np.append(0.0, tp)), thresholds


def rates(bins: Bins, side: int) -> tuple[Array, Array]:
    """The false and true positive rates, from (0, 0) up.

    With `side` 1, each bin's positives are taken to have its highest score and its negatives its
    lowest. No order of the rows gives a higher ROC curve. With -1 it is the other way round.
    """
    if side == 0:
        _, tp, fp = steps(bins)
    else:
        low, high, positive, negative = bins.columns()
        scores = np.union1d(low, high)[::-1]
        tp = _at_least(high if side > 0 else low, positive, scores)
        fp = _at_least(low if side > 0 else high, negative, scores)
    return _share(np.append(0.0, fp)), _share(np.append(0.0, tp))


def _at_least(scores: Array, weights: Array, thresholds: Array) -> Array:
    """The weight of the scores that are at or above each threshold."""
    order = scores.argsort(kind="stable")
    totals = np.append(weights[order][::-1].cumsum()[::-1], 0.0)
    return totals[scores[order].searchsorted(thresholds)]


def partial_area(fpr: Array, tpr: Array, max_fpr: float) -> float:
    """The area up to `max_fpr`, on McClish's scale, where guessing gives 0.5 and the best is 1."""
    if math.isnan(fpr[-1] + tpr[-1]):
        return math.nan
    stop = int(fpr.searchsorted(max_fpr, "right"))
    last = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    mean = float(np.trapezoid(np.append(tpr[:stop], last), np.append(fpr[:stop] / max_fpr, 1.0)))
    return min(0.5 + (mean - max_fpr / 2) / (2.0 - max_fpr), 1.0)


def equal_error_rate(fpr: Array, tpr: Array) -> float:
    """Where the curve, with its points joined by straight lines, has fpr = 1 - tpr."""
    return math.nan if math.isnan(fpr[-1] + tpr[-1]) else float(np.interp(1.0, fpr + tpr, fpr))


def separation_bound(bins: Bins, side: int) -> float:
    """The upper bound of the largest gap between the two rates, or with `side` -1 the lower."""
    (fpr, tpr), (other_fpr, other_tpr) = rates(bins, side), rates(bins, -side)
    return float(np.maximum(tpr - fpr, other_fpr - other_tpr).max())


def average_precision_bound(bins: Bins, side: int) -> float:
    """The upper bound of the average precision, or with `side` -1 the lower."""
    low, high, positive, negative = bins.columns()
    present = positive > 0.0
    if not present.any():
        return math.nan
    own, bottom, top = positive[present], low[present], high[present]
    if side > 0:
        hits, misses = _at_least(high, positive, bottom), _at_least(low, negative, top)
        return float(np.average(hits / (hits + misses), weights=own))
    hits, misses = _at_least(low, positive, top), _at_least(high, negative, bottom)
    rows = hits + misses
    # If a bin holds several scores, its positives also outrank one another. The logarithm is
    # the mean of 1 / (rows + x) as x runs through the bin's own weight.
    with np.errstate(all="ignore"):
        growth = own / rows
        spread = np.where((bottom < top) & (growth > 0.0), np.log1p(growth) / growth, 1.0)
        wrong = np.nan_to_num(misses / rows * spread)
    return float(np.average(1.0 - wrong, weights=own))


def precision_recall(bins: Bins, scale: Scale) -> tuple[Array, Array, Array]:
    scores, tp, fp = steps(bins)
    precision, recall = np.append((tp / (tp + fp))[::-1], 1.0), np.append(_share(tp)[::-1], 0.0)
    return precision, recall, scale.thresholds(scores[::-1])


def confusion_at(bins: Bins, score: float) -> Confusion:
    """A bin that the threshold cuts through is shared out in proportion."""
    low, high, positive, negative = bins.columns()
    above = (low >= score).astype(np.float64)
    cut = (low < score) & (score <= high)
    with np.errstate(all="ignore"):
        share = (high[cut] / 2 - score / 2) / (high[cut] / 2 - low[cut] / 2)
    above[cut] = np.nan_to_num(share, nan=0.5)
    sums = ((side * part).sum() for part in (above, 1.0 - above) for side in (positive, negative))
    return Confusion(*map(float, sums))


def best_threshold(bins: Bins, scale: Scale, demand: str | None, least: float) -> float:
    """The best threshold among those at which the rate named in `demand` is at least `least`."""
    scores, tp, fp = steps(bins)
    if not len(scores) or not tp[-1]:
        return math.nan
    if demand == "precision":
        merit = np.where(tp / (tp + fp) >= least, tp, -1.0)
    elif demand == "recall":
        merit = np.where(tp / tp[-1] >= least, tp / (tp + fp), -1.0)
    elif demand == "specificity":
        merit = np.where((fp[-1] - fp) / (fp[-1] or math.nan) >= least, tp, -1.0)
    else:
        merit = 2 * tp / (tp + fp + tp[-1])
    best = merit.argmax()
    return float(scale.thresholds(scores[[best]])[0]) if merit[best] >= 0 else math.nan
