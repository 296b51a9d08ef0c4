"""From the options of a `TimeWindow` to the way in which it cuts time into panes."""

from __future__ import annotations

import math
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from streameval.core import durations
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.rows import scalars
from streameval.rows.calendar import EPOCH, Calendar, month_of, month_start
from streameval.rows.lengths import DAY, HOUR, MONTH, WEEK
from streameval.rows.schema import Window

MAX_PANES = 100_000
A_MONDAY = 4 * DAY


def window_of(nest: Accumulator) -> Window:
    if nest._schema.window is None:
        raise TypeError("alerts compare panes of time, so they need a TimeWindow")
    return nest._schema.window


def date_of(t: float, zone: tzinfo) -> datetime:
    """Epoch seconds as a datetime in the zone."""
    try:
        return (EPOCH + timedelta(seconds=t)).astimezone(zone)
    except OverflowError:
        raise ValueError(f"the time {t:g} is past any date; use series()") from None


def instant(name: str, value: Any, zone: tzinfo) -> float:
    """A time in epoch seconds. A date, or a time that names no zone, is read in this zone."""
    t = scalars.seconds_in(value, zone)
    if not -1e15 <= t <= 1e15:
        raise ValueError(f"{name} must be a finite number, a date or a time, not {value!r}")
    return t


def _lengths(period: Any, step: Any, zone: tzinfo) -> tuple[float | None, float, bool]:
    """The period and the step, and whether they are in months and not in seconds."""
    if step is None:
        if period is None:
            raise ValueError("period=None keeps every pane, so it needs step=")
        if durations.months("period", period):
            raise ValueError(f"period={period!r} needs step='1mo'. Or give it in days, as '30d'")
        if zone is not UTC:
            raise ValueError("tz= places the panes on a calendar, so it needs step=, such as '1d'")
        span = durations.seconds("period", period)
        return span, span / 60, False
    pane = durations.months("step", step)
    if period is not None and bool(durations.months("period", period)) != bool(pane):
        raise ValueError(
            "months differ in length, so give both period and step in months, as in period='12mo', "
            "step='1mo', or neither, as in period='30d', step='1d'"
        )
    if pane:
        return None if period is None else durations.months("period", period), pane, True
    whole = None if period is None else durations.seconds("period", period)
    return whole, durations.seconds("step", step, 1e-8), False


def cut(period: Any, step: Any, lag: Any, origin: Any, tz: Any) -> tuple[dict[str, Any], Window]:
    """The options in the one form in which they are saved and compared, and their window."""
    zone = durations.zone(tz)
    span, pane, monthly = _lengths(period, step, zone)
    count = 0 if span is None else round(span / pane)
    if span is not None and not (math.isclose(count * pane, span) and count <= MAX_PANES):
        raise ValueError(f"step must divide period into at most {MAX_PANES:,} equal panes")
    lag, origin = durations.seconds("lag", lag, 0), instant("origin", origin, zone)
    options = {"period": span, "step": pane, "lag": lag, "origin": checks.real("origin", origin)}
    if zone is not UTC:
        options["tz"] = str(zone)
    elif count == 60:
        options["step"] = None

    # From here on `start` is in local time. The default origin stands for a local midnight.
    start = origin + _offset(origin, zone) if origin else 0.0
    # Weeks begin on Monday. Naming that Monday as the origin gives the same options.
    from_monday = start == A_MONDAY if origin else durations.spelled("step", step)[1] == "w"
    if from_monday and not monthly and pane % WEEK == 0:
        options |= {"step": f"{pane / WEEK:.0f}w", "origin": 0.0}
        origin, start = 0.0, A_MONDAY
    if monthly:
        if month_start(month_of(start)) != start:
            raise ValueError("with a step in months, origin must be the first day of a month")
        options |= {"period": span and f"{span}mo", "step": f"{pane}mo"}
        calendar = Calendar(zone, pane, month_of(start), True)
        return options, Window((span or pane) * MONTH, count, lag, 0.0, zone, calendar, 3 * DAY)
    if zone is UTC or pane <= HOUR:
        # UTC has no daylight saving, and other zones shift by whole hours. So panes of up to an
        # hour keep their length and their local edges, and need no calendar.
        start = origin or start - _offset(1.6e9, zone)
        return options, Window(span or pane, count, lag, start, zone)
    calendar = Calendar(zone, pane, start, False)
    return options, Window(span or pane, count, lag, 0.0, zone, calendar, HOUR)


def _offset(t: float, zone: tzinfo) -> float:
    return 0.0 if zone is UTC else (date_of(t, zone).utcoffset() or timedelta()).total_seconds()
