"""The one clock of a nest of wrappers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from streameval.rows import scalars
from streameval.rows.schema import Schema

FURTHEST = 1e15  # seconds from the epoch; floats still tell whole seconds apart there
LAST_PANE = 4e18
NEVER = -float("inf")

NOT_A_TIME = "it must be a time: epoch seconds, a datetime, a date or a datetime64"
AHEAD = (
    "it is ahead of the wall clock by more than max_ahead. Times are epoch seconds, not "
    "milliseconds, and a datetime without a time zone is read as UTC; for simulated time pass "
    "max_ahead=None"
)


class Clock:
    """The latest time seen, or the wall clock once any row has been stamped with it."""

    def __init__(self, schema: Schema) -> None:
        assert schema.wall is not None
        self.wall: Callable[[], float] = schema.wall
        self.max_ahead = schema.max_ahead
        self.period, self.count, self.lag, self.origin = schema.window or (1.0, 0, 0.0, 0.0)
        self.horizon = NEVER
        self.rewind(NEVER, False)

    def rewind(self, latest: float, follows_wall: bool) -> None:
        self.latest = latest
        self.follows_wall = follows_wall

    def pane(self, t: float) -> int:
        # Multiplying first keeps edges exact where the step itself is not, as with 10 s / 60.
        position = (t - self.origin) * (self.count or 1) / self.period
        index = math.floor(max(-LAST_PANE, min(position, LAST_PANE)))
        return int(index)

    def pane_start(self, pane: int) -> float:
        return self.origin + pane * self.period / (self.count or 1)

    def last_pane(self, now: float) -> int:
        return self.pane(now - self.lag)

    def first_pane(self, now: float) -> int:
        return self.last_pane(now) - self.count + 1 if self.count else self.pane(NEVER)

    def flaw(self, t: float) -> str | None:
        """Why a row at this time is invalid, if it is."""
        if not -FURTHEST <= t <= FURTHEST:
            return AHEAD if FURTHEST < t < math.inf and self.max_ahead < math.inf else NOT_A_TIME
        if t > self.horizon:
            self.horizon = self.wall() + self.max_ahead
        return AHEAD if t > self.horizon else None

    def now(self) -> float:
        if self.follows_wall:
            wall = self.wall()
            return max(self.latest, wall)
        return self.latest

    def reading(self, now: Any) -> float:
        """The time to read at: the clock's own, or a later one that the caller names."""
        if now is None:
            return self.now()
        t = scalars.seconds(now)
        if not -FURTHEST <= t <= FURTHEST:
            raise ValueError(f"now is {now!r}: {NOT_A_TIME}")
        # Rows may be stamped a little ahead of the wall clock, and asking for the present is fine.
        if t < self.latest and not self.latest - self.max_ahead <= self.wall() - 1.0 <= t:
            raise ValueError(
                f"now is {now!r}, before the latest time seen ({self.latest!r} in epoch seconds). "
                "The clock cannot run back, as older rows are not kept"
            )
        return max(t, self.latest)
