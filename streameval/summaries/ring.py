"""The last N rows, summarised without ever subtracting."""

from __future__ import annotations

from typing import Any

from streameval.rows import block_codec, codec
from streameval.rows import recode as recoding
from streameval.rows.block import Block
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary

CHUNK = 16


class Ring(Summary):
    """Keeps the rows in a ring, and summarises them when read.

    The rows before the write position are this lap's, and the rest are the last lap's. The ring is
    cut into chunks. Reading keeps a running summary of this lap's whole chunks in `head`, and a
    stack of summaries from each of the last lap's chunks to its end in `tails`. Their merge,
    `others`, covers every chunk but the one being written, so a reading adds only that chunk.

    `args` are the inner summary, the number of rows, whether a row is several columns wide, and
    whether it has wide fields.
    """

    def clear(self) -> None:
        self.inner: Summary = self.args[0]
        self.windowed = self.grows = True
        none: Any = None
        self.block: Block = none
        self.result: Summary = none
        self.capacity = self.position = self.held = 0
        self._new_lap()

    def _new_lap(self) -> None:
        self.head: Summary | None = None
        self.tails: list[Summary] | None = None
        self.others: Summary | None = None
        self.chunk = self.folded = 0

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1 and not self.grows and self.position + 1 < self.held:
            self.block.copy_rows(self.position, block, start, 1)
            self.position += 1
        else:
            self._write(block, start, stop)

    def _write(self, block: Block, start: int, stop: int) -> None:
        if self.block is None:
            self.capacity = self.args[1] * block.width
        surplus = stop - start - self.capacity
        if surplus > 0:
            self._skip(block, surplus)
            start += surplus
        while start < stop:
            n = min(stop - start, self.capacity - self.position)
            if self.block is None or self.position + n > self.block.capacity:
                self._grow(block, self.position + n)
            self.block.copy_rows(self.position, block, start, n)
            self.position, start = self.position + n, start + n
            self.held = max(self.held, self.position)
            if self.position == self.capacity:
                self.position = 0
                self._new_lap()

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self.capacity = self.args[1] * block.width
        size = min(self.capacity, self.held + stop - start)
        if self.block is None or size > self.block.capacity:
            self._grow(block, size)
        self.block.widen(block)

    def _skip(self, like: Block, n: int) -> None:
        """Pass over n items, when a whole ring of others is about to follow."""
        if self.block is None or self.block.capacity < self.capacity:
            self._grow(like, self.capacity)
        self.position = (self.position + n) % self.capacity
        self._new_lap()

    def _grow(self, like: Block, size: int) -> None:
        larger = Block(like.layout, min(self.capacity, max(2 * size, 16)))
        larger.width = like.width
        if self.held:
            larger.copy_rows(0, self.block, 0, self.held)
        self.block = larger
        self.grows = larger.capacity < self.capacity or self.args[3]

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Ring = other
        if theirs.held == 0:
            return
        rows = theirs.block
        if recode.keys is not None or recode.seconds:
            rows = Block(rows.layout, theirs.held)
            rows.width = theirs.block.width
            rows.copy_rows(0, theirs.block, 0, theirs.held)
            for i in range(theirs.held):
                if rows.key is not None:
                    rows.key.i64[i] = recode.key(rows.key.i64[i])
                if rows.t is not None:
                    rows.t.f64[i] = recode.time(rows.t.f64[i])
                if rows.pane is not None:
                    rows.pane.i64[i] = recode.pane(rows.pane.i64[i])
        # Write each row at the position that it has in their ring, so that a copy sums in the same
        # order and gives the same bits.
        if theirs.position < theirs.held:
            self.capacity = theirs.capacity
            self._skip(rows, theirs.position)
        self.fold(rows, theirs.position, theirs.held)
        self.fold(rows, 0, theirs.position)

    def scale(self, factor: float) -> None:
        for i in range(self.held):
            self.block.w.f64[i] *= factor
            self.block.weighted = True
        self._new_lap()

    def unwindowed(self) -> Summary:
        return self.inner.unwindowed()

    def _choose_chunk(self) -> None:
        """Give a chunk as many rows as a summary has cells.

        The summaries in `tails` then take no more memory than the ring.
        """
        cells = 0
        if self.inner.grows:
            self.result.clear()
            self.result.fold(self.block, 0, self.held)
            cells = self.result.cells()
        self.chunk = max(CHUNK, cells // self.block.width) * self.block.width

    def _take_tail(self, start: int) -> Summary:
        """Take the summary of the rows from `start`, where a chunk begins, off the stack."""
        if self.tails is None:
            self.tails = []
        tails, last = self.tails, (self.capacity - 1) // self.chunk
        wanted = last - start // self.chunk + 1
        if len(tails) > wanted:
            del tails[wanted:]
        while len(tails) < wanted:
            first = (last - len(tails)) * self.chunk
            tail = self.inner.fresh()
            tail.fold(self.block, first, min(first + self.chunk, self.capacity))
            if tails:
                tail.merge(tails[len(tails) - 1], recoding.SAME)
            tails.append(tail)
        return tails.pop()

    def _merge_others(self) -> Summary:
        """Bring `head` up to the chunk that is being written, and summarise all other chunks."""
        while self.folded + self.chunk <= self.position:
            if self.head is None:
                self.head = self.inner.fresh()
            self.head.fold(self.block, self.folded, self.folded + self.chunk)
            self.folded += self.chunk
        head = self.inner if self.head is None else self.head  # `inner` is always empty
        if self.folded + self.chunk >= self.held:
            return head
        others = self._take_tail(self.folded + self.chunk)
        others.merge(head, recoding.SAME)
        return others

    def covered(self, clock: Clock, now: float) -> Summary:
        if self.held == 0:
            return self.unwindowed()
        if self.result is None:
            self.result = self.inner.fresh()
        if self.chunk == 0:
            self._choose_chunk()
        if self.others is None or self.folded + self.chunk <= self.position:
            self.others = None
            self.others = self._merge_others()
        result, stop = self.result, min(self.folded + self.chunk, self.held)
        result.clear()
        # The chunk holds both the oldest rows and the newest. Only an inner window or decay needs
        # them in their order.
        if self.inner.windowed and self.position < stop:
            result.fold(self.block, self.position, stop)
            stop = self.position
        result.merge(self.others, recoding.SAME)
        if self.folded < stop:
            result.fold(self.block, self.folded, stop)
        return result.covered(clock, now) if self.inner.windowed else result

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        if live is not None:  # every row that is held needs its key, whatever its age
            for i in range(self.held):
                live.add(self.block.key.i64[i])
        if clock is None or self.held == 0 or not self.inner.windowed:
            return self.held > 0
        return self._whole().mark_keys(None, clock, now)

    def _whole(self) -> Summary:
        whole = self.inner.fresh()
        whole.fold(self.block, 0, self.held)
        return whole

    def rows(self) -> int:
        return self.held // self.block.width if self.held else 0

    def total_weight(self) -> float:
        return summary.total(self.block.w.f64, 0, self.held) if self.held else 0.0

    def expire(self, clock: Clock, now: float) -> bool:
        if self.held == 0 or not self.inner.windowed:
            return self.held == 0
        return self._whole().expire(clock, now)

    def cells(self) -> int:
        return 4 * self.held

    def dump(self) -> Any:
        rows = block_codec.dump_rows(self.block, self.held) if self.held else {}
        return {"held": self.held, "position": self.position, "rows": rows}

    def load(self, data: Any, context: Context) -> None:
        held, position = codec.field(data, "held", int), codec.field(data, "position", int)
        width = max(1, context.width) if self.args[2] else 1
        capacity = self.args[1] * width
        placed = position < held == capacity or position == held < capacity
        codec.require(placed and position % width == held % width == 0, "a window is inconsistent")
        if held:
            self.block = block_codec.load_rows(
                codec.field(data, "rows", dict), held, width, context, context.schema.fields
            )
            self.capacity, self.position, self.held = capacity, position, held
            self.grows = held < capacity or self.args[3]
