"""Summaries that tally weights in one array, such as the TP, FP, FN and TN of each class."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, PRED_POSITIVE, TRUE_CODE
from streameval.kernels import sums as kernel
from streameval.rows import _cells, codec
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.fields import Field
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary

TP, FP, FN, TN = 0, 1, 2, 3
ZEROS = np.zeros


def code_limit(block: Block, field: Field, start: int, stop: int) -> int:
    """A number above each of these rows' class codes, and at most twice the highest."""
    truth, predicted, bits = _cells.i64(block, TRUE_CODE), block.column(field).i64, 0
    for i in range(start, stop):
        bits |= truth[i] | predicted[i]
    return bits + 1


class Tallies(Summary):
    """`size` compensated totals in one array, which grows on demand."""

    def clear(self) -> None:
        self.size = 0
        self.field = PRED_CODE  # where `fold` finds the predictions
        self._hold(ZEROS(16))

    def _hold(self, array: native.Array) -> None:
        self.array, self.sums = array, native.f64(array, 0)

    def make_room(self, size: int) -> None:
        if 2 * size > self.array.shape[0]:
            larger = ZEROS(max(2 * size, 2 * self.array.shape[0]))
            sums = native.f64(larger, 0)
            for i in range(self.array.shape[0]):
                sums[i] = self.sums[i]
            self._hold(larger)

    def extend(self, size: int) -> None:
        self.make_room(size)
        self.size = max(self.size, size)

    def add_pair(self, truth: int, pred_code: int, weight: float) -> None:
        raise NotImplementedError

    def add_pairs(
        self, block: Block, codes: native.I64, start: int, pred_code: native.I64, at: int, n: int
    ) -> None:
        for i in range(n):
            self.add_pair(codes[start + i], pred_code[at + i], block.w.f64[start + i])

    def fold_pairs(
        self, block: Block, pred_code: native.I64, at: int, codes: native.I64, start: int, n: int
    ) -> None:
        """Add n (truth, pred_code) pairs. Those of few classes go through a small table first."""
        w = block.w.f64
        bits = -1
        if n >= 128:
            bits = 0
            for i in range(n):
                bits |= codes[start + i] | pred_code[at + i]
        side = bits + 1
        cells = 2 * side * side  # two copies, so that neighbouring rows do not wait on one cell
        if side <= 0 or cells > min(4 * n, block.room):
            self.add_pairs(block, codes, start, pred_code, at, n)
            return
        table = block.more_work.f64
        for i in range(cells):
            table[i] = 0.0
        for i in range(n):
            table[(side * codes[start + i] + pred_code[at + i]) * 2 + (i & 1)] += w[start + i]
        for actual in range(side):
            for predicted in range(side):
                cell = 2 * (side * actual + predicted)
                if table[cell] + table[cell + 1] > 0.0:
                    self.add_pair(actual, predicted, table[cell] + table[cell + 1])

    def fold(self, block: Block, start: int, stop: int) -> None:
        truth, predicted = _cells.i64(block, TRUE_CODE), _cells.i64(block, self.field)
        if stop - start == 1:
            self.add_pair(truth[start], predicted[start], block.w.f64[start])
            start = stop
        while start < stop:
            n = min(stop - start, block.room)
            self.fold_pairs(block, predicted, start, truth, start, n)
            start += n

    def tally(self, index: int) -> float:
        return self.sums[2 * index] + self.sums[2 * index + 1] if index < self.size else 0.0

    def sum_of(self, first: int, step: int) -> float:
        """The total of every `step`-th tally from `first` on."""
        total = 0.0
        while first < self.size:
            total, first = total + self.tally(first), first + step
        return total

    def values(self) -> native.Array:
        values: native.Array = self.array[: 2 * self.size : 2] + self.array[1 : 2 * self.size : 2]
        return values

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Tallies = other
        self.extend(theirs.size)
        for i in range(theirs.size):
            summary.add_cells(self.sums, 2 * i, theirs.sums, 2 * i)

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.sums, 2 * self.size, factor)

    def cells(self) -> int:
        return 2 * self.size

    def most(self, context: Context) -> int:
        """The most tallies that a loaded state can have."""
        raise NotImplementedError

    def dump(self) -> Any:
        return {"sums": codec.write_array(self.array[: 2 * self.size])}

    def load(self, data: Any, context: Context) -> None:
        self.load_sums(data, context)

    def load_sums(self, data: Any, context: Context) -> None:
        saved: native.Array = codec.read_array(data, "sums", np.float64)
        sums, size = native.f64(saved, 0), saved.shape[0] // 2
        fits = saved.shape[0] % 2 == 0 and self.size <= size <= self.most(context)
        codec.require(fits, "the counts do not fit the labels")
        self.extend(size)
        for i in range(2 * size):
            self.sums[i] = sums[i]
            fits &= math.fabs(sums[i]) < 1e300 and (i % 2 == 0 or sums[i - 1] + sums[i] >= 0.0)
        codec.require(fits, "a count is negative or too large")


