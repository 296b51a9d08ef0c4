"""The two calls of `DelayedLabels` that run once a row, compiled: `predict` and `label`."""

from __future__ import annotations

from typing import Any

from streameval.core import engine
from streameval.core.engine import Engine
from streameval.join import _row
from streameval.join.join import Join
from streameval.rows import scalars


class JoinEngine(Engine):
    def predict(
        self,
        id: Any,
        y_pred: Any,
        w: Any = None,
        *,
        t: Any = None,
        by: Any = ...,
        scale: Any = engine.NO_SCALE,
        squared_scale: Any = engine.NO_SQUARED_SCALE,
        unit: Any = engine.NO_UNIT,
    ) -> None:
        """Take one prediction or a batch. If any is refused, nothing of the call is taken.

        Args:
            id: An integer, a string or a UUID, or one for each row.
            y_pred: The prediction, in any form that the metric takes.
            w: One weight, or one for each row. A prediction of weight 0 is absent.
            t: The time at which the row counts; by default, the present. A forecast may be dated
                in the future.
            by: The key of the rows, or a dict of keys, for `GroupBy`.
            scale, squared_scale, unit: As in `update`.

        Raises:
            InvalidRow: A row is invalid, and `on_invalid` is not `"skip"`.
            ValueError: The shapes do not line up, or `max_pending` or `max_groups` would be passed.
        """
        plain = scale is engine.NO_SCALE and squared_scale is engine.NO_SQUARED_SCALE
        if plain and unit is engine.NO_UNIT:
            self._arrive(_row.PREDICTION, id, y_pred, w, t, by, None)
        else:
            extras = engine.extras_of(scale, squared_scale, unit)
            self._arrive(_row.PREDICTION, id, y_pred, w, t, by, extras)

    def label(self, id: Any, y_true: Any, *, t: Any = None) -> None:
        """Take one label or a batch. If any is refused, nothing of the call is taken.

        Args:
            id: The id of the prediction, or one for each row.
            y_true: The truth.
            t: When the label came, which moves the clock of a replayed history. By default, the
                time that the clock shows.

        Raises:
            InvalidRow: A row is invalid, and `on_invalid` is not `"skip"`.
            ValueError: The shapes do not line up, or `max_pending` would be passed.
        """
        self._arrive(_row.LABEL, id, y_true, None, t, scalars.NOT_GIVEN, None)

    def _arrive(self, side: int, id: Any, value: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        state = self._begin() if self._held is None else self._held
        state.acquire(True)
        try:
            join: Join = state.join
            join.take(state, side, id, value, w, t, by, extras)
        finally:
            state.release()
