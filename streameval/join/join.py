"""The join of one state: it commits arrivals, counts complete rows, and lets old halves go."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.core.state import State
from streameval.join import halves as table
from streameval.join import pairs, saved
from streameval.join.arrivals import Arrivals
from streameval.join.checker import Checker
from streameval.join.halves import Halves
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
        self.halves, self.arrivals = Halves(ttl, default is not None, 16), Arrivals()
        self.reached = [table.NEVER, table.NEVER]  # by side
        self.dropped = [0, 0, 0]  # halves that expired: by side, then those of unknown side
        self.duplicates = 0
        self.key_names: tuple[str, ...] | None = None
        none: Any = None
        self.checker: Checker = none
        self.shown: State = none  # the counted rows and the overdue ones, if there is a default
        self.tidy_at = 1024

    def _with(self, halves: Halves) -> Join:
        other = Join(self.ttl, self.default, self.limit)
        other.halves, other.duplicates, other.key_names = halves, self.duplicates, self.key_names
        other.reached = list(self.reached)
        other.dropped = list(self.dropped)
        other.tidy_at = halves.size + halves.size // 2 + 1024
        return other

    def copy(self) -> Join:
        return self._with(self.halves.copy())

    def _new_checker(self, state: State, stop: int) -> Checker:
        checker = Checker(state.context, self.default)
        if self.key_names is not None:
            checker.draft.settle_key_names(self.key_names)
        checker.learn(self.halves, stop)
        checker.context.commit()
        return checker

    def _ready_checker(self, state: State) -> Checker:
        if self.checker is None:
            self.checker = self._new_checker(state, self.halves.size)
        return self.checker

    def take(self, state: State, side: int, arguments: tuple[Any, ...]) -> None:
        """One `predict` or `label`, whose arguments are `(id, value, w, t, by, extras)`."""
        try:
            self._take(state, side, arguments)
        except InputError as error:
            trial = self._with_more_room(state, error)
            join: Join = trial.join
            join._take(trial, side, arguments)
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
        """A copy without the overdue halves and aged groups that may have caused this refusal."""
        if error.code not in CLASHES:
            raise error
        self.age(state)
        overdue = self.halves.overdue[0] + self.halves.overdue[1]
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
        join: Join = state.join  # another one, if the wall clock was set back
        checker = join._ready_checker(state)
        checker.begin()
        if checker.checks_pairs or state.context.keys is not None:
            checker.check_rows(y_true, y_pred, w, by, extras)
        undated = state.context.clock.latest == table.NEVER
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

    def _take(self, state: State, side: int, arguments: tuple[Any, ...]) -> None:
        id, value, w, t, by, extras = arguments
        clock, arrivals = state.context.clock, self.arrivals
        wall = clock.wall()
        if wall < clock.latest and clock.was_set_back(wall, t is None, min(self.ttl, clock.memory)):
            state.tidy(t is None, self.ttl)
            join: Join = state.join
            if join is not self:
                join._take(state, side, arguments)
                return
        stamps = t is None and side == table.PREDICTION
        if stamps and not clock.follows_wall and self.reached[side] > table.NEVER:
            clock.require_present(wall, min(clock.memory, 2.0 * self.ttl))
        if clock.latest == table.NEVER:
            self.age(state)
        arrivals.begin(self.halves, self._ready_checker(state), clock, side, wall)
        if extras is not None or not arrivals.stage_row(id, value, w, t, by):
            arrivals.stage_batch(id, value, w, t, by, extras)
        self._commit(state, side, t is None)
        if self.halves.ready >= FLUSH_AT:
            self.flush(state)
        if self.halves.size >= self.tidy_at:
            self._tidy(state)

    def _commit(self, state: State, side: int, stamped: bool) -> None:
        arrivals, halves, context = self.arrivals, self.halves, state.context
        reached = arrivals.advance(self.reached[side], stamped)
        if halves.pending() + halves.end - halves.size > self.limit:
            self._require_room(state, arrivals.now)
        if arrivals.drafted and arrivals.kept:
            self.checker.context.commit()
            self.key_names = self.checker.context.key_names
        if arrivals.skipped:
            context.skipped += arrivals.skipped * max(1, self.checker.draft.width)
        if context.clock.latest == table.NEVER and not stamped:
            self._date_labels(arrivals.first)
        self.duplicates += halves.repeats
        if halves.commit() or arrivals.skipped:
            none: Any = None
            self.shown = none
        if arrivals.first < table.INF:
            self.reached[side], context.clock.latest = reached, arrivals.now
            context.clock.follows_wall |= stamped and side == table.PREDICTION

    def _require_room(self, state: State, now: float) -> None:
        self.age(state)
        halves = self.halves
        if halves.pending_after(max(now, halves.aged_to)) > max(self.limit, halves.pending()):
            raise InputError(
                "too_many_pending",
                f"this call would leave more than max_pending={self.limit:,} rows waiting, so "
                "nothing of it was taken",
                "Raise max_pending, shorten ttl, or sample by id",
            )

    def _date_labels(self, start: float) -> None:
        """Labels that came before any time was known came at the start of this history."""
        halves = self.halves
        for slot in range(halves.size if start < table.INF else 0):
            if halves.flags(slot) & (table.IS_LABEL | table.OPEN) == table.IS_LABEL | table.OPEN:
                late = halves.flags(slot) & table.OVERDUE != 0
                halves.f64[slot * table.CELLS + table.TIME] = start - 2.0 * self.ttl * late
                halves._expect(slot)
        halves.aged_to = min(halves.aged_to, start)

    def flush(self, state: State) -> None:
        """Count the rows that are complete."""
        halves = self.halves
        if halves.ready:
            ready = halves.where(halves.first_ready, halves.size, table.READY, table.READY)
            self._count(state, ready, True)

    def _count(self, state: State, slots: native.Array, for_good: bool) -> None:
        """Count the row of each of these halves, through the intake that `update` uses."""
        halves = self.halves
        predictions, labels = pairs.sides(halves, slots)
        late = halves.cells(table.FLAGS, predictions) & table.LATE != 0
        if np.count_nonzero(late):
            width = max(1, self._ready_checker(state).context.width)
            old, their_labels = predictions[late], labels[late]
            state.context.late += width * len(old)
            self._finish(old, their_labels, 0, len(old) if for_good else 0)
            predictions, labels = predictions[~late], labels[~late]
        times = halves.cells(table.TIME, predictions).view(np.float64)
        for start, stop, y_true, y_pred, w, by, extras in pairs.batches(
            halves, predictions, labels, state.schema, self.default, self.key_names
        ):
            state.drop_old_groups()
            batch = state.open(y_true, y_pred, w, by, extras)
            batch.accepted = True
            state.reader.attach_times(batch, times[start:stop])
            state.count_batch(batch)
            self._finish(predictions, labels, start, stop if for_good else start)

    def _finish(
        self, predictions: native.Array, labels: native.Array, start: int, stop: int
    ) -> None:
        one, other = native.i64(predictions, 0), native.i64(labels, 0)
        for i in range(start, stop):
            self.halves.finish(one[i])
            if other[i] >= 0:
                self.halves.finish(other[i])

    def _in_order(self, slots: Any) -> Any:
        """The predictions among these halves, oldest first."""
        slots = slots[self.halves.cells(table.FLAGS, slots) & table.IS_LABEL == 0]
        return slots[self.halves.cells(table.TIME, slots).view(np.float64).argsort(kind="stable")]

    def age(self, state: State) -> None:
        """Mark the halves that have become overdue."""
        clock = state.context.clock
        now = clock.wall() if clock.latest == table.NEVER else clock.now()
        none: Any = None
        shown, self.shown = self.shown, none
        if now < self.halves.aged_to and self.halves.end == self.halves.size:
            self.halves, shown = self.halves.copy(), none  # the wall clock was set back
        due = self.halves.due(now, True)
        if shown is not None:
            shown.context.clock.latest = clock.latest
            shown.context.clock.follows_wall = clock.follows_wall
            if due:
                self._count(shown, self._in_order(np.array(due, np.int64)), False)
            self.shown = shown

    def view(self, state: State) -> State:
        """What a reading shows: with a default label, the overdue predictions count too."""
        self.flush(state)
        self.age(state)
        halves = self.halves
        if self.shown is None and halves.holds and halves.overdue[table.PREDICTION]:
            shown = state.without_join()
            overdue = halves.where(0, halves.size, table.OVERDUE, table.OVERDUE)
            self._count(shown, self._in_order(overdue), False)
            self.shown = shown
        return state if self.shown is None else self.shown

    def counts(self) -> dict[str, int]:
        """Where the halves are that no row counts, as of the last `view`."""
        halves = self.halves
        predictions = self.dropped[0] + (0 if halves.holds else halves.overdue[table.PREDICTION])
        labels = self.dropped[1] + halves.overdue[table.LABEL]
        return {
            "pending": halves.pending(),
            "expired": predictions + labels + self.dropped[2],
            "expired_predictions": predictions,
            "expired_labels": labels,
            "duplicates": self.duplicates,
        }

    def _retire(self, state: State, room: int) -> None:
        """End the wait of the halves that no partner can meet any more.

        If more than `room` halves are then still open, the oldest overdue ones go too.
        """
        self.age(state)
        halves = self.halves
        if halves.overdue[0] + halves.overdue[1] == 0:
            return
        overdue = halves.where(0, halves.size, table.OVERDUE, table.OVERDUE)
        is_label = halves.cells(table.FLAGS, overdue) & table.IS_LABEL != 0
        times = halves.cells(table.TIME, overdue).view(np.float64)
        passed = times + 2.0 * self.ttl <= np.where(is_label, self.reached[0], self.reached[1])
        excess = halves.open[0] + halves.open[1] - np.count_nonzero(passed) - room
        if excess > 0:
            others = np.flatnonzero(~passed)
            passed[others[times[others].argsort(kind="stable")[:excess]]] = True
        if halves.holds:
            self._count(state, self._in_order(overdue[passed]), True)
        expired = overdue[passed & is_label] if halves.holds else overdue[passed]
        slots = native.i64(expired, 0)
        for i in range(len(expired)):
            self.dropped[halves.flags(slots[i]) & table.IS_LABEL] += 1
            halves.finish(slots[i])
            halves.mark(slots[i], table.GONE)
            halves.gone += 1

    def _tidy(self, state: State) -> None:
        """Drop what is no longer needed, each time that the table has grown by half."""
        self.flush(state)
        self._retire(state, self.limit)
        halves, context = self.halves, state.context
        if halves.has_waste(max(self.reached[0], self.reached[1]), 2 * self.limit):
            kept = halves.worth_keeping(self.reached[0], self.reached[1], 2 * self.limit)
            if 4 * len(kept) < 3 * halves.size:
                smaller = halves.selected(kept, len(kept) * 3 // 2 + 1024)
                smaller.due(halves.aged_to, True)
                self.halves = smaller
        self.tidy_at = self.halves.size * 3 // 2 + 1024
        if context.keys is not None:
            needed = len(context.keys.labels) + self.halves.open[table.PREDICTION]
            if len(self.checker.context.keys.labels) > 2 * needed + 1024:
                self.checker = self._new_checker(state, self.halves.size)

    def set_back(self, recode: Recode, latest: float) -> Join:
        """A copy for a clock that went back from `latest`. Forecasts keep their dates."""
        halves = self.halves.copy()
        for slot in range(halves.size):
            if halves.time(slot) <= latest:
                halves.f64[slot * table.CELLS + table.TIME] = recode.time(halves.time(slot))
        other = self._with(halves.copy())
        other.reached = [recode.time(self.reached[0]), recode.time(self.reached[1])]
        return other

    def merged(self, state: State, others: list[Any]) -> Join:
        """The join for `state`, which has all the counted rows. No half is dropped."""
        joins = [self, *others]
        size = 0
        for join in joins:
            size += join.halves.size
        together = Halves(self.ttl, self.halves.holds, size)
        result = self._with(together)
        for join in joins:
            together.copy_from(join.halves, join.halves.where(0, join.halves.size, table.GONE, 0))
        together.size = together.end
        for join in others:
            result.duplicates += join.duplicates
            result.key_names = result.key_names if join.key_names is None else join.key_names
            for side in range(3):
                result.dropped[side] += join.dropped[side]
            for side in range(2):
                result.reached[side] = min(result.reached[side], join.reached[side])
        checker = Checker(state.context, self.default)
        for join in joins:
            if join.key_names is not None:
                checker.draft.settle_key_names(join.key_names)
        checker.learn(together, together.size)
        # Halves that are free go last and in order of time, predictions first, as if just come.
        slots = np.arange(together.size)
        flags = together.cells(table.FLAGS, slots)
        free = (flags & table.OPEN != 0) & (together.partners(slots) < 0)
        times = together.cells(table.TIME, slots).view(np.float64)
        order = np.lexsort((np.where(free, times, 0.0), free * (1 + (flags & table.IS_LABEL))))
        result.halves = Halves(self.ttl, together.holds, together.size)
        result.halves.copy_from(together, order)
        result._meet(state, checker, together.size - int(np.count_nonzero(free)))
        return result

    def _meet(self, state: State, checker: Checker, settled: int) -> None:
        """Pair the staged halves of a merge. A label that does not fit is skipped."""
        halves, arrivals, clock = self.halves, self.arrivals, state.context.clock
        arrivals.begin(halves, checker, clock, table.LABEL, clock.wall())
        skips = checker.reader.skips
        arrivals.skips = checker.reader.skips = True
        arrivals.pair(settled)
        checker.reader.skips = skips
        checker.context.commit()
        state.context.skipped += arrivals.skipped * max(1, checker.context.width)
        self.checker, self.duplicates = checker, self.duplicates + halves.repeats
        halves.commit()
        for slot in range(settled, halves.size):
            if halves.partner(slot) >= 0 and not halves.flags(slot) & table.IS_LABEL:
                clock.latest = max(clock.latest, halves.time(slot))

    def dump(self) -> dict[str, Any]:
        data = saved.dump(self.halves)
        data["reached"] = [t if t > -math.inf else None for t in self.reached]
        data["expired"], data["duplicates"] = list(self.dropped), self.duplicates
        data["key_names"] = None if self.key_names is None else list(self.key_names)
        return data

    def load(self, data: Any, state: State) -> None:
        """As a new join, take what `dump` wrote."""
        reached, dropped, self.duplicates, self.key_names = saved.load_counts(data)
        self.reached = reached
        self.dropped = dropped
        self.halves = saved.load(data, self.ttl, self.halves.holds, state.context)
        try:
            self.checker = self._new_checker(state, self.halves.size)
        except (ValueError, TypeError) as error:
            raise saved.invalid(error) from None
