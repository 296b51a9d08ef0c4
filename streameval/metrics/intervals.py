"""Confidence intervals that have a closed form."""

from __future__ import annotations

import math

from streameval.core import options as checks
from streameval.summaries.bins import Bins
from streameval.summaries.summary import SummarySet

USE_JACKKNIFE = "use Jackknife(metric).interval()"


def checked_level(level: float) -> float:
    if not 0.0 < checks.real("level", level) < 1.0:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    return level


def z_of(level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1.0 - checked_level(level)) / 2.0)


def require_unweighted(rows: SummarySet, method: str) -> None:
    if rows.weighted:
        raise ValueError(f"{method}'s interval does not hold for weighted rows; {USE_JACKKNIFE}")


def wilson(rows: SummarySet, hits: float, trials: float, level: float) -> tuple[float, float]:
    z = z_of(level)
    require_unweighted(rows, "Wilson")
    if not trials:
        return math.nan, math.nan
    centre = (hits + z * z / 2.0) / (trials + z * z)
    reach = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4.0) / (trials + z * z)
    return 0.0 if hits == 0 else centre - reach, 1.0 if hits == trials else centre + reach


def delong_variance(bins: Bins) -> float:
    """The variance of the AUC, from the spread of the rows' placements.

    A positive's placement is the share of negatives below it, and a negative's is the share of
    positives above it.
    """
    _, _, positive, negative = bins.columns()
    positives, negatives = positive.sum(), negative.sum()
    if positives < 2 or negatives < 2:
        return math.nan
    below = (negative.cumsum() - negative / 2) / negatives
    above = 1.0 - (positive.cumsum() - positive / 2) / positives
    area = (positive * below).sum() / positives
    of_positives = (positive * (below - area) ** 2).sum() / (positives - 1)
    of_negatives = (negative * (above - area) ** 2).sum() / (negatives - 1)
    return float(of_positives / positives + of_negatives / negatives)
