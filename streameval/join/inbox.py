"""Single halves that have been accepted, and wait to be matched several at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.join import _row
from streameval.join.matching import Matcher


class Inbox:
    """A ring of checked halves. Those from `start` to `end` are accepted but not yet in the table.

    To match one half at once means waiting for its index cell and its row to come from memory,
    which takes longer than the rest of the call. Here, both are fetched while other halves are
    handled. The half that is being checked lies at `end`.
    """

    def __init__(self) -> None:
        self.start = self.end = 0
        self.array: native.Array = np.empty((_row.INBOX, 4), np.int64)  # id, time, weight, flags
        self.i64, self.f64 = native.i64(self.array, 0), native.f64(self.array, 0)
        self.objects: list[Any] = [None] * (4 * _row.INBOX)  # name, value, key

    def copy(self) -> Inbox:
        other = Inbox()
        other.start, other.end, other.objects = self.start, self.end, list(self.objects)
        other.array[:] = self.array
        return other

    def write(
        self, id: int, name: Any, t: float, value: Any, weight: float, key: Any, flags: int
    ) -> None:
        """Write a half at `end`. `flags` is its side, plus LATE if it is late."""
        at = 4 * (self.end % _row.INBOX)
        self.i64[at], self.f64[at + 1], self.f64[at + 2], self.i64[at + 3] = id, t, weight, flags
        self.objects[at + 1] = value
        # The name and the key are often None, which is quicker to compare than to store again.
        if name is not self.objects[at]:
            self.objects[at] = name
        if key is not self.objects[at + 2]:
            self.objects[at + 2] = key

    def prefetch_rows(self, matcher: Matcher) -> None:
        """Start to load the rows that the accepted halves will meet."""
        for position in range(self.start, self.end):
            if matcher.table.open[1 - self._side(position)]:
                matcher.prefetch_row(self.i64[4 * (position % _row.INBOX)])

    def _side(self, position: int) -> int:
        return self.i64[4 * (position % _row.INBOX) + 3] & _row.LABEL

    def stage_run(self, matcher: Matcher) -> int:
        """Stage the oldest halves, for as long as they are of one side, and return how many."""
        side, stop = self._side(self.start), self.start + 1
        while stop < self.end and self._side(stop) == side:
            stop += 1
        matcher.begin(side, stop - self.start)
        for position in range(self.start, stop):
            self.stage(position, matcher)
        return stop - self.start

    def stage(self, position: int, matcher: Matcher) -> int:
        """Stage one half, and return its row's slot, or REPEAT."""
        at, table = 4 * (position % _row.INBOX), matcher.table
        slot = matcher.stage(self.i64[at], self.objects[at], self.f64[at + 1])
        if slot >= 0:
            table.set_value(slot, matcher.side, self.objects[at + 1])
        if slot >= 0 and matcher.side == _row.PREDICTION:
            table.set_weight(slot, self.f64[at + 2])
            table.mark(slot, self.i64[at + 3])
            if self.objects[at + 2] is not None or table.objects[_row.KEYS] is not None:
                table.put(_row.KEYS, slot, self.objects[at + 2])
        return slot
