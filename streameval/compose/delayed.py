"""Predictions joined by id to labels that come later."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from streameval.compose.join import halves
from streameval.compose.join.annex import Annex
from streameval.compose.join.checker import NOTHING, Checker
from streameval.compose.join.halves import PLAIN
from streameval.compose.join.single import label_one, predict_one
from streameval.compose.join.waiting import Waiting
from streameval.compose.windows import Duration, checked_ahead, timed
from streameval.compose.wrapper import Pieces, Windowed
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.state import State
from streameval.rows.context import Context
from streameval.rows.errors import InvalidRow
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary


def _require_held(schema: Schema, ttl: float) -> None:
    window = schema.window
    if window is not None and window.panes:
        held = window.lag + window.period - window.period / window.panes
        if ttl > held * (1 + 1e-12):
            raise ValueError(
                f"a row may wait ttl={ttl:g} s for its label, and the window is sure to hold only "
                f"rows up to {held:g} s old. Give the TimeWindow lag={ttl:g}, or shorten ttl"
            )


def _checked_default(schema: Schema, given: Any) -> Any:
    label = halves.plain_value(given)
    strict = schema._replace(needs=schema.needs - {"absent"}, on_invalid="raise")
    try:
        if type(label) not in PLAIN or label == schema.ignore_label:
            raise InvalidRow("y_true", 0, label, "it must be one label or number that counts")
        Checker(strict, State(strict, NOTHING)).label(label)
    except InvalidRow as error:
        reason = error.reason.partition(". Fix the row")[0]
        raise ValueError(f"default_label is {given!r}: {reason}") from None
    return label


def _on_clock(metric: Accumulator, wall: Any) -> Accumulator:
    """The template with the nest's wall clock, which may have been given further out."""
    if metric._schema.wall in (None, wall):
        return metric
    options = {**metric._options, "metric": _on_clock(metric._options["metric"], wall)}
    return metric._from_options(options | {"clock": wall} if "clock" in options else options)


class DelayedLabels(Windowed):
    """Joins each `predict(id, y_pred)` to its `label(id, y_true)`, whichever comes first.

    The row counts at the prediction's time. Both halves must reach this accumulator, or be pending
    in two that are merged. It must be the outermost wrapper.

    Args:
        metric: An empty metric, suite or wrapper.
        ttl: How long a half waits for the other, in seconds or as a timedelta.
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
        max_ahead: Duration | str | None = "auto",
        clock: Callable[[], float] = time.time,
    ) -> None:
        schema = self._take(metric)
        if not self._inner.takes:
            raise ValueError("Mean has no predictions, so there is nothing to join labels to")
        options: dict[str, Any] = {
            "ttl": checks.duration("ttl", ttl),
            "default_label": None
            if default_label is None
            else _checked_default(schema, default_label),
            "max_pending": checks.whole("max_pending", max_pending, 1, 2**40),
            "max_ahead": checked_ahead(max_ahead),
            "clock": clock,
        }
        _require_held(schema, options["ttl"])
        self._keyed = "key" in schema.needs
        self._by_row = "absent" not in schema.needs and not schema.losses
        self._start(
            options, timed(schema, options["max_ahead"], 60.0, clock), self._inner._template
        )

    def _new_state(self) -> State:
        state, options = super()._new_state(), self._options
        default = options["default_label"]
        checker = Checker(self._schema, state)
        if default is not None and not checker.columns:
            checker.label(default)
        waiting = Waiting(self._schema, options["ttl"], default, options["max_pending"])
        state.join = Annex(waiting, checker)
        return state

    def predict(self, id: Any, y_pred: Any, w: Any = None, *, t: Any = None, by: Any = ...) -> None:
        """Take one prediction or a batch. If any is refused, nothing of the call is taken.

        Args:
            id: An integer, a string or a UUID, or one for each row.
            y_pred: The prediction, in any form that the metric takes.
            w: One weight, or one for each row. A prediction of weight 0 is absent.
            t: The time at which the row counts; by default, the present. A forecast may be dated
                in the future.
            by: The key of the rows, or a dict of keys, for `GroupBy`.

        Raises:
            InvalidRow: A row is invalid, and `on_invalid` is not `"skip"`.
            ValueError: The shapes do not line up, or `max_pending` or `max_groups` would be passed.
        """
        state = self._state
        state.acquire()
        try:
            if self._by_row and predict_one(state, id, y_pred, w, t, by):
                return
            ids, single = halves.ids_of(id)
            n = len(ids)
            names, keys = self._keys(state.join, by, n)
            columns = [
                ids,
                [...] * n if t is None else halves.beside("t", t, n),
                halves.rows_of("y_pred", y_pred, n, single, self._schema),
                [1.0] * n if w is None else halves.beside("w", w, n),
                keys,
            ]
            state.join.take_predictions(state, columns, names)
        except KeyboardInterrupt:
            state.join.waiting.mend()
            raise
        finally:
            state.release()

    def _keys(self, join: Annex, by: Any, n: int) -> tuple[Any, list[Any]]:
        if self._keyed:
            return halves.keys_of(by, n, join.waiting.names)
        if by is not ... and by is not None:
            raise TypeError("by= is only for an accumulator with GroupBy")
        return None, [None] * n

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
        state = self._state
        state.acquire()
        try:
            if self._by_row and label_one(state, id, y_true, t):
                return
            ids, single = halves.ids_of(id)
            n = len(ids)
            times = [...] * n if t is None else halves.beside("t", t, n)
            truths = halves.rows_of("y_true", y_true, n, single, self._schema)
            state.join.take_labels(state, [ids, times, truths])
        except KeyboardInterrupt:
            state.join.waiting.mend()
            raise
        finally:
            state.release()

    def update(
        self, y_true: Any, y_pred: Any = ..., w: Any = None, *, t: Any = None, by: Any = ...
    ) -> None:
        """Count rows that have both halves already, without ids, and then move the clock on."""
        with self._state as state:
            join, waiting = state.join, state.join.waiting
            checker = join.trying(state, lambda checker: checker.rows(y_true, y_pred, w))
            if self._keyed and waiting.predictions:
                names, keys = halves.keys_of(by, None, waiting.names)
                join.reserve(state, set(keys))
                by = {name: by[name] for name in names} if names else by
            else:
                join.keys, join.most_keys = set(), 0
            state.count(y_true, y_pred, w, t, by)
            join.checker = checker
            join.catch_up(state)

    def _tally(self, name: str) -> int:
        with self._state as state:
            count: int = getattr(state.join.waiting, name)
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
    def duplicates(self) -> int:
        """How many predictions and labels were dropped because their id had one already."""
        return self._tally("duplicates")

    def _uncounted(self) -> dict[str, int]:
        tallies = {name: self._tally(name) for name in ("pending", "expired", "duplicates")}
        return super()._uncounted() | tallies

    def _at(self, now: Any) -> Accumulator:
        """What to read at a later time: a copy, where rows come of age by then."""
        if now is None or self._options["default_label"] is None:
            return self
        state = self._copied_state()
        state.join.waiting.settle(state.now(now))
        state.join.waiting.flush(state)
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

    def _absorb(self, copies: list[State]) -> None:
        with self._state as state:
            merged = state.copy()
            merged.absorb(copies)
            merged.join.absorb(merged, [copy.join.waiting for copy in copies])
            state.become(merged)
