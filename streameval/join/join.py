"""The join of one state: it takes each call, and can be copied, merged and saved."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval.core.state import State
from streameval.intake.ordinals import SCALE
from streameval.join import _row, matching, saved
from streameval.join import arrivals as arriving
from streameval.join import table as tables
from streameval.join.arrivals import Arrivals, Incoming
from streameval.join.checker import Checker
from streameval.join.matching import Matcher
from streameval.join.table import Table
from streameval.join.waiting import Waiting
from streameval.rows.clock import Clock
from streameval.rows.errors import InputError
from streameval.rows.recode import Recode

FLUSH_AT = 4096  # complete rows are counted this many at a time, and before any reading
CLASHES = frozenset({"mixed_labels", "not_binary", "mixed_forms", "too_many_groups", "shape"})


class Join(Waiting):
    """A prediction and a label join if their times lie within `ttl`, whenever they come."""

    def __init__(self, ttl: float, default: Any, limit: int) -> None:
        super().__init__(ttl, default, limit)
        self.arrivals = Arrivals()

    def _with(self, matcher: Matcher) -> Join:
        other = Join(self.ttl, self.default, self.limit)
        other._hold(matcher)
        other.duplicates, other.key_names = self.duplicates, self.key_names
        other.reached = list(self.reached)
        other.dropped = list(self.dropped)
        return other

    def copy(self) -> Join:
        other = self._with(self._copied())
        other.inbox = self.inbox.copy()
        other._empty_inbox()
        return other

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
        wall = clock.stamp() if t is None else clock.wall()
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
        clock = state.context.clock
        stamps = t is None and side == _row.PREDICTION
        if stamps and not clock.follows_wall and self.reached[side] > tables.NEVER:
            clock.require_present(wall, min(clock.memory, 2.0 * self.ttl))
        if clock.latest == tables.NEVER:
            self.age(state)
        arrivals, inbox = self.arrivals, self.inbox
        checker = self.checker if self.checker is not None else self._ready_checker(state)
        arrivals.begin(self.matcher, checker, clock, side, wall, self.reached[side])
        is_row = extras is None and arrivals.read_row(inbox, id, value, w, t, by)
        if is_row and self._inbox_has_room() and arrivals.suits_any_partner():
            inbox.end += 1
            self._advance(clock, side)
        else:
            self._empty_inbox()
            if not (is_row and arrivals.stage_row(inbox)):
                arrivals.stage_batch(id, value, w, t, by, extras)
            self._commit(state, side)
            if self.matcher.readies >= FLUSH_AT:
                self.flush(state)
            if self.table.size >= self.tidy_at:
                self._tidy(state)

    def _inbox_has_room(self) -> bool:
        """Whether one more half fits, and could neither pass a limit nor make it time to tidy."""
        table, halves = self.table, self.inbox.end - self.inbox.start + 1
        fits = halves < _row.INBOX and table.size + halves < min(self.tidy_at, _row.SLOTS)
        return fits and table.pending() + halves <= self.limit

    def _advance(self, clock: Clock, side: int) -> None:
        arrivals = self.arrivals
        if arrivals.first < tables.INF:
            self.reached[side], clock.latest = arrivals.reached, arrivals.now
            clock.follows_wall |= arrivals.stamped and side == _row.PREDICTION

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
            none: Any = None
            self.shown = none
        if context.clock.latest == tables.NEVER and not arrivals.stamped:
            self._date_labels(arrivals.first)
        self._commit_staged()
        self._advance(context.clock, side)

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

    def counts(self, state: State) -> dict[str, int]:
        """How many halves are pending, expired or duplicates, as of the last `view`."""
        if self.inbox.start < self.inbox.end:  # this reading has interrupted a call
            other = self.copy()
            other.age(state)
            return other.counts(state)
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

    def set_back(self, recode: Recode, latest: float) -> Join:
        """A copy for a clock that went back from `latest`. Forecasts keep their dates."""
        current = self.copy()
        table = current.table
        for slot in range(table.size):
            for cell in range(slot * _row.CELLS + _row.TIME, slot * _row.CELLS + _row.VALUE):
                if table.f64[cell] <= latest:
                    table.f64[cell] = recode.time(table.f64[cell])
        other = current._with(matching.holding(table, np.arange(table.size), 0))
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
        state.context.skipped += arrivals.skipped * max(1, checker.draft.width)
        if self.matcher.meetings:
            clock.latest = max(clock.latest, arrivals.now)
        self._commit_staged()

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
