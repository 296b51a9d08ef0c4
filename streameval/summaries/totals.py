"""Weighted totals of one term a row: the state of every mean loss."""

from __future__ import annotations

import math
import sys
from typing import Any, ClassVar

from streameval import intrinsics, kernels, native
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, TRUE_CODE
from streameval.intake.score_fields import RANK_OF_TRUTH
from streameval.intake.scores import BRIER_TERM, P_TRUE
from streameval.kernels import losses, sums
from streameval.rows import _cells
from streameval.rows.block import Block, Column
from streameval.rows.fields import Field
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary

EPSILON = sys.float_info.epsilon


def one_if_equal(code: int, other: int) -> int:
    """The bits of 1.0 if the codes are equal, and else 0.

    It subtracts and shifts, since baseline x86-64 cannot compare 64-bit integers in vectors.
    """
    return (((code ^ other) - 1) >> 63) & intrinsics.bits(1.0)


def _clipped(probability: float, low: float) -> float:
    return min(max(probability, low), 1.0 - low)


class Total(Summary):
    """A subclass writes each row's term to `block.work`. `a` is its parameter, if it has one."""

    SUMS = ("sum",)
    SIGNED: ClassVar[bool] = False

    def clear(self) -> None:
        self.sum = [0.0, 0.0]
        self.a = self.args[0] if self.args and type(self.args[0]) is not Field else 0.0

    def terms(self, block: Block, start: int, n: int) -> None:
        raise NotImplementedError

    def weighed(self, block: Block, start: int, n: int) -> float:
        return summary.dot(block.work.f64, block.w.f64, start, n)

    def value(self) -> float:
        return self.sum[0] + self.sum[1]

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1 and not block.weighted:
            self.terms(block, start, 1)
            summary.add(self.sum, 0, block.work.f64[0])
            start = stop
        while start < stop:
            n = min(stop - start, block.room)
            summary.add(self.sum, 0, self.total(block, start, n))
            start += n

    def total(self, block: Block, start: int, n: int) -> float:
        """The weighted sum of the terms of n rows, which fit the block's room."""
        self.terms(block, start, n)
        if block.weighted:
            return self.weighed(block, start, n)
        return summary.total(block.work.f64, 0, n)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Total = other
        summary.add_cells(self.sum, 0, theirs.sum, 0)

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.sum, 2, factor)

    def span(self) -> int:
        return 2 if self.SUMS == Total.SUMS and not self.grows else 0

    def store(self, cells: native.F64, at: int) -> None:
        cells[at], cells[at + 1] = self.sum[0], self.sum[1]

    def fetch(self, cells: native.F64, at: int) -> None:
        self.sum[0], self.sum[1] = cells[at], cells[at + 1]

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        """A subclass whose `fold` does not add up `terms` must use `Summary.scatter` instead."""
        self.terms(block, start, n)
        terms = block.work.f64
        if not block.weighted:
            summary.add_each(cells, rows, terms, n)
        else:
            for i in range(n):
                terms[0] = terms[i]
                summary.add(cells, rows[i], self.weighed(block, start + i, 1))

    def fits(self, weight: float) -> bool:
        return self.SIGNED or self.value() >= 0.0


class PairTotal(Total):
    """The total of a term that `losses.terms` computes from a numeric truth and prediction."""

    TERM: ClassVar[int] = kernels.ERROR

    def clear(self) -> None:
        Total.clear(self)
        self.term = self.TERM

    def terms(self, block: Block, start: int, n: int) -> None:
        y = intrinsics.after(block.y.f64, start)
        p = y if block.p is None else intrinsics.after(block.p.f64, start)
        losses.terms(self.term, self.a, y, p, n, block.work.f64, block.more_work.f64)

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start != 1:
            Total.fold(self, block, start, stop)
        elif not block.weighted:
            summary.add(self.sum, 0, self.term_of(block, start))
        elif block.w.f64[start] > 0.0:
            weight = 1.0 if self.term == kernels.MISSED_ZERO else block.w.f64[start]
            summary.add(self.sum, 0, self.term_of(block, start) * weight)

    def total(self, block: Block, start: int, n: int) -> float:
        if self.term == kernels.MISSED_ZERO:
            return Total.total(self, block, start, n)
        y, w = intrinsics.after(block.y.f64, start), intrinsics.after(block.w.f64, start)
        p = y if block.p is None else intrinsics.after(block.p.f64, start)
        out, spare = block.work.f64, block.more_work.f64
        return losses.total(self.term, self.a, y, p, w, block.weighted, 0.0, n, out, spare)

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        if n == 1 and not block.weighted:
            summary.add(cells, rows[0], self.term_of(block, start))
        else:
            Total.scatter(self, block, start, n, cells, rows)

    def term_of(self, block: Block, row: int) -> float:
        p = 0.0 if block.p is None else block.p.f64[row]
        return losses.term_of(self.term, self.a, block.y.f64[row], p)

    def take(self, result: float) -> None:
        """Add a result from elsewhere, such as the sum of a strip's terms in `bulk`."""
        summary.add(self.sum, 0, result)