class Counts(Tallies):
    """Gives TP, FP, FN and TN for each class against the rest."""

    def classes(self) -> int:
        raise NotImplementedError

    def total(self) -> float:
        raise NotImplementedError

    def read(self, code: int, total: float, out: native.F64) -> None:
        raise NotImplementedError

    def fits(self, weight: float) -> bool:
        return summary.close_to(self.total(), weight)


class BinaryCounts(Counts):
    """The 2 x 2 table, at 2 * truth + prediction. With a threshold it reads scores."""

    def clear(self) -> None:
        Tallies.clear(self)
        self.size = 4
        self.cuts = self.args[0] is not None
        self.threshold = self.args[0] if self.cuts else 0.0

    def _predicted(self, block: Block, start: int, n: int) -> Column:
        """The predicted sides. Row `start` is item 0 with a threshold, or else item `start`."""
        if not self.cuts:
            return block.column(PRED_POSITIVE)
        score, pred_positive, threshold = block.p.f64, block.work.i64, self.threshold
        for i in range(n):
            pred_positive[i] = score[start + i] >= threshold
        return block.work

    def fold(self, block: Block, start: int, stop: int) -> None:
        side = _cells.i64(block, IS_POSITIVE)
        if stop - start == 1:
            called = (
                block.p.f64[start] >= self.threshold
                if self.cuts
                else _cells.i64(block, PRED_POSITIVE)[start]
            )
            self.add_pair(side[start], called, block.w.f64[start])
            start = stop
        while start < stop:
            n = min(stop - start, block.room)
            pred_positive, at = self._predicted(block, start, n).i64, 0 if self.cuts else start
            if block.weighted:
                self.fold_pairs(block, pred_positive, at, side, start, n)
            else:
                y, p = intrinsics.after(side, start), intrinsics.after(pred_positive, at)
                table = [0] * 8
                kernel.count_pairs(y, p, n, 1, table, table)
                for i in range(8):
                    self.sums[i] += table[i]
            start += n

    def add_pair(self, truth: int, pred_code: int, weight: float) -> None:
        summary.add(self.sums, 2 * ((2 * truth + pred_code) & 3), weight)

    def span(self) -> int:
        return 8 if type(self) is BinaryCounts else 0

    def store(self, cells: native.F64, at: int) -> None:
        for i in range(8):
            cells[at + i] = self.sums[i]

    def fetch(self, cells: native.F64, at: int) -> None:
        for i in range(8):
            self.sums[i] = cells[at + i]

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        side, w = _cells.i64(block, IS_POSITIVE), block.w.f64
        pred_positive, at = self._predicted(block, start, n).i64, 0 if self.cuts else start
        if block.weighted:
            for i in range(n):
                cell = rows[i] + 2 * ((2 * side[start + i] + pred_positive[at + i]) & 3)
                summary.add(cells, cell, w[start + i])
        else:
            for i in range(n):
                cells[rows[i] + 2 * ((2 * side[start + i] + pred_positive[at + i]) & 3)] += 1.0

    def fits(self, weight: float) -> bool:
        lowest = min(min(self.tally(0), self.tally(1)), min(self.tally(2), self.tally(3)))
        return lowest >= 0.0 and Counts.fits(self, weight)

    def classes(self) -> int:
        return 2

    def total(self) -> float:
        return (self.tally(0) + self.tally(3)) + (self.tally(1) + self.tally(2))

    def read(self, code: int, total: float, out: native.F64) -> None:
        flip = 0 if code else 3
        out[TP], out[FP] = self.tally(3 ^ flip), self.tally(1 ^ flip)
        out[FN], out[TN] = self.tally(2 ^ flip), self.tally(flip)

    def most(self, context: Context) -> int:
        return 4


