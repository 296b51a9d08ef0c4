"""Weights tallied by class, by pair of classes, or by bin of probability."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, PRED_POSITIVE, TRUE_CODE
from streameval.intake.scores import CONFIDENCE, HIT
from streameval.rows import _cells, codec
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.fields import Field
from streameval.rows.intmap import IntMap
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary

TP, FP, FN, TN = 0, 1, 2, 3
PAIR = 1 << 20  # above the limit on classes, so truth * PAIR + pred_code names a pair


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
        self._hold(np.zeros(16))

    def _hold(self, array: native.Array) -> None:
        self.array, self.sums = array, native.f64(array, 0)

    def make_room(self, size: int) -> None:
        if 2 * size > self.array.shape[0]:
            larger = np.zeros(max(2 * size, 2 * self.array.shape[0]))
            larger[: self.array.shape[0]] = self.array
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
        while start < stop:
            n = min(stop - start, block.room)
            self.fold_pairs(
                block, _cells.i64(block, self.field), start, _cells.i64(block, TRUE_CODE), start, n
            )
            start += n

    def tally(self, index: int) -> float:
        return self.sums[2 * index] + self.sums[2 * index + 1] if index < self.size else 0.0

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
        sums = codec.read_array(data, "sums", np.float64)
        fits = len(sums) % 2 == 0 and 2 * self.size <= len(sums) <= 2 * self.most(context)
        codec.require(fits and (np.abs(sums) < 1e300).all(), "the counts do not fit the labels")
        self.extend(len(sums) // 2)
        self.array[: len(sums)] = sums
        codec.require((self.values() >= 0.0).all(), "a count is negative")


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
        """The predicted sides: from item 0 if they are cut from scores, and else from `start`."""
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
                actual = predicted = both = 0
                for i in range(n):
                    actual += side[start + i]
                    predicted += pred_positive[at + i]
                    both += side[start + i] & pred_positive[at + i]
                self.sums[0] += n - actual - predicted + both
                self.sums[2] += predicted - both
                self.sums[4] += actual - both
                self.sums[6] += both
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
        for i in range(n):
            cell = rows[i] + 2 * ((2 * side[start + i] + pred_positive[at + i]) & 3)
            if block.weighted:
                summary.add(cells, cell, w[start + i])
            else:
                cells[cell] += 1.0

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
        # The subtraction may have lost a small count. At most two classes have one this small.
        if total > 0.0 and out[TN] < 0.25 * total:
            out[TN] = self._among_others(code, out[FP], out[FN])

    def _among_others(self, code: int, fp: float, fn: float) -> float:
        """The weight of the rows that neither are of this class nor are called it."""
        # The other classes' misses include this one's false alarms, and the other way round.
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
        values = self.values()
        balanced = summary.close_to(values[TP::3].sum() + values[FP::3].sum(), weight)
        return self.size % 3 == 0 and balanced and Counts.fits(self, weight)


class Pairs(Tallies):
    """The weight of each (true, predicted) pair that has occurred.

    `args[0]`, if given, is the field of predictions that have a codebook of their own.
    """

    def clear(self) -> None:
        Tallies.clear(self)
        self.grows = True
        self.field = self.args[0] if self.args else PRED_CODE
        self.places = IntMap()
        self.pairs: list[int] = []

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        limit = code_limit(block, self.field, start, stop)
        self._expect(min(self.size + stop - start, max(self.size, limit * limit)))

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Tallies = other
        self._expect(self.size + theirs.size)

    def _expect(self, size: int) -> None:
        self.make_room(size)
        self.places.reserve(size)

    def _place(self, pair: int) -> int:
        place = self.places.get(pair)
        if place < 0:
            place = self.size
            self.places.put(pair, place)
            self.pairs.append(pair)
            self.extend(place + 1)
        return place

    def add_pair(self, truth: int, pred_code: int, weight: float) -> None:
        place = self._place(truth * PAIR + pred_code)
        summary.add(self.sums, 2 * place, weight)

    def add_pairs(
        self, block: Block, codes: native.I64, start: int, pred_code: native.I64, at: int, n: int
    ) -> None:
        """All places are looked up first, so that the lookups do not wait for each other."""
        places, w = block.more_work.i64, block.w.f64
        for i in range(n):
            places[i] = codes[start + i] * PAIR + pred_code[at + i]
        self.places.translate(places, places, n)
        for i in range(n):
            if places[i] < 0:
                self.add_pair(codes[start + i], pred_code[at + i], w[start + i])
            else:
                summary.add(self.sums, 2 * places[i], w[start + i])

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Pairs = other
        for i in range(theirs.size):
            pair = theirs.pairs[i]
            predicted = pair % PAIR
            predicted = (
                recode.code(self.field.codebook, predicted)
                if self.args
                else recode.label(predicted)
            )
            place = self._place(recode.label(pair // PAIR) * PAIR + predicted)
            summary.add_cells(self.sums, 2 * place, theirs.sums, 2 * i)

    def weight_of(self, truth: int, pred_code: int) -> float:
        place = self.places.get(truth * PAIR + pred_code)
        return 0.0 if place < 0 else self.tally(place)

    def entries(self) -> tuple[native.Array, native.Array, native.Array]:
        """The true codes, predicted codes and weights of the pairs."""
        truth, pred_code = np.divmod(np.array(self.pairs, np.int64), PAIR)
        return truth, pred_code, self.values()

    def most(self, context: Context) -> int:
        return len(self.pairs)

    def dump(self) -> Any:
        return {**Tallies.dump(self), "pairs": codec.write_array(np.array(self.pairs, np.int64))}

    def load(self, data: Any, context: Context) -> None:
        classes = len(context.classes.labels)
        predicted = len(context.codebooks[self.field.codebook].labels)
        for pair in codec.read_array(data, "pairs", np.int64).tolist():
            known = 0 <= pair // PAIR < classes and pair % PAIR < predicted
            codec.require(known and self.places.get(pair) < 0, "a pair of labels is unknown")
            self._place(pair)
        Tallies.load(self, data, context)

    def fits(self, weight: float) -> bool:
        return summary.close_to(self.values().sum(), weight)


class Reliability(Tallies):
    """For each equal bin of stated probability: weight, total probability, and total hits."""

    def clear(self) -> None:
        Tallies.clear(self)
        self.bins: int = self.args[0]
        self.grows = True

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self.make_room(3 * self.bins)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        self.make_room(3 * self.bins)

    def fold(self, block: Block, start: int, stop: int) -> None:
        stated, hit, w = _cells.f64(block, CONFIDENCE), _cells.i64(block, HIT), block.w.f64
        self.extend(3 * self.bins)
        width = 1.0 / self.bins
        for i in range(start, stop):
            # A probability on an edge belongs to the bin below, with scikit-learn's edges.
            index = int(stated[i] * self.bins + 0.5)
            index -= stated[i] <= index * width
            at = 6 * max(0, min(index, self.bins - 1))
            summary.add(self.sums, at + 2, w[i] * stated[i])
            if block.weighted:
                summary.add(self.sums, at, w[i])
                summary.add(self.sums, at + 4, w[i] * hit[i])
            else:
                self.sums[at] += 1.0
                self.sums[at + 4] += hit[i]

    def most(self, context: Context) -> int:
        return 3 * self.bins

    def fits(self, weight: float) -> bool:
        whole = self.size in (0, 3 * self.bins)
        return whole and summary.close_to(self.values()[::3].sum(), weight)
