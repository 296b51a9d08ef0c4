"""The two calls that run once a row, compiled: `update` and `get`."""

from __future__ import annotations

from typing import Any

from streameval.core.plan import Planned
from streameval.rows import scalars

MEMBER = "this is a member of a suite and can only be read; change the suite, or take a copy()"


class Absent:
    """The default of a keyword that few calls give. It means what None does.

    Python 3.11 updates None's reference count for each default that is None, and each update waits
    for the one before. A separate object for each keyword saves a seventh of a row's time.
    """

    def __repr__(self) -> str:
        return "None"


NO_SCALE: Any = Absent()
NO_SQUARED_SCALE: Any = Absent()
NO_UNIT: Any = Absent()


def extras_of(scale: Any, squared_scale: Any, unit: Any) -> dict[str, Any] | None:
    """The further keywords that were given, by name, or None if there are none."""
    extras = {}
    if scale is not NO_SCALE and scale is not None:
        extras["scale"] = scale
    if squared_scale is not NO_SQUARED_SCALE and squared_scale is not None:
        extras["squared_scale"] = squared_scale
    if unit is not NO_UNIT and unit is not None:
        extras["unit"] = unit
    return extras or None


class Engine(Planned):
    """A state and the formula that reads it. `Accumulator` adds the rest of the interface."""

    def update(
        self,
        y_true: Any,
        y_pred: Any = ...,
        w: Any = None,
        *,
        t: Any = None,
        by: Any = ...,
        scale: Any = NO_SCALE,
        squared_scale: Any = NO_SQUARED_SCALE,
        unit: Any = NO_UNIT,
    ) -> None:
        """Count one row or a batch. If any row is refused, nothing of the call is counted.

        Args:
            y_true: The truth: a scalar, a list, or an array of NumPy, pandas, Polars, Arrow,
                PyTorch, JAX or CuPy.
            y_pred: The prediction: numbers, labels, one score a row, or class scores.
            w: One weight, or one for each row. A row of weight 0 is absent.
            t: The time of the rows, for `TimeWindow` and `Decayed`. By default, the present.
            by: The key of the rows, or a dict of keys, for `GroupBy`.
            scale: For `MASE`, the naive forecast's mean absolute error on each row's series.
            squared_scale: For `RMSSE`, likewise its mean squared error.
            unit: For an accumulator that takes it, the id that rows which belong together share.

        Raises:
            InvalidRow: A row is invalid, and `on_invalid` is not `"skip"`.
            ValueError: The shapes do not line up.
        """
        if scale is NO_SCALE and squared_scale is NO_SQUARED_SCALE and unit is NO_UNIT:
            self._update(y_true, y_pred, w, t, by, None)
        else:
            self._update(y_true, y_pred, w, t, by, extras_of(scale, squared_scale, unit))

    def _update(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        state = self._begin() if self._held is None else self._held
        if self._is_member:
            raise TypeError(MEMBER)
        if not self._plan.is_unary or y_pred is scalars.NOT_GIVEN:
            state.take(y_true, y_pred, w, t, by, extras)
        elif w is None:  # With no prediction, the second positional argument is the weight.
            state.take(y_true, scalars.NOT_GIVEN, y_pred, t, by, extras)
        else:
            raise TypeError("Mean takes update(value, w), with no prediction")

    def get(self, now: Any = None) -> Any:
        """The value so far: a float, or a dict for several. NaN where it is undefined.

        Reading changes no later result.

        Args:
            now: For time windows and decay, a time to read at, instead of the clock's.
        """
        state = self._begin() if self._held is None else self._held
        return state.read(self._formula, now)


class UnaryEngine(Engine):
    """For `Mean`, which has values and no predictions."""

    def update(self, value: Any, w: Any = None) -> None:  # type: ignore[override]
        """Count one value or a batch of them, such as a training loss.

        Args:
            value: A number or an array of numbers.
            w: One weight, or one for each value; for a batch's mean loss, the batch's size.
        """
        Engine._update(self, value, scalars.NOT_GIVEN, w, None, scalars.NOT_GIVEN, None)
