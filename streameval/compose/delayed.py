"""Predictions joined by id to labels that come later."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from streameval.compose.windows import checked_ahead, timed
from streameval.compose.wrapper import Pieces, Windowed
from streameval.core import durations
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.durations import Duration
from streameval.core.state import State
from streameval.join import values
from streameval.join.checker import check_label
from streameval.join.engine import JoinEngine
from streameval.join.join import Join
from streameval.rows.context import Context
from streameval.rows.errors import InvalidRow
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary


def _require_held(schema: Schema, ttl: float) -> None:
    window = schema.window
    if window is not None and window.panes:
        held = window.lag + max(0.0, window.period - window.step - window.slack)
        if ttl > held * (1 + 1e-12):
            raise ValueError(
                f"a row may wait ttl={ttl:g} s for its label, and the window is sure to hold only "
                f"rows up to {held:g} s old. Give the TimeWindow lag={ttl:g}, or shorten ttl"
            )


def _checked_default(schema: Schema, given: Any) -> Any:
    # A default of 0 would look like "no clicks", but would mean "the first item is relevant".
    if "ranking" in schema.takes:
        raise ValueError(
            "ranked lists have no default_label: label a query that had no relevant item with a "
            "list of zeros, or let it expire"
        )
    label = values.plain(given)
    try:
        if type(label) not in values.PLAIN or label in schema.ignored:
            raise InvalidRow("y_true", 0, label, "it must be one label or number that counts")
        if not schema.multilabel:
            check_label(schema, label)
        elif label not in (0, 1):
            raise InvalidRow("y_true", 0, label, "it stands for every tag, so it must be 0 or 1")
    except InvalidRow as error:
        remedy = f". {error.remedy}" if error.code == "not_binary" else ""
        raise ValueError(f"default_label is {given!r}: {error.problem}{remedy}") from None
    return int(label) if type(label) is bool else label


def _on_clock(metric: Accumulator, wall: Any) -> Accumulator:
    """The inner accumulator, rebuilt to use the wall clock that an outer wrapper was given."""
    if metric._schema.wall in (None, wall):
        return metric
    options = {**metric._options, "metric": _on_clock(metric._options["metric"], wall)}
    return metric._from_options(options | {"clock": wall} if "clock" in options else options)


class DelayedLabels(JoinEngine, Windowed):
    """Joins each `predict(id, y_pred)` to its `label(id, y_true)`, whichever comes first.

    They join if their times lie within `ttl`, however the calls are batched, and the row counts at
    the prediction's time. Both halves must reach this accumulator, or be pending in two that are
    merged. Give both sides their ids in one form: `1` against `"1"` is refused. It must be the
    outermost wrapper.

    Args:
        metric: An empty metric, suite or wrapper.
        ttl: How long a half waits for the other, as seconds, a timedelta or text like "10m".
        default_label: The label of a prediction that gets none, such as 0 for no click. Every row
            then counts only on reaching age `ttl`, so that early positives do not bias the value.
        max_pending: A call that would leave more rows waiting than this is refused whole.
        max_ahead: A label, or a row that is joined, further past the wall clock than this is
            invalid. By default the window's, and at least 60 s; None for simulated time.
        clock: The wall clock, as a function that returns epoch seconds. It is not saved.

    >>> m = se.DelayedLabels(se.MAE(), ttl=600)
    >>> m.predict(["a", "b", "c"], [10.0, 20.0, 30.0], t=[0, 500, 550])
    >>> m.label("b", 23.0, t=700)
    >>> m.get(), m.counted, m.pending, m.expired
    (3.0, 1, 1, 1)
    """

    OUTERMOST = True

    def __init__(
        self,
        metric: Accumulator,
        ttl: Duration,
        default_label: Any = None,
        max_pending: int = 1_000_000,
        *,
        max_ahead: Duration | None = "auto",
        clock: Callable[[], float] = time.time,
    ) -> None:
        schema = self._take(metric)
        if not self._inner.takes:
            raise ValueError(f"{metric!r} has no predictions, so there are no labels to join")
        options: dict[str, Any] = {
            "ttl": durations.seconds("ttl", ttl),
            "default_label": None
            if default_label is None
            else _checked_default(schema, default_label),
            "max_pending": checks.whole("max_pending", max_pending, 1, 2**40),
            "max_ahead": checked_ahead(max_ahead),
            "clock": clock,
        }
        _require_held(schema, options["ttl"])
        schema = timed(schema._replace(ttl=options["ttl"]), options["max_ahead"], 60.0, clock)
        self._start(options, schema, self._inner._template)

    def _new_state(self) -> State:
        state, options = super()._new_state(), self._options
        state.join = Join(options["ttl"], options["default_label"], options["max_pending"])
        return state

    def _tally(self, name: str) -> int:
        with self._state:
            count: int = self._state.join.counts(self._state)[name]
            return count

    @property
    def pending(self) -> int:
        """How many rows wait: for their other half or, with `default_label`, to be `ttl` old."""
        return self._tally("pending")

    @property
    def expired(self) -> int:
        """How many predictions and labels were dropped because no other half came in time."""
        return self._tally("expired")

    @property
    def expired_predictions(self) -> int:
        """How many of the `expired` were predictions, and so rows whose label is missing."""
        return self._tally("expired_predictions")

    @property
    def expired_labels(self) -> int:
        """How many of the `expired` were labels."""
        return self._tally("expired_labels")

    @property
    def duplicates(self) -> int:
        """How many predictions and labels were dropped because their id had one already."""
        return self._tally("duplicates")

    def _uncounted(self) -> dict[str, int]:
        tallies = {name: self._tally(name) for name in ("pending", "expired", "duplicates")}
        return super()._uncounted() | tallies

    def _at(self, now: Any) -> Accumulator:
        """The accumulator to read at `now`.

        With a default label it is a copy with its clock at `now`, in which the waiting rows that
        are `ttl` old by then count.
        """
        if now is None or self._options["default_label"] is None:
            return self
        state = self._copied_state()
        state.context.clock.latest = state.now(now)
        return self._with(state)

    def get(self, now: Any = None) -> Any:
        """The value of the rows counted so far, or of those that would be by the time `now`."""
        return Windowed.get(self._at(now), now)

    def snapshot(self, now: Any = None) -> Any:
        """A copy without windows, decay or pending rows, that holds what they now cover."""
        return Accumulator.snapshot(self._at(now), now)

    def records(self, now: Any = None) -> list[dict[str, Any]]:
        """One flat dict for each group and pane, as `pandas` and `polars.DataFrame` accept."""
        return Accumulator.records(self._at(now), now)

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        return self._inner._pieces(summary, context, now)

    def joined(self) -> Any:
        """A copy of the inner accumulator, windows and all, with the rows counted so far.

        It is the way to `series()`, `total()` or `interval()`, and is quick to save and merge
        however many rows wait.
        """
        inner = _on_clock(self._inner, self._schema.wall)
        with self._state as state:
            copy = state.extract(inner._schema, inner._template, [state.summary])
            copy.context.counted = state.context.counted
        return inner._with(copy)
