"""A block: checked rows held as columns of 8-byte items."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.kernels import elementary, sums
from streameval.rows import fields as shared
from streameval.rows.fields import Field

CAPACITY = 32768  # rows that one call can check whole before it counts any
# A longer batch is read in blocks of this many rows, which fit in the processor's caches.
STEP = 4096

_layouts: dict[frozenset[Field], Layout] = {}


def _aligned_zeros(n: int) -> native.Array:
    """Zeros that start on a cache line, since a vector that straddles two takes twice as long."""
    spare = np.zeros(n + 8)
    first = intrinsics.to_cache_line(spare)
    return spare[first : first + n]


class Column:
    """One column. It points at its own array, or borrows another's memory to avoid a copy."""

    def __init__(self, capacity: int) -> None:
        self.array = np.zeros(capacity) if capacity < STEP else _aligned_zeros(capacity)
        self.next: Column | None = None
        self.shared = False
        self.borrow(self.array, 0)

    def own(self) -> None:
        """Point at the column's own array. Only then may it be written."""
        if self.lender is not self.array:
            self.borrow(self.array, 0)

    def take_floats(self, array: native.Array) -> bool:
        """Take the values of a flat float64 or float32 array. Returns False for any other array."""
        if native.holds_f64(array):
            self.borrow(array, 0)
        elif native.holds_f32(array):
            singles = native.f32(array, 0)
            sums.widen(singles, array.shape[0], self.f64)
        else:
            return False
        return True

    def keep(self, n: int) -> None:
        """Copy the first n items into the column's own array, if they are borrowed."""
        values = self.i64
        self.own()
        out = self.i64
        for i in range(n):
            out[i] = values[i]

    def borrow(self, array: native.Array, start: int) -> None:
        self.lender = array
        self.f64 = native.f64(array, start)
        self.i64 = native.i64(array, start)

    def swap(self, other: Column) -> None:
        """Trade contents with another column of the same block."""
        self.array, other.array = other.array, self.array
        self.lender, other.lender = other.lender, self.lender
        self.f64, other.f64 = other.f64, self.f64
        self.i64, other.i64 = other.i64, self.i64

    def log(self, n: int) -> None:
        """Replace the first n items, all positive, by their logarithms."""
        elementary.log(self.f64, n)

    def log1p(self, n: int) -> None:
        """Replace each of the first n items x, all above -1, by log(1 + x)."""
        elementary.log1p(self.f64, n)

    def exp(self, n: int) -> None:
        """Replace each of the first n items x by exp(x)."""
        elementary.exp(self.f64, n)


class Layout:
    """Which fields a block has, with the spare blocks of that kind for reuse."""

    def __init__(self, fields: frozenset[Field]) -> None:
        narrow = [field for field in fields | {shared.W} if not field.wide]
        self.fields = tuple(sorted(narrow, key=attrgetter("name")))
        self.spare: Block | None = None
        self.stocked = False

    def stock(self) -> None:
        """Make the spare blocks that nested wrappers take in a commit, which must not allocate."""
        made = [self.take(CAPACITY), self.take(CAPACITY), self.take(CAPACITY)]
        for block in made:
            block.extra(2)
            block.unweight()
            self.give(block)
        self.stocked = True

    def take(self, rows: int) -> Block:
        native.lock()
        block = self.spare
        if block is not None and block.capacity >= rows:
            self.spare, block.next = block.next, None
        else:
            block = None
        native.unlock()
        return Block(self, max(rows, CAPACITY)) if block is None else block

    def give(self, block: Block) -> None:
        """Take a block back, letting go of whatever it borrowed."""
        for column in block.everything:
            column.own()
        block.wide = None
        if block.capacity == CAPACITY:
            native.lock()
            block.next, self.spare = self.spare, block
            native.unlock()


def layout_of(fields: frozenset[Field]) -> Layout:
    """The one shared layout with these fields."""
    layout = _layouts.get(fields)
    return _layouts.setdefault(fields, Layout(fields)) if layout is None else layout


