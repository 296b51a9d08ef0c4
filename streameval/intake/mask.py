"""Which rows of a block are left out, and why."""

from __future__ import annotations

from typing import Any

from streameval import native
from streameval.intake.source import Source
from streameval.kernels import sums
from streameval.rows.block import Block, Column
from streameval.rows.errors import Flaw
from streameval.rows.schema import LARGEST, Range

ABSENT, INVALID = 1, 2


def all_within(x: native.F64, n: int, low: float, high: float) -> bool:
    """True only if all n values lie in [low, high]. To be quick, it may wrongly give False."""
    if low <= -LARGEST and high >= LARGEST:
        return sums.total_size(x, x, n) <= LARGEST
    return sums.all_within(x, n, low, high)


class RowMask:
    """Marks the rows of a block, which are `start` to `start + n` of a batch, as absent or invalid.

    A row keeps the first mark that it gets. While `defers` is set, `coding.read` gives new labels
    no code yet, and lists their columns in `deferred`.
    """

    def begin(self, block: Block, start: int, n: int, defers: bool) -> None:
        self.marks = block.extra(0)
        self.culprit: Source | None = None
        self.flaw: Any = None
        self.deferred: list[Any] | None = None
        self.start, self.n, self.width, self.defers = start, n, block.width, defers
        self.marked = self.faults = self.first = 0

    def is_out(self, row: int) -> bool:
        return self.marked > 0 and self.marks.i64[row] != 0

    def drop(self, row: int) -> bool:
        """Leave a row out, and say whether it was still in."""
        marks = self.marks.i64
        if self.marked == 0:
            for i in range(self.n):
                marks[i] = 0
        if marks[row] != 0:
            return False
        marks[row] = ABSENT
        self.marked += 1
        return True

    def drop_equal(self, column: Column, value: float) -> None:
        x = column.f64
        for i in range(self.n):
            if x[i] == value:
                self.drop(i)

    def hides_gaps(self, codes: Column) -> bool:
        """True if every row that has no code is already out, so that no label needs admitting."""
        marks, x = self.marks.i64, codes.i64
        signs, all_in = 0, self.marked == 0
        if all_in and self.n and x[0] < 0:  # as in an accumulator's first batch
            return False
        for i in range(self.n):
            signs |= x[i] if all_in or marks[i] == 0 else 0
        return signs >= 0

    def reject(self, row: int, source: Source, flaw: Flaw) -> None:
        if self.drop(row):
            self.marks.i64[row] = INVALID
            if self.faults == 0 or row < self.first:
                self.first, self.culprit, self.flaw = row, source, flaw
            self.faults += 1

    def passes(self, column: Column, low: float, high: float) -> bool:
        return all_within(column.f64, self.n, low, high)

    def both_pass(self, one: Column, other: Column) -> bool:
        """True only if every value of both columns is finite and at most `LARGEST` in size."""
        return sums.total_size(one.f64, other.f64, self.n) <= LARGEST

    def read_numbers(self, source: Source, column: Column, allowed: Range) -> None:
        source.numbers(column, self.start, self.n, False)
        self.check(column, source, allowed)

    def check(self, column: Column, source: Source, allowed: Range) -> None:
        """Reject the rows whose number is out of range."""
        low, high = allowed[0], allowed[1]
        x = column.f64
        if not self.passes(column, low, high):
            for i in range(self.n):
                if not low <= x[i] <= high:
                    self.reject(i, source, allowed[2])

    def remove(self, block: Block) -> int:
        """Close up the block over the rows that are out, and return how many items remain.

        Where a row is several items wide it goes only if all of them are out. Otherwise those
        items stay, zeroed and flagged absent, so that rows keep their width.
        """
        marks, width = self.marks.i64, block.width
        if block.absent is not None:
            absent, n, any_out = block.absent.i64, self.n, self.marked > 0
            for i in range(n):
                absent[i] = any_out and marks[i] != 0
        if self.marked == 0:
            return self.n
        kept = 0
        if width == 1:
            for row in range(self.n):
                out = marks[row]
                marks[kept] = row
                kept += out == 0
        else:
            for row in range(self.n // width):
                start = row * width
                out = 0
                for i in range(start, start + width):
                    out += marks[i] != 0
                for i in range(width):
                    marks[kept + i] = start + i
                kept += width if out < width else 0
        block.gather(block, self.marks, kept)
        if block.absent is not None:
            self._zero_absent(block, kept)
        return kept

    def _zero_absent(self, block: Block, n: int) -> None:
        column = block.first
        while column is not None:
            fixed = column is block.absent or (column is block.w and not block.weighted)
            if not (column.shared or fixed):
                for i in range(n):
                    if block.absent.i64[i]:
                        column.i64[i] = 0
            column = column.next
        # An absent item got no code if its key was new, so all items of a row take the highest
        # code.
        if block.key is not None:
            keys = block.key.i64
            for row in range(n // block.width):
                code = keys[row * block.width]
                for i in range(block.width):
                    code = max(code, keys[row * block.width + i])
                for i in range(block.width):
                    keys[row * block.width + i] = code
