"""Wide class scores reduced to a few numbers a row, in array code that runs on any device."""

from __future__ import annotations

from typing import Any, NamedTuple

from streameval.intake.rules import Rules

# The columns of a row's statistics. For logits, TOTAL and SQUARES sum exp(score - TOP) and its
# square over every class but the best, which keeps their precision when the best is near certain.
BEST, TOP, LOW, OWN, TOTAL, SQUARES, RANK, STATS = range(8)


class Reduced:
    """Stands in for `y_pred` when its scores were reduced elsewhere, such as on a GPU.

    `stats` is a contiguous float64 NumPy array of shape (rows, STATS).
    """

    def __init__(self, stats: Any, classes: int) -> None:
        self.stats = stats
        self.classes = classes

    @staticmethod
    def shown(row: Any) -> dict[str, float]:
        return {"highest": float(row[TOP])}


class Wanted(NamedTuple):
    """Which statistics are worth a pass over the scores. BEST, TOP and OWN always are."""

    total: bool
    squares: bool
    rank: bool
    logits: bool

    @classmethod
    def by(cls, rules: Rules) -> Wanted:
        needs = rules.needs
        return cls(rules.probabilities, "square" in needs, "rank" in needs, rules.from_logits)


def reduce_scores(xp: Any, scores: Any, column: Any, wanted: Wanted) -> Any:
    """The statistics of (rows, classes) scores, where `column` holds each row's true class.

    `xp` is the NumPy or torch module. A row with NaN gets NaN for TOP.
    """
    n, classes = scores.shape
    stats = xp.zeros((n, STATS), dtype=xp.float64, device=scores.device)
    rows = xp.arange(n, device=scores.device)
    best = scores.argmax(1)
    own = scores[rows, column]
    stats[:, BEST], stats[:, TOP], stats[:, OWN] = best, scores[rows, best], own
    if wanted.rank:  # of equal scores the later class ranks higher, as in scikit-learn
        later = xp.arange(classes, device=scores.device) > column[:, None]
        ahead = (scores > own[:, None]) | ((scores == own[:, None]) & later)
        stats[:, RANK] = ahead.sum(1, dtype=xp.int32)
    if wanted.total and wanted.logits:
        terms = xp.asarray(scores, dtype=xp.float64, copy=True)
        terms -= stats[:, TOP, None]
        xp.exp(terms, out=terms)
        terms[rows, best] = stats[:, LOW]  # zeros that are already on the device
        stats[:, TOTAL] = terms.sum(1)
    elif wanted.total:
        stats[:, LOW] = xp.amin(scores, 1)
        # This sum is only held against a tolerance, for which single precision is enough.
        stats[:, TOTAL] = scores.sum(1, dtype=xp.float32 if scores.itemsize < 4 else None)
        terms = xp.asarray(scores, dtype=xp.float64) if wanted.squares else None
    if wanted.squares:
        stats[:, SQUARES] = xp.einsum("ij,ij->i", terms, terms)
    return stats
