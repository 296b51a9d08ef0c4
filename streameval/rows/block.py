"""A block: checked rows held as columns of 8-byte items."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native

CAPACITY = 32768  # rows that one call can check whole before it counts any
STEP = 4096  # rows a block when there are more: their columns stay in the nearest caches
VECTOR_FROM = 48  # NumPy's log and exp repay the cost of calling them from this many items

_layouts: dict[tuple[frozenset[str], int], Layout] = {}


class Column:
    """One column. It points at its own array, or borrows another's memory to avoid a copy."""

    def __init__(self, capacity: int) -> None:
        self.array = np.zeros(capacity)
        self.next: Column | None = None
        self.borrow(self.array, 0)

    def own(self) -> None:
        """Point at the column's own array. Only then may it be written."""
        if self.lender is not self.array:
            self.borrow(self.array, 0)

    def borrow(self, array: native.Array, start: int) -> None:
        self.lender = array
        self.f64 = native.f64(array, start)
        self.i64 = native.i64(array, start)

    def log(self, n: int) -> None:
        """Replace the first n items, all positive, by their logarithms."""
        if n >= VECTOR_FROM:
            self._apply(np.log, n)
            return
        for i in range(n):
            self.f64[i] = math.log(self.f64[i])

    def log1p(self, n: int) -> None:
        """Likewise log(1 + x), for items above -1."""
        if n >= VECTOR_FROM:
            self._apply(np.log1p, n)
            return
        for i in range(n):
            self.f64[i] = math.log1p(self.f64[i])

    def exp(self, n: int) -> None:
        """Likewise exp(x), for items too small to overflow."""
        if n >= VECTOR_FROM:
            self._apply(np.exp, n)
            return
        for i in range(n):
            self.f64[i] = math.exp(self.f64[i])

    def expm1(self, n: int) -> None:
        """Likewise exp(x) - 1."""
        if n >= VECTOR_FROM:
            self._apply(np.expm1, n)
            return
        for i in range(n):
            self.f64[i] = math.expm1(self.f64[i])

    def _apply(self, function: Any, n: int) -> None:
        items = self.array[:n]
        # The caller's np.seterr must not turn a harmless underflow into an error mid-commit.
        try:
            function(items, items)
        except (FloatingPointError, RuntimeWarning):
            return


class Layout:
    """Which columns a block has, with the spare blocks of that kind for reuse."""

    def __init__(self, needs: frozenset[str], losses: int) -> None:
        self.names = tuple(sorted(needs - {"matrix"} | {"w"}))
        self.losses = losses
        self.spare: Block | None = None

    def take(self, rows: int) -> Block:
        block = self.spare
        if block is None or block.capacity < rows:
            return Block(self, max(rows, CAPACITY))
        self.spare, block.next = block.next, None  # no call in between, so threads cannot clash
        return block

    def give(self, block: Block) -> None:
        """Take a block back, letting go of whatever it borrowed."""
        column = block.first
        while column is not None:
            column.own()
            column = column.next
        for column in block.extras:
            column.own()
        block.matrix = None
        if block.capacity == CAPACITY:
            block.next, self.spare = self.spare, block


def layout_of(needs: frozenset[str], losses: int) -> Layout:
    """The one shared layout with these columns."""
    layout = _layouts.get((needs, losses))
    return _layouts.setdefault((needs, losses), Layout(needs, losses)) if layout is None else layout


class Block:
    """Rows as columns. Only those in the layout exist.

    y, p: truth and prediction as numbers.   w: weights, all 1 unless `weighted`.
    truth, guess: class codes.               side, called: 1 for the positive class, else 0.
    chance: the probability given to the true class, or its logarithm for logits.
    square: the squared distance from the probabilities to the one-hot truth.
    confidence, hit: a stated probability, and 1 if that event came true.
    rank: how many classes outscore the true one.
    matrix: (rows, classes) probabilities by class code, or odds for logits.
    t, pane: time and its pane.   key: group code.   ticket: the row's random bits.
    absent: with `width` items a row, 1 for an item that is left out.
    """

    def __init__(self, layout: Layout, capacity: int) -> None:
        self.layout = layout
        self.next: Block | None = None
        self.capacity = capacity
        self.columns = {name: Column(capacity) for name in layout.names}
        get: Any = self.columns.get
        self.y: Column = get("y")
        self.p: Column = get("p")
        self.w: Column = get("w")
        self.truth: Column = get("truth")
        self.guess: Column = get("guess")
        self.side: Column = get("side")
        self.called: Column = get("called")
        self.chance: Column = get("chance")
        self.square: Column = get("square")
        self.confidence: Column = get("confidence")
        self.hit: Column = get("hit")
        self.rank: Column = get("rank")
        self.t: Column = get("t")
        self.pane: Column = get("pane")
        self.key: Column = get("key")
        self.ticket: Column = get("ticket")
        self.absent: Column = get("absent")
        self.losses = [Column(capacity) for _ in range(layout.losses)]
        for i in range(layout.losses):
            self.columns[f"loss{i}"] = self.losses[i]
        self.first: Column | None = None
        self._chain()
        self.matrix: Any = None
        self.width = 1
        self.weighted = False
        self.ones: Any = None
        self.room = min(capacity, STEP)
        self.work = Column(self.room)
        self.more_work = Column(self.room)
        self.extras: list[Column] = []

    def _chain(self) -> None:
        for column in self.columns.values():
            column.next = self.first
            self.first = column

    def extra(self, index: int) -> Column:
        """A full-length scratch column for whoever is filling this block."""
        while len(self.extras) <= index:
            self.extras.append(Column(self.capacity))
        return self.extras[index]

    def unweight(self) -> None:
        if self.ones is None:
            # Not np.ones, which is Python code, where Ctrl-C could break into a commit.
            self.ones = np.empty(self.capacity)
            self.ones.fill(1.0)
        self.w.borrow(self.ones, 0)
        self.weighted = False

    def gather(self, source: Block, rows: Column, n: int) -> None:
        """Become the n listed rows of `source`, which may be this block if they ascend."""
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
        if source.matrix is not None:
            self.matrix = source.matrix[rows.array[:n].view(np.int64)]

    def copy_rows(self, at: int, source: Block, start: int, n: int) -> None:
        """Write n rows of `source` over this block's own, from row `at` on."""
        mine, theirs = self.first, source.first
        while mine is not None and theirs is not None:
            values, out = theirs.i64, mine.i64
            for i in range(n):
                out[at + i] = values[start + i]
            mine, theirs = mine.next, theirs.next
        self.weighted |= source.weighted
        if source.matrix is not None:
            classes = source.matrix.shape[1]
            if self.matrix is None or self.matrix.shape[1] < classes:
                wider = np.zeros((self.capacity, classes))
                if self.matrix is not None:
                    wider[:, : self.matrix.shape[1]] = self.matrix
                self.matrix = wider
            self.matrix[at : at + n, :classes] = source.matrix[start : start + n]
            self.matrix[at : at + n, classes:] = 0.0
