"""What every summary can do, and the set that holds one accumulator's summaries."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from streameval import intrinsics, native
from streameval.kernels import sums
from streameval.rows import codec
from streameval.rows.block import Block
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.recode import Recode

INF = float("inf")
NO_PARTS: list[Summary] = []
# A set's cells start with the number of rows of weight 1, the number of other rows, and a total
# of those others' weights. So a row without a weight changes just one of them.
OWN_CELLS = 4
DOES_NOT_FIT = "a summary does not fit the rows' weight"


def add(cells: native.F64, at: int, x: float) -> None:
    """Add x to the total at `at`, keeping the rounding error in the next cell."""
    old = cells[at]
    new = cells[at] = old + x
    if math.fabs(new) < INF:
        back = new - old
        cells[at + 1] += (old - (new - back)) + (x - back)


def add_cells(cells: native.F64, at: int, other: native.F64, source: int) -> None:
    add(cells, at, other[source])
    cells[at + 1] += other[source + 1]


def add_each(cells: native.F64, rows: native.I64, terms: native.F64, n: int) -> None:
    """Add each of n terms to the total that starts at its own place in `rows`."""
    for i in range(n):
        add(cells, rows[i], terms[i])


def count_each(cells: native.F64, rows: native.I64, w: native.F64, weighted: bool, n: int) -> None:
    """Count each of n rows in the `OWN_CELLS` that start at its own place in `rows`."""
    if weighted:
        for i in range(n):
            cells[rows[i] + (w[i] != 1.0)] += 1.0
            add(cells, rows[i] + 2, w[i] if w[i] != 1.0 else 0.0)
    else:
        for i in range(n):
            cells[rows[i]] += 1.0


def scale_cells(cells: native.F64, n: int, factor: float) -> None:
    for i in range(n):
        cells[i] = cells[i] * factor if factor > 0.0 else 0.0


def total(x: native.F64, start: int, n: int) -> float:
    items = intrinsics.after(x, start)
    return sums.total(items, n)


def dot(x: native.F64, w: native.F64, start: int, n: int) -> float:
    """The sum of x[i] * w[start + i]. An infinite x counts for nothing where w is 0."""
    weights = intrinsics.after(w, start)
    return sums.dot(x, weights, n)


def add_weights(cells: native.F64, block: Block, start: int, stop: int) -> None:
    if not block.weighted or stop - start == 1:
        add(cells, 0, block.w.f64[start] if block.weighted else stop - start)
        return
    while start < stop:
        n = min(stop - start, block.room)
        add(cells, 0, total(block.w.f64, start, n))
        start += n


def close_to(value: float, weight: float) -> bool:
    """Whether a summary's own total of weights agrees with its set's."""
    return math.fabs(value - weight) <= 1e-6 * weight + 1e-250 or value == weight


class Summary:
    """A state that can fold rows, merge another like it, scale its weights and be saved.

    None of these may refuse: all checking is done before. Rows of weight 0 may be folded, and must
    count for nothing. `merge` treats the other summary's rows as the later ones.

    A plain summary sets its state in `clear` and names it in `SUMS`, each a pair of floats. One
    that `grows` must also be able to set aside, in advance, the memory for a `fold` or a `merge`.

    One of fixed size may also give its `span`, and `store` and `fetch` its state as that many
    cells. Its groups are then the rows of one array, in which zeros are the empty state.
    """

    SUMS: ClassVar[tuple[str, ...]] = ()

    def __init__(self, *args: Any) -> None:
        self.args = args
        self.next: Summary | None = None
        self.windowed = self.grows = False
        self.place = 0  # where its cells start among those of its set
        self.clear()

    def clear(self) -> None:
        raise NotImplementedError

    def fold(self, block: Block, start: int, stop: int) -> None:
        raise NotImplementedError

    def merge(self, other: Any, recode: Recode) -> None:
        raise NotImplementedError

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        """Allocate what `fold` will need for these rows, and change no value."""

    def reserve_for(self, other: Any, recode: Recode) -> None:
        """Allocate what `merge` will need for this summary, and change no value."""

    def drop_empty(self) -> None:
        """Give back the parts that were reserved for rows that did not come."""

    def scale(self, factor: float) -> None:
        raise NotImplementedError

    def span(self) -> int:
        """How many cells hold the whole state, or 0 if it cannot be held so."""
        return 0

    def store(self, cells: native.F64, at: int) -> None:
        """Write the state to `span` cells."""

    def fetch(self, cells: native.F64, at: int) -> None:
        """Become the state that `store` wrote."""

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        """Fold each row `start + i` into the state that is stored at `cells[rows[i]]`.

        n is at most `block.room`. This summary's own state is lost. A subclass overrides this only
        to be quicker.
        """
        for i in range(n):
            self.fetch(cells, rows[i])
            self.fold(block, start + i, start + i + 1)
            self.store(cells, rows[i])

    def fresh(self) -> Summary:
        return type(self)(*self.args)

    def lean(self) -> Summary:
        """An empty summary that merges with this one, for when there are many side by side.

        It may be slower, since it buffers fewer rows, but it is just as accurate.
        """
        return self.fresh()

    def unwindowed(self) -> Summary:
        """An empty summary of the kind that `covered` gives."""
        return self.fresh()

    def covered(self, clock: Clock, now: float) -> Summary:
        """This summary with each window replaced by what it now covers. Only to be read."""
        return self

    def expire(self, clock: Clock, now: float) -> bool:
        """Drop what no later reading can cover, and say whether that was everything."""
        return False

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        """Add the codes of the groups held here, and say whether any row is held.

        With a clock, what `expire` would drop does not count.
        """
        return True

    def rows(self) -> int:
        return 0

    def total_weight(self) -> float:
        return 0.0

    def cells(self) -> int:
        """Roughly how many numbers the state holds."""
        return 2

    def dump(self) -> Any:
        data = {}
        for name in self.SUMS:
            data[name] = codec.write_sum(getattr(self, name))
        return data

    def load(self, data: Any, context: Context) -> None:
        for name in self.SUMS:
            setattr(self, name, codec.read_sum(data, name))

    def fits(self, weight: float) -> bool:
        """Whether a loaded state could have come from rows of this total weight."""
        return True


class SummarySet(Summary):
    """The summaries of one metric or suite, with the count and weight of their rows."""

    def __init__(self, parts: list[Summary]) -> None:
        self.next = None
        self.first: Summary | None = None
        self.grower: Summary | None = None  # the part that grows, if just one does
        self.windowed = self.grows = False
        self.n = 0
        self.weight = [0.0, 0.0]
        self.weighted = False  # whether any row has had a weight other than 1
        self._hold(parts)

    def _hold(self, parts: list[Summary]) -> None:
        for part in reversed(parts):
            part.next, self.first = self.first, part
            self._note_growth(part)

    def _note_growth(self, part: Summary) -> None:
        if part.grows:
            self.grower, self.grows = None if self.grows else part, True

    def part(self, index: int) -> Any:
        part = self.first
        while index and part is not None:
            part, index = part.next, index - 1
        return part

    def parts(self) -> list[Summary]:
        parts = []
        part = self.first
        while part is not None:
            parts.append(part)
            part = part.next
        return parts

    def fresh(self) -> Summary:
        summaries = SummarySet(NO_PARTS)
        last: Summary | None = None
        part = self.first
        while part is not None:
            copy = part.fresh()
            summaries._note_growth(copy)
            if last is None:
                summaries.first = copy
            else:
                last.next = copy
            part, last = part.next, copy
        return summaries

    def lean(self) -> Summary:
        return SummarySet([part.lean() for part in self.parts()])

    def select(self, other: SummarySet, slots: tuple[int, ...], recode: Recode) -> None:
        """Merge the given parts of a larger set."""
        self._merge_counts(other)
        for index in range(len(slots)):
            self.part(index).merge(other.part(slots[index]), recode)

    def _merge_counts(self, other: SummarySet) -> None:
        self.n += other.n
        self.weighted |= other.weighted
        add_cells(self.weight, 0, other.weight, 0)

    def clear(self) -> None:
        self.n, self.weighted = 0, False
        self.weight = [0.0, 0.0]
        part = self.first
        while part is not None:
            part.clear()
            part = part.next

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        part = self.first
        while part is not None:
            if part.grows:
                part.reserve(block, start, stop, weighted)
            part = part.next

    def reserve_for(self, other: Any, recode: Recode) -> None:
        summaries: SummarySet = other
        mine, theirs = self.first, summaries.first
        while mine is not None and theirs is not None:
            mine.reserve_for(theirs, recode)
            mine, theirs = mine.next, theirs.next

    def fold(self, block: Block, start: int, stop: int) -> None:
        # A single row comes with no `reserve`, and running out of memory must still change nothing.
        # Each part allocates before it changes, so if only one part grows it can simply go first.
        # If several grow, they all reserve here.
        if self.grower is not None:
            self.grower.fold(block, start, stop)
        elif self.grows and block.capacity == 1:
            self.reserve(block, start, stop, block.weighted)
        part = self.first
        while part is not None:
            if part is not self.grower:
                part.fold(block, start, stop)
            # Break before the end of the list, since assigning None to `part` costs as much as a
            # fold.
            if part.next is None:
                break
            part = part.next
        self.count(block, start, stop)

    def count(self, block: Block, start: int, stop: int) -> None:
        self.n += stop - start
        if not (block.weighted or self.weighted):
            self.weight[0] += stop - start  # whole numbers add up exactly
        else:
            add_weights(self.weight, block, start, stop)
            while start < stop and not self.weighted:
                self.weighted, start = block.w.f64[start] != 1.0, start + 1

    def merge(self, other: Any, recode: Recode) -> None:
        summaries: SummarySet = other
        self._merge_counts(summaries)
        mine, theirs = self.first, summaries.first
        while mine is not None and theirs is not None:
            mine.merge(theirs, recode)
            mine, theirs = mine.next, theirs.next

    def scale(self, factor: float) -> None:
        scale_cells(self.weight, 2, factor)
        self.weighted |= factor != 1.0
        for part in self.parts():
            part.scale(factor)

    def span(self) -> int:
        span = OWN_CELLS
        for part in self.parts():
            if not part.span():
                return 0
            span += part.span()
        return span if type(self) is SummarySet else 0

    def store(self, cells: native.F64, at: int) -> None:
        cells[at] = 0.0 if self.weighted else 1.0 * self.n
        cells[at + 1] = self.n - cells[at]
        cells[at + 2] = self.weight[0] if self.weighted else 0.0
        cells[at + 3] = self.weight[1] if self.weighted else 0.0
        part = self.first
        while part is not None:
            part.store(cells, at + part.place)
            part = part.next

    def fetch(self, cells: native.F64, at: int) -> None:
        rows = cells[at] + cells[at + 1]
        self.n, self.weighted = int(rows), cells[at + 1] > 0.0
        self.weight[0], self.weight[1] = cells[at + 2], cells[at + 3]
        add(self.weight, 0, cells[at])
        part = self.first
        while part is not None:
            part.fetch(cells, at + part.place)
            part = part.next

    def cursor(self) -> SummarySet:
        """An empty copy whose parts know their `place`, for `store`, `fetch` and `scatter`."""
        cursor: Any = self.fresh()
        at = OWN_CELLS
        for part in cursor.parts():
            part.place, at = at, at + part.span()
        summaries: SummarySet = cursor
        return summaries

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        count_each(cells, rows, intrinsics.after(block.w.f64, start), block.weighted, n)
        part = self.first
        while part is not None:
            part.scatter(block, start, n, intrinsics.after(cells, part.place), rows)
            if part.next is None:
                break
            part = part.next

    def rows(self) -> int:
        return self.n

    def total_weight(self) -> float:
        return self.weight[0] + self.weight[1]

    def cells(self) -> int:
        count = 0
        for part in self.parts():
            count += part.cells()
        return count

    def dump(self) -> Any:
        parts = [part.dump() for part in self.parts()]
        weight = codec.write_sum(self.weight)
        return {"n": self.n, "weighted": self.weighted, "weight": weight, "parts": parts}

    def load(self, data: Any, context: Context) -> None:
        self.weight = codec.read_sum(data, "weight")
        self.n, self.weighted = codec.field(data, "n", int), codec.field(data, "weighted", bool)
        possible = self._counts_agree() and self.n <= context.counted
        codec.require(possible, "the row counts do not agree")
        saved = codec.field(data, "parts", list)
        codec.require(len(saved) == len(self.parts()), "a summary is missing")
        for index in range(len(saved)):
            part = self.part(index)
            part.load(saved[index], context)
            codec.require(self.n > 0 or part.dump() == part.fresh().dump(), DOES_NOT_FIT)
        codec.require(self.fits(self.total_weight()), DOES_NOT_FIT)

    def _counts_agree(self) -> bool:
        weight = self.total_weight()
        return 0.0 <= weight < INF and ((self.n > 0 and self.weighted) or weight == self.n)

    def fits(self, weight: float) -> bool:
        part, fits = self.first, self._counts_agree()
        while fits and part is not None:
            fits, part = part.fits(weight), part.next
        return fits
