"""Means, variances and covariance that keep their digits at any offset and in any split."""

from __future__ import annotations

import math
from typing import Any

from streameval import intrinsics, kernels, native
from streameval.kernels import losses, sums
from streameval.rows import codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary

TERMS = {"y": kernels.TRUTH, "p": kernels.PREDICTION, "e": kernels.ERROR}


def weight_of(block: Block, start: int, n: int) -> float:
    return summary.total(block.w.f64, start, n) if block.weighted else n


def absorb(
    weights: native.F64,
    mean: native.F64,
    spread: native.F64,
    weight: float,
    centre: float,
    offset: float,
    squares: float,
) -> tuple[float, float]:
    """Merge more rows into a weight, mean and spread by Chan's formula. Returns `gap` and `pull`.

    The first three arguments are totals with their rounding errors. The new rows have this
    `weight`, the mean `centre + offset`, and the total squared deviation `squares`.
    """
    gap = pull = step = 0.0
    if weight <= 0.0:
        return gap, pull
    before = weights[0] + weights[1]
    summary.add(weights, 0, weight)
    if before > 0.0:
        gap = (centre - mean[0]) + (offset - mean[1])
        share = min(weight, before) / (weight + before)
        pull, step = max(weight, before) * share, gap * share
    summary.add(spread, 0, squares + gap * gap * pull)
    # Step from the heavier side's mean: the short step is the one that rounds least.
    if weight > before:
        mean[0], mean[1], step = centre, offset, -step
    step, mean[1] = step + mean[1], 0.0
    summary.add(mean, 0, step)
    return gap, pull


def add_lighter(cells: native.F64, at: int, x: float) -> None:
    """As `summary.add` in half the steps, for a finite x that is seldom larger than the total."""
    old = cells[at]
    total = cells[at] = old + x
    cells[at + 1] += x - (total - old)


def absorb_row(
    weights: native.F64, mean: native.F64, spread: native.F64, weight: float, x: float
) -> None:
    """As `absorb` for one value, with a shortcut if it weighs no more than the rows before it."""
    before, high, low = weights[0] + weights[1], mean[0], mean[1]
    if 0.0 < weight <= before < 1e80:
        gap = (x - high) - low
        step = gap * (weight / (weight + before))
        add_lighter(weights, 0, weight)
        add_lighter(spread, 0, gap * step * before)
        low += step
        moved = mean[0] = high + low
        mean[1] = low - (moved - high)
    else:
        absorb(weights, mean, spread, weight, x, 0.0, 0.0)


def absorb_each(cells: native.F64, rows: native.I64, x: native.F64, w: native.F64, n: int) -> None:
    """Add each of n values to the stored moments that start at its own place in `rows`."""
    for i in range(n):
        own = intrinsics.after(cells, rows[i])
        absorb_row(own, intrinsics.after(own, 2), intrinsics.after(own, 4), w[i], x[i])


class Moments(Summary):
    """Total weight, mean and total squared deviation of "y", "p" or the residual "e"."""

    SUMS = ("weight", "mean", "squares")

    def clear(self) -> None:
        self.weight = [0.0, 0.0]
        self.mean = [0.0, 0.0]
        self.squares = [0.0, 0.0]
        self.term = TERMS[self.args[0]]
        # For `CoMoments`: the last `absorb` brought rows whose mean was `gap` above the earlier
        # mean, and so added gap * gap * `pull` to `squares`.
        self.gap = self.pull = 0.0

    def spread(self) -> float:
        """The total squared deviation from the mean."""
        return self.squares[0] + self.squares[1]

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1:
            x = self.values(block, start, 1)[0]
            absorb_row(self.weight, self.mean, self.squares, block.w.f64[start], x)
        else:
            self._fold_many(block, start, stop)

    def _fold_many(self, block: Block, start: int, stop: int) -> None:
        while start < stop:
            n = min(stop - start, block.room)
            x, w = self.values(block, start, n), intrinsics.after(block.w.f64, start)
            results = [0.0] * 4
            sums.moments(x, w, n, weight_of(block, start, n), results)
            self.take(results)
            start += n

    def values(self, block: Block, start: int, n: int) -> native.F64:
        if self.term == kernels.TRUTH:
            return intrinsics.after(block.y.f64, start)
        p = intrinsics.after(block.p.f64, start)
        if self.term == kernels.PREDICTION:
            return p
        y, out = intrinsics.after(block.y.f64, start), block.more_work.f64
        losses.terms(self.term, 0.0, y, p, n, out, out)
        return out

    def take(self, results: native.F64) -> None:
        """Take in what `sums.moments` wrote."""
        weight, spread = results[kernels.WEIGHT], results[kernels.SPREAD]
        self.absorb(weight, results[kernels.CENTRE], results[kernels.OFFSET], spread)

    def absorb(self, weight: float, centre: float, offset: float, squares: float) -> None:
        self.gap, self.pull = absorb(
            self.weight, self.mean, self.squares, weight, centre, offset, squares
        )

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
        w = intrinsics.after(block.w.f64, start)
        absorb_each(cells, rows, self.values(block, start, n), w, n)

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
        while start < stop:
            n = min(stop - start, block.room)
            y, p = self.y.values(block, start, n), self.p.values(block, start, n)
            w = intrinsics.after(block.w.f64, start)
            if n == 1:
                self.y.absorb(w[0], y[0], 0.0, 0.0)
                self.p.absorb(w[0], p[0], 0.0, 0.0)
                self._add(0.0)
            else:
                results = [0.0] * 9
                sums.co_moments(y, p, w, n, weight_of(block, start, n), results)
                self.take(results)
            start += n

    def take(self, results: native.F64) -> None:
        """Take in what `sums.co_moments` wrote."""
        self.y.take(results)
        self.p.take(intrinsics.after(results, kernels.MOMENTS))
        self._add(results[2 * kernels.MOMENTS])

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
