"""Summaries of rows whose truth is a table: counts and histograms by column, and rates by row."""

from __future__ import annotations

from typing import Any

from streameval import intrinsics, native
from streameval.intake.labels import IS_POSITIVE
from streameval.intake.tables import TRUTHS
from streameval.intake.tags import PRED_TAGS, TAG_SCORES
from streameval.kernels import sums
from streameval.kernels import tags as kernel
from streameval.rows import block as blocks
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.fields import P
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.class_histograms import ClassHistograms
from streameval.summaries.counts import Counts, Tallies
from streameval.summaries.totals import Total

TP, FP, FN, TN = 0, 1, 2, 3
SCORED_ROWS = blocks.layout_of(frozenset({P, IS_POSITIVE}))


def predictions(block: Block, threshold: float | None) -> native.Array:
    """The table of predicted tags, or with a threshold, of scores."""
    table: native.Array = block.wide[PRED_TAGS if threshold is None else TAG_SCORES]
    return table


class TagCounts(Counts):
    """TP, FP, FN and TN of each tag. `args[0]` is the threshold, or None for predicted tags."""

    def clear(self) -> None:
        Tallies.clear(self)
        self.grows = True
        self.threshold = 0.5 if self.args[0] is None else self.args[0]

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        truths: native.Array = block.wide[TRUTHS]
        self.make_room(4 * truths.shape[1])

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Tallies = other
        self.make_room(theirs.size)

    def fold(self, block: Block, start: int, stop: int) -> None:
        truths: native.Array = block.wide[TRUTHS]
        k, threshold, w = truths.shape[1], self.threshold, block.w.f64
        y, p = native.f64(truths, 0), native.f64(predictions(block, self.args[0]), 0)
        self.extend(4 * k)
        if not block.weighted and stop - start >= 16 and 3 * max(k, 256) <= block.room:
            self._count(y, p, k, block.work.f64, start, stop)
        else:
            for i in range(start, stop):
                for j in range(k):
                    # TP, FP, FN and TN are 0 to 3, in the order that these two bits give.
                    kind = 2 * (p[i * k + j] < threshold) + (y[i * k + j] < 0.5)
                    summary.add(self.sums, 2 * (4 * j + kind), w[i])

    def _count(
        self, y: native.F64, p: native.F64, k: int, work: native.F64, start: int, stop: int
    ) -> None:
        """Count unweighted rows by three sums for each tag: true, predicted, and both.

        Those give the four counts exactly, and the compiler can vectorise them.
        """
        # With few tags, several rows are laid side by side to fill the processor's vectors.
        width = k * max(1, min(256 // k, stop - start))
        y, p = intrinsics.after(y, start * k), intrinsics.after(p, start * k)
        kernel.count(y, p, (stop - start) * k, self.threshold, width, work)
        for part in range(3):
            sums.add_rows(
                intrinsics.after(work, part * width), width, k, intrinsics.after(work, part * k)
            )
        for j in range(k):
            actual, predicted, both = work[j], work[k + j], work[2 * k + j]
            summary.add(self.sums, 2 * (4 * j + TP), both)
            summary.add(self.sums, 2 * (4 * j + FP), predicted - both)
            summary.add(self.sums, 2 * (4 * j + FN), actual - both)
            summary.add(self.sums, 2 * (4 * j + TN), stop - start - actual - predicted + both)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Tallies = other
        for code in range(theirs.size // 4):
            mine = 4 * recode.label(code)
            self.extend(mine + 4)
            for kind in range(4):
                summary.add_cells(self.sums, 2 * (mine + kind), theirs.sums, 2 * (4 * code + kind))

    def classes(self) -> int:
        return self.size // 4

    def total(self) -> float:
        return (self.tally(TP) + self.tally(TN)) + (self.tally(FP) + self.tally(FN))

    def read(self, code: int, total: float, out: native.F64) -> None:
        for kind in range(4):
            out[kind] = self.tally(4 * code + kind)

    def most(self, context: Context) -> int:
        return 4 * len(context.classes.labels)

    def fits(self, weight: float) -> bool:
        return self.size % 4 == 0 and Counts.fits(self, weight)


class RowRate(Total):
    """The total of a rate of each row: one weighted sum of its own TP, FP, FN and TN over another.

    `args` are what a row with no denominator counts as, the weights of the two sums, and the
    threshold as for `TagCounts`.
    """

    def clear(self) -> None:
        Total.clear(self)
        self.top, self.bottom = self.args[1], self.args[2]
        self.threshold = 0.5 if self.args[3] is None else self.args[3]

    def terms(self, block: Block, start: int, n: int) -> None:
        truths: native.Array = block.wide[TRUTHS]
        k, threshold = truths.shape[1], self.threshold
        y = native.f64(truths, start * k)
        p = native.f64(predictions(block, self.args[3]), start * k)
        four = [0.0] * 4
        for i in range(n):
            actual = predicted = both = 0
            for j in range(i * k, (i + 1) * k):
                truth, called = y[j] >= 0.5, p[j] >= threshold
                actual, predicted, both = (
                    actual + truth,
                    predicted + called,
                    both + (truth & called),
                )
            four[TP], four[FP], four[FN] = both, predicted - both, actual - both
            four[TN] = k - actual - predicted + both
            top = bottom = 0.0
            for kind in range(4):
                top, bottom = (
                    top + self.top[kind] * four[kind],
                    bottom + self.bottom[kind] * four[kind],
                )
            block.work.f64[i] = top / bottom if bottom else self.a


class ColumnHistograms(ClassHistograms):
    """A histogram for each column of the truths, against the scores in the field `args[1]`.

    A truth of p is a positive with p of the row's weight and a negative with the rest.
    """

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        truths: native.Array = block.wide[TRUTHS]
        soft = self.args[1] is not TAG_SCORES
        for histogram in self._expecting(truths.shape[1]):
            histogram.expect((1 + soft) * (stop - start), weighted or soft)

    def fold(self, block: Block, start: int, stop: int) -> None:
        truths: native.Array = block.wide[TRUTHS]
        self._extend(truths.shape[1])
        summary.add_weights(self.weight, block, start, stop)
        rows = SCORED_ROWS.take(blocks.STEP)
        rows.weighted = block.weighted or self.args[1] is not TAG_SCORES
        while start < stop:
            n = min(stop - start, blocks.STEP // 2)
            for code in range(truths.shape[1]):
                histogram = self.histograms[code]
                histogram.fold(rows, 0, self._column(block, code, start, n, rows))
            start += n
        SCORED_ROWS.give(rows)

    def _column(self, block: Block, code: int, start: int, n: int, rows: Block) -> int:
        """Write one column of n rows as binary rows, and return how many those are."""
        truths: native.Array = block.wide[TRUTHS]
        k, count = truths.shape[1], 0
        y, x = native.f64(truths, code), native.f64(block.wide[self.args[1]], code)
        scores, sides, w = rows.p.f64, rows.column(IS_POSITIVE).i64, rows.w.f64
        for i in range(start, start + n):
            for side in range(2):
                share = y[i * k] if side else 1.0 - y[i * k]
                scores[count], sides[count], w[count] = x[i * k], side, block.w.f64[i] * share
                count += share > 0.0
        return count
