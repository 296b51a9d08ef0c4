"""Metrics of forecasts: scaled errors, intervals, quantiles and ensembles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from streameval.core import options as checks
from streameval.core.formula import Average, Quotient
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake import forecasts
from streameval.intake.forecasts import FORMS, SCALED
from streameval.metrics.regression import checked_quantiles
from streameval.rows.schema import SCORE
from streameval.summaries.totals import AbsoluteTruth, FieldTotal


class MASE(Metric):
    """Mean absolute scaled error. Below 1, it beats the naive forecast on the training series.

    `update` needs `scale=`: that forecast's mean absolute error on each row's series.

    >>> m = se.MASE()
    >>> m.update([10.0, 200.0], [11.0, 170.0], scale=[2.0, 20.0])
    >>> m.get()
    1.0
    """

    KEY = "mase"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        field = forecasts.SCALED_ERROR
        schema = SCALED.having(field, extras=frozenset({"scale"}), elementwise=True)
        super().__init__({}, inputs, schema, Average(FieldTotal(field)))


class RMSSE(Metric):
    """Root mean squared scaled error, over all rows. `GroupBy` gives it for each series.

    `update` needs `squared_scale=`: the naive forecast's mean squared error on each row's series.
    """

    KEY = "rmsse"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        field = forecasts.SCALED_SQUARED_ERROR
        schema = SCALED.having(field, extras=frozenset({"squared_scale"}))
        super().__init__({}, inputs, schema, Average(FieldTotal(field), True))


class Coverage(Metric):
    """The share of truths that lie in their interval, ends included. A bound may be infinite.

    It should be near the intervals' level, so neither direction is better.

    >>> m = se.Coverage()
    >>> m.update([1.0, 5.0], [[0.0, 1.0], [2.0, 4.0]])
    >>> m.get()
    0.5
    """

    KEY = "coverage"
    BIGGER_IS_BETTER = None
    BOUNDS = (0.0, 1.0)

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        schema = FORMS["interval"].having(forecasts.COVERED, p_range=SCORE)
        super().__init__({}, inputs, schema, Average(FieldTotal(forecasts.COVERED)))

    def _shortfall(self, value: object) -> float:
        raise TypeError("neither more nor less coverage is always better; rank by IntervalScore")


class IntervalWidth(Metric):
    """The mean distance from an interval's lower bound to its upper."""

    KEY = "interval_width"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        schema = FORMS["interval"].having(forecasts.WIDTH)
        super().__init__({}, inputs, schema, Average(FieldTotal(forecasts.WIDTH)))


class IntervalScore(Metric):
    """Winkler's score: the width, plus `2 / (1 - level)` times the distance of a truth outside.

    Args:
        level: The share of truths that the central intervals are meant to cover, such as 0.95.
    """

    KEY = "interval_score"

    def __init__(self, level: float, **inputs: Unpack[NumberInputs]) -> None:
        level = checks.real("level", level, 1e-6, 1.0 - 1e-6)
        ends = ((1.0 - level) / 2.0, (1.0 + level) / 2.0)
        schema = FORMS["interval"].having(forecasts.INTERVAL_SCORE, quantiles=ends)
        formula = Average(FieldTotal(forecasts.INTERVAL_SCORE))
        super().__init__({"level": level}, inputs, schema, formula)

    def _stem(self) -> str:
        return f"interval_score_{self._options['level']:.15g}"


class WeightedQuantileLoss(Metric):
    """Twice the total pinball loss over the total absolute truth, averaged over the quantiles.

    This is GluonTS's mean weighted quantile loss.

    Args:
        quantiles: The quantile that each column of `y_pred` forecasts.
    """

    KEY = "weighted_quantile_loss"

    def __init__(self, quantiles: Sequence[float], **inputs: Unpack[NumberInputs]) -> None:
        checked = checked_quantiles("quantiles", quantiles)
        schema = FORMS["quantiles"].having(forecasts.PINBALL, quantiles=tuple(checked))
        formula = Quotient(FieldTotal(forecasts.PINBALL), AbsoluteTruth(), 2.0)
        super().__init__({"quantiles": checked}, inputs, schema, formula)


class CRPS(Metric):
    """The continuous ranked probability score of an ensemble, in the unit of the truth.

    Args:
        fair: Estimate the score of the distribution that the members were drawn from, not of the
            members themselves. Ensembles of different sizes can then be compared.

    >>> m = se.CRPS()
    >>> m.update([2.0], [[1.0, 3.0]])
    >>> m.get()
    0.5
    """

    KEY = "crps"

    def __init__(self, fair: bool = False, **inputs: Unpack[NumberInputs]) -> None:
        fair = checks.flag("fair", fair)
        field = forecasts.FAIR_CRPS if fair else forecasts.CRPS
        schema = FORMS["ensemble"].having(field)
        super().__init__({"fair": fair}, inputs, schema, Average(FieldTotal(field)))

    def _stem(self) -> str:
        return "crps_fair" if self._options["fair"] else "crps"
