"""Means, variances and covariance that keep their digits at any offset and in any split."""

from __future__ import annotations

import math
from typing import Any

from streameval import native
from streameval.rows import codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary


def deviations(
    x: native.F64, at: int, w: native.F64, start: int, n: int, centre: float, out: native.F64
) -> None:
    """The weighted totals of x - centre and of its square."""
    firsts = [0.0] * 8
    seconds = [0.0] * 8
    whole = n - n % 8
    for i in range(0, whole, 8):
        for lane in range(8):
            firsts[lane] += (x[at + i + lane] - centre) * w[start + i + lane]
    for i in range(0, whole, 8):  # one loop for both would vectorise badly
        for lane in range(8):
            gap = x[at + i + lane] - centre
            seconds[lane] += gap * w[start + i + lane] * gap
    first = second = 0.0
    for i in range(whole, n):
        gap = x[at + i] - centre
        first += gap * w[start + i]
        second += gap * w[start + i] * gap
    for lane in range(8):
        first, second = first + firsts[lane], second + seconds[lane]
    out[0], out[1] = first, second


def add_lighter(cells: native.F64, at: int, x: float) -> None:
    """As `summary.add` in half the steps, for a finite x that is seldom larger than the total."""
    total = cells[at] + x
    cells[at], cells[at + 1] = total, cells[at + 1] + (x - (total - cells[at]))


class Moments(Summary):
    """Total weight, mean and total squared deviation of "y", "p" or the residual "e"."""

    SUMS = ("weight", "mean", "squares")

    def clear(self) -> None:
        self.weight = [0.0, 0.0]
        self.mean = [0.0, 0.0]
        self.squares = [0.0, 0.0]
        self.of_truth, self.of_residual = self.args[0] == "y", self.args[0] == "e"
        # Of the rows last absorbed: their mean is centre + offset, it lies `gap` above the mean
        # of those before, and gap squared counts with weight `pull`.
        self.centre = self.offset = self.gap = self.pull = self.last_weight = 0.0

    def spread(self) -> float:
        """The total squared deviation from the mean."""
        return self.squares[0] + self.squares[1]

    def fold(self, block: Block, start: int, stop: int) -> None:
        while start < stop:
            n = min(stop - start, block.room)
            self.fold_piece(block, start, n)
            start += n

    def fold_piece(self, block: Block, start: int, n: int) -> None:
        w = block.w.f64
        x = block.y.f64 if self.of_truth else block.p.f64
        at = start
        if self.of_residual:
            y, p = block.y.f64, block.p.f64
            x, at = block.more_work.f64, 0
            for i in range(n):
                x[i] = y[start + i] - p[start + i]
        if n == 1:
            self.absorb(w[start], x[at], 0.0, 0.0)
            return
        weight = summary.total(w, start, n) if block.weighted else n
        if weight <= 0.0:
            self.absorb(0.0, 0.0, 0.0, 0.0)
            return
        first = 0
        while first < n - 1 and w[start + first] == 0.0:
            first += 1
        # Starting from a value that occurs makes the deviations of a constant exactly zero.
        centre = x[at + first]
        sums = [0.0, 0.0]
        sample, rounds = min(n - first, 64), 0
        deviations(x, at + first, w, start + first, sample, centre, sums)
        centre += sums[0] / summary.total(w, start + first, sample)
        while True:
            deviations(x, at, w, start, n, centre, sums)
            offset = sums[0] / weight
            # A centre far from the mean cancels digits. Each round brings it some 15 closer.
            if not sums[0] * offset > 0.25 * sums[1] or rounds == 30 or centre + offset == centre:
                break
            centre, rounds = centre + offset, rounds + 1
        self.absorb(weight, centre, offset, max(sums[1] - sums[0] * offset, 0.0))

    def absorb(self, weight: float, centre: float, offset: float, squares: float) -> None:
        """Chan's formula, with the mean held as two floats."""
        self.centre, self.offset, self.last_weight = centre, offset, weight
        self.gap = self.pull = 0.0
        if weight <= 0.0:
            return
        before = self.weight[0] + self.weight[1]
        summary.add(self.weight, 0, weight)
        step = 0.0
        if before > 0.0:
            self.gap = (centre - self.mean[0]) + (offset - self.mean[1])
            share = min(weight, before) / (weight + before)
            self.pull = max(weight, before) * share
            step = self.gap * share
        summary.add(self.squares, 0, squares + self.gap * self.gap * self.pull)
        # Step from the heavier side's mean: the short step is the one that rounds least.
        if weight > before:
            self.mean[0], self.mean[1], step = centre, offset, -step
        step, self.mean[1] = step + self.mean[1], 0.0
        summary.add(self.mean, 0, step)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Moments = other
        self.absorb(theirs.weight[0], theirs.mean[0], theirs.mean[1], theirs.squares[0])
        self.weight[1] += theirs.weight[1]
        self.squares[1] += theirs.squares[1]

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.weight, 2, factor)
        summary.scale_cells(self.squares, 2, factor)

    def span(self) -> int:
        return 6 if type(self) is Moments else 0

    def store(self, cells: native.F64, at: int) -> None:
        for i in range(2):
            cells[at + i], cells[at + 2 + i] = self.weight[i], self.mean[i]
            cells[at + 4 + i] = self.squares[i]

    def fetch(self, cells: native.F64, at: int) -> None:
        for i in range(2):
            self.weight[i], self.mean[i] = cells[at + i], cells[at + 2 + i]
            self.squares[i] = cells[at + 4 + i]

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        """`absorb` for a row that is lighter than its group, without moving the cells."""
        y, p, w = block.y.f64, block.p.f64, block.w.f64
        of_truth, of_residual = self.of_truth, self.of_residual
        for i in range(n):
            row, at = start + i, rows[i]
            x = y[row] if of_truth else y[row] - p[row] if of_residual else p[row]
            weight, before = w[row], cells[at] + cells[at + 1]
            if 0.0 < weight <= before < 1e80:  # then no total can overflow
                gap = (x - cells[at + 2]) - cells[at + 3]
                step = gap * (weight / (weight + before))
                add_lighter(cells, at, weight)
                add_lighter(cells, at + 4, gap * step * before)
                cells[at + 3] += step
                mean = cells[at + 2] + cells[at + 3]
                cells[at + 2], cells[at + 3] = mean, cells[at + 3] - (mean - cells[at + 2])
            else:
                self.fetch(cells, at)
                self.absorb(weight, x, 0.0, 0.0)
                self.store(cells, at)

    def fits(self, weight: float) -> bool:
        sane = self.spread() >= 0.0 and math.fabs(self.mean[0]) + math.fabs(self.mean[1]) < 1e101
        return sane and summary.close_to(self.weight[0] + self.weight[1], weight)