class Error(PairTotal):
    TERM = kernels.ERROR
    SIGNED = True


class AbsoluteError(PairTotal):
    TERM = kernels.ABSOLUTE


class SquaredError(PairTotal):
    TERM = kernels.SQUARED


class Truth(PairTotal):
    TERM = kernels.TRUTH
    SIGNED = True


class AbsoluteTruth(PairTotal):
    TERM = kernels.ABSOLUTE_TRUTH


class Prediction(PairTotal):
    TERM = kernels.PREDICTION
    SIGNED = True


class PercentError(PairTotal):
    """Rows whose truth is 0 add nothing here. `MissedZeros` and `NonzeroTruth` track them."""

    TERM = kernels.PERCENT


class NonzeroTruth(PairTotal):
    TERM = kernels.NONZERO_TRUTH


class MissedZeros(PairTotal):
    """How many rows, whatever their weight, have truth 0 and a nonzero error."""

    TERM = kernels.MISSED_ZERO

    def weighed(self, block: Block, start: int, n: int) -> float:
        terms, w = block.work.f64, block.w.f64
        for i in range(n):
            terms[i] = terms[i] if w[start + i] > 0.0 else 0.0
        return summary.total(terms, 0, n)


class SymmetricPercentError(PairTotal):
    TERM = kernels.SYMMETRIC_PERCENT


class SquaredLogError(PairTotal):
    TERM = kernels.SQUARED_LOG


class HuberLoss(PairTotal):
    TERM = kernels.HUBER


class PinballLoss(PairTotal):
    TERM = kernels.PINBALL


class FieldTotal(Total):
    """The total of the field `args[0]`, a term that intake has already computed for each row."""

    def terms(self, block: Block, start: int, n: int) -> None:
        column: Column = block.column(self.args[0])
        for i in range(n):
            block.work.f64[i] = column.f64[start + i]

    def fits(self, weight: float) -> bool:
        return bool(self.args[0].low < 0.0) or self.value() >= 0.0


class Correct(Total):
    def terms(self, block: Block, start: int, n: int) -> None:
        truth, predicted, out = (
            _cells.i64(block, TRUE_CODE),
            _cells.i64(block, PRED_CODE),
            block.work.i64,
        )
        for i in range(n):
            out[i] = one_if_equal(truth[start + i], predicted[start + i])

    def total(self, block: Block, start: int, n: int) -> float:
        if block.weighted:
            return Total.total(self, block, start, n)
        truth = intrinsics.after(_cells.i64(block, TRUE_CODE), start)
        predicted = intrinsics.after(_cells.i64(block, PRED_CODE), start)
        table = [0] * 4
        sums.count_equal(truth, predicted, n, 0, table)
        return table[0]


class WithinTop(Total):
    def terms(self, block: Block, start: int, n: int) -> None:
        rank, out, k = _cells.f64(block, RANK_OF_TRUTH), block.work.f64, self.a
        for i in range(n):
            out[i] = 1.0 if rank[start + i] < k else 0.0


class NegLogLikelihood(Total):
    """Minus the log of the true class's probability. `a` is 1 if the column holds logs."""

    def terms(self, block: Block, start: int, n: int) -> None:
        p_true, out = intrinsics.after(_cells.f64(block, P_TRUE), start), block.work.f64
        low = EPSILON
        if self.a:
            for i in range(n):
                out[i] = 0.0 - p_true[i]
        elif n == 1:
            out[0] = -math.log(_clipped(p_true[0], low))
        else:
            for i in range(n):
                out[i] = _clipped(p_true[i], low)
            block.work.log(n)
            for i in range(n):
                out[i] = -out[i]


class SquaredDistance(Total):
    def terms(self, block: Block, start: int, n: int) -> None:
        square, out = _cells.f64(block, BRIER_TERM), block.work.f64
        for i in range(n):
            out[i] = square[start + i]


class OnSide(Total):
    """The weight of the rows whose truth is side `a`."""

    def terms(self, block: Block, start: int, n: int) -> None:
        side, out, wanted = _cells.i64(block, IS_POSITIVE), block.work.i64, int(self.a)
        for i in range(n):
            out[i] = one_if_equal(side[start + i], wanted)


class LargestError(PairTotal):
    """The largest absolute error. It is kept in `sum[0]`, though it is a maximum and not a sum."""

    TERM = kernels.ABSOLUTE

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1 and not block.weighted:
            self.take(self.term_of(block, start))
            start = stop
        while start < stop:
            n = min(stop - start, block.room)
            self.terms(block, start, n)
            self.take(sums.largest(block.work.f64, intrinsics.after(block.w.f64, start), n))
            start += n

    def take(self, result: float) -> None:
        self.sum[0] = max(self.sum[0], result)

    def scatter(
        self, block: Block, start: int, n: int, cells: native.F64, rows: native.I64
    ) -> None:
        Summary.scatter(self, block, start, n, cells, rows)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Total = other
        self.take(theirs.sum[0])

    def scale(self, factor: float) -> None:
        """The largest error does not depend on weights."""
