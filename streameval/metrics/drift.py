"""How far the distribution of a feature or a score has moved from that of a reference sample."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar, Unpack

import numpy as np

from streameval.core import options as checks
from streameval.core.engine import UnaryEngine
from streameval.core.formula import Computed
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.binned import BINNED, MAX_CATEGORIES, Bins, bins_of
from streameval.native import Array
from streameval.rows.context import Context
from streameval.summaries.shares import BinWeights


def _counts(context: Context, seen: BinWeights) -> tuple[Array, Array]:
    """The current and the reference count of each bin, without the bins that both lack."""
    bins = context.schema.bins
    reference = np.array(bins[min(seen.column, len(bins) - 1)].counts, np.float64)
    current = seen.array[: len(reference)] / (seen.typical or 1.0)
    used = (reference > 0) | (current > 0)
    return current[used], reference[used]


def _stability(current: Array, reference: Array) -> float:
    # Half a row in every bin keeps the logarithm finite where one side has none.
    p, q = ((side + 0.5) / (side + 0.5).sum() for side in (current, reference))
    return float((p - q) @ np.log(p / q))


def _psi(rows: Any, context: Context, seen: BinWeights) -> float:
    return _stability(*_counts(context, seen))


def _jensen_shannon(rows: Any, context: Context, seen: BinWeights) -> float:
    p, q = (side / side.sum() for side in _counts(context, seen))
    gap = (p - q) / (p + q)  # in this form, shares that are nearly equal lose no digits
    nats = p[gap > -1] @ np.log1p(gap[gap > -1]) + q[gap < 1] @ np.log1p(-gap[gap < 1])
    return math.sqrt(min(max(0.0, nats / math.log(4.0)), 1.0))


def chi_squared_tail(x: float, df: int) -> float:
    """P(X > x) for a chi-squared variable, as a finite sum (Abramowitz and Stegun, 26.4.4-5)."""
    if x <= 0.0 or df == 0:
        return 1.0
    powers = [df % 2 / 2 + k for k in range(df // 2)]
    terms = [math.exp(a * math.log(x / 2) - x / 2 - math.lgamma(a + 1)) for a in powers]
    return min(1.0, math.fsum(terms) + df % 2 * math.erfc(math.sqrt(x / 2)))


def _restored(saved: Any) -> list[Bins]:
    """Bins from the lists that they are saved as."""
    columns = [Bins(name, kind, tuple(cuts), tuple(counts)) for name, kind, cuts, counts in saved]
    for name, categorical, cuts, counts in columns:
        categorical = checks.flag("categorical", categorical)
        edges = [] if categorical else [checks.real("an edge", cut) for cut in cuts]
        rows = sum(checks.whole("a bin's count", count, 0, 2**53) for count in counts)
        distinct = len(set(cuts)) == len(counts) - 2 <= MAX_CATEGORIES
        named = not categorical or {int, str}.issuperset(map(type, cuts))
        named = named and (type(name) is not float or math.isfinite(name))
        if not (rows and distinct and named and edges == sorted(edges)):
            raise ValueError("bins must be a number, or the bins from another's options")
    return columns


class _Drift(UnaryEngine, Metric):
    DISTANCE: ClassVar[Callable[..., float]]
    SMOOTH = False  # without drift the value is at its lower bound, where a jackknife fails

    def __init__(
        self,
        reference: Any = None,
        bins: Any = 10,
        categorical: bool = False,
        **inputs: Unpack[NumberInputs],
    ) -> None:
        if reference is None and isinstance(bins, list):
            columns = _restored(bins)
        else:
            quantiles = checks.whole("bins", bins, 2, 100)
            categorical = checks.flag("categorical", categorical)
            columns = bins_of(reference, quantiles, categorical, inputs.get("ignore_label"))
        if not columns:
            raise ValueError("the reference has no columns")
        saved = [[c.name, c.categorical, list(c.cuts), list(c.counts)] for c in columns]
        summary = BinWeights(max(len(column.counts) for column in columns))
        formula = Computed(type(self).DISTANCE, (summary,))
        schema = BINNED._replace(bins=tuple(columns))
        Metric.__init__(self, {"bins": saved}, inputs, schema, formula)

    def p_value(self) -> float:
        """The chance of so large a difference, if these rows are distributed as the reference's.

        It is a chi-squared test on the PSI, which allows for the size of both samples and takes
        rows to be independent.
        """
        with self._state as state:
            [seen] = self._parts(state)
            if not seen.total > 0.0:
                return math.nan
            current, reference = _counts(state.context, seen)
        statistic = _stability(current, reference) / (1 / current.sum() + 1 / reference.sum())
        return chi_squared_tail(statistic, len(current) - 1)

    def _call(self) -> str:
        rows = sum(self._schema.bins[0].counts)
        others = "".join(f", {k}={v!r}" for k, v in self._options.items() if k != "bins")
        return f"{type(self).__name__}(<{rows:,} reference rows>{others})"


class PSI(_Drift):
    """The population stability index of the values against a reference. 0 is no drift.

    Missing values have a bin of their own, and so do categories that the reference lacks.

    Args:
        reference: Numbers or categories, such as a feature's values in the training set. Only its
            bins are kept. For `PerColumn`, a table or a dict with each column's values.
        bins: Into how many quantiles of the reference its numbers are cut.
        categorical: Whether whole numbers are categories, as text always is.

    >>> m = se.PSI(["card"] * 80 + ["cash"] * 20)
    >>> m.update(["card"] * 50 + ["cash"] * 50)
    >>> round(m.get(), 3), m.p_value() < 0.001
    (0.406, True)
    """

    KEY = "psi"
    DISTANCE = _psi


class JensenShannon(_Drift):
    """The Jensen-Shannon distance of the values from a reference, from 0 to 1.

    It is the square root of the divergence in bits. The options and bins are those of `PSI`.

    >>> m = se.JensenShannon(range(100), bins=4)
    >>> m.update(range(50, 150))
    >>> round(m.get(), 3)
    0.587
    """

    KEY = "jensen_shannon"
    BOUNDS = (0.0, 1.0)
    DISTANCE = _jensen_shannon
