"""The join of one state: it commits arrivals, counts complete rows, and lets old halves go."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.core.state import State
from streameval.intake.ordinals import SCALE
from streameval.join import _row, matching, saved
from streameval.join import arrivals as arriving
from streameval.join import columns as gathering
from streameval.join import table as tables
from streameval.join.arrivals import Arrivals, Incoming
from streameval.join.checker import Checker
from streameval.join.matching import Matcher
from streameval.join.table import Table
from streameval.rows.errors import InputError
from streameval.rows.recode import Recode

FLUSH_AT = 4096  # complete rows are counted this many at a time, and before any reading
CLASHES = frozenset({"mixed_labels", "not_binary", "mixed_forms", "too_many_groups", "shape"})


class Join:
    """A prediction and a label join if their times lie within `ttl`, whenever they come.

    Each of the two streams has its own clock in `reached`. A half that is `ttl` old reads as
    expired, or with a default label as counted, but it is dropped for good only once the other
    stream is twice `ttl` past it, or its room is needed. The caller holds the state's lock.
    """

    def __init__(self, ttl: float, default: Any, limit: int) -> None:
        self.ttl, self.default, self.limit = ttl, default, limit
        self._hold(Matcher(Table(ttl, default is not None, 16)))
        self.arrivals = Arrivals()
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

    def _with(self, matcher: Matcher) -> Join:
        other = Join(self.ttl, self.default, self.limit)
        other._hold(matcher)
        other.duplicates, other.key_names = self.duplicates, self.key_names
        other.reached = list(self.reached)
        other.dropped = list(self.dropped)
        return other

    def _copied(self) -> Matcher:
        return matching.holding(self.table, self.table.where(_row.GONE, 0), 0)

    def copy(self) -> Join:
        return self._with(self._copied())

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

    def take(
        self, state: State, side: int, id: Any, value: Any, w: Any, t: Any, by: Any, extras: Any
    ) -> None:
        """One `predict` or `label`."""
        try:
            self._take(state, side, id, value, w, t, by, extras)
        except InputError as error:
            trial = self._with_more_room(state, error)
            join: Join = trial.join
            join._take(trial, side, id, value, w, t, by, extras)
            state.become(trial)

    def update(self, state: State, arguments: tuple[Any, ...]) -> None:
        """One `update`, of rows that have both halves already."""
        try:
            self._update(state, arguments)
        except InputError as error:
            trial = self._with_more_room(state, error)
            join: Join = trial.join
            join._update(trial, arguments)
            state.become(trial)

    def _with_more_room(self, state: State, error: InputError) -> State:
        """A copy of the state without overdue halves or old groups, to retry a refused call on.

        Their labels or keys may have caused the refusal. If they cannot have, it raises `error`.
        """
        if error.code not in CLASHES:
            raise error
        self.age(state)
        overdue = self.table.overdue[0] + self.table.overdue[1]
        aged = state.context.keys is not None and state.may_have_aged(state.context)
        if not aged and overdue + self.dropped[0] + self.dropped[1] == 0:
            raise error
        trial = state._copy()
        join: Join = trial.join
        join.flush(trial)
        join._retire(trial, 0)
        trial.sweep()
        return trial

    def _update(self, state: State, arguments: tuple[Any, ...]) -> None:
        y_true, y_pred, w, t, by, extras = arguments
        self.flush(state)
        state.tidy(t is None, self.ttl)
        join: Join = state.join  # `tidy` replaces the join if the wall clock was set back
        checker = join._ready_checker(state)
        checker.begin()
        if checker.checks_pairs or state.context.keys is not None:
            checker.check_rows(y_true, y_pred, w, by, extras)
        undated = state.context.clock.latest == tables.NEVER
        none: Any = None
        join.shown = none
        counted = state.context.counted
        state.count(y_true, y_pred, w, t, by, extras)
        if state.context.counted == counted:
            return
        checker.context.commit()
        join.key_names = checker.context.key_names
        if undated and t is not None:
            join._date_labels(state.context.clock.earliest)

    def _take(
        self, state: State, side: int, id: Any, value: Any, w: Any, t: Any, by: Any, extras: Any
    ) -> None:
        clock = state.context.clock
        if type(id) is int or type(id) is str:
            # Start to load the id's index cell from memory while the row is checked.
            self.matcher.prefetch(matching.id_cell(id))
        wall = clock.wall()
        if wall < clock.latest and clock.was_set_back(wall, t is None, min(self.ttl, clock.memory)):
            state.tidy(t is None, self.ttl)
        join: Join = state.join  # `tidy` replaces the join if the wall clock was set back
        join._take_at(state, wall, side, id, value, w, t, by, extras)

    def _take_at(
        self,
        state: State,
        wall: float,
        side: int,
        id: Any,
        value: Any,
        w: Any,
        t: Any,
        by: Any,
        extras: Any,
    ) -> None:
        clock, arrivals = state.context.clock, self.arrivals
        stamps = t is None and side == _row.PREDICTION
        if stamps and not clock.follows_wall and self.reached[side] > tables.NEVER:
            clock.require_present(wall, min(clock.memory, 2.0 * self.ttl))
        if clock.latest == tables.NEVER:
            self.age(state)
        checker = self.checker if self.checker is not None else self._ready_checker(state)
        arrivals.begin(self.matcher, checker, clock, side, wall, self.reached[side])
        if extras is not None or not arrivals.stage_row(id, value, w, t, by):
            arrivals.stage_batch(id, value, w, t, by, extras)
        self._commit(state, side)
        if self.matcher.readies >= FLUSH_AT:
            self.flush(state)
        if self.table.size >= self.tidy_at:
            self._tidy(state)

    def _commit(self, state: State, side: int) -> None:
        arrivals, matcher, table, context = self.arrivals, self.matcher, self.table, state.context
        if table.pending() + table.end - table.size + matcher.meetings > self.limit:
            self._require_room(state, arrivals.now)
        if arrivals.drafted and arrivals.kept:
            self.checker.context.commit()
            self.key_names = self.checker.context.key_names
            if SCALE in self.checker.context.facts and SCALE not in context.facts:
                context.settle(SCALE, self.checker.context.facts[SCALE])
        if arrivals.skipped:
            context.skipped += arrivals.skipped * max(1, self.checker.draft.width)
        if context.clock.latest == tables.NEVER and not arrivals.stamped:
            self._date_labels(arrivals.first)
        self.duplicates += matcher.repeats
        if matcher.commit() or arrivals.skipped:
            none: Any = None
            self.shown = none
        if arrivals.first < tables.INF:
            self.reached[side], context.clock.latest = arrivals.reached, arrivals.now
            context.clock.follows_wall |= arrivals.stamped and side == _row.PREDICTION

    def _require_room(self, state: State, now: float) -> None:
        self._mark_overdue(state)
        after = self.matcher.pending_after(max(now, self.table.aged_to))
        if after > max(self.limit, self.table.pending()):
            raise InputError(
                "too_many_pending",
                f"this call would leave more than max_pending={self.limit:,} rows waiting, so "
                "nothing of it was taken",
                "Raise max_pending, shorten ttl, or sample by id",
            )

    def _date_labels(self, start: float) -> None:
        """Give the time `start` to the labels that have waited since before any time was known."""
        table = self.table
        for slot in range(table.size if start < tables.INF else 0):
            if table.flags(slot) & (_row.HAS | _row.OPEN) == _row.OPEN:
                overdue = table.flags(slot) & _row.OVERDUE != 0
                table.f64[slot * _row.CELLS + _row.TIME + 1] = start - 2.0 * self.ttl * overdue
                table.expect(slot, table.time(slot))
        table.aged_to = min(table.aged_to, start)

    def flush(self, state: State) -> None:
        """Count the rows that are complete."""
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

    def counts(self) -> dict[str, int]:
        """How many halves are pending, expired or duplicates, as of the last `view`."""
        table = self.table
        predictions = self.dropped[0] + (0 if table.holds else table.overdue[_row.PREDICTION])
        labels = self.dropped[1] + table.overdue[_row.LABEL]
        return {
            "pending": table.pending(),
            "expired": predictions + labels + self.dropped[2],
            "expired_predictions": predictions,
            "expired_labels": labels,
            "duplicates": self.duplicates,
        }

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

    def set_back(self, recode: Recode, latest: float) -> Join:
        """A copy for a clock that went back from `latest`. Forecasts keep their dates."""
        table = self._copied().table
        for slot in range(table.size):
            for cell in range(slot * _row.CELLS + _row.TIME, slot * _row.CELLS + _row.VALUE):
                if table.f64[cell] <= latest:
                    table.f64[cell] = recode.time(table.f64[cell])
        other = self._with(matching.holding(table, np.arange(table.size), 0))
        other.reached = [recode.time(self.reached[0]), recode.time(self.reached[1])]
        return other

    def merged(self, state: State, others: list[Any]) -> Join:
        """A new join with the halves of this one and `others`, none of which is dropped.

        `state` must already hold the counted rows of them all.
        """
        joins, size = [self, *others], 0
        for join in joins:
            size += join.table.size
        together, checker = (
            Table(self.ttl, self.table.holds, size),
            Checker(state.context, self.default),
        )
        for join in joins:
            together.copy_from(join.table, join.table.where(_row.GONE, 0))
            if join.key_names is not None:
                checker.draft.settle_key_names(join.key_names)
        together.size = together.end
        checker.learn(together)
        flags = together.cells(_row.FLAGS, np.arange(together.size))
        alone = (flags & _row.OPEN != 0) & (flags & 3 * _row.HAS != 3 * _row.HAS)
        result = self._with(matching.holding(together, np.flatnonzero(~alone), together.size))
        for join in others:
            result.duplicates += join.duplicates
            for side in range(3):
                result.dropped[side] += join.dropped[side]
            for side in range(2):
                result.reached[side] = min(result.reached[side], join.reached[side])
        skips, checker.reader.skips = checker.reader.skips, True
        for side in range(2):
            result._meet(state, checker, arriving.waiting_in(together, side, state.schema), side)
        checker.reader.skips = skips
        checker.context.commit()
        result.checker, result.key_names = checker, checker.context.key_names
        return result

    def _meet(self, state: State, checker: Checker, incoming: Incoming, side: int) -> None:
        """In a merge, add the halves of one side that waited alone, so that they can find partners.

        A label that does not fit its prediction is skipped.
        """
        arrivals, clock = self.arrivals, state.context.clock
        arrivals.begin(self.matcher, checker, clock, side, clock.wall(), self.reached[side])
        arrivals.stage(incoming)
        self.duplicates += self.matcher.repeats
        state.context.skipped += arrivals.skipped * max(1, checker.draft.width)
        if self.matcher.meetings:
            clock.latest = max(clock.latest, arrivals.now)
        self.matcher.commit()

    def dump(self) -> dict[str, Any]:
        data = saved.dump(self.table)
        data["reached"] = [t if t > -math.inf else None for t in self.reached]
        data["expired"], data["duplicates"] = list(self.dropped), self.duplicates
        data["key_names"] = None if self.key_names is None else list(self.key_names)
        return data

    def load(self, data: Any, state: State) -> None:
        """As a new join, take what `dump` wrote."""
        reached, dropped, self.duplicates, self.key_names = saved.load_counts(data)
        self.reached = reached
        self.dropped = dropped
        self._hold(saved.load(data, self.ttl, self.table.holds, state.context))
        try:
            self.checker = self._new_checker(state)
        except (ValueError, TypeError) as error:
            raise saved.invalid(error) from None