class CoMoments(Summary):
    """The moments of truth and prediction, and the total product of their deviations."""

    SUMS = ("products",)

    def clear(self) -> None:
        self.y, self.p = Moments("y"), Moments("p")
        self.products = [0.0, 0.0]

    def fold(self, block: Block, start: int, stop: int) -> None:
        y, p, work = block.y.f64, block.p.f64, block.work.f64
        while start < stop:
            n = min(stop - start, block.room)
            self.y.fold_piece(block, start, n)
            self.p.fold_piece(block, start, n)
            y_centre, p_centre = self.y.centre, self.p.centre
            for i in range(n):
                work[i] = (y[start + i] - y_centre) * (p[start + i] - p_centre)
            within = summary.dot(work, block.w.f64, start, n)
            self._add(within - self.y.last_weight * self.y.offset * self.p.offset)
            start += n

    def _add(self, within: float) -> None:
        summary.add(self.products, 0, within + self.y.gap * self.p.gap * self.y.pull)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: CoMoments = other
        self.y.merge(theirs.y, recode)
        self.p.merge(theirs.p, recode)
        self._add(theirs.products[0])
        self.products[1] += theirs.products[1]

    def scale(self, factor: float) -> None:
        self.y.scale(factor)
        self.p.scale(factor)
        summary.scale_cells(self.products, 2, factor)

    def span(self) -> int:
        return 14 if type(self) is CoMoments else 0

    def store(self, cells: native.F64, at: int) -> None:
        self.y.store(cells, at)
        self.p.store(cells, at + 6)
        cells[at + 12], cells[at + 13] = self.products[0], self.products[1]

    def fetch(self, cells: native.F64, at: int) -> None:
        self.y.fetch(cells, at)
        self.p.fetch(cells, at + 6)
        self.products[0], self.products[1] = cells[at + 12], cells[at + 13]

    def dump(self) -> Any:
        return {**Summary.dump(self), "y": self.y.dump(), "p": self.p.dump()}

    def load(self, data: Any, context: Context) -> None:
        Summary.load(self, data, context)
        self.y.load(codec.field(data, "y", dict), context)
        self.p.load(codec.field(data, "p", dict), context)

    def fits(self, weight: float) -> bool:
        return self.y.fits(weight) and self.p.fits(weight)
