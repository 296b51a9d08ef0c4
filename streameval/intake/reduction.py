"""Wide class scores reduced to a few numbers a row, in array code for a GPU.

On the host, `kernels.class_scores` computes the same statistics.

`xp` is the NumPy or torch module. Nothing here may look at a value from Python or give a result
whose shape depends on one, since either would make the host wait for a GPU.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streameval.intake.source import Source, source_of
from streameval.kernels import BEST, LOW, OWN, RANK, SQUARES, STATS, TOP, TOTAL
from streameval.native import Array
from streameval.rows.schema import Schema


class Wanted(NamedTuple):
    """Which statistics the metric needs. BEST and TOP are always computed."""

    total: bool
    squares: bool
    rank: bool
    logits: bool

    @classmethod
    def by(cls, schema: Schema) -> Wanted:
        names = {field.name for field in schema.fields}
        return cls(schema.probabilities, "brier_term" in names, "rank" in names, schema.from_logits)

    @property
    def truth(self) -> bool:
        """Whether any of them depends on the row's true class."""
        return self.total or self.rank


def highest(xp: Any, scores: Any) -> Any:
    """Each row's highest score and the first column that holds it. PyTorch finds both at once."""
    if xp is not np:
        return scores.max(1)
    best = scores.argmax(1)
    return scores[np.arange(len(best)), best], best


def statistics(xp: Any, scores: Any, column: Any, wanted: Wanted) -> dict[int, Any]:
    """The wanted statistics of (rows, classes) scores, where `column` holds each row's true class.

    A row with NaN gets NaN for TOP.
    """
    top, best = highest(xp, scores)
    stats = {BEST: best, TOP: top}
    if not wanted.truth:
        return stats
    (n, classes), device = scores.shape, scores.device
    rows = xp.arange(n, device=device)
    stats[OWN] = scores[rows, column]
    if wanted.rank:  # of equal scores the later class ranks higher, as in scikit-learn
        own, later = stats[OWN][:, None], xp.arange(classes, device=device) > column[:, None]
        stats[RANK] = ((scores > own) | ((scores == own) & later)).sum(1, dtype=xp.int32)
    if wanted.total and wanted.logits:
        # Most GPUs are slow in float64, so only float64 scores are summed in float64.
        top = xp.asarray(top, dtype=xp.float32 if top.itemsize < 4 else None, device=device)
        terms = scores - top[:, None]  # widens and shifts in one pass
        xp.exp(terms, out=terms)
        terms[rows, best] = xp.zeros_like(top)  # a Python 0 would be copied to the device
        stats[TOTAL] = terms.sum(1)
    elif wanted.total:
        stats[LOW] = xp.amin(scores, 1)
        # This sum is only compared with a tolerance, for which single precision is enough.
        stats[TOTAL] = scores.sum(1, dtype=xp.float32 if scores.itemsize < 4 else None)
        if wanted.squares:
            terms = xp.asarray(scores, dtype=xp.float64, device=device, copy=True)
    if wanted.squares:  # This avoids a dot product, whose precision autocast would lower.
        stats[SQUARES] = xp.multiply(terms, terms, out=terms).sum(1)
    return stats


class Reduced:
    """Stands in for `y_pred` when its scores were reduced elsewhere, such as on a GPU.

    `fetched` has a row for each statistic in `names`, and is one array or a list of them. It is
    first read when the batch is counted, since until then the GPU may not have filled it.
    """

    def __init__(self, names: list[int], fetched: Any, classes: int) -> None:
        self.names, self.fetched, self.classes = names, fetched, classes

    def _statistics(self) -> Iterator[tuple[int, Array]]:
        apart = isinstance(self.fetched, list)
        rows = map(np.asarray, self.fetched) if apart else np.asarray(self.fetched)
        return zip(self.names, rows, strict=True)

    @cached_property
    def columns(self) -> dict[int, Source]:
        """BEST and TOP as sources, for a metric that needs no other statistic."""
        stats = dict(self._statistics())
        best = stats[BEST].astype(np.int64, copy=False)
        return {BEST: source_of("y_pred", best), TOP: source_of("y_pred", stats[TOP])}

    def rows(self, start: int, stop: int) -> Array:
        """The (STATS, rows) statistics of some rows."""
        stats = np.zeros((STATS, stop - start))
        for name, values in self._statistics():
            stats[name] = values[start:stop]
        return stats

    def shown(self, row: int) -> dict[str, float]:
        return {"highest": float(self.columns[TOP].values[row])}
