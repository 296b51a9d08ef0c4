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
        """Thresholds that, when given back, still call these scores positive."""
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
    # A bin that spans others goes with its lower neighbour, so that the scores stay in order.
    scores = np.maximum.accumulate(low)[::-1]
    last = np.append(scores[1:] != scores[:-1], True)[: len(scores)]
    return scores[last], positive[::-1].cumsum()[last], negative[::-1].cumsum()[last]


def _share(weights: Array) -> Array:
    return weights / weights[-1] if len(weights) and weights[-1] else np.full(len(weights), np.nan)


def roc(bins: Bins, scale: Scale) -> tuple[Array, Array, Array]:
    scores, tp, fp = steps(bins)
    thresholds = np.append(np.inf, scale.thresholds(scores))
    return _share(np.append(0.0, fp)), _share(np.append(0.0, tp)), thresholds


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


def best_threshold(
    bins: Bins, scale: Scale, precision: float | None, recall: float | None
) -> float:
    scores, tp, fp = steps(bins)
    if not len(scores) or not tp[-1]:
        return math.nan
    if precision is not None:
        merit = np.where(tp / (tp + fp) >= precision, tp, -1.0)
    elif recall is not None:
        merit = np.where(tp / tp[-1] >= recall, tp / (tp + fp), -1.0)
    else:
        merit = 2 * tp / (tp + fp + tp[-1])
    best = merit.argmax()
    return float(scale.thresholds(scores[[best]])[0]) if merit[best] >= 0 else math.nan
