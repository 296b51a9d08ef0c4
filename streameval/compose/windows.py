"""Wrappers that forget: the last N rows, a span of time, and exponential decay."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from datetime import date, tzinfo
from typing import Any

from streameval.compose import panes
from streameval.compose.wrapper import Pieces, Windowed
from streameval.core import durations
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.durations import Duration
from streameval.rows.context import Context
from streameval.rows.fields import PANE, T
from streameval.rows.schema import Schema
from streameval.summaries.keyed import Panes, reach_of
from streameval.summaries.reweighting import Decay
from streameval.summaries.ring import Ring
from streameval.summaries.summary import Summary
from streameval.summaries.totals import LargestError, MissedZeros


def checked_ahead(max_ahead: Any) -> float | str | None:
    given = max_ahead not in (None, "auto")
    return durations.seconds("max_ahead", max_ahead, 0) if given else max_ahead


def timed(schema: Schema, max_ahead: Any, default: float, clock: Callable[[], float]) -> Schema:
    """The schema with a clock. All the wrappers of one accumulator share that clock.

    So a `clock` or `max_ahead` given to any one of them overrides the defaults of the others.
    """
    if not callable(clock):
        raise TypeError("clock must be a function that returns epoch seconds")
    inner_wall = schema.wall or time.time
    if time.time not in (clock, inner_wall) and clock != inner_wall:
        raise ValueError("a nest of wrappers has one clock; give clock= to one of them")
    if max_ahead == "auto":
        ahead = max(schema.max_ahead, default) if schema.ahead_is_default else schema.max_ahead
    else:
        ahead = math.inf if max_ahead is None else max_ahead
        if not schema.ahead_is_default and ahead != schema.max_ahead:
            raise ValueError("a nest of wrappers has one clock; give max_ahead= to one of them")
    return schema.having(
        T,
        max_ahead=ahead,
        ahead_is_default=schema.ahead_is_default and max_ahead == "auto",
        wall=inner_wall if clock is time.time else clock,
    )


class Rolling(Windowed):
    """Exactly the last `rows` rows, however they were batched.

    Shards share no order, so it cannot be merged; merge each `snapshot()` instead.

    Args:
        metric: An empty metric, suite or wrapper.
        rows: How many rows to cover. They are kept in memory.

    >>> m = se.Rolling(se.MAE(), rows=2)
    >>> m.update([1e9, 1.0, 3.0], [0.0, 0.0, 0.0])
    >>> m.get()
    2.0
    """

    def __init__(self, metric: Accumulator, rows: int = 1000) -> None:
        rows = checks.whole("rows", rows, 1, 10**9)
        schema = self._take(metric)
        has_wide = any(field.wide for field in schema.fields)
        template = Ring(self._inner._template, rows, schema.per_column, has_wide)
        self._start({"rows": rows}, schema._replace(ordered=True), template)


class TimeWindow(Windowed):
    """The rows of the last `period`, kept as one summary for each `step` of time.

    Rows may come out of order. Those already older than the window are counted in `late`.

    Args:
        metric: An empty metric, suite or wrapper.
        period: Seconds, a timedelta, or text such as "15m", "1d", "1w" or "12mo". None keeps every
            pane, and needs `step`.
        step: The length of a pane, which must divide `period`; by default a sixtieth of it. Weeks
            such as "1w" begin on Monday, and months on their first day.
        lag: End the window this long before the present, to let late rows arrive.
        origin: A time at which a pane begins.
        tz: The name of a time zone, such as "Europe/Paris". Panes then follow its clocks through
            daylight saving, and are dated in it. By default, UTC.
        max_ahead: A row further past the wall clock than this is invalid, so that one bad time
            cannot wipe the window. By default one step, and at least 60 s; None for simulated time.
        clock: The wall clock, as a function that returns epoch seconds. It is not saved.

    >>> m = se.TimeWindow(se.MAE(), period=10, step=5)
    >>> m.update([1.0, 2.0, 4.0], [0.0, 0.0, 0.0], t=[100, 107, 112])
    >>> m.get(), m.series()
    (3.0, [(105.0, 2.0), (110.0, 4.0)])
    """

    def __init__(
        self,
        metric: Accumulator,
        period: Duration | None,
        step: Duration | None = None,
        lag: Duration = 0,
        origin: float | str | date = 0,
        *,
        tz: str | tzinfo | None = None,
        max_ahead: Duration | None = "auto",
        clock: Callable[[], float] = time.time,
    ) -> None:
        options, window = panes.cut(period, step, lag, origin, tz)
        options |= {"max_ahead": checked_ahead(max_ahead), "clock": clock}
        ahead = max(60.0, window.step)
        schema = timed(self._take(metric, PANE), options["max_ahead"], ahead, clock)
        template = Panes(self._inner._template, reach_of(window.panes, window.lag, window.step))
        self._window = window
        self._start(options, schema.having(PANE, window=window), template)

    def _panes(self, summary: Any, context: Context, now: float) -> list[tuple[float, Summary]]:
        clock = context.clock
        return [
            (clock.pane_start(pane), summary.parts[pane]) for pane in summary.within(clock, now)
        ]

    def series(self, now: Any = None) -> list[tuple[float, Any]]:
        """The start, in epoch seconds, and the value of each covered pane that has rows."""
        read = self._own_formula.value
        with self._state as state:
            context, moment = state.context, state.now(now)
            return [
                (start, read(part.covered(context.clock, moment), context))
                for start, part in self._panes(state.summary, context, moment)
            ]

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        zone = self._window.zone
        for start, part in self._panes(summary, context, now):
            began = panes.date_of(start, zone)
            for columns, leaf, piece in self._inner._pieces(part, context, now):
                yield {**columns, "time": began}, leaf, piece


def _never_recovers(metric: Accumulator) -> bool:
    metric = metric.layers[-1]
    return any(
        isinstance(summary, LargestError | MissedZeros)
        for member in metric.members.values() or [metric]
        for summary in member._own_formula.summaries
    )


class Decayed(Windowed):
    """Every row, with a weight that halves each `half_life`. Order and sharding do not matter.

    Args:
        metric: An empty metric, suite or wrapper.
        half_life: Seconds, a timedelta, or text such as "15m".
        half_life_rows: Count rows instead of time. Like `Rolling`, it then cannot be merged.
        max_ahead: A row further past the wall clock than this is invalid. By default 60 s; None
            for simulated time.
        clock: The wall clock, as a function that returns epoch seconds. It is not saved.

    >>> m = se.Decayed(se.MAE(), half_life=60)
    >>> m.update([4.0, 1.0], [0.0, 0.0], t=[0, 60])
    >>> m.get()
    2.0
    """

    def __init__(
        self,
        metric: Accumulator,
        half_life: Duration | None = None,
        half_life_rows: float | None = None,
        *,
        max_ahead: Duration | None = "auto",
        clock: Callable[[], float] = time.time,
    ) -> None:
        schema = self._take(metric)
        if (half_life is None) == (half_life_rows is None):
            raise ValueError("give one of half_life= and half_life_rows=")
        if _never_recovers(self._inner):
            raise ValueError(
                "MaxError, and MAPE without skip_zeros=True, would never recover from one bad row "
                "under decay; use TimeWindow or Rolling for them"
            )
        options: dict[str, Any]
        if half_life is None:
            life = checks.real("half_life_rows", half_life_rows, 1e-6, 1e15)
            options, schema = {"half_life_rows": life}, schema._replace(ordered=True)
        else:
            life = durations.seconds("half_life", half_life)
            options = {"half_life": life, "max_ahead": checked_ahead(max_ahead), "clock": clock}
            schema = timed(schema, options["max_ahead"], 60.0, clock)
            schema = schema._replace(half_life=min(life, schema.half_life))
        self._start(options, schema, Decay(self._inner._template, life, half_life is None))
