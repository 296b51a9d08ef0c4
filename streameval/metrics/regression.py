"""Regression metrics that are means or totals of a loss."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from streameval.core import options as checks
from streameval.core.formula import Average, AverageOrInfinite, Computed, Quotient
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.forecasts import FORMS, PINBALL
from streameval.intake.numbers import NUMBERS
from streameval.rows import schema
from streameval.rows.context import Context
from streameval.summaries import totals
from streameval.summaries.summary import SummarySet
from streameval.summaries.totals import Total
from streameval.summaries.tweedie import TweedieLoss

ELEMENTS = NUMBERS._replace(elementwise=True)
ABOVE_MINUS_ONE = {"y_range": schema.above(-1.0), "p_range": schema.above(-1.0)}


class MAE(Metric):
    """Mean absolute error, in the unit of the truth.

    >>> m = se.MAE()
    >>> m.update([3.0, 5.0], [2.0, 8.0])
    >>> m.get()
    2.0
    """

    KEY = "mae"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, ELEMENTS, Average(totals.AbsoluteError()))


class MSE(Metric):
    """Mean squared error, in the square of the truth's unit.

    >>> m = se.MSE()
    >>> m.update([3.0, 5.0], [2.0, 8.0])
    >>> m.get()
    5.0
    """

    KEY = "mse"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, ELEMENTS, Average(totals.SquaredError()))


class RMSE(Metric):
    """Root mean squared error, in the unit of the truth. Large errors weigh more than in MAE."""

    KEY = "rmse"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Average(totals.SquaredError(), True))


class MeanError(Metric):
    """The bias: the mean of `y_true - y_pred`. Positive when predictions run low; 0 is best."""

    KEY = "mean_error"
    IDEAL = 0.0

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, ELEMENTS, Average(totals.Error()))


class MAPE(Metric):
    """Mean absolute percentage error, in percent.

    It is infinite once a row has truth 0 and a nonzero error.

    Args:
        skip_zeros: Leave out the rows whose truth is 0.

    >>> m = se.MAPE(skip_zeros=True)
    >>> m.update([0.0, 2.0], [1.0, 1.0])
    >>> m.get()
    50.0
    """

    KEY = "mape"

    def __init__(self, skip_zeros: bool = False, **inputs: Unpack[NumberInputs]) -> None:
        skip_zeros = checks.flag("skip_zeros", skip_zeros)
        formula = (
            Quotient(totals.PercentError(), totals.NonzeroTruth())
            if skip_zeros
            else AverageOrInfinite(totals.PercentError(), totals.MissedZeros())
        )
        super().__init__({"skip_zeros": skip_zeros}, inputs, ELEMENTS, formula)

    def _stem(self) -> str:
        return "mape_nonzero" if self._options["skip_zeros"] else "mape"

    def _remark(self) -> str:
        with self._state as state:
            missed = 0 if self._options["skip_zeros"] else int(self._parts(state)[1].value())
        rows = "row has" if missed == 1 else "rows have"
        return f"; {missed:,} {rows} truth 0 and an error: see skip_zeros" if missed else ""


class SMAPE(Metric):
    """Symmetric MAPE: the error over the mean size of truth and prediction, from 0 to 200."""

    KEY = "smape"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, ELEMENTS, Average(totals.SymmetricPercentError()))


class WAPE(Metric):
    """Total absolute error over total absolute truth, in percent. Zeros do it no harm."""

    KEY = "wape"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        formula = Quotient(totals.AbsoluteError(), totals.AbsoluteTruth(), 100.0)
        super().__init__({}, inputs, NUMBERS, formula)


class MSLE(Metric):
    """Mean squared difference of `log(1 + value)`. Values must be above -1."""

    KEY = "msle"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        allowed = ELEMENTS.having(**ABOVE_MINUS_ONE)
        super().__init__({}, inputs, allowed, Average(totals.SquaredLogError()))


class RMSLE(Metric):
    """The square root of `MSLE`: roughly, the typical relative error."""

    KEY = "rmsle"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        allowed = NUMBERS.having(**ABOVE_MINUS_ONE)
        super().__init__({}, inputs, allowed, Average(totals.SquaredLogError(), True))


def _largest(rows: SummarySet, context: Context, largest: Total) -> float:
    return largest.value()


class MaxError(Metric):
    """The largest absolute error of any row, whatever its weight."""

    KEY = "max_error"
    SMOOTH = False

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Computed(_largest, (totals.LargestError(),)))


class Huber(Metric):
    """Mean Huber loss: half the squared error up to `delta`, and linear beyond it.

    Args:
        delta: The size of error where the loss turns linear.
    """

    KEY = "huber"

    def __init__(self, delta: float = 1.0, **inputs: Unpack[NumberInputs]) -> None:
        delta = checks.real("delta", delta, 1e-300)
        super().__init__({"delta": delta}, inputs, ELEMENTS, Average(totals.HuberLoss(delta)))

    def _stem(self) -> str:
        delta = self._options["delta"]
        return "huber" if delta == 1.0 else f"huber_{delta:.15g}"


def checked_quantiles(name: str, values: Any) -> list[float]:
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"{name} must be a list of numbers from 0 to 1, not {values!r}")
    return [checks.real(f"each of {name}", value, 0.0, 1.0) for value in values]


class Pinball(Metric):
    """Mean pinball loss, which a forecast of the given quantile minimises.

    Args:
        quantile: From 0 to 1. At 0.5 the loss is half the MAE. With a list of quantiles, `y_pred`
            has a column for each, and the value is the mean of their losses.
    """

    KEY = "pinball"

    def __init__(
        self, quantile: float | Sequence[float] = 0.5, **inputs: Unpack[NumberInputs]
    ) -> None:
        if np.ndim(quantile):
            several = checked_quantiles("quantile", quantile)
            form = FORMS["quantiles"].having(PINBALL, quantiles=tuple(several))
            formula = Average(totals.FieldTotal(PINBALL))
            super().__init__({"quantile": several}, inputs, form, formula)
            return
        quantile = checks.real("quantile", quantile, 0.0, 1.0)
        formula = Average(totals.PinballLoss(quantile))
        super().__init__({"quantile": quantile}, inputs, ELEMENTS, formula)

    def _stem(self) -> str:
        quantile = self._options["quantile"]
        return "pinball_mean" if isinstance(quantile, list) else f"pinball_{quantile:.15g}"


class TweedieDeviance(Metric):
    """Mean Tweedie deviance.

    Args:
        power: 0 is squared error, 1 Poisson and 2 gamma; none lies between 0 and 1. Unless it is
            0, predictions must be positive. From 1 the truth cannot be negative, nor from 2 zero.
    """

    KEY = "tweedie_deviance"

    def __init__(self, power: float = 0.0, **inputs: Unpack[NumberInputs]) -> None:
        power = checks.real("power", power, -100.0, 100.0)
        if 0.0 < power < 1.0:
            raise ValueError(f"no Tweedie distribution has a power between 0 and 1, as {power} is")
        ranges: dict[str, Any] = {"p_range": schema.above(0.0)} if power else {}
        if power >= 1.0:
            ranges["y_range"] = schema.above(0.0) if power >= 2.0 else schema.at_least(0.0)
        formula = Average(TweedieLoss(power) if power else totals.SquaredError())
        super().__init__({"power": power}, inputs, ELEMENTS.having(**ranges), formula)

    def _stem(self) -> str:
        power = self._options["power"]
        return f"tweedie_deviance_{power:.15g}" if power else "tweedie_deviance"


class CalibrationRatio(Metric):
    """The predicted total over the actual total, such as expected over real clicks; 1 is best."""

    KEY = "calibration_ratio"
    IDEAL = 1.0

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__({}, inputs, NUMBERS, Quotient(totals.Prediction(), totals.Truth()))
