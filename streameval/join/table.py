"""The table of rows that have a prediction, a label or both. Each of the two is a half."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.join import _row
from streameval.join.index import Index

NEVER, INF = -float("inf"), float("inf")


class Table:
    """Rows in order of arrival. Those from `size` to `end` are staged, and no reader sees them.

    A row that is neither open nor ready is only remembered, so that a repeat is recognised. `holds`
    is true if there is a default label. A prediction then stays open after it has met its label.
    """

    def __init__(self, ttl: float, holds: bool, capacity: int) -> None:
        self.ttl, self.holds, self.capacity = ttl, holds, capacity
        self.size = self.end = self.gone = 0
        self.array: native.Array = np.empty((capacity, _row.CELLS), np.int64)
        self.i64, self.f64 = native.i64(self.array, 0), native.f64(self.array, 0)
        self.objects: list[Any] = [None] * _row.LISTS
        self.weights: Any = None  # None for as long as every weight is 1
        self.index = Index()
        # `open` and `overdue` count rows by their `side`: first predictions, then lone labels.
        self.open = [0, 0]
        self.overdue = [0, 0]
        # For each page of slots, a lower bound on the times of its open rows that are not yet
        # overdue. `due` skips the pages whose bound is too recent.
        self.pages: native.Array = np.full((capacity >> _row.PAGE_BITS) + 1, INF)
        self.aged_to, self.soonest, self.oldest = NEVER, INF, INF
        # These describe all that the table has held: the latest time of an open row, the forms of
        # the ids, and whether any value was more than a number or a text.
        self.furthest, self.forms, self.has_vectors = NEVER, 0, False

    def grow(self, capacity: int) -> None:
        pages = np.full((capacity >> _row.PAGE_BITS) + 1, INF)
        pages[: self.pages.shape[0]] = self.pages
        for objects in self.objects:
            if objects is not None:
                objects.extend([None] * (capacity - len(objects)))
        # Resizing in place lets the system remap the memory, where a copy would double its peak.
        if self.weights is not None:
            self.weights.resize(capacity, refcheck=False)
        self.array.resize((capacity, _row.CELLS), refcheck=False)
        self.i64, self.f64 = native.i64(self.array, 0), native.f64(self.array, 0)
        self.pages, self.capacity = pages, capacity

    def flags(self, slot: int) -> int:
        return self.i64[slot * _row.CELLS + _row.FLAGS] & ((1 << _row.FLAG_BITS) - 1)

    def mark(self, slot: int, flags: int) -> None:
        self.i64[slot * _row.CELLS + _row.FLAGS] |= flags

    def unmark(self, slot: int, flags: int) -> None:
        self.i64[slot * _row.CELLS + _row.FLAGS] &= ~flags

    def side(self, slot: int) -> int:
        """The side by whose time a row ages: its prediction if it has one, or else its label."""
        return 1 - (self.i64[slot * _row.CELLS + _row.FLAGS] & _row.HAS)

    def time(self, slot: int) -> float:
        return self.f64[slot * _row.CELLS + _row.TIME + self.side(slot)]

    def put(self, which: int, slot: int, item: Any) -> None:
        if self.objects[which] is None:
            self.objects[which] = [None] * self.capacity
        objects: list[Any] = self.objects[which]
        objects[slot] = item

    def get(self, which: int, slot: int) -> Any:
        objects: list[Any] | None = self.objects[which]
        return None if objects is None else objects[slot]

    def set_value(self, slot: int, side: int, value: Any) -> None:
        if type(value) is float or (isinstance(value, int) and -(2**53) <= value <= 2**53):
            self.f64[slot * _row.CELLS + _row.VALUE + side] = value
        else:
            self.put(_row.VALUES + side, slot, value)
            self.mark(slot, _row.OBJECT << side)
            self.has_vectors |= type(value) is not str

    def value_of(self, slot: int, side: int) -> Any:
        if self.flags(slot) & (_row.OBJECT << side):
            return self.get(_row.VALUES + side, slot)
        return self.f64[slot * _row.CELLS + _row.VALUE + side]

    def set_weight(self, slot: int, weight: float) -> None:
        if self.weights is None and weight != 1.0:
            self.weights = np.ones(self.capacity)
        if self.weights is not None:
            native.f64(self.weights, 0)[slot] = weight

    def expect(self, slot: int, t: float) -> None:
        """Note the time of an open row, so that `due` finds it."""
        pages, self.furthest = native.f64(self.pages, 0), max(self.furthest, t)
        if t < pages[slot >> _row.PAGE_BITS]:
            pages[slot >> _row.PAGE_BITS] = t
            self.soonest, self.oldest = min(self.soonest, t), min(self.oldest, t)

    def close(self, slot: int) -> None:
        self.open[self.side(slot)] -= 1
        self.overdue[self.side(slot)] -= self.flags(slot) & _row.OVERDUE != 0
        self.unmark(slot, _row.OPEN | _row.OVERDUE)

    def finish(self, slots: native.Array, flags: int) -> None:
        """Let go of what these rows held, now that they are counted or, with GONE, have expired."""
        given = native.i64(slots, 0)
        for i in range(slots.shape[0]):
            if self.flags(given[i]) & _row.OPEN:
                self.close(given[i])
            self.unmark(given[i], _row.READY | _row.LATE | 3 * _row.OBJECT)
            self.mark(given[i], flags)
        self.gone += slots.shape[0] if flags & _row.GONE else 0
        for which in range(_row.VALUES, _row.LISTS):
            for i in range(0 if self.objects[which] is None else slots.shape[0]):
                self.put(which, given[i], None)

    def pending(self) -> int:
        return self.open[0] + self.open[1] - self.overdue[0] - self.overdue[1]

    def due(self, now: float, mark: bool) -> list[int]:
        """The open rows that are `ttl` old at `now` but not yet OVERDUE. `mark` flags them."""
        due: list[int] = []
        if mark:
            self.aged_to = max(self.aged_to, now)
        if self.soonest + self.ttl > now:
            return due
        pages, soonest = native.f64(self.pages, 0), INF
        for page in range((self.size >> _row.PAGE_BITS) + 1):
            if pages[page] + self.ttl <= now:
                earliest = INF
                for slot in range(
                    page << _row.PAGE_BITS, min((page + 1) << _row.PAGE_BITS, self.size)
                ):
                    if self.flags(slot) & (_row.OPEN | _row.OVERDUE) == _row.OPEN:
                        is_due = self.time(slot) + self.ttl <= now
                        if is_due:
                            due.append(slot)
                        if is_due and mark:
                            self.mark(slot, _row.OVERDUE)
                            self.overdue[self.side(slot)] += 1
                        else:
                            earliest = min(earliest, self.time(slot))
                pages[page] = earliest
            soonest = min(soonest, pages[page])
        self.soonest = soonest
        return due

    def where(self, mask: int, wanted: int) -> native.Array:
        """The slots whose flags, within `mask`, are `wanted`."""
        slots, n = np.empty(self.size, np.int64), 0
        out = native.i64(slots, 0)
        for slot in range(self.size):
            if self.flags(slot) & mask == wanted:
                out[n] = slot
                n += 1
        return slots[:n]

    def cells(self, cell: int, slots: native.Array) -> Any:
        """One cell of each of these rows."""
        cells = np.empty(slots.shape[0], np.float64 if _row.TIME <= cell < _row.FLAGS else np.int64)
        given, out = native.i64(slots, 0), native.i64(cells, 0)
        for i in range(slots.shape[0]):
            out[i] = self.i64[given[i] * _row.CELLS + cell]
        return cells

    def listed(self, which: int, slots: native.Array) -> list[Any]:
        given, objects = native.i64(slots, 0), []
        for i in range(slots.shape[0]):
            objects.append(self.get(which, given[i]))
        return objects

    def values(self, side: int, slots: native.Array) -> Any:
        """One side's values, as an array if they are all floats, and otherwise as a list."""
        given = native.i64(slots, 0)
        for i in range(0 if self.objects[_row.VALUES + side] is None else slots.shape[0]):
            if self.flags(given[i]) & (_row.OBJECT << side):
                return [self.value_of(slot, side) for slot in slots.tolist()]
        return self.cells(_row.VALUE + side, slots)

    def copy_from(self, other: Table, slots: native.Array) -> None:
        """Append these rows of another table, with none overdue. They are not yet indexed."""
        given = native.i64(slots, 0)
        for i in range(slots.shape[0]):
            slot = self.end + i
            for cell in range(_row.FLAGS):
                self.i64[slot * _row.CELLS + cell] = other.i64[given[i] * _row.CELLS + cell]
            flags = other.flags(given[i]) & ~(_row.OVERDUE | 3 * _row.STAGED)
            self.i64[slot * _row.CELLS + _row.FLAGS] = flags & ~(
                (~flags & 3 * _row.HAS) * _row.OBJECT
            )
            self.set_weight(
                slot, 1.0 if other.weights is None else native.f64(other.weights, 0)[given[i]]
            )
        for which in range(_row.LISTS):
            for i in range(0 if other.objects[which] is None else slots.shape[0]):
                self.put(which, self.end + i, other.get(which, given[i]))
        self.end += slots.shape[0]
        self.forms |= other.forms
        self.has_vectors |= other.has_vectors

    def has_waste(self, latest: float, most: int) -> bool:
        """Whether enough rows may be obsolete to make a pass of `worth_keeping` worthwhile."""
        remembered = self.size - self.open[0] - self.open[1]
        return (
            self.oldest + 2.0 * self.ttl <= latest or remembered > most or 4 * self.gone > self.size
        )

    def worth_keeping(self, latest_prediction: float, latest_label: float, most: int) -> Any:
        """The slots to keep: every uncounted row, and up to `most` of the newest counted ones.

        Counted rows are kept, while they are recent, so that a repeat of their id is recognised.
        """
        slots, n = np.empty(self.size, np.int64), self.size
        out = native.i64(slots, 0)
        for slot in range(self.size - 1, -1, -1):
            flags, at = self.flags(slot), slot * _row.CELLS + _row.TIME
            recent = self.f64[at] + 2.0 * self.ttl > latest_prediction or (
                flags & (_row.HAS << _row.LABEL) != 0
                and self.f64[at + 1] + 2.0 * self.ttl > latest_label
            )
            if flags & (_row.OPEN | _row.READY) or (most > 0 and recent and not flags & _row.GONE):
                most -= not flags & (_row.OPEN | _row.READY)
                n -= 1
                out[n] = slot
        return slots[n:]
