"""What becomes of halves once they are accepted: they are counted, fall overdue, or expire."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.core.state import State
from streameval.intake.ordinals import SCALE
from streameval.join import _row, matching
from streameval.join import columns as gathering
from streameval.join import table as tables
from streameval.join.checker import Checker
from streameval.join.inbox import Inbox
from streameval.join.matching import Matcher
from streameval.join.table import Table


class Waiting:
    """The base of `Join`, which holds the halves that it has accepted.

    Each of the two streams has its own clock in `reached`. A half that is `ttl` old reads as
    expired, or with a default label as counted, but it is dropped for good only once the other
    stream is twice `ttl` past it, or its room is needed. The caller holds the state's lock.
    """

    def __init__(self, ttl: float, default: Any, limit: int) -> None:
        self.ttl, self.default, self.limit = ttl, default, limit
        self._hold(Matcher(Table(ttl, default is not None, 16)))
        self.inbox = Inbox()
        self.reached = [tables.NEVER, tables.NEVER]  # by side
        # How many halves have expired for good: predictions, labels, and those that format 1 did
        # not tell apart.
        self.dropped = [0, 0, 0]
        self.duplicates = 0
        self.key_names: tuple[str, ...] | None = None
        none: Any = None
        self.checker: Checker = none
        # With a default label, the cached result of `view`: the counted rows plus the overdue ones.
        self.shown: State = none

    def _hold(self, matcher: Matcher) -> None:
        self.matcher, self.table = matcher, matcher.table
        self.tidy_at = self.table.size * 3 // 2 + 1024

    def _copied(self) -> Matcher:
        return matching.holding(self.table, self.table.where(_row.GONE, 0), 0)

    def _new_checker(self, state: State) -> Checker:
        checker = Checker(state.context, self.default)
        if self.key_names is not None:
            checker.draft.settle_key_names(self.key_names)
        checker.learn(self.table)
        checker.context.commit()
        return checker

    def _ready_checker(self, state: State) -> Checker:
        if self.checker is None:
            self.checker = self._new_checker(state)
        return self.checker

    def _commit_staged(self) -> None:
        self.duplicates += self.matcher.repeats
        if self.matcher.commit():
            none: Any = None
            self.shown = none

    def _empty_inbox(self) -> None:
        """Move the inbox's halves into the table. This must come before any use of the table."""
        inbox = self.inbox
        inbox.prefetch_rows(self.matcher)
        while inbox.start < inbox.end:
            staged = inbox.stage_run(self.matcher)
            self._commit_staged()
            inbox.start += staged

    def flush(self, state: State) -> None:
        """Count the rows that are complete."""
        self._empty_inbox()
        matcher = self.matcher
        if matcher.readies:
            ready = matcher.ready[: matcher.readies]
            # An interrupted flush may have counted some of these already. They are no longer READY,
            # so they are not counted twice.
            self._count(state, ready, _row.READY, True)
            matcher.readies = 0

    def _count(self, state: State, slots: native.Array, wanted: int, for_good: bool) -> None:
        """Count those of these rows that have the `wanted` flags, through `update`'s own intake."""
        table, given, usual = self.table, native.i64(slots, 0), True
        for i in range(slots.shape[0]):
            usual &= table.i64[given[i] * _row.CELLS + _row.FLAGS] & (wanted | _row.LATE) == wanted
        if not usual:
            flags = table.cells(_row.FLAGS, slots) & (wanted | _row.LATE)
            late, slots = slots[flags == wanted | _row.LATE], slots[flags == wanted]
            state.context.late += max(1, self._ready_checker(state).context.width) * len(late)
            table.finish(late if for_good else late[:0], 0)
        times = table.cells(_row.TIME, slots)
        rows = gathering.of_rows(table, slots, state.schema, self.default)
        for start, stop, y_true, y_pred, w, by, extras in rows.batches(
            state.schema, self.key_names
        ):
            state.drop_old_groups()
            batch, counted = state.open(y_true, y_pred, w, by, extras), slots[start:stop]
            batch.accepted = True
            state.reader.attach_times(batch, times[start:stop])
            state.count_batch(batch)
            if for_good:
                table.finish(counted, 0)

    def _count_overdue(self, state: State, slots: Any, for_good: bool) -> None:
        """Count those of these rows that have a prediction, oldest first."""
        slots = slots[self.table.cells(_row.TIME, slots).argsort(kind="stable")]
        self._count(state, slots, _row.HAS, for_good)

    def _now(self, state: State) -> float:
        clock = state.context.clock
        return clock.wall() if clock.latest == tables.NEVER else clock.now()

    def age(self, state: State) -> None:
        """Update which halves are marked as overdue, whether the clock went forward or back."""
        if self._now(state) < self.table.aged_to:
            none: Any = None
            self._hold(self._copied())
            self.shown = none
        self._mark_overdue(state)

    def _mark_overdue(self, state: State) -> None:
        none: Any = None
        shown, self.shown = self.shown, none
        due = self.table.due(self._now(state), True)
        if shown is not None:
            if SCALE in state.context.facts:
                shown.context.settle(SCALE, state.context.facts[SCALE])
            shown.context.clock.latest = state.context.clock.latest
            shown.context.clock.follows_wall = state.context.clock.follows_wall
            if due:
                self._count_overdue(shown, np.array(due, np.int64), False)
            self.shown = shown

    def view(self, state: State) -> State:
        """What a reading shows: with a default label, the overdue predictions count too."""
        self.flush(state)
        self.age(state)
        table = self.table
        if self.shown is None and table.holds and table.overdue[_row.PREDICTION]:
            shown = state.without_join()
            self._count_overdue(shown, table.where(_row.OVERDUE, _row.OVERDUE), False)
            self.shown = shown
        return state if self.shown is None else self.shown

    def _retire(self, state: State, room: int) -> None:
        """End the wait of the halves that no partner can meet any more.

        If more than `room` halves are still open after that, the oldest overdue ones are ended too.
        """
        self.age(state)
        table = self.table
        if table.overdue[0] + table.overdue[1] == 0:
            return
        overdue = table.where(_row.OVERDUE, _row.OVERDUE)
        is_label = table.cells(_row.FLAGS, overdue) & _row.HAS == 0
        times = np.where(
            is_label, table.cells(_row.TIME + 1, overdue), table.cells(_row.TIME, overdue)
        )
        passed = times + 2.0 * self.ttl <= np.where(is_label, self.reached[0], self.reached[1])
        excess = table.open[0] + table.open[1] - np.count_nonzero(passed) - room
        if excess > 0:
            others = np.flatnonzero(~passed)
            passed[others[times[others].argsort(kind="stable")[:excess]]] = True
        labels, predictions = overdue[passed & is_label], overdue[passed & ~is_label]
        self._expire(labels, _row.LABEL)
        if table.holds:
            self._count_overdue(state, predictions, True)
        else:
            self._expire(predictions, _row.PREDICTION)

    def _expire(self, slots: native.Array, side: int) -> None:
        self.table.finish(slots, _row.GONE)
        self.dropped[side] += slots.shape[0]

    def _tidy(self, state: State) -> None:
        """Drop what is no longer needed, each time that the table has grown by half."""
        self.flush(state)
        self._retire(state, self.limit)
        table, matcher, context = self.table, self.matcher, state.context
        if table.has_waste(max(self.reached[0], self.reached[1]), self.limit):
            kept = table.worth_keeping(self.reached[0], self.reached[1], self.limit)
            if 4 * len(kept) < 3 * table.size:
                matcher = matching.holding(table, kept, len(kept) * 3 // 2 + 1024)
                matcher.table.due(table.aged_to, True)
        self._hold(matcher)
        if context.keys is not None:
            needed = context.keys.count + self.table.open[_row.PREDICTION]
            if self.checker.context.keys.count > 2 * needed + 1024:
                self.checker = self._new_checker(state)
