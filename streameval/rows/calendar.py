"""Panes that follow a calendar: the days and weeks of a time zone, and months.

A local time is what the zone's clocks show, written as seconds from their 1970-01-01 00:00.
"""

from __future__ import annotations

import functools
import math
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from streameval import native
from streameval.rows.lengths import DAY, MONTH

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@functools.lru_cache(64)
def offsets_of(zone: Any) -> native.Array:
    """A table with a column for each period in which the zone's offset from UTC is constant.

    Its three rows hold when the period begins, the offset, and the local time at which it ends.

    `zoneinfo` does not list a zone's changes, so they are searched for, from 1900 to 2200. No zone
    has had two of them within six days since 1970.
    """

    def offset(t: Any) -> Any:
        return (EPOCH + timedelta(0, t)).astimezone(zone).utcoffset()

    probes = range(-2_208_988_800, 7_258_118_400, int(6 * DAY))
    starts, offsets = [-float("inf")], [offset(probes[0])]
    for probe in probes if zone is not UTC else ():
        if offset(probe) != offsets[len(offsets) - 1]:
            before, after = probe - probes.step, probe
            while after - before > 1:
                middle = (before + after) >> 1
                same = offset(middle) == offsets[len(offsets) - 1]
                before, after = (middle, after) if same else (before, middle)
            starts.append(after)
            offsets.append(offset(after))
    seconds = [each.total_seconds() for each in offsets]
    return np.array([starts, seconds, np.add([*starts[1:], float("inf")], seconds)])


def month_start(month: float) -> float:
    """The local time at which a month, counted from January 1970, begins."""
    # In years that begin in March the leap day comes last, and every five months have 153 days.
    year = math.floor((month - 2.0) / 12.0) + 1970.0
    since_march = month - 2.0 - 12.0 * (year - 1970.0)
    leap_days = math.floor(year / 4.0) - math.floor(year / 100.0) + math.floor(year / 400.0)
    days = 365.0 * year + leap_days + math.floor((153.0 * since_march + 2.0) / 5.0)
    return (days - 719468.0) * DAY


def month_of(local: float) -> float:
    """The month that holds a local time, counted from January 1970."""
    month = math.floor(local / MONTH + 0.5)  # the month whose first day is nearest
    return month - 1.0 if local < month_start(month) else month


class Calendar:
    """Cuts a zone's local time into panes. It never changes, and calls no Python code once built.

    Args:
        step: The length of a pane, in local seconds or, with `monthly`, in months.
        origin: The local time or the month at which pane 0 begins.
    """

    def __init__(self, zone: Any, step: float, origin: float, monthly: bool) -> None:
        self.step, self.origin, self.monthly = step, origin, monthly
        self.table = offsets_of(zone)
        self.size = self.table.shape[1]
        self.starts = native.f64(self.table, 0)
        self.changes = native.f64(self.table, 1)
        self.offsets = native.f64(self.table, self.size)
        self.ends = native.f64(self.table, 2 * self.size)

    def _passed(self, edges: native.F64, time: float) -> int:
        """How many of `size - 1` rising edges lie at or before a time."""
        low, high = 0, self.size - 1
        while low < high:
            middle = (low + high) >> 1
            if edges[middle] <= time:
                low = middle + 1
            else:
                high = middle
        return low

    def pane(self, t: float) -> float:
        """The number of the pane that holds a finite time."""
        i = self._passed(self.changes, t)
        local = t + self.offsets[i]
        if i:
            # When clocks go back, the hour that repeats must not reopen a pane that has ended.
            local = max(local, self.ends[i - 1] - 1.0)
        return math.floor(((month_of(local) if self.monthly else local) - self.origin) / self.step)

    def start(self, pane: float) -> float:
        """When a pane begins: the first moment at which clocks show its local time or later."""
        local = self.origin + pane * self.step
        if self.monthly:
            local = month_start(local)
        i = self._passed(self.ends, local)
        return max(local - self.offsets[i], self.starts[i])

    def start_all(self, panes: native.Array) -> native.Array:
        """The `start` of each pane. With a step of 1 s, it turns local times into moments."""
        times = np.array(panes, np.float64)
        items = native.f64(times, 0)
        for i in range(times.size):
            items[i] = self.start(items[i])
        return times
