"""The clock that all the time wrappers of one accumulator share."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from datetime import UTC
from typing import Any

from streameval.rows import _ticks, scalars
from streameval.rows.calendar import Calendar
from streameval.rows.errors import Flaw, InputError
from streameval.rows.schema import Schema, Window

FURTHEST = 1e15  # seconds from the epoch; floats still tell whole seconds apart there
LAST_PANE = 4e18
NEVER = -float("inf")
IN_UTC = ("UTC", "UTC")
NO_WINDOW = Window(1.0, 0, 0.0, 0.0)

FADED = 20.0  # half-lives after which a row has a millionth of its weight
FORGOTTEN = 900.0  # half-lives after which a weight is too small for a float to hold well

# The address of the C code behind `time.time`, by which `stamp` recognises the system's clock. It
# is 0 if the system has no coarse clock, or if `time.time` has been patched.
SYSTEM_TIME = _ticks.address(time.time) if abs(time.time() - _ticks.latest()) < 1.0 else 0

NOT_A_TIME = Flaw(
    "not_a_time", "it must be a time: epoch seconds, a datetime, a date or ISO 8601 text"
)
AHEAD = Flaw(
    "time_ahead",
    "it is ahead of the wall clock by more than max_ahead. Times are epoch seconds, not "
    "milliseconds, and a datetime without a time zone is read as UTC; for simulated time pass "
    "max_ahead=None",
)


class Clock:
    """The latest time seen, or the wall clock once any row has been stamped with it."""

    def __init__(self, schema: Schema) -> None:
        assert schema.wall is not None
        self.wall: Callable[[], float] = schema.wall
        self.max_ahead, self.half_life = schema.max_ahead, schema.half_life
        window = schema.window or NO_WINDOW
        self.period, self.count, self.lag, self.origin = window[:4]
        self.calendar: Calendar | None = window.calendar
        self.zone = None if window.zone is UTC else window.zone
        # After this many seconds with no rows, nothing that was counted matters any more.
        self.memory = min(
            self.period + self.lag if self.count else math.inf, FADED * self.half_life
        )
        self.horizon = self.latest = NEVER
        self.earliest = math.inf  # no row that is held is older
        self.follows_wall = False
        self.shortest = min(self.half_life, schema.ttl, self.period / (self.count or 1))
        self.stamped = self.tick = 0.0  # the last result of `stamp`, and the kernel's tick then

    def adopt(self, other: Clock) -> None:
        self.latest, self.earliest = other.latest, other.earliest
        self.follows_wall, self.horizon = other.follows_wall, other.horizon

    def stamp(self) -> float:
        """The wall clock's time, for a call that may come once a row.

        To read the exact time costs more than to count a row. So calls that come within one tick of
        the kernel, a few milliseconds, get the same time. They do not if the clock is the user's
        own, or if a pane, the half-life or the `ttl` is shorter than a second.
        """
        shares = SYSTEM_TIME != 0 and _ticks.address(self.wall) == SYSTEM_TIME
        tick = _ticks.latest() if shares and self.shortest >= 1.0 else 0.0
        if tick == 0.0 or tick != self.tick or self.stamped < self.latest:
            self.stamped, self.tick = self.wall(), tick
        return self.stamped

    def note(self, t: float) -> None:
        """Widen `earliest` and `latest` to cover the time of a row that is counted."""
        self.latest, self.earliest = max(self.latest, t), min(self.earliest, t)

    def pane(self, t: float) -> int:
        if self.calendar is not None and -2.0 * FURTHEST <= t <= FURTHEST:
            return int(self.calendar.pane(t))
        # Multiplying first keeps edges exact where the step itself is not, as with 10 s / 60.
        position = (t - self.origin) * (self.count or 1) / self.period
        index = math.floor(max(-LAST_PANE, min(position, LAST_PANE)))
        return int(index)

    def pane_start(self, pane: int) -> float:
        if self.calendar is not None:
            return self.calendar.start(pane)
        return self.origin + pane * self.period / (self.count or 1)

    def last_pane(self, now: float) -> int:
        return self.pane(now - self.lag)

    def first_pane(self, now: float) -> int:
        return self.last_pane(now) - self.count + 1 if self.count else self.pane(NEVER)

    def cutoff(self, now: float) -> float:
        """The time before which rows can never be read again. It moves by panes or half-lives."""
        cutoff = self.pane_start(self.first_pane(now)) if self.count else NEVER
        if self.half_life < math.inf and now > NEVER:
            cutoff = max(cutoff, (math.floor(now / self.half_life) - FORGOTTEN) * self.half_life)
        return cutoff

    def was_set_back(self, wall: float, stamping: bool, memory: float) -> bool:
        """Whether `latest` comes from a wall clock that has since been set back to `wall`.

        `stamping` means that a row without `t=` is about to be dated `wall`. Even a small step back
        then counts, if that row would otherwise be dropped as too old.
        """
        if self.latest - wall > self.max_ahead:
            return True
        too_old = self.latest - wall >= memory or self.pane(wall) < self.first_pane(self.latest)
        return stamping and self.follows_wall and too_old

    def require_present(self, wall: float, memory: float) -> None:
        """Refuse a row without `t=` if the rows so far came with times far from the wall clock.

        Dating it now would push out either that row or all the others, since only `memory` seconds
        are kept.
        """
        if (
            not self.follows_wall
            and self.latest > NEVER
            and math.fabs(wall - self.latest) >= memory
        ):
            raise InputError(
                "time_missing",
                f"t= is missing. The rows so far came with times, the latest of them "
                f"{self.latest!r}, and this call would be dated now, {wall!r}, which is too far "
                "from them to keep both",
                "Pass the rows' own t=. To go on from that history to the present, pass "
                "t=time.time() once",
            )

    def plain_time(self, t: Any) -> float:
        """One row's time in epoch seconds, or NaN if the batch path must read or refuse it."""
        if type(t) is float:
            return t
        may_be_local = self.zone is not None or (self.follows_wall and time.tzname != IN_UTC)
        if may_be_local and scalars.zoneless(t) is not None:
            return scalars.NAN
        return scalars.plain_seconds(t)

    def flaw(self, t: float) -> Flaw | None:
        """Why a row at this time is invalid, if it is."""
        if not -FURTHEST <= t <= FURTHEST:
            return AHEAD if FURTHEST < t < math.inf and self.max_ahead < math.inf else NOT_A_TIME
        if t > self.horizon:
            self.horizon = self.wall() + self.max_ahead
        return AHEAD if t > self.horizon else None

    def now(self) -> float:
        if self.follows_wall:
            wall = self.stamp()
            return max(self.latest, wall)
        return self.latest

    def reading(self, now: Any) -> float:
        """The time to read at: the clock's own, or a later one that the caller names."""
        if now is None:
            return self.now()
        t = scalars.seconds_in(now, self.zone)
        if not -FURTHEST <= t <= FURTHEST:
            raise ValueError(f"now is {now!r}: {NOT_A_TIME.problem}")
        # Rows may be stamped a little ahead of the wall clock, and asking for the present is fine.
        if t < self.latest and not self.latest - self.max_ahead <= self.wall() - 1.0 <= t:
            raise ValueError(
                f"now is {now!r}, before the latest time seen ({self.latest!r} in epoch seconds). "
                "The clock cannot run back, as older rows are not kept"
            )
        return max(t, self.latest)
