"""The table of predictions and labels, each of which is half of a row, and their pairing by id."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.join import index as indexing
from streameval.join.index import Index
from streameval.rows.errors import InputError

NEVER, INF = -float("inf"), float("inf")
PREDICTION, LABEL = 0, 1

# The cells of a half. Above its flags, FLAGS holds two earlier halves of the same id, each plus 1:
# the newest of the same side, and the newest of the other.
ID, TIME, VALUE, WEIGHT, PARTNER, FLAGS, CELLS = range(7)
IS_LABEL = 1
OPEN = 2  # it waits for its partner or, with a default label, to be old enough
READY = 4  # it completed a row that is still to be counted
LATE = 8  # it was already older than the time window when it came
OVERDUE = 16  # it is open and `ttl` old
GONE = 32  # its slot is unused
ID_OBJECT, VALUE_OBJECT = 64, 128  # the cell holds a hash or nothing, and `objects` the real thing
FLAG_BITS = 8
IDS, VALUES, KEYS, EXTRAS = range(4)  # the lists of objects
PAGE_BITS = 10
SLOTS = (1 << indexing.SLOT_BITS) - 1
REPEAT = -2  # in place of a partner, for a staged half that is a duplicate


class Halves:
    """Halves in order of arrival. Those from `size` to `end` are staged, and no reader sees them.

    A half that is neither open nor ready is only remembered, so that a repeat of it is recognised.
    With `holds`, which a default label implies, a prediction stays open after it is paired.
    """

    def __init__(self, ttl: float, holds: bool, capacity: int) -> None:
        self.ttl, self.holds = ttl, holds
        self.size = self.end = self.linked = 0
        self.capacity = capacity
        self.objects: list[Any] = [None] * 4
        self.array: native.Array = np.empty((capacity, CELLS), np.int64)
        self.i64, self.f64 = native.i64(self.array, 0), native.f64(self.array, 0)
        # For each page of slots, a time before which none of its open halves lies.
        self.pages: native.Array = np.full((capacity >> PAGE_BITS) + 1, INF)
        self.index = Index()
        self.open = [0, 0]  # by side
        self.overdue = [0, 0]
        self.ready = self.first_ready = self.repeats = self.gone = 0
        self.oldest = INF
        self.aged_to, self.soonest = NEVER, INF

    def _grow(self, capacity: int) -> None:
        pages = np.full((capacity >> PAGE_BITS) + 1, INF)
        pages[: self.pages.shape[0]] = self.pages
        for objects in self.objects:
            if objects is not None:
                objects.extend([None] * (capacity - len(objects)))
        # In place, the system moves the pages that are there. A copy would double the peak.
        self.array.resize((capacity, CELLS), refcheck=False)
        self.i64, self.f64 = native.i64(self.array, 0), native.f64(self.array, 0)
        self.pages, self.capacity = pages, capacity

    def flags(self, slot: int) -> int:
        return self.i64[slot * CELLS + FLAGS] & ((1 << FLAG_BITS) - 1)

    def mark(self, slot: int, flags: int) -> None:
        self.i64[slot * CELLS + FLAGS] |= flags

    def unmark(self, slot: int, flags: int) -> None:
        self.i64[slot * CELLS + FLAGS] &= ~flags

    def time(self, slot: int) -> float:
        return self.f64[slot * CELLS + TIME]

    def partner(self, slot: int) -> int:
        """A half's partner, or -1. A committed half does not know of one that is only staged."""
        partner = self.i64[slot * CELLS + PARTNER]
        return -1 if slot < self.size <= partner else partner

    def put(self, which: int, slot: int, item: Any) -> None:
        if self.objects[which] is None:
            self.objects[which] = [None] * self.capacity
        objects: list[Any] = self.objects[which]
        objects[slot] = item

    def get(self, which: int, slot: int) -> Any:
        objects: list[Any] | None = self.objects[which]
        return None if objects is None else objects[slot]

    def begin(self, n: int) -> None:
        """Forget what is staged, and make room to stage n halves."""
        self.unlink()
        self.end = self.size
        if self.size + n > self.capacity:
            if 2 * (self.size + n) > SLOTS:
                raise InputError("too_many_pending", f"a join holds at most {SLOTS // 2:,} halves")
            self._grow(max(self.size + n, self.size + self.size // 4 + 16))

    def append(self, side: int, id: int, t: float, value: float, weight: float) -> int:
        """Stage an open half whose id and value are numbers, and return its slot."""
        at = self.end * CELLS
        self.i64[at + ID], self.i64[at + PARTNER], self.i64[at + FLAGS] = id, -1, OPEN | side
        self.f64[at + TIME], self.f64[at + VALUE], self.f64[at + WEIGHT] = t, value, weight
        self.end += 1
        return self.end - 1

    def set_id(self, slot: int, id: int | str) -> None:
        if type(id) is int and -(2**63) <= id < 2**63:
            self.i64[slot * CELLS + ID] = id
        else:
            self.put(IDS, slot, id)
            self.i64[slot * CELLS + ID] = hash(id)
            self.mark(slot, ID_OBJECT)

    def set_value(self, slot: int, value: Any) -> None:
        if type(value) is float or (isinstance(value, int) and -(2**53) <= value <= 2**53):
            self.f64[slot * CELLS + VALUE] = value
        else:
            self.put(VALUES, slot, value)
            self.mark(slot, VALUE_OBJECT)

    def id_of(self, slot: int) -> Any:
        return self.get(IDS, slot) if self.flags(slot) & ID_OBJECT else self.i64[slot * CELLS + ID]

    def value_of(self, slot: int) -> Any:
        if self.flags(slot) & VALUE_OBJECT:
            return self.get(VALUES, slot)
        return self.f64[slot * CELLS + VALUE]

    def _tag(self, slot: int) -> int:
        return native.spread(self.i64[slot * CELLS + ID], indexing.TAG_BITS)

    def _place_of(self, slot: int) -> int:
        """Where the index has this half's id, or else where it is to have it."""
        cells, tag = self.index.cells, self._tag(slot)
        place = tag >> self.index.shift
        while cells[place]:
            if cells[place] >> indexing.SLOT_BITS == tag:
                other = (cells[place] & SLOTS) - 1
                if (self.flags(slot) | self.flags(other)) & ID_OBJECT:
                    mine, theirs = self.id_of(slot), self.id_of(other)
                    if mine is theirs or mine == theirs:
                        break
                elif self.i64[slot * CELLS + ID] == self.i64[other * CELLS + ID]:
                    break
            place = (place + 1) & self.index.last
        return place

    def _set_newest(self, place: int, tag: int, slot: int) -> None:
        cells = self.index.cells
        self.index.size += (slot >= 0) - (cells[place] != 0)
        cells[place] = (tag << indexing.SLOT_BITS) | (slot + 1) if slot >= 0 else 0

    def prefetch(self, slot: int) -> None:
        """Fetch a half's place in the index, which is seldom in the cache, ahead of `link`."""
        native.prefetch(self.index.cells, self._tag(slot) >> self.index.shift)

    def _prefetch_partner(self, slot: int) -> None:
        cell = self.index.cells[self._tag(slot) >> self.index.shift]
        other = (cell & SLOTS) - 1 if cell >> indexing.SLOT_BITS == self._tag(slot) else slot
        native.prefetch(self.i64, other * CELLS)
        native.prefetch(self.i64, other * CELLS + FLAGS)

    def _previous(self, slot: int) -> int:
        """The newest earlier half of the same id and side, or -1."""
        return ((self.i64[slot * CELLS + FLAGS] >> FLAG_BITS) & SLOTS) - 1

    def _opposite(self, slot: int) -> int:
        """The newest earlier half of the same id and the other side, or -1."""
        return (self.i64[slot * CELLS + FLAGS] >> (FLAG_BITS + indexing.SLOT_BITS)) - 1

    def link(self, settled: int, undated: bool, horizon: float) -> int:
        """Index the staged halves, pair those from slot `settled` on, and return how many paired.

        With `undated`, the labels that wait have no real times yet and suit any prediction. A
        label with no other partner meets an open prediction that is dated after `horizon`.
        """
        if 3 * (self.index.size + self.end - self.size) >= 2 * self.index.last:
            self.index.reserve(self.end - self.size)
        pairs = 0
        for slot in range(self.size, self.end):
            if slot + 32 < self.end:
                self.prefetch(slot + 32)
            if slot + 12 < self.end:
                self._prefetch_partner(slot + 12)
            flags = self.flags(slot)
            if not flags & GONE:
                place = self._place_of(slot)
                same = other = (self.index.cells[place] & SLOTS) - 1
                if same >= 0 and (flags ^ self.flags(same)) & IS_LABEL:
                    same = self._opposite(other)
                elif same >= 0:
                    other = self._opposite(same)
                if slot >= settled and same >= 0 and self._repeats(slot, same):
                    self.i64[slot * CELLS + PARTNER] = REPEAT
                    self.repeats += 1
                else:
                    earlier = ((other + 1) << indexing.SLOT_BITS) | (same + 1)
                    self.i64[slot * CELLS + FLAGS] = flags | (earlier << FLAG_BITS)
                    self._set_newest(place, self._tag(slot), slot)
                    if slot >= settled and other >= 0:
                        pairs += self._pair(slot, other, undated, horizon)
            self.linked = slot + 1
        return pairs

    def is_repeat(self, slot: int) -> bool:
        return self.i64[slot * CELLS + PARTNER] == REPEAT

    def _repeats(self, slot: int, other: int) -> bool:
        """Whether an earlier half of the same side and id lies within `ttl`."""
        t, steps = self.time(slot), 0
        while other >= 0 and (steps < 8 or self.time(other) > t - 2.0 * self.ttl):
            if not self.flags(other) & GONE and self._is_near(t, self.time(other)):
                return True
            other, steps = self._previous(other), steps + 1
        return False

    def _is_near(self, one: float, other: float) -> bool:
        return one < other + self.ttl and other < one + self.ttl

    def _pair(self, slot: int, other: int, undated: bool, horizon: float) -> bool:
        """Pair a half with the earliest free one of the other side that lies within `ttl`."""
        t, steps, best, early = self.time(slot), 0, -1, -1
        while other >= 0 and (steps < 8 or self.time(other) > t - 2.0 * self.ttl):
            flags = self.flags(other)
            if flags & (OPEN | GONE) == OPEN and self.i64[other * CELLS + PARTNER] == -1:
                timeless = undated and flags & (IS_LABEL | OVERDUE) == IS_LABEL
                if timeless or self._is_near(t, self.time(other)):
                    best = other if best < 0 or self.time(other) <= self.time(best) else best
                elif self.time(other) > horizon and not flags & IS_LABEL:
                    early = other
            other, steps = self._previous(other), steps + 1
        best = early if best < 0 else best
        if best >= 0:
            self.i64[slot * CELLS + PARTNER], self.i64[best * CELLS + PARTNER] = best, slot
        return best >= 0

    def unlink(self) -> None:
        """Take the staged halves out of the index again, newest first."""
        while self.linked > self.size:
            slot = self.linked - 1
            if self.is_repeat(slot):
                self.i64[slot * CELLS + PARTNER] = -1
            elif not self.flags(slot) & GONE:
                partner, newest = (
                    self.partner(slot),
                    max(self._previous(slot), self._opposite(slot)),
                )
                self._set_newest(self._place_of(slot), self._tag(slot), newest)
                if self.flags(slot) & OPEN and partner < slot and not self._was_paired(slot):
                    self.i64[slot * CELLS + PARTNER] = -1
                    if partner >= 0:
                        self.i64[partner * CELLS + PARTNER] = -1
            self.linked = slot
        self.repeats = 0

    def _was_paired(self, slot: int) -> bool:
        """Whether a staged half came with its partner, which is then no longer open."""
        partner = self.i64[slot * CELLS + PARTNER]
        return partner >= 0 and not self.flags(partner) & OPEN

    def _closes(self, slot: int) -> bool:
        """Whether being paired ends this half's wait."""
        return not self.holds or self.flags(slot) & IS_LABEL != 0

    def commit(self) -> bool:
        """Make the staged halves part of the table. Says whether one met an overdue partner."""
        start, overdue = self.size, False
        self.size, self.repeats = self.end, 0
        for slot in range(start, self.end):
            if self.is_repeat(slot):
                self.mark(slot, GONE)
            flags, partner = self.flags(slot), self.i64[slot * CELLS + PARTNER]
            if flags & GONE:
                self.unmark(slot, OPEN)
                self.gone += 1
                continue
            self.oldest = min(self.oldest, self.time(slot))
            if flags & OPEN:
                self.open[flags & IS_LABEL] += 1
                if 0 <= partner < slot and self.flags(partner) & OPEN:
                    overdue |= self.flags(partner) & OVERDUE != 0
                    self._join(slot, partner)
            if self.flags(slot) & OPEN:
                self._expect(slot)
            if self.flags(slot) & READY:
                self.first_ready = self.first_ready if self.ready else slot
                self.ready += 1
        return overdue

    def _expect(self, slot: int) -> None:
        """Note the time of an open half, so that `due` finds it."""
        pages, t = native.f64(self.pages, 0), self.time(slot)
        pages[slot >> PAGE_BITS] = min(pages[slot >> PAGE_BITS], t)
        self.soonest = min(self.soonest, t)

    def _join(self, slot: int, partner: int) -> None:
        if self._closes(slot):
            self.close(slot)
        if self._closes(partner):
            self.close(partner)
        if not self.holds:
            self.mark(slot, READY)

    def close(self, slot: int) -> None:
        flags = self.flags(slot)
        self.open[flags & IS_LABEL] -= 1
        self.overdue[flags & IS_LABEL] -= flags & OVERDUE != 0
        self.unmark(slot, OPEN | OVERDUE)

    def finish(self, slot: int) -> None:
        """Let go of what a half held, now that its row is counted."""
        flags = self.flags(slot)
        if flags & OPEN:
            self.close(slot)
        self.ready -= flags & READY != 0
        self.unmark(slot, READY | LATE | VALUE_OBJECT)
        self.f64[slot * CELLS + VALUE] = 0.0
        for which in range(VALUES, EXTRAS + 1):
            if self.objects[which] is not None:
                self.put(which, slot, None)

    def pending(self) -> int:
        return self.open[0] + self.open[1] - self.overdue[0] - self.overdue[1]

    def pending_after(self, now: float) -> int:
        """How many halves would wait and not be overdue, after a commit at this time."""
        count = self.pending() - len(self.due(now, False))
        for slot in range(self.size, self.end):
            partner = self.partner(slot)
            if not (self.flags(slot) & GONE or self.is_repeat(slot)):
                count += self.time(slot) + self.ttl > now and not (
                    partner >= 0 and self._closes(slot)
                )
                if partner >= 0 and self._closes(partner):
                    count -= self.time(partner) + self.ttl > now
        return count

    def due(self, now: float, mark: bool) -> list[int]:
        """The open halves that are `ttl` old by then and not yet marked as overdue."""
        due: list[int] = []
        if mark:
            self.aged_to = max(self.aged_to, now)
        if self.soonest + self.ttl > now:
            return due
        pages, soonest = native.f64(self.pages, 0), INF
        for page in range((self.size >> PAGE_BITS) + 1):
            earliest = pages[page]
            if earliest + self.ttl <= now:
                earliest = INF
                for slot in range(page << PAGE_BITS, min((page + 1) << PAGE_BITS, self.size)):
                    flags, t = self.flags(slot), self.time(slot)
                    if flags & (OPEN | OVERDUE) == OPEN:
                        if t + self.ttl <= now:
                            due.append(slot)
                        if t + self.ttl <= now and mark:
                            self.mark(slot, OVERDUE)
                            self.overdue[flags & IS_LABEL] += 1
                        else:
                            earliest = min(earliest, t)
                pages[page] = earliest
            soonest = min(soonest, earliest)
        self.soonest = soonest
        return due

    def where(self, start: int, stop: int, mask: int, wanted: int) -> native.Array:
        """The slots in a range whose flags, within `mask`, are `wanted`."""
        slots, n = np.empty(stop - start, np.int64), 0
        out = native.i64(slots, 0)
        for slot in range(start, stop):
            if self.flags(slot) & mask == wanted:
                out[n] = slot
                n += 1
        return slots[:n]

    def partners(self, slots: native.Array) -> native.Array:
        partners = np.empty(slots.shape[0], np.int64)
        given, out = native.i64(slots, 0), native.i64(partners, 0)
        for i in range(slots.shape[0]):
            out[i] = self.partner(given[i])
        return partners

    def cells(self, cell: int, slots: native.Array) -> native.Array:
        """One cell of each of these halves, as 64-bit integers."""
        cells = np.empty(slots.shape[0], np.int64)
        given, out = native.i64(slots, 0), native.i64(cells, 0)
        for i in range(slots.shape[0]):
            out[i] = self.i64[given[i] * CELLS + cell]
        return cells

    def copy_from(self, other: Halves, slots: native.Array) -> None:
        """Stage these halves of another table. Partners that are not among them are forgotten."""
        moved = np.full(other.size, -1, np.int64)
        given, new = native.i64(slots, 0), native.i64(moved, 0)
        for i in range(slots.shape[0]):
            new[given[i]] = self.end + i
        for i in range(slots.shape[0]):
            slot, partner = self.end, other.partner(given[i])
            for cell in range(CELLS):
                self.i64[slot * CELLS + cell] = other.i64[given[i] * CELLS + cell]
            self.i64[slot * CELLS + PARTNER] = -1 if partner < 0 else new[partner]
            self.i64[slot * CELLS + FLAGS] = other.flags(given[i]) & ~OVERDUE
            for which in range(4):
                if other.objects[which] is not None:
                    self.put(which, slot, other.get(which, given[i]))
            self.end += 1

    def selected(self, slots: native.Array, capacity: int) -> Halves:
        """A table of just these halves, with none marked as overdue."""
        other = Halves(self.ttl, self.holds, max(capacity, slots.shape[0]))
        other.copy_from(self, slots)
        other.link(other.end, False, INF)
        other.commit()
        return other

    def copy(self) -> Halves:
        return self.selected(self.where(0, self.size, GONE, 0), 0)

    def has_waste(self, latest: float, most: int) -> bool:
        """Whether `worth_keeping` might leave out enough halves to repay its pass."""
        remembered = self.size - self.open[0] - self.open[1]
        return (
            self.oldest + 2.0 * self.ttl <= latest or remembered > most or 4 * self.gone > self.size
        )

    def worth_keeping(
        self, latest_prediction: float, latest_label: float, most: int
    ) -> native.Array:
        """The halves of uncounted rows, and the `most` latest others that could yet be repeated."""
        slots, n = np.empty(self.size, np.int64), self.size
        out = native.i64(slots, 0)
        for slot in range(self.size - 1, -1, -1):
            flags, partner = self.flags(slot), self.partner(slot)
            needed = flags & (OPEN | READY) or (
                partner >= 0 and self.flags(partner) & (OPEN | READY)
            )
            latest = latest_label if flags & IS_LABEL else latest_prediction
            recent = most > 0 and self.time(slot) + 2.0 * self.ttl > latest
            if not flags & GONE and (needed or recent):
                most -= not needed
                n -= 1
                out[n] = slot
        return slots[n:]