class ClassCounts(Counts):
    """TP, FP and FN of each class: O(classes), however many pairs occur."""

    def clear(self) -> None:
        Tallies.clear(self)
        self.grows = True

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self.make_room(3 * code_limit(block, self.field, start, stop))

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Tallies = other
        for code in range(theirs.size // 3):
            self.make_room(3 * recode.label(code) + 3)

    def add_pair(self, truth: int, pred_code: int, weight: float) -> None:
        if 3 * max(truth, pred_code) >= self.size:
            self.extend(3 * max(truth, pred_code) + 3)
        wrong = truth != pred_code
        summary.add(self.sums, 2 * (3 * truth + FN * wrong), weight)
        summary.add(self.sums, 2 * (3 * pred_code + FP), weight * wrong)

    def add_pairs(
        self, block: Block, codes: native.I64, start: int, pred_code: native.I64, at: int, n: int
    ) -> None:
        if block.weighted:
            Tallies.add_pairs(self, block, codes, start, pred_code, at, n)
        else:
            highest = -1
            for i in range(n):
                highest = max(highest, max(codes[start + i], pred_code[at + i]))
            self.extend(3 * highest + 3)
            sums, fn, fp = self.sums, FN, FP
            for i in range(n):
                truth, predicted = codes[start + i], pred_code[at + i]
                wrong = truth != predicted
                sums[2 * (3 * truth + fn * wrong)] += 1.0
                sums[2 * (3 * predicted + fp)] += wrong

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Tallies = other
        for code in range(theirs.size // 3):
            mine = 3 * recode.label(code)
            if mine >= self.size:
                self.extend(mine + 3)
            for kind in range(3):
                summary.add_cells(self.sums, 2 * (mine + kind), theirs.sums, 2 * (3 * code + kind))

    def classes(self) -> int:
        return self.size // 3

    def total(self) -> float:
        total = [0.0, 0.0]
        for code in range(self.size // 3):
            summary.add(total, 0, self.tally(3 * code + TP) + self.tally(3 * code + FN))
        return total[0] + total[1]

    def read(self, code: int, total: float, out: native.F64) -> None:
        for kind in range(3):
            out[kind] = self.tally(3 * code + kind)
        out[TN] = (total - (out[TP] + out[FN])) - out[FP]
        # The subtraction loses the digits of a TN that is small beside the total, so such a TN is
        # added up instead. At most two classes can have one this small.
        if total > 0.0 and out[TN] < 0.25 * total:
            out[TN] = self._among_others(code, out[FP], out[FN])

    def _among_others(self, code: int, fp: float, fn: float) -> float:
        """TN: the weight of the rows in which neither truth nor prediction is this class."""
        # That is the other classes' TP plus their confusions with each other. The confusions are
        # the others' FN less this class's FP, or equally their FP less its FN. Subtracting the
        # smaller loses fewer digits.
        kind, own = (FN, fp) if fp <= fn else (FP, fn)
        sums = [0.0] * 4
        for other in range(self.size // 3):
            if other != code:
                summary.add(sums, 0, self.tally(3 * other + TP))
                summary.add(sums, 2, self.tally(3 * other + kind))
        confused = (sums[2] - own) + sums[3]
        # What is left of fractional weights after the subtraction may be rounding alone.
        return sums[0] + sums[1] + (confused if confused > 1e-15 * own else 0.0)

    def most(self, context: Context) -> int:
        return 3 * len(context.classes.labels)

    def fits(self, weight: float) -> bool:
        balanced = summary.close_to(self.sum_of(TP, 3) + self.sum_of(FP, 3), weight)
        return self.size % 3 == 0 and balanced and Counts.fits(self, weight)
