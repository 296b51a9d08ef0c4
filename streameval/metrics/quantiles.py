"""Quantiles of the absolute error, from the histogram."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from streameval.core import options as checks
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.numbers import NUMBERS
from streameval.metrics import order_statistics
from streameval.native import Array
from streameval.summaries.histogram import ErrorHistogram


class _Quantile(Metric):
    SMOOTH = False

    def __init__(self, q: float, options: dict[str, Any], inputs: Mapping[str, Any]) -> None:
        self._q = q
        errors = ErrorHistogram(options["max_bins"])
        super().__init__(options, inputs, NUMBERS, order_statistics.Quantile(errors, q))

    def bounds(self) -> tuple[float, float]:
        """An interval sure to hold the exact value. It is one point while that is known."""
        with self._state as state:
            return order_statistics.bounds(self._parts(state)[0].settled(), self._q)

    def distribution(self) -> tuple[Array, Array]:
        """The absolute errors, ascending, and the weight at each."""
        with self._state as state:
            low, high, weights, _ = self._parts(state)[0].settled().columns()
        middle = (low + high) / 2
        order = middle.argsort(kind="stable")
        return middle[order], weights[order]

    def _draw(self, name: str, ax: Any) -> Any:
        from streameval.display import canvas, curves

        value = self.get()
        return curves.error_distribution(canvas.entry(name, value), *self.distribution(), value, ax)


class MedianAE(_Quantile):
    """The median absolute error, which outliers do not move.

    Args:
        max_bins: The result is exact up to this many distinct errors; None is always exact.

    >>> m = se.MedianAE()
    >>> m.update([1.0, 2.0, 100.0], [0.0, 0.0, 0.0])
    >>> m.get()
    2.0
    """

    KEY = "median_ae"

    def __init__(self, max_bins: int | None = 16384, **inputs: Unpack[NumberInputs]) -> None:
        super().__init__(0.5, {"max_bins": checks.max_bins(max_bins)}, inputs)


class ErrorQuantile(_Quantile):
    """A quantile of the absolute error, as NumPy's `method="averaged_inverted_cdf"` defines it.

    Args:
        q: From 0 to 1.
        max_bins: The result is exact up to this many distinct errors; None is always exact.
    """

    KEY = "error_quantile"

    def __init__(
        self, q: float, max_bins: int | None = 16384, **inputs: Unpack[NumberInputs]
    ) -> None:
        q = checks.real("q", q, 0.0, 1.0)
        super().__init__(q, {"q": q, "max_bins": checks.max_bins(max_bins)}, inputs)

    def _stem(self) -> str:
        return f"error_p{100 * self._q:.12g}"
