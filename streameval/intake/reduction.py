"""Wide class scores reduced to a few numbers a row, in array code that runs on any device.

`xp` is the NumPy or torch module. Nothing here may look at a value from Python or give a result
whose shape depends on one, since either would make the host wait for a GPU.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streameval.intake.containers import converter
from streameval.intake.rules import Rules
from streameval.native import Array

# The columns of a row's statistics. For logits, TOTAL and SQUARES sum exp(score - TOP) and its
# square over every class but the best, which keeps their precision when the best is near certain.
BEST, TOP, LOW, OWN, TOTAL, SQUARES, RANK, STATS = range(8)
SPREAD_ROWS = 8192


class Wanted(NamedTuple):
    """Which statistics are worth a pass over the scores. BEST and TOP always are."""

    total: bool
    squares: bool
    rank: bool
    logits: bool

    @classmethod
    def by(cls, rules: Rules) -> Wanted:
        needs = rules.needs
        return cls(rules.probabilities, "square" in needs, "rank" in needs, rules.from_logits)

    @property
    def truth(self) -> bool:
        """Whether any of them depends on the row's true class."""
        return self.total or self.rank


def statistics(xp: Any, scores: Any, column: Any, wanted: Wanted) -> dict[int, Any]:
    """The wanted statistics of (rows, classes) scores, where `column` holds each row's true class.

    A row with NaN gets NaN for TOP.
    """
    (n, classes), device = scores.shape, scores.device
    rows = xp.arange(n, device=device)
    best = scores.argmax(1)
    stats = {BEST: best, TOP: scores[rows, best]}
    if wanted.truth:
        stats[OWN] = scores[rows, column]
    if wanted.rank:  # of equal scores the later class ranks higher, as in scikit-learn
        own, later = stats[OWN][:, None], xp.arange(classes, device=device) > column[:, None]
        stats[RANK] = ((scores > own) | ((scores == own) & later)).sum(1, dtype=xp.int32)
    if wanted.total and wanted.logits:
        top = xp.asarray(stats[TOP], dtype=xp.float64, device=device)
        terms = scores - top[:, None]  # widens and shifts in one pass
        xp.exp(terms, out=terms)
        terms[rows, best] = xp.zeros_like(top)  # a Python 0 would be copied to the device
        stats[TOTAL] = terms.sum(1)
    elif wanted.total:
        stats[LOW] = xp.amin(scores, 1)
        # This sum is only held against a tolerance, for which single precision is enough.
        stats[TOTAL] = scores.sum(1, dtype=xp.float32 if scores.itemsize < 4 else None)
        terms = xp.asarray(scores, dtype=xp.float64, device=device) if wanted.squares else None
    if wanted.squares:
        stats[SQUARES] = xp.einsum("ij,ij->i", terms, terms)
    return stats


def side_by_side(columns: dict[int, Any]) -> Array:
    """Statistics on the host as one contiguous (rows, STATS) array of float64."""
    stats = np.zeros((len(columns[BEST]), STATS))
    for index, values in columns.items():
        stats[:, index] = values
    return stats


def reduce_scores(xp: Any, scores: Any, column: Any, wanted: Wanted) -> Array:
    """The (rows, STATS) statistics of scores that are on the host."""
    return side_by_side(statistics(xp, scores, column, wanted))


class Columns:
    """Statistics as they came from a device, indexed like the array of `side_by_side`.

    That array is built a stretch at a time: for the pixels of a few images it would be several
    times the size of the columns, and far larger than the processor's cache.
    """

    def __init__(self, fetched: dict[int, Any]) -> None:
        self.fetched = fetched
        self.start = self.stop = 0
        self.stretch = np.empty((0, STATS))

    @cached_property
    def columns(self) -> dict[int, Array]:
        """Converted on first use, since converting may copy, and until then they are in flight."""
        return {index: converter(type(each))(each) for index, each in self.fetched.items()}

    def __getitem__(self, rows: slice | int) -> Any:
        if not isinstance(rows, slice):
            return self[rows : rows + 1][0]
        start, stop = rows.start, rows.stop
        if start < self.start or stop > self.stop:
            self.start, self.stop = start, max(stop, start + SPREAD_ROWS)
            cut = {index: values[start : self.stop] for index, values in self.columns.items()}
            self.stretch = side_by_side(cut)
        return self.stretch[start - self.start : stop - self.start]


class Reduced:
    """Stands in for `y_pred` when its scores were reduced elsewhere, such as on a GPU."""

    def __init__(self, stats: Columns, classes: int) -> None:
        self.stats = stats
        self.classes = classes

    @staticmethod
    def shown(row: Any) -> dict[str, float]:
        return {"highest": float(row[TOP])}
