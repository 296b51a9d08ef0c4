"""Prepares one call of `predict` or `label`: its halves are staged, checked, dated and paired."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import batch as batches
from streameval.intake import shapes
from streameval.intake import source as sources
from streameval.intake.batch import Batch
from streameval.intake.source import Source
from streameval.join import halves as table
from streameval.join import pairs, values
from streameval.join.checker import Checker
from streameval.join.halves import Halves
from streameval.rows import scalars
from streameval.rows.block import Column
from streameval.rows.clock import Clock
from streameval.rows.errors import Flaw, InputError, InvalidRow
from streameval.rows.schema import WEIGHT

FIRST_DATE = -62135596800.0
LAST_DATE = 253402300800.0  # the year 10000: later than any forecast, earlier than epoch ms
NOT_AN_ID = Flaw("not_an_id", "an id must be an integer, a string or a UUID")


class Arrivals:
    """Writes only to the staged part of the table, the checker's draft, and its own fields."""

    def begin(self, halves: Halves, checker: Checker, clock: Clock, side: int, wall: float) -> None:
        self.halves, self.checker, self.clock = halves, checker, clock
        self.side, self.wall = side, wall
        self.now = max(clock.latest, wall) if clock.follows_wall else clock.latest
        self.skips, self.heaviest = checker.reader.skips, checker.reader.heaviest
        self.horizon = wall + clock.max_ahead  # a label meets any forecast after this
        self.skipped = 0
        self.undated = self.drafted = self.kept = False

    def _default_time(self) -> float:
        """A prediction is dated by the wall clock, and a label by the time that the clock shows."""
        if self.side == table.PREDICTION:
            return self.wall
        self.horizon = self.now  # forecasts may have come true since, unknown to a replay's clock
        return self.now if self.now > table.NEVER else self.wall

    def _time_flaw(self, t: float) -> Any:
        if FIRST_DATE <= t <= (self.wall if self.side == table.LABEL else LAST_DATE):
            return None
        return self.clock.flaw(t)

    def stage_row(self, id: Any, value: Any, w: Any, t: Any, by: Any) -> bool:
        """The quick way for one ordinary half. After False, `stage_batch` starts again."""
        halves, reader, default = self.halves, self.checker.reader, self.checker.default
        kind = type(value)
        if not (type(id) is int or type(id) is str) or self.now == table.NEVER:
            return False
        halves.begin(1)
        slot = halves.append(self.side, 0, 0.0, 0.0, 1.0)
        halves.set_id(slot, id)
        halves.prefetch(slot)
        if not (kind is float or kind is int or kind is bool or kind is str):
            if not isinstance(value, (np.floating, np.integer, np.bool_)):
                return False
            value = values.plain(value) if kind is not np.float64 else float(value)
        moment = self._default_time() if t is None else scalars.plain_seconds(t)
        if t is not None and self._time_flaw(moment) is not None:
            return False
        if self.side == table.LABEL:
            if not reader.read_values(value, scalars.NOT_GIVEN, None):
                return False
        elif not (
            reader.read_values(scalars.NOT_GIVEN if default is None else default, value, w)
            and reader.read_key(by)
        ):
            return False
        halves.f64[slot * table.CELLS + table.TIME] = moment
        halves.f64[slot * table.CELLS + table.WEIGHT] = reader.row.w.f64[0]
        halves.set_value(slot, value)
        if self.side == table.PREDICTION and reader.row.key is not None:
            halves.put(table.KEYS, slot, reader.context.keys.labels[reader.row.key.i64[0]])
        if not halves.link(slot, False, self.horizon):
            return True
        prediction = halves.partner(slot) if self.side == table.LABEL else slot
        if halves.time(prediction) > self.wall and self.clock.flaw(halves.time(prediction)):
            return False
        if not self.checker.checks_pairs:
            return True
        other = halves.value_of(halves.partner(slot))
        if self.side == table.LABEL:
            return reader.read_values(value, other, None)
        return reader.read_values(other, value, None)

    def stage_batch(self, id: Any, value: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        halves, checker, labels = self.halves, self.checker, self.side == table.LABEL
        ids = sources.source_of("id", id)
        given = sources.source_of("y_true" if labels else "y_pred", value)
        if len(shapes.without_trailing_one(ids.shape())) > 1 or ids.ragged:
            raise InputError("shape", f"id has shape {ids.shape()}: give one id, or one a row")
        n = ids.size
        rows = values.split(given, n, ids.ndim == 0, checker.schema)
        batches.require_same_order(ids, given)
        checker.begin()
        self.drafted, self.undated = True, self.now == table.NEVER and t is not None and not labels
        batch = Batch()
        batch.hold(checker.draft, ids, given, n)
        if not labels:
            checker.reader.attach(batch, w, by, extras)
        batch.t = batch.beside("t", self._default_time() if t is None else t)
        halves.begin(n)
        self._append(batch, rows)
        self._set_objects(batch, rows)
        slots = halves.where(halves.size, halves.end, table.GONE, 0)
        default = np.full(len(slots), -1, np.int64) if halves.holds else None
        if labels:
            invalid = checker.invalid(halves, None, slots, slots - halves.size)
        else:
            invalid = checker.invalid(halves, slots, default, slots - halves.size)
        self._skip(slots, invalid)
        self.pair(halves.size)

    def _append(self, batch: Batch, rows: Any) -> None:
        """Stage the numbers of each half, and leave out those with a bad weight, id or time."""
        halves, n, ids = self.halves, batch.n, batch.y
        whole = ids.is_whole and ids.missing is None and ids.categories is None
        tokens, weights, times, numbers = Column(n), Column(n), Column(n), Column(0)
        items: list[Any] = [] if whole else ids.items(0, n)
        if whole:
            ids.tokens(tokens, 0, n)
        if batch.w is not None:
            batch.w.numbers(weights, 0, n, False)
        batch.t.numbers(times, 0, n, True)
        numbers.borrow(tokens.array if type(rows) is list else rows, 0)
        for i in range(n):
            weight, t = 1.0 if batch.w is None else weights.f64[i], times.f64[i]
            slot = halves.append(self.side, tokens.i64[i], t, numbers.f64[i], weight)
            id: Any = None if whole else items[i]
            if not (whole or type(id) is str or type(id) is int):
                id = values.plain_id(id)
            if weight == 0.0:
                halves.mark(slot, table.GONE)
            elif not 0.0 < weight <= self.heaviest:
                self._reject(slot, batch.w, WEIGHT.flaw)
            elif id is None and not whole:
                self._reject(slot, ids, NOT_AN_ID)
            elif self._time_flaw(t) is not None:
                self._reject(slot, batch.t, self._time_flaw(t))
            elif not whole:
                halves.set_id(slot, id)

    def _set_objects(self, batch: Batch, rows: Any) -> None:
        halves, n, first = self.halves, batch.n, self.halves.size
        for i in range(n if type(rows) is list else 0):
            halves.set_value(first + i, rows[i])
        keys: list[Any] = [] if batch.by is None else batch.by.items(0, n)
        for i in range(len(keys)):
            try:
                halves.put(table.KEYS, first + i, scalars.key(keys[i]))
            except InputError as error:
                raise error.at("by", i, keys[i]) from None
        if self.checker.schema.extras:
            columns = {name: each.items(0, n) for name, each in (batch.extras or {}).items()}
            for i in range(n):
                row = {name: values.plain(column[i]) for name, column in columns.items()}
                halves.put(table.EXTRAS, first + i, row)

    def _reject(self, slot: int, source: Source, flaw: Flaw) -> None:
        row = slot - self.halves.size
        if not self.skips:
            raise InvalidRow(source.name, row, source.item(row), flaw[1], flaw[0], flaw[2])
        self.halves.mark(slot, table.GONE)
        self.skipped += 1

    def _skip(self, slots: native.Array, invalid: native.Array) -> None:
        given, flags = native.i64(slots, 0), native.i64(invalid, 0)
        for i in range(slots.shape[0]):
            if flags[i]:
                self.halves.mark(given[i], table.GONE)
                self.skipped += 1

    def pair(self, settled: int) -> None:
        """Pair the staged halves from slot `settled` on. Of a pair that is invalid, the later half
        is refused or skipped, and the earlier one goes on waiting."""
        halves = self.halves
        while halves.link(settled, self.undated, self.horizon):
            slots = halves.where(settled, halves.end, table.GONE, 0)
            partners = halves.partners(slots)
            slots = slots[(partners >= 0) & (partners < slots)]
            predictions, labels = pairs.sides(halves, slots)
            invalid = np.zeros(len(slots), np.int64)
            if self.checker.checks_pairs:
                invalid = self.checker.invalid(halves, predictions, labels, slots - halves.size)
            self._reject_early(predictions, slots, invalid)
            if not np.count_nonzero(invalid):
                return
            halves.unlink()
            self._skip(slots, invalid)

    def _reject_early(self, predictions: native.Array, slots: Any, invalid: native.Array) -> None:
        """A forecast cannot be counted before its date."""
        given, out = native.i64(predictions, 0), native.i64(invalid, 0)
        for i in range(predictions.shape[0]):
            t = self.halves.time(given[i])
            flaw = None if t <= self.wall else self.clock.flaw(t)
            if flaw is not None and not self.skips:
                problem = f"this is the time of the row's prediction, and {flaw.problem}"
                row = int(slots[i] - self.halves.size)
                raise InvalidRow("t", row, t, problem, flaw.code, flaw.remedy)
            out[i] |= flaw is not None

    def advance(self, reached: float, stamped: bool) -> float:
        """Move `now` over the staged halves, and return how far their own stream has then come.

        A prediction is late by its own stream's clock, so the labels' progress makes no difference.
        """
        halves, clock, wall = self.halves, self.clock, self.wall
        self.first = table.INF  # the first time that moved the clock
        for slot in range(halves.size, halves.end):
            if halves.flags(slot) & table.GONE:
                continue
            t, partner, self.kept = halves.time(slot), halves.partner(slot), True
            if self.side == table.LABEL:
                reach = table.NEVER if stamped and self.now == table.NEVER else t
            elif t <= wall or clock.max_ahead == table.INF:
                reach = t
            else:  # a forecast does not move the clock
                reach = wall if t <= wall + clock.max_ahead else table.NEVER
            reached, self.now = max(reached, reach), max(self.now, reach)
            if self.first == table.INF and reach > table.NEVER:
                self.first = reach
            if partner >= 0:
                self.now = max(self.now, halves.time(partner) if self.side == table.LABEL else t)
            present = max(reached, wall) if clock.follows_wall else reached
            behind = self.side == table.PREDICTION and clock.count and t < present
            if behind and clock.pane(t) < clock.first_pane(present):
                halves.mark(slot, table.LATE)
        return reached
