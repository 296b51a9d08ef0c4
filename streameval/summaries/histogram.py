"""Summaries built on the score histogram."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake.labels import IS_POSITIVE, TRUE_CODE
from streameval.intake.score_fields import CLASS_MATRIX
from streameval.intake.scores import CONFIDENCE, HIT
from streameval.rows import _cells, codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import bins as binning
from streameval.summaries import pairs, summary
from streameval.summaries.bins import Bins, Compaction, Run
from streameval.summaries.pairs import BinIndex, PairCount
from streameval.summaries.summary import Summary

DEFAULT_BINS = 16384
LEAN = "lean"  # as a further argument, it makes the buffer of waiting rows smaller
INFINITY_KEY = 0x7FF0 << 48
NO_BINS = Bins(0)
NO_INDEX = BinIndex(NO_BINS)
NO_ROWS = np.empty(0, np.int64)


def key_of(bits: int) -> int:
    return bits if bits >= 0 else -(bits & binning.END)


class Histogram(Summary):
    """Bins of score against side, and a buffer of rows that wait to be sorted into them.

    The buffer holds positives from its front and negatives from its back, so that unweighted rows
    need only a plain sort. Reading works on a copy, and so changes no later result.

    `squares` totals the squared weights of the positives, and `heaviest` is the largest weight.
    The AUC counts the waiting rows as they are. A saved state has them in its bins instead, and
    `correction` is the weight of ordered pairs that keeps its AUC the same.
    """

    SUMS = ("squares",)

    def clear(self) -> None:
        self.max_bins = math.inf if self.args[0] is None else self.args[0]
        self.grows = True
        self.bins = NO_BINS
        self.view: Bins | None = None
        self.keys: native.Array = NO_ROWS
        self.weights: Any = None
        self.positives = self.negatives = 0
        self.expected = 0  # rows that room has been reserved for
        self.prepared: tuple[Bins, Bins, Bins] | None = None  # two sets of bins, and their union
        self.squares = [0.0, 0.0]
        self.heaviest = self.correction = 0.0
        self.count: PairCount | None = None  # from the latest reading of the AUC

    def fold(self, block: Block, start: int, stop: int) -> None:
        self.add(block.p.i64, _cells.i64(block, IS_POSITIVE), start, block, start, stop - start)

    def add(
        self, scores: native.I64, sides: native.I64, at: int, block: Block, start: int, n: int
    ) -> None:
        """Buffer n scores (as bits) and sides from `at`, with the weights from `start`."""
        self.view = None
        w = block.w.f64
        if self._lacks_room(n, block.weighted):
            self._make_room(n, block.weighted)
        self.expected = 0
        keys = native.i64(self.keys, 0)
        front, back = self.positives, self.keys.shape[0] - 1 - self.negatives
        # Each row is written at both ends, and kept at one: no branch to mispredict.
        if self.weights is None:
            for i in range(at, at + n):
                keys[front] = keys[back] = key_of(scores[i])
                front, back = front + (sides[i] & 1), back - 1 + (sides[i] & 1)
            squares = 0.0 + (front - self.positives)
            heaviest = min(squares, 1.0)
        else:
            weights, squares, heaviest = native.f64(self.weights, 0), 0.0, 0.0
            for i in range(n):
                weight, side = w[start + i], sides[at + i] & 1
                keys[front] = keys[back] = key_of(scores[at + i])
                weights[front] = weights[back] = weight
                present = (weight > 0.0) & (weight < 1e300)
                front, back = front + (present & side), back - (present & (1 - side))
                squares += weight * weight * side
                heaviest = max(heaviest, weight * side)
        summary.add(self.squares, 0, squares)
        self.heaviest = max(self.heaviest, heaviest)
        self.positives, self.negatives = front, self.keys.shape[0] - 1 - back

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self.expect(stop - start, weighted)

    def expect(self, n: int, weighted: bool) -> None:
        if self._lacks_room(self.expected + n, weighted):
            self._make_room(self.expected + n, weighted)
        self.expected += n

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Histogram = other
        self.expect(theirs.positives + theirs.negatives, theirs.weights is not None)
        self.prepared = (self.bins, theirs.bins, self._united(theirs.bins))

    def lean(self) -> Summary:
        return type(self)(*self.args, LEAN)

    def _lacks_room(self, n: int, weighted: bool) -> bool:
        full = self.positives + self.negatives + n > self.keys.shape[0]
        return full or (weighted and self.weights is None)

    def _make_room(self, n: int, weighted: bool) -> None:
        """Make room in the buffer for n more rows, first emptying it if it would pass its limit."""
        size: int = self.keys.shape[0]
        if self.positives + self.negatives + n > size:
            rows_a_bin = 2 if LEAN in self.args else 8
            limit = max(256, int(rows_a_bin * min(self.max_bins, DEFAULT_BINS)), self.bins.size)
            if self.positives + self.negatives + n > limit and self.positives + self.negatives:
                self.bins = self._compacted()
                self.positives = self.negatives = 0
                self.weights = self.count = None
            if self.positives + self.negatives + n > size:
                size = max(min(limit, max(16, 2 * size)), self.positives + self.negatives + n)
                weights = None if self.weights is None else self._resized(self.weights, size)
                self.keys, self.weights = self._resized(self.keys, size), weights
        if weighted and self.weights is None:
            weights = np.empty(size)
            weights.fill(1.0)
            self.weights = weights

    def _resized(self, old: native.Array, size: int) -> native.Array:
        new = np.empty(size, old.dtype)
        values, out = native.i64(old, 0), native.i64(new, 0)
        for i in range(self.positives):
            out[i] = values[i]
        for i in range(1, self.negatives + 1):
            out[size - i] = values[old.shape[0] - i]
        return new

    def _run(self, positive: bool) -> Run:
        # Negatives were written backwards; reading them so keeps sorted input sorted.
        rows = slice(self.positives) if positive else slice(-1, -self.negatives - 1, -1)
        weights = None if self.weights is None else np.ascontiguousarray(self.weights[rows])
        return Run(np.ascontiguousarray(self.keys[rows]), weights)

    def _compacted(self) -> Bins:
        bins, total = self.bins, self.bins.total(0) + self.bins.total(1)
        if self.positives + self.negatives == 0:
            return Compaction(self.max_bins, total).fitted(bins)
        positives, negatives = self._run(True), self._run(False)
        compaction = Compaction(self.max_bins, total + positives.total() + negatives.total())
        return compaction.fitted(compaction.with_rows(bins, positives, negatives))

    def settled(self) -> Bins:
        """All the rows so far, in at most `max_bins` bins."""
        if self.view is None:
            self.view = self._compacted()
        return self.view

    def _counted(self) -> PairCount | None:
        """The pairs of all the rows so far, unless weights would make the count inexact."""
        count, self.count = self.count, None  # so that no one else can meet it half changed
        if self.weights is not None:
            return None
        if count is None or count.index.bins is not self.bins:
            if not pairs.holds_counts(self.bins):
                return None
            index = BinIndex(self.bins) if self.bins.size else NO_INDEX
            count = PairCount(index, self._run(True), self._run(False))
        waiting = self.positives + self.negatives
        if waiting - count.positives.size - count.negatives.size > 32 + waiting // 32:
            count = PairCount(count.index, self._run(True), self._run(False))
        keys, last = native.i64(self.keys, 0), self.keys.shape[0] - 1
        while count.positives.size < self.positives:
            count.add(keys[count.positives.size], True)
        while count.negatives.size < self.negatives:
            count.add(keys[last - count.negatives.size], False)
        self.count = count
        return count if count.is_exact() else None

    def auc(self) -> float:
        """The ROC AUC. After a few more unweighted rows, it costs only a search for each."""
        count = self._counted()
        if count is None:
            return pairs.roc_area(self.settled(), self.correction)[0]
        return count.area(self.correction)

    def settled_correction(self) -> float:
        """The correction with which the settled bins give this histogram's AUC."""
        bins = self.settled()
        count = None if bins is self.bins or bins.is_exact() else self._counted()
        if count is None:
            return self.correction
        return count.ordered(self.correction) - pairs.ordered_pairs(bins, 1.0, 1.0)[0]

    def lone_weight(self) -> float:
        """Up to what weight a bin's positives are taken to be one row.

        That is the heaviest one's, unless it stands far out from the size-biased mean.
        """
        total = self.settled().total(0)
        typical = (self.squares[0] + self.squares[1]) / total if total > 0.0 else 0.0
        return min(self.heaviest, 8.0 * typical) if typical > 0.0 else self.heaviest

    def _united(self, bins: Bins) -> Bins:
        united = binning.united(self.bins, bins)
        too_many = united.size > 2 * self.max_bins
        return Compaction(self.max_bins, 0.0).fitted(united) if too_many else united

    def unite(self, bins: Bins) -> None:
        prepared, self.prepared, self.view = self.prepared, None, None
        ready = prepared is not None and prepared[0] is self.bins and prepared[1] is bins
        self.bins = prepared[2] if prepared is not None and ready else self._united(bins)

    def add_zeros(self, weight: float) -> None:
        """Count negative rows that scored 0."""
        if weight > 0.0:
            zeros = Bins(1)
            zeros.push(0, 0, 0.0, weight)
            self.unite(zeros)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Histogram = other
        empty = self.bins.size + self.positives + self.negatives == 0
        self._make_room(theirs.positives + theirs.negatives, theirs.weights is not None)
        self.expected = 0
        self.unite(theirs.bins)
        summary.add_cells(self.squares, 0, theirs.squares, 0)
        self.heaviest = max(self.heaviest, theirs.heaviest)
        self.correction += theirs.correction
        self._take(theirs, True)
        self._take(theirs, False)
        if empty and self.max_bins == theirs.max_bins:
            self.view = theirs.view

    def _take(self, theirs: Histogram, positive: bool) -> None:
        """Copy one side of another buffer into ours."""
        n = theirs.positives if positive else theirs.negatives
        step = 1 if positive else -1
        source = 0 if positive else theirs.keys.shape[0] - 1
        at = self.positives if positive else self.keys.shape[0] - 1 - self.negatives
        keys, out = native.i64(theirs.keys, 0), native.i64(self.keys, 0)
        for i in range(n):
            out[at + step * i] = keys[source + step * i]
        if self.weights is not None:
            weights = native.f64(self.weights, 0)
            given = weights if theirs.weights is None else native.f64(theirs.weights, 0)
            for i in range(n):
                weights[at + step * i] = 1.0 if theirs.weights is None else given[source + step * i]
        self.positives += n if positive else 0
        self.negatives += 0 if positive else n

    def scale(self, factor: float) -> None:
        self.bins = self.settled().scaled(factor)
        summary.scale_cells(self.squares, 2, factor * factor)
        self.heaviest *= factor
        self.correction *= factor * factor
        self.positives = self.negatives = 0
        self.view = self.weights = self.count = None

    def cells(self) -> int:
        return 4 * self.bins.size + self.positives + self.negatives

    def dump(self) -> Any:
        bins = self.settled()
        edges, mass = bins.edge_array[: 2 * bins.size], bins.mass_array[: 2 * bins.size]
        data = {**Summary.dump(self), "heaviest": self.heaviest}
        # Many bins are worth a shorter form: one edge each, and counts of four bytes.
        many = bins.size > 64
        if many and bins.is_exact():
            data["scores"] = codec.write_array(edges[::2])
        else:
            data["edges"] = codec.write_array(edges)
        if many and pairs.holds_counts(bins) and mass.max() < 2.0**32:
            data["counts"] = codec.write_array(mass.astype(np.uint32))
        else:
            data["mass"] = codec.write_array(mass)
        correction = self.settled_correction()
        return {**data, "correction": correction} if correction else data

    def load(self, data: Any, context: Context) -> None:
        Summary.load(self, data, context)
        self.heaviest = codec.field(data, "heaviest", float)
        codec.require(0.0 <= self.heaviest < 1e300, "a weight is out of range")
        self.correction = codec.field(data, "correction", float) if "correction" in data else 0.0
        if "scores" in data:
            edges = codec.read_array(data, "scores", np.int64).repeat(2)
        else:
            edges = codec.read_array(data, "edges", np.int64)
        if "counts" in data:
            mass = codec.read_array(data, "counts", np.uint32).astype(np.float64)
        else:
            mass = codec.read_array(data, "mass", np.float64)
        fits = len(edges) == len(mass) <= 2 * self.max_bins and len(edges) % 2 == 0
        scores = ((edges >= -INFINITY_KEY) & (edges <= INFINITY_KEY)).all()
        codec.require(fits and scores and ((mass >= 0) & (mass < 1e300)).all(), "a bin is invalid")
        self.bins, self.view = binning.bins_from(edges, mass), None
        codec.require(self.bins.in_order(), "the bins are out of order")

    def fits(self, weight: float) -> bool:
        positives, negatives = self.bins.total(0), self.bins.total(1)
        possible = math.fabs(self.correction) <= positives * negatives
        possible &= self.squares[0] + self.squares[1] >= 0.0
        return possible and summary.close_to(positives + negatives, weight)


