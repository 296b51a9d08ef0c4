"""What a program works out for each summary. A summary that is not here needs the rows.

Each function takes the `rows.Rows` of a tile, and then the summary's own arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from streameval.device.restating import END, EPSILON
from streameval.summaries import contingency, counts, histogram, totals
from streameval.summaries.moments import CoMoments, Moments


def _share(r: Any, part: Any, whole: Any) -> Any:
    """part / whole, or 0 where the whole is 0."""
    return r.ops.where(whole > 0.0, part, 0.0) / r.ops.where(whole > 0.0, whole, 1.0)


def _huber(r: Any, delta: float) -> Any:
    size = r.clip(abs(r.e), 0.0, delta)
    return size * (abs(r.e) - 0.5 * size)


def _squared_log(r: Any) -> Any:
    gap = r.ops.log1p(abs(r.e) / (1.0 + r.ops.where(r.e < 0.0, r.y, r.p)))
    return gap * gap


def _log_loss(r: Any, of_logs: float) -> Any:
    return 0.0 - (r.p_true if of_logs else r.ops.log(r.clip(r.p_true, EPSILON, 1.0 - EPSILON)))


TERMS: dict[type, Callable[..., Any]] = {
    totals.Error: lambda r: r.e,
    totals.AbsoluteError: lambda r: abs(r.e),
    totals.SquaredError: lambda r: r.e * r.e,
    totals.Truth: lambda r: r.y,
    totals.AbsoluteTruth: lambda r: abs(r.y),
    totals.Prediction: lambda r: r.p,
    totals.NonzeroTruth: lambda r: r.y != 0.0,
    totals.PercentError: lambda r: _share(r, 100.0 * abs(r.e), abs(r.y)),
    totals.SymmetricPercentError: lambda r: _share(r, 200.0 * abs(r.e), abs(r.y) + abs(r.p)),
    totals.SquaredLogError: _squared_log,
    totals.HuberLoss: _huber,
    totals.PinballLoss: lambda r, q: r.ops.where(r.e > 0.0, q * r.e, (q - 1.0) * r.e),
    totals.Correct: lambda r: r.hit,
    totals.WithinTop: lambda r, k: r.rank < float(k),
    totals.NegLogLikelihood: _log_loss,
    totals.SquaredDistance: lambda r: r.brier_term,
}
"""Each row's term in a weighted total."""


def _deviations(r: Any, x: Any) -> tuple[list[Any], Any]:
    """The cells of `Moments`, and each row's distance from the mean."""
    centre = _share(r, r.total(x), r.weight)
    # The second step removes the first one's rounding, so a constant's mean is exact.
    centre = centre + _share(r, r.total(x - centre), r.weight)
    offset = _share(r, r.total(x - centre), r.weight)
    gaps, zero = x - centre - offset, r.ops.zero
    return [r.weight, zero, centre, offset, r.total(gaps * gaps), zero], gaps


def _co_moments(r: Any) -> list[Any]:
    (of_y, y_gaps), (of_p, p_gaps) = _deviations(r, r.y), _deviations(r, r.p)
    return [*of_y, *of_p, r.total(y_gaps * p_gaps), r.ops.zero]


def _cut_scores(r: Any, threshold: float) -> list[Any]:
    called = r.p >= threshold
    four = [
        r.total(truth & call) for truth in (~r.positive, r.positive) for call in (~called, called)
    ]
    return [cell for count in four for cell in (count, r.ops.zero)]


CELLS: dict[type, Callable[..., list[Any]]] = {
    totals.MissedZeros: lambda r: [r.ops.count(r.kept & (r.y == 0.0) & (r.p != 0.0)), r.ops.zero],
    totals.LargestError: lambda r: [r.ops.amax(r.ops.where(r.kept, abs(r.e), 0.0)), r.ops.zero],
    Moments: lambda r, name: _deviations(r, getattr(r, name))[0],
    CoMoments: _co_moments,
    counts.BinaryCounts: _cut_scores,
}
"""The state of the tile's rows, in the cells that the summary's `store` would write."""


def cells(r: Any, part: Any) -> list[Any]:
    if type(part) in TERMS:
        return [r.total(TERMS[type(part)](r, *part.args)), r.ops.zero]
    return CELLS[type(part)](r, *part.args)


def reliability(r: Any, bins: int) -> list[tuple[Any, Any]]:
    """The tallies of `Reliability`. A probability on an edge belongs to the bin below."""
    ops = r.ops
    stated = ops.where(r.kept, r.confidence, 0.0)
    nearest = ops.whole(stated * float(bins) + 0.5)
    index = r.clip(nearest - ops.whole(stated <= ops.real(nearest) * (1.0 / bins)), 0, bins - 1)
    amounts = (r.kept, stated, r.hit)
    return [(3 * index + i, r.weighed(ops.real(each))) for i, each in enumerate(amounts)]


SCORES: dict[type, Callable[[Any], tuple[Any, Any]]] = {
    histogram.Histogram: lambda r: (r.p, r.positive),
    histogram.ErrorHistogram: lambda r: (abs(r.e), r.kept),
    histogram.ConfidenceHistogram: lambda r: (r.confidence, r.hit),
}
"""Each row's score in a histogram, and whether it is on the positive side."""


def keys_and_sides(r: Any, part: Any) -> tuple[Any, Any]:
    """The keys are those of `summaries.bins`. A row that does not count is below them all."""
    ops, (score, side) = r.ops, SCORES[type(part)](r)
    size = ops.bits(abs(score))
    return ops.where(r.kept, ops.where(score < 0.0, -size, size), -END), ops.whole(side & r.kept)


def is_of_pairs(part: Any) -> bool:
    """Whether the summary reads only labels, so that a row of weight k is the same as k rows."""
    if type(part) is counts.BinaryCounts:
        return part.args[0] is None
    return type(part) in (counts.ClassCounts, contingency.Pairs, totals.Correct, totals.OnSide)
