"""Regression metrics built on variances."""

from __future__ import annotations

import math
from typing import Unpack

from streameval.core import options as checks
from streameval.core.formula import Computed, Explained
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.numbers import NUMBERS
from streameval.rows.context import Context
from streameval.summaries.moments import CoMoments, Moments
from streameval.summaries.summary import SummarySet
from streameval.summaries.totals import SquaredError


class _SumsOfSquares(Metric):
    BIGGER_IS_BETTER = True

    @property
    def ssr(self) -> float:
        """The sum of squared residuals."""
        with self._state as state:
            return float(self._parts(state)[0].value())

    @property
    def sst(self) -> float:
        """The sum of squared deviations of the truth from its mean."""
        with self._state as state:
            return float(self._parts(state)[1].spread())


class R2(_SumsOfSquares):
    """The coefficient of determination, `1 - ssr / sst`. NaN if the truth is constant.

    >>> m = se.R2()
    >>> m.update([0.0, 1.0, 2.0, 3.0], [0.5, 1.5, 2.5, 3.5])
    >>> m.get(), m.ssr, m.sst
    (0.8, 1.0, 5.0)
    """

    KEY = "r2"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Explained(SquaredError(), Moments("y")))


class AdjustedR2(_SumsOfSquares):
    """R2 with a penalty for each feature. NaN unless there are over `n_features + 1` rows.

    Args:
        n_features: How many predictors the model has, not counting the intercept.
    """

    KEY = "adjusted_r2"

    def __init__(self, n_features: int, **inputs: Unpack[NumberInputs]) -> None:
        n_features = checks.whole("n_features", n_features, 0, 2**53)
        formula = Explained(SquaredError(), Moments("y"), n_features)
        super().__init__({"n_features": n_features}, inputs, NUMBERS, formula)


def _deviation(rows: SummarySet, context: Context, residuals: Moments) -> float:
    return math.sqrt(residuals.spread() / rows.total_weight())


class ResidualStd(Metric):
    """The standard deviation of the residuals: the RMSE that is left once the bias is removed."""

    KEY = "residual_std"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Computed(_deviation, (Moments("e"),)))


def _explained(rows: SummarySet, context: Context, residuals: Moments, truths: Moments) -> float:
    return 1.0 - residuals.spread() / truths.spread() if truths.spread() > 0.0 else math.nan


class ExplainedVariance(Metric):
    """R2 that forgives a constant bias. NaN if the truth is constant."""

    KEY = "explained_variance"
    BIGGER_IS_BETTER = True

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Computed(_explained, (Moments("e"), Moments("y"))))


def _correlation(rows: SummarySet, context: Context, both: CoMoments) -> float:
    scale = math.sqrt(both.y.spread()) * math.sqrt(both.p.spread())
    return max(-1.0, min(sum(both.products) / scale, 1.0)) if 0.0 < scale < math.inf else math.nan


class PearsonR(Metric):
    """The linear correlation of truth and prediction. NaN if either is constant."""

    KEY = "pearson_r"
    BOUNDS = (-1.0, 1.0)
    BIGGER_IS_BETTER = True

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Computed(_correlation, (CoMoments(),)))


def _concordance(rows: SummarySet, context: Context, both: CoMoments) -> float:
    gap = (both.y.mean[0] - both.p.mean[0]) + (both.y.mean[1] - both.p.mean[1])
    scale = both.y.spread() + both.p.spread() + gap * gap * rows.total_weight()
    if not 0.0 < scale < math.inf:
        return math.nan
    return max(-1.0, min(2.0 * sum(both.products) / scale, 1.0))


class Concordance(Metric):
    """Lin's concordance correlation: Pearson's r, lowered by any bias or difference of scale.

    It is 1 only if the prediction equals the truth, and NaN if both are the same constant.
    """

    KEY = "concordance"
    BOUNDS = (-1.0, 1.0)
    BIGGER_IS_BETTER = True

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Computed(_concordance, (CoMoments(),)))
