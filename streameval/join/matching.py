"""Finds the row that each arriving half belongs to, by its id and its time."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.join import _row, ids
from streameval.join import table as tables
from streameval.join.table import Table
from streameval.rows.errors import InputError

REPEAT = -1


class Matcher:
    """Stages the halves of one side in a table, and then commits them or takes them out again.

    The rows of one id form a chain in order of time, newest first. `met` lists the rows that were
    there before and have a half staged, and `ready` the rows that are complete and not yet counted.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.met, self.ready = np.empty(16, np.int64), np.empty(16, np.int64)
        self.meetings = self.readies = self.repeats = self.side = 0
        self.undated, self.horizon = False, tables.INF

    def begin(self, side: int, n: int) -> None:
        """Forget what is staged, and make room to stage n halves."""
        table = self.table
        if self.meetings or table.end > table.size:
            self._take_back()
        self.side, self.repeats = side, 0
        if table.size + n > table.capacity:
            if table.size + n >= _row.SLOTS:
                raise InputError(
                    "too_many_pending", f"a join holds at most {_row.SLOTS - 1:,} rows"
                )
            table.grow(max(table.size + n, table.size + table.size // 4 + 16))
        if 2 * (table.index.size + n) > table.index.last:
            table.index.reserve(n)
        if not n <= self.met.shape[0] <= max(4 * n, 1 << 16):
            self.met = np.empty(n + 16, np.int64)
        if self.readies + n > self.ready.shape[0]:
            self.ready = np.concatenate(
                [self.ready[: self.readies], np.empty(self.readies + n, np.int64)]
            )

    def prefetch(self, id: int) -> None:
        """Fetch an id's place in the index, which is seldom in the cache, ahead of `stage`."""
        cells, place = self.table.index.cells, native.spread(id, _row.TAG_BITS)
        place >>= self.table.index.shift
        native.prefetch(cells, place)
        native.prefetch(cells, place + 3)  # a search may run on into the next cache line

    def prefetch_row(self, id: int) -> None:
        """Fetch the row that an id probably has, once its place in the index has arrived."""
        cells, tag = self.table.index.cells, native.spread(id, _row.TAG_BITS)
        place = tag >> self.table.index.shift
        for _ in range(3):  # a fixed number of steps, so that the processor mispredicts no branch
            place = (place + (cells[place] >> _row.SLOT_BITS != tag)) & self.table.index.last
        slot = (cells[place] & _row.SLOTS) * (cells[place] >> _row.SLOT_BITS == tag) - 1
        native.prefetch(self.table.i64, slot * _row.CELLS)
        native.prefetch(self.table.i64, slot * _row.CELLS + _row.FLAGS)
        if self.table.objects[_row.IDS] is not None:
            _row.prefetch_item(self.table.objects[_row.IDS], slot)

    def _place_of(self, id: int, name: Any) -> int:
        """The position of this id's cell in the index, or of the empty cell that it would take."""
        cells, last, rows = self.table.index.cells, self.table.index.last, self.table.i64
        tag = native.spread(id, _row.TAG_BITS)
        place = tag >> self.table.index.shift
        while cells[place]:
            if cells[place] >> _row.SLOT_BITS == tag:
                slot = (cells[place] & _row.SLOTS) - 1
                named = rows[slot * _row.CELLS + _row.FLAGS] & _row.ID_OBJECT != 0
                if rows[slot * _row.CELLS + _row.ID] == id and named == (name is not None):
                    held = self.table.get(_row.IDS, slot) if named else None
                    if held is name or held == name or ids.spell_one_uuid(held, name):
                        break
            place = (place + 1) & last
        return place

    def _older(self, slot: int) -> int:
        return (self.table.i64[slot * _row.CELLS + _row.FLAGS] >> _row.FLAG_BITS) - 1

    def _point(self, place: int, newer: int, id: int, slot: int) -> None:
        """Make `slot` follow the row `newer` in its id's chain, or head it if `newer` is -1."""
        cells, rows = self.table.index.cells, self.table.i64
        if newer >= 0:
            rows[newer * _row.CELLS + _row.FLAGS] += (slot - self._older(newer)) << _row.FLAG_BITS
            return
        self.table.index.size += (slot >= 0) - (cells[place] != 0)
        tag = native.spread(id, _row.TAG_BITS)
        cells[place] = (tag << _row.SLOT_BITS) | (slot + 1) if slot >= 0 else 0

    def _link(self, place: int, slot: int, t: float, flags: int) -> None:
        table, newer = self.table, -1
        older = (table.index.cells[place] & _row.SLOTS) - 1
        while older >= 0 and table.time(older) > t:
            newer, older = older, self._older(older)
        table.i64[slot * _row.CELLS + _row.FLAGS] = flags | ((older + 1) << _row.FLAG_BITS)
        self._point(place, newer, table.i64[slot * _row.CELLS + _row.ID], slot)

    def stage(self, id: int, name: Any, t: float) -> int:
        """Stage a half, and return its row's slot, or REPEAT. The caller writes its value.

        It is a repeat if a half of its side lies within `ttl`. Otherwise it meets the earliest half
        of the other side that waits within `ttl`, or else starts a row. With `undated`, waiting
        labels have no real times yet and suit any prediction. A label that has no other partner
        meets a prediction that is dated after `horizon`.
        """
        rows, times, ttl, side = self.table.i64, self.table.f64, self.table.ttl, self.side
        place = self._place_of(id, name)
        slot, best, early, steps = (self.table.index.cells[place] & _row.SLOTS) - 1, -1, -1, 0
        while slot >= 0:
            at = slot * _row.CELLS
            flags = rows[at + _row.FLAGS]
            mine = flags & ((_row.HAS | _row.STAGED) << side) != 0
            then = times[at + _row.TIME + (side if mine else 1 - side)]
            near = t < then + ttl and then < t + ttl
            if mine and near and not flags & _row.GONE:
                self.repeats += 1
                return REPEAT
            if not mine and flags & _row.OPEN:
                if near or (self.undated and not flags & _row.OVERDUE):
                    best = slot
                elif then > self.horizon and side == _row.LABEL:
                    early = slot
            steps += 1
            slot = -1 if steps > 8 and then < t - 4.0 * ttl else (flags >> _row.FLAG_BITS) - 1
        slot = early if best < 0 else best
        if slot >= 0:
            rows[slot * _row.CELLS + _row.FLAGS] |= _row.STAGED << side
            native.i64(self.met, 0)[self.meetings] = slot
            self.meetings += 1
        else:
            if self.table.forms == _row.MIXED:
                self._refuse_twins(id, name, place)
            slot = self.table.end
            if name is not None:
                self.table.put(_row.IDS, slot, name)
            rows[slot * _row.CELLS + _row.ID] = id
            flags = _row.OPEN | (_row.HAS << side) | (0 if name is None else _row.ID_OBJECT)
            self._link(place, slot, t, flags)
            self.table.end += 1
        times[slot * _row.CELLS + _row.TIME + side] = t
        return slot

    def _refuse_twins(self, id: int, name: Any, own_place: int) -> None:
        """Raise if a half of the other side waits under a twin of this id, such as "7" for 7."""
        table, tag = self.table, native.spread(id, _row.TAG_BITS)
        cells, place = table.index.cells, tag >> table.index.shift
        mine = (_row.HAS | _row.STAGED) << self.side
        while cells[place]:
            slot = (cells[place] & _row.SLOTS) - 1
            alike = place != own_place and cells[place] >> _row.SLOT_BITS == tag
            if alike and table.flags(slot) & (mine | _row.OPEN) == _row.OPEN:
                held, cell = self._name_of(slot), table.i64[slot * _row.CELLS + _row.ID]
                waiting = cell if held is None else held
                ids.refuse_twins(id if name is None else name, waiting, self.side)
            place = (place + 1) & table.index.last

    def _take_back(self) -> None:
        table, met = self.table, native.i64(self.met, 0)
        for i in range(self.meetings):
            table.unmark(met[i], (_row.STAGED | _row.OBJECT) << self.side)
            table.unmark(met[i], _row.LATE if self.side == _row.PREDICTION else 0)
        self.meetings = 0
        while table.end > table.size:
            slot, newer = table.end - 1, -1
            id = table.i64[slot * _row.CELLS + _row.ID]
            place = self._place_of(id, self._name_of(slot))
            older = (table.index.cells[place] & _row.SLOTS) - 1
            while older != slot:
                newer, older = older, self._older(older)
            self._point(place, newer, id, self._older(slot))
            table.end = slot

    def _name_of(self, slot: int) -> Any:
        named = self.table.flags(slot) & _row.ID_OBJECT
        return self.table.get(_row.IDS, slot) if named else None

    def commit(self) -> bool:
        """Make the staged halves part of the table. Says whether one met an overdue half."""
        table, side, overdue = self.table, self.side, False
        met, ready, rows = native.i64(self.met, 0), native.i64(self.ready, 0), table.i64
        for slot in range(table.size, table.end):
            table.expect(slot, table.f64[slot * _row.CELLS + _row.TIME + side])
        table.open[side] += table.end - table.size
        table.size = table.end
        for i in range(0 if table.holds and side == _row.LABEL else self.meetings):
            table.overdue[1 - side] -= rows[met[i] * _row.CELLS + _row.FLAGS] & _row.OVERDUE != 0
            table.open[1 - side] -= 1
            rows[met[i] * _row.CELLS + _row.FLAGS] &= ~_row.OVERDUE
            # With a default label the row stays open, and from now on ages by its prediction's
            # time.
            if table.holds:
                table.open[side] += 1
                table.expect(met[i], table.f64[met[i] * _row.CELLS + _row.TIME])
        flipped = ((_row.STAGED | _row.HAS) << side) | (
            0 if table.holds else _row.OPEN | _row.READY
        )
        for i in range(self.meetings):
            overdue |= rows[met[i] * _row.CELLS + _row.FLAGS] & _row.OVERDUE != 0
            rows[met[i] * _row.CELLS + _row.FLAGS] ^= flipped
            ready[self.readies + i] = met[i]
        self.readies += 0 if table.holds else self.meetings
        self.meetings = 0
        return overdue

    def pending_after(self, now: float) -> int:
        """How many rows would wait and not be overdue, after a commit at this time."""
        table, met = self.table, native.i64(self.met, 0)
        count = table.pending() - len(table.due(now, False))
        for slot in range(table.size, table.end):
            count += table.time(slot) + table.ttl > now
        for i in range(self.meetings):
            count -= table.time(met[i]) + table.ttl > now
            count += table.holds and table.f64[met[i] * _row.CELLS + _row.TIME] + table.ttl > now
        return count

    def adopt_rows(self) -> None:
        """Index and commit the whole rows that were appended to the table."""
        table = self.table
        table.index.reserve(table.end - table.size)
        for slot in range(table.size, table.end):
            if slot + 16 < table.end:
                self.prefetch(table.i64[(slot + 16) * _row.CELLS + _row.ID])
            place = self._place_of(table.i64[slot * _row.CELLS + _row.ID], self._name_of(slot))
            self._link(place, slot, table.time(slot), table.flags(slot))
            table.oldest = min(table.oldest, table.time(slot))
            if table.flags(slot) & _row.OPEN:
                table.open[table.side(slot)] += 1
                table.expect(slot, table.time(slot))
        table.size = table.end
        self.ready = table.where(_row.READY, _row.READY).copy()
        self.readies = self.ready.shape[0]


def holding(table: Table, slots: native.Array, capacity: int) -> Matcher:
    """A matcher for a new table that has just these rows, with none marked as overdue."""
    matcher = Matcher(Table(table.ttl, table.holds, max(capacity, slots.shape[0], 16)))
    matcher.table.copy_from(table, slots)
    matcher.adopt_rows()
    return matcher