class ErrorHistogram(Histogram):
    """Of |y_true - y_pred|, with every row on the positive side."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        y, p = block.y.f64, block.p.f64
        errors, sides = block.work.f64, block.more_work.i64
        while start < stop:
            n = min(stop - start, block.room)
            for i in range(n):
                errors[i] = math.fabs(y[start + i] - p[start + i])
            for i in range(n):
                sides[i] = 1
            self.add(block.work.i64, sides, 0, block, start, n)
            start += n


class ConfidenceHistogram(Histogram):
    """Of stated probabilities, against whether the event came true."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        self.add(
            _cells.i64(block, CONFIDENCE), _cells.i64(block, HIT), start, block, start, stop - start
        )


class ClassHistograms(Summary):
    """One histogram for each class against the rest.

    A row that gave a class no score, such as one from before the class appeared, scored it 0.
    """

    SUMS = ("weight",)

    def clear(self) -> None:
        self.grows = True
        self.histograms: list[Histogram] = []
        self.reserved: list[Histogram] = []  # empty ones, for classes that are about to appear
        self.weight = [0.0, 0.0]

    def lean(self) -> Summary:
        return type(self)(*self.args, LEAN)

    def _new(self, max_bins: int | None) -> Any:
        return Histogram(max_bins, LEAN) if LEAN in self.args else Histogram(max_bins)

    def _extend(self, classes: int) -> None:
        if classes <= len(self.histograms):
            return
        max_bins = self.args[0]
        if max_bins == "auto":
            max_bins = max(1024, min(262144 // classes, DEFAULT_BINS))
        while len(self.histograms) < classes:
            histogram = self.reserved.pop(0) if self.reserved else self._new(max_bins)
            histogram.add_zeros(self.weight[0] + self.weight[1])
            self.histograms.append(histogram)
        for histogram in self.histograms:
            histogram.max_bins, histogram.view = math.inf if max_bins is None else max_bins, None

    def _expecting(self, classes: int) -> list[Histogram]:
        while len(self.histograms) + len(self.reserved) < classes:
            self.reserved.append(self._new(DEFAULT_BINS))
        return self.histograms + self.reserved

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        for histogram in self._expecting(block.wide[CLASS_MATRIX].shape[1]):
            histogram.expect(stop - start, weighted)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: ClassHistograms = other
        codes = [recode.label(code) for code in range(len(theirs.histograms))]
        histograms = self._expecting(max(codes, default=-1) + 1)
        for code in range(len(codes)):
            histogram = histograms[codes[code]]
            histogram.reserve_for(theirs.histograms[code], recode)

    def fold(self, block: Block, start: int, stop: int) -> None:
        classes = block.wide[CLASS_MATRIX].shape[1]
        matrix, truth = native.f64(block.wide[CLASS_MATRIX], 0), _cells.i64(block, TRUE_CODE)
        scores, sides = block.work.f64, block.more_work.i64
        self._extend(classes)
        summary.add_weights(self.weight, block, start, stop)
        while start < stop:
            # Few enough rows to stay in the cache from one class to the next.
            n = min(stop - start, block.room, 512)
            for code in range(len(self.histograms)):
                for i in range(n):
                    scores[i] = matrix[(start + i) * classes + code] if code < classes else 0.0
                for i in range(n):
                    sides[i] = truth[start + i] == code
                histogram = self.histograms[code]
                histogram.add(block.work.i64, sides, 0, block, start, n)
            start += n

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: ClassHistograms = other
        codes = [recode.label(code) for code in range(len(theirs.histograms))]
        self._extend(max(codes, default=-1) + 1)
        for code in range(len(codes)):
            self.histograms[codes[code]].merge(theirs.histograms[code], recode)
        for code in set(range(len(self.histograms))).difference(codes):
            histogram = self.histograms[code]
            histogram.add_zeros(theirs.weight[0] + theirs.weight[1])
        summary.add_cells(self.weight, 0, theirs.weight, 0)

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.weight, 2, factor)
        for histogram in self.histograms:
            histogram.scale(factor)

    def cells(self) -> int:
        count = 0
        for histogram in self.histograms:
            count += histogram.cells()
        return count

    def dump(self) -> Any:
        return {**Summary.dump(self), "classes": [each.dump() for each in self.histograms]}

    def load(self, data: Any, context: Context) -> None:
        saved = codec.field(data, "classes", list)
        codec.require(len(saved) <= len(context.classes.labels), "a histogram has no class")
        self._extend(len(saved))
        Summary.load(self, data, context)
        for code in range(len(saved)):
            self.histograms[code].load(saved[code], context)

    def fits(self, weight: float) -> bool:
        fits = summary.close_to(self.weight[0] + self.weight[1], weight)
        for histogram in self.histograms:
            fits &= histogram.fits(weight)
        return fits
