"""The mean of any value, and the mean of a user's own loss."""

from __future__ import annotations

from typing import Any, ClassVar, Self, Unpack

from streameval.core import options as checks
from streameval.core.engine import UnaryEngine
from streameval.core.formula import Average
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.forecasts import FORMS
from streameval.intake.numbers import VALUES, loss_field
from streameval.metrics.regression import ELEMENTS
from streameval.native import Array
from streameval.summaries import totals


class Mean(UnaryEngine, Metric):
    """The weighted mean of a value, such as a training loss. Lower counts as better.

    >>> loss = se.Mean()
    >>> loss.update(0.5, w=32)
    >>> loss.update(1.5, w=32)
    >>> loss.get()
    1.0
    """

    KEY = "mean"

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        Metric.__init__(self, {}, inputs, VALUES, Average(totals.Truth()))


class MeanLoss(Metric):
    """Subclass this and define `loss`, to get a metric that merges, saves and can be wrapped.

    If your class has options, take them in `__init__` as plain JSON values and pass any other
    keywords on to `super().__init__`. They are recorded for you.

    If each prediction is a vector, set `TAKES` to `"interval"`, `"quantiles"` or `"ensemble"`.
    `loss` then gets a `y_pred` with a row for each truth.

    >>> class LogCosh(se.MeanLoss):
    ...     def loss(self, y_true, y_pred):
    ...         return np.log(np.cosh(y_true - y_pred))
    >>> m = LogCosh()
    >>> m.update([1.0, 2.0], [1.0, 3.0])
    >>> m.name, round(m.get(), 4)
    ('log_cosh', 0.2169)
    """

    OWN_OPTIONS = True
    TAKES: ClassVar[str] = "number"
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        self._arguments = args, keywords
        return self

    def _own_options(self) -> dict[str, Any]:
        import inspect

        args, keywords = self._arguments
        bound = inspect.signature(type(self).__init__).bind(self, *args, **keywords)
        bound.apply_defaults()
        given: dict[str, Any] = {}
        for name, value in list(bound.arguments.items())[1:]:
            spread = bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            given.update(value if spread else {name: value})
        return {name: value for name, value in given.items() if name not in self.INPUTS}

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        if type(self).loss is MeanLoss.loss:
            raise TypeError("subclass MeanLoss, and define loss(self, y_true, y_pred)")
        form = FORMS.get(checks.choice("TAKES", self.TAKES, "number", *FORMS), ELEMENTS)
        schema = form.having(loss_field(0), losses=(self.loss,))
        super().__init__(
            self._own_options(), inputs, schema, Average(totals.FieldTotal(loss_field(0)))
        )

    def loss(self, y_true: Array, y_pred: Array) -> Array:
        """The loss of each row, from two float64 arrays. A row whose loss is NaN is invalid."""
        raise NotImplementedError

    def _stem(self) -> str:
        import re

        return self.KEY or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__).lower()
