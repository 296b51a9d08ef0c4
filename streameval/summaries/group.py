"""One group whose summary has no fixed size. It keeps its rows for as long as they are few."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.rows import block as blocks
from streameval.rows import fields as shared
from streameval.rows import recode as recoding
from streameval.rows.block import Block, Layout
from streameval.rows.clock import Clock
from streameval.rows.fields import Field
from streameval.rows.recode import Recode
from streameval.summaries.keyed import Panes
from streameval.summaries.summary import Summary

FEW = 64  # about as many rows as fit in the memory of a summary's objects
FEW_IN_A_PANE = 16
EARLIEST, LATEST = -(2**62), 2**62  # These bound every pane number.
NO_ROWS = np.empty(0, np.int64)


def layout_for(inner: Summary, fields: frozenset[Field]) -> Layout | None:
    """The layout of the rows that a small group of `inner` keeps, or None if it cannot."""
    panes: Any = inner
    timed = type(inner) is Panes and not panes.inner.windowed
    if shared.ABSENT in fields or (inner.windowed and not timed):
        return None
    for field in fields:
        if field.wide:
            return None
    return blocks.layout_of(fields - ({shared.T} if timed else {shared.T, shared.PANE}))


class Group(Summary):
    """The group's rows, one after another in `array`, or else their summary, `whole`.

    A few rows are far smaller than histograms, panes or counts for every class, and quicker to
    copy and save. A reading folds them into a summary that it then throws away.
    """

    def hold(self, inner: Summary, layout: Layout | None) -> None:
        """Start an empty group. A call to `__init__` would cost more than all of this."""
        none: Any = None
        self.inner, self.windowed, self.grows = inner, inner.windowed, True
        self.layout: Layout = none if layout is None else layout
        self.whole: Summary = inner.fresh() if layout is None else none
        self.array: native.Array = NO_ROWS
        self.stride = 0 if layout is None else len(layout.fields)
        # `held` counts the rows in `array`, and `expected` the further rows that have room
        # reserved.
        self.held = self.expected = 0
        self.limit = FEW
        if self.windowed and layout is not None:
            self.limit = max(FEW, int(FEW_IN_A_PANE * min(self._reach(), FEW)))

    def _reach(self) -> float:
        inner: Any = self.inner
        panes: Panes = inner
        reach: float = panes.reach
        return reach

    def _column(self, field: Field) -> native.I64:
        """A field's value in the first row. The next row's is `stride` items further on."""
        return native.i64(self.array, self.layout.fields.index(field))

    def append(self, block: Block, start: int, stop: int) -> None:
        self._resize(self.held + stop - start)
        cells, stride = native.i64(self.array, self.held * self.stride), self.stride
        for index in range(stride):
            values = block.column(self.layout.fields[index]).i64
            for i in range(stop - start):
                cells[i * stride + index] = values[start + i]
        self.held += stop - start

    def _resize(self, rows: int) -> None:
        if rows * self.stride > self.array.shape[0]:
            larger = np.empty(max(rows, self.held + self.held // 2 + 2) * self.stride, np.int64)
            cells, out = native.i64(self.array, 0), native.i64(larger, 0)
            for i in range(self.held * self.stride):
                out[i] = cells[i]
            self.array = larger

    def unpack(self, block: Block, at: int, recode: Recode) -> None:
        """Write the rows to a block of our layout, from row `at` on."""
        cells, stride = native.i64(self.array, 0), self.stride
        for index in range(stride):
            field: Field = self.layout.fields[index]
            out = block.column(field).i64
            for i in range(self.held):
                out[at + i] = cells[i * stride + index]
            if recode is not recoding.SAME and field.codebook in recode.arrays:
                codes = native.i64(recode.arrays[field.codebook], 0)
                for i in range(at, at + self.held):
                    out[i] = codes[out[i]]
        for i in range(at, at + self.held if self.windowed and recode.panes else at):
            block.pane.i64[i] = recode.pane(block.pane.i64[i])
        block.width, block.weighted = 1, False
        for i in range(at, at + self.held):
            block.weighted |= block.w.f64[i] != 1.0

    def unpacked(self, recode: Recode) -> Block:
        """The rows in a spare block, which the caller gives back to the layout."""
        block = self.layout.take(self.held)
        self.unpack(block, 0, recode)
        return block

    def opened(self) -> Summary:
        """The group's summary. Only to be read."""
        if self.whole is not None:
            return self.whole
        whole = self.inner.fresh()
        if self.held:
            block = self.unpacked(recoding.SAME)
            whole.fold(block, 0, self.held)
            self.layout.give(block)
        return whole

    def become(self, whole: Summary) -> None:
        self.whole, self.array, self.held, self.expected = whole, NO_ROWS, 0, 0

    def _outgrows(self, block: Block, start: int, stop: int) -> bool:
        """Whether the group should now turn its rows into a summary, given these new ones.

        It first drops the rows that have left the window, and raises `limit` for high class codes.
        """
        if self.windowed and self._reach() < LATEST:
            self._drop_before(self.newest_pane() - int(self._reach()))
        for index in range(self.stride):
            field: Field = self.layout.fields[index]
            codes = block.column(field).i64
            for i in range(start, stop if field.codebook else start):
                # A summary has counts for every class, so with many classes rows stay smaller for
                # longer.
                self.limit = max(self.limit, codes[i])
        return 4 * (self.held + stop - start) > 3 * self.limit

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        # After an earlier `reserve` in this commit the group must keep rows, since a summary made
        # now would have no room reserved for the earlier ones.
        full = self.held + stop - start > self.limit and not self.expected
        if self.whole is None and full and self._outgrows(block, start, stop):
            self.become(self.opened())
        if self.whole is not None:
            self.whole.reserve(block, start, stop, weighted)
        else:
            self._resize(self.held + self.expected + stop - start)
            self.expected += stop - start

    def fold(self, block: Block, start: int, stop: int) -> None:
        if self.whole is None and self.expected < stop - start:
            self.expected = 0
            self.reserve(block, start, stop, block.weighted)
        if self.whole is not None:
            self.whole.fold(block, start, stop)
        else:
            self.append(block, start, stop)
            self.expected -= stop - start

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Group = other
        if theirs.whole is not None:
            self.become(self.opened())
            self.whole.reserve_for(theirs.whole, recode)
        elif theirs.held:
            block = theirs.unpacked(recode)
            self.limit = max(self.limit, max(theirs.limit, theirs.held))
            self.reserve(block, 0, theirs.held, block.weighted)
            theirs.layout.give(block)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Group = other
        if theirs.whole is not None:
            self.become(self.opened())
            self.whole.merge(theirs.whole, recode)
        elif theirs.held:
            block = theirs.unpacked(recode)
            self.limit = max(self.limit, max(theirs.limit, theirs.held))
            self.fold(block, 0, theirs.held)
            theirs.layout.give(block)

    def drop_empty(self) -> None:
        self.expected = 0
        if self.whole is not None:
            self.whole.drop_empty()

    def _weights(self) -> native.F64:
        return native.f64(self.array, self.layout.fields.index(shared.W))

    def scale(self, factor: float) -> None:
        if self.whole is not None:
            self.whole.scale(factor)
        elif self.held:
            w = self._weights()
            for i in range(self.held):
                w[i * self.stride] *= factor

    def rows(self) -> int:
        return self.held if self.whole is None else self.whole.rows()

    def total_weight(self) -> float:
        if self.whole is not None:
            return self.whole.total_weight()
        w, weight = self._weights(), 0.0
        for i in range(self.held):
            weight += w[i * self.stride]
        return weight

    def cells(self) -> int:
        return self.held * self.stride if self.whole is None else self.whole.cells()

    def newest_pane(self) -> int:
        panes, newest = self._column(shared.PANE), EARLIEST
        for i in range(self.held):
            newest = max(newest, panes[i * self.stride])
        return newest

    def _drop_before(self, first: int) -> None:
        panes, cells, stride = self._column(shared.PANE), native.i64(self.array, 0), self.stride
        kept = 0
        for i in range(self.held):
            if panes[i * stride] >= first:
                for index in range(stride if kept < i else 0):
                    cells[kept * stride + index] = cells[i * stride + index]
                kept += 1
        self.held = kept

    def expire(self, clock: Clock, now: float) -> bool:
        if self.whole is not None:
            return self.whole.expire(clock, now)
        if self.windowed:
            self._drop_before(clock.first_pane(now))
        return self.windowed and self.held == 0

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        if self.whole is not None:
            return self.whole.mark_keys(live, clock, now)
        if clock is None or not self.windowed:
            return self.held > 0
        return self.held > 0 and self.newest_pane() >= clock.first_pane(now)