class Block:
    """Rows as columns: one for each field of the layout, which `column` finds.

    The fields of `rows.fields` are also attributes, and None where the layout lacks them. `wide`
    holds a (rows, k) array for each wide field. The weights are all 1 unless `weighted`. Under
    `PerColumn`, a row is `width` items long.
    """

    def __init__(self, layout: Layout, capacity: int) -> None:
        self.layout = layout
        self.next: Block | None = None
        self.capacity = capacity
        self.slots: list[Any] = []
        self.extras: list[Column] = []
        self.everything: list[Column] = []
        self.first: Column | None = None
        self._chain()
        get: Any = {field: self.column(field) for field in layout.fields}.get
        self.y: Column = get(shared.Y)
        self.p: Column = get(shared.P)
        self.w: Column = get(shared.W)
        self.t: Column = get(shared.T)
        self.pane: Column = get(shared.PANE)
        self.key: Column = get(shared.KEY)
        self.row_seed: Column = get(shared.ROW_SEED)
        self.absent: Column = get(shared.ABSENT)
        self.wide: Any = None
        self.width = 1
        self.weighted = False
        self.ones: Any = None
        self.room = min(capacity, STEP)
        self.work = Column(self.room)
        self.more_work = Column(self.room)

    def _chain(self) -> None:
        for field in self.layout.fields:
            column = self.column(field)
            column.next, column.shared, self.first = self.first, field.shared, column

    def column(self, field: Field) -> Column:
        """A field's column. For a field outside the layout it is scratch, and is never copied."""
        if field.slot >= len(self.slots) or self.slots[field.slot] is None:
            self._add(field)
        column: Column = self.slots[field.slot]
        return column

    def like(self, other: Block, column: Column) -> Column:
        """This block's column for the same field as `column` of `other`, which has our layout."""
        mine, theirs = self.first, other.first
        while mine is not None and theirs is not None:
            if theirs is column:
                return mine
            mine, theirs = mine.next, theirs.next
        raise LookupError("the column is not one of the layout's")

    def _add(self, field: Field) -> None:
        self.slots.extend([None] * (field.slot + 1 - len(self.slots)))
        self.slots[field.slot] = self._new_column()

    def extra(self, index: int) -> Column:
        """A full-length scratch column for whoever is filling this block."""
        while len(self.extras) <= index:
            self.extras.append(self._new_column())
        return self.extras[index]

    def _new_column(self) -> Column:
        column = Column(self.capacity)
        self.everything.append(column)
        return column

    def hold(self, field: Field, values: native.Array) -> None:
        """Set a wide field to a contiguous float64 array with a row for each row."""
        self.wide = {**(self.wide or {}), field: values}

    def swap(self, pairs: tuple[tuple[Field, Field], ...]) -> None:
        """Let the two fields of each pair trade their values."""
        for one, other in pairs:
            if not one.wide:
                self.column(one).swap(self.column(other))
            elif self.wide is not None:
                held = self.wide.pop(other, None), self.wide.pop(one, None)
                if held[0] is not None:
                    self.wide[one] = held[0]
                if held[1] is not None:
                    self.wide[other] = held[1]

    def unweight(self) -> None:
        if self.ones is None:
            # Not np.ones, which is Python code, where Ctrl-C could break into a commit.
            self.ones = np.empty(self.capacity)
            self.ones.fill(1.0)
        self.w.borrow(self.ones, 0)
        self.weighted = False

    def gather(self, source: Block, rows: Column, n: int) -> None:
        """Fill this block with the n rows of `source` whose positions are in `rows`.

        `source` may be this block itself if those positions ascend.
        """
        index = rows.i64
        mine, theirs = self.first, source.first
        while mine is not None and theirs is not None:
            if theirs is source.w and not source.weighted:
                self.unweight()
            else:
                values = theirs.i64
                out = native.i64(mine.array, 0)
                for i in range(n):
                    out[i] = values[index[i]]
                mine.own()
            mine, theirs = mine.next, theirs.next
        self.weighted = source.weighted
        self.width = source.width
        if source.wide is not None:
            picked = rows.array[:n].view(np.int64)
            self.wide = {field: values[picked] for field, values in source.wide.items()}

    def copy_rows(self, at: int, source: Block, start: int, n: int) -> None:
        """Write n rows of `source` over this block's own, from row `at` on."""
        mine, theirs = self.first, source.first
        while mine is not None and theirs is not None:
            values, out = theirs.i64, mine.i64
            if n == 1:
                out[at] = values[start]
            else:
                for i in range(n):
                    out[at + i] = values[start + i]
            # Break before the end of the list, since assigning None costs more than copying a row.
            if mine.next is None:
                break
            mine, theirs = mine.next, theirs.next
        self.weighted |= source.weighted
        if source.wide is not None:
            self.widen(source)
            for field, given in source.wide.items():
                self.wide[field][at : at + n, : given.shape[1]] = given[start : start + n]
                self.wide[field][at : at + n, given.shape[1] :] = 0.0

    def widen(self, source: Block) -> None:
        """Make each wide field as wide as in `source`, with zeros in the new places."""
        for field, given in (source.wide or {}).items():
            held = None if self.wide is None else self.wide.get(field)
            if held is None or held.shape[1] < given.shape[1]:
                wider = np.zeros((self.capacity, given.shape[1]))
                if held is not None:
                    wider[: len(held), : held.shape[1]] = held
                self.hold(field, wider)
