"""The score histogram as a summary: of scores, of absolute errors, or of confidences."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake.labels import IS_POSITIVE
from streameval.intake.scores import CONFIDENCE, HIT
from streameval.rows import _cells, codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import bins as binning
from streameval.summaries import bins_codec, pairs, summary
from streameval.summaries.bins import Bins, Run
from streameval.summaries.compaction import Compaction
from streameval.summaries.pairs import BinIndex, PairCount
from streameval.summaries.summary import Summary

DEFAULT_BINS = 16384
LEAN = "lean"  # as a further argument, it makes the buffer of waiting rows smaller
EMPTY = np.empty
NO_INDEX = BinIndex(binning.NO_BINS)
NO_ROWS = np.empty(0, np.int64)


def key_of(bits: int) -> int:
    return bits if bits >= 0 else -(bits & binning.END)


class Histogram(Summary):
    """Bins of score against side, and a buffer of rows that wait to be sorted into them.

    The buffer holds positives from its front and negatives from its back, so that unweighted rows
    need only a plain sort. Reading works on a copy, and so changes no later result.

    `squares` totals the squared weights of the positives, and `heaviest` is the largest weight. The
    AUC counts the waiting rows exactly. If they are many, a saved state has them in its bins
    instead, which loses some of their order. `correction` is the weight of ordered pairs that makes
    up for this, so that saving does not change the AUC.
    """

    SUMS = ("squares",)

    def clear(self) -> None:
        self.max_bins = math.inf if self.args[0] is None else self.args[0]
        self.grows = True
        self.bins = binning.NO_BINS
        self.view: Bins | None = None
        self.keys: native.Array = NO_ROWS
        self.weights: Any = None
        self.positives = self.negatives = 0
        self.expected = 0  # rows that room has been reserved for
        # Our bins, another histogram's, and their union, which `reserve_for` makes for `unite`.
        self.prepared: tuple[Bins, Bins, Bins] | None = None
        self.squares = [0.0, 0.0]
        self.heaviest = self.correction = 0.0
        # The count of ordered pairs, cached by the latest reading of the AUC.
        self.count: PairCount | None = None

    def fold(self, block: Block, start: int, stop: int) -> None:
        sides = _cells.i64(block, IS_POSITIVE)
        self.add(block.p.i64, sides, start, block, start, stop - start)

    def add(
        self, scores: native.I64, sides: native.I64, at: int, block: Block, start: int, n: int
    ) -> None:
        """Buffer n scores (as bits) and sides from `at`, with the weights from `start`."""
        self._begin_adding(n, block.weighted)
        keys, w = native.i64(self.keys, 0), block.w.f64
        front, back = self.positives, self.keys.shape[0] - 1 - self.negatives
        # Each row is written at both ends of the buffer, and only its own side's end advances. That
        # avoids a branch, which would often be mispredicted.
        if self.weights is None:
            for i in range(at, at + n):
                keys[front] = keys[back] = key_of(scores[i])
                front, back = front + (sides[i] & 1), back - 1 + (sides[i] & 1)
            self._count_units(front - self.positives)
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

    def _begin_adding(self, n: int, weighted: bool) -> None:
        if self.view is not None:
            self.view = None
        if self._lacks_room(n, weighted):
            self._make_room(n, weighted)
        self.expected = 0

    def _count_units(self, positives: int) -> None:
        """Add this many positives of weight 1 to `squares` and `heaviest`."""
        self.squares[0] += positives
        if self.heaviest < 1.0 and positives:
            self.heaviest = 1.0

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
        new: native.Array = EMPTY(size, old.dtype)
        values, out = native.i64(old, 0), native.i64(new, 0)
        for i in range(self.positives):
            out[i] = values[i]
        for i in range(1, self.negatives + 1):
            out[size - i] = values[old.shape[0] - i]
        return new

    def _run(self, positive: bool) -> Run:
        if positive:
            return binning.run_of(self.keys, self.weights, 0, 1, self.positives)
        # Negatives were written backwards; reading them so keeps sorted input sorted.
        return binning.run_of(self.keys, self.weights, self.keys.shape[0] - 1, -1, self.negatives)

    def _compacted(self) -> Bins:
        bins, total = self.bins, self.bins.weight()
        if self.positives + self.negatives == 0:
            return Compaction(self.max_bins, total).fitted(bins)
        positives, negatives = self._run(True), self._run(False)
        compaction = Compaction(self.max_bins, total + positives.total() + negatives.total())
        bins = compaction.with_rows(bins, positives, negatives)
        del positives, negatives  # the next step needs as much memory again
        return compaction.fitted(bins)

    def settled(self) -> Bins:
        """All the rows so far, in at most `max_bins` bins."""
        if self.view is None:
            self.view = self._compacted()
        return self.view

    def _counted(self) -> PairCount | None:
        """The count of ordered pairs over all rows so far, or None if it would not be exact."""
        # `self.count` is None while it is updated, so that a reading that interrupts this one, or
        # follows a Ctrl-C, never finds it half changed.
        count, self.count = self.count, None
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
        """The largest weight of positives in a bin that is still taken to be a single row.

        It is the weight of the heaviest positive row, but at most 8 times the weighted mean of
        their weights, so that one outlier does not set it.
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
        """The state as plain data. A few waiting rows are saved as they are, without sorting."""
        data, waiting = Summary.dump(self), self.positives + self.negatives
        data["heaviest"] = self.heaviest
        if self.bins.size + waiting > min(self.max_bins, DEFAULT_BINS):
            data.update(bins_codec.dump(self.settled()))
            correction = self.settled_correction()
        else:
            if self.bins.size or not waiting:
                data.update(bins_codec.dump(self.bins))
            if waiting:
                data["rows"], data["positives"] = self._waiting(self.keys), self.positives
            if waiting and self.weights is not None:
                data["weights"] = self._waiting(self.weights)
            correction = self.correction
        if correction:
            data["correction"] = correction
        return data

    def _waiting(self, buffer: native.Array) -> bytes:
        waiting = self.positives + self.negatives
        full = waiting == buffer.shape[0]
        return codec.write_array(buffer if full else self._resized(buffer, waiting))

    def load(self, data: Any, context: Context) -> None:
        Summary.load(self, data, context)
        self.heaviest = codec.field(data, "heaviest", float)
        codec.require(0.0 <= self.heaviest < 1e300, "a weight is out of range")
        self.correction = codec.field(data, "correction", float) if "correction" in data else 0.0
        self.bins, self.view = bins_codec.load(data, self.max_bins), None
        if "rows" in data:
            self._load_rows(data)

    def _load_rows(self, data: Any) -> None:
        keys: native.Array = codec.read_array(data, "rows", np.int64)
        weights = codec.read_array(data, "weights", np.float64) if "weights" in data else None
        positives, n = codec.field(data, "positives", int), keys.shape[0]
        fits = positives <= n and bins_codec.are_keys(keys)
        if weights is not None:
            fits &= len(weights) == n and bins_codec.are_weights(weights, 5e-324)
        codec.require(fits, "a waiting row is invalid")
        self.keys, self.weights = keys, weights
        self.positives, self.negatives = positives, n - positives

    def fits(self, weight: float) -> bool:
        positives, negatives = self.bins.total(0), self.bins.total(1)
        if self.weights is None:
            positives, negatives = positives + self.positives, negatives + self.negatives
        else:
            weights, back = native.f64(self.weights, 0), self.keys.shape[0] - self.negatives
            positives += summary.total(weights, 0, self.positives)
            negatives += summary.total(weights, back, self.negatives)
        possible = math.fabs(self.correction) <= positives * negatives
        possible &= self.squares[0] + self.squares[1] >= 0.0
        return possible and summary.close_to(positives + negatives, weight)


class ErrorHistogram(Histogram):
    """A histogram of |y_true - y_pred|, with every row on the positive side."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        y, p = block.y.f64, block.p.f64
        # An error is never negative, so its bits are already its key.
        if not block.weighted and self.weights is None:
            self._begin_adding(stop - start, False)
            errors = native.f64(self.keys, self.positives)
            for i in range(stop - start):
                errors[i] = math.fabs(y[start + i] - p[start + i])
            self._count_units(stop - start)
            self.positives, start = self.positives + stop - start, stop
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
    """A histogram of stated probabilities, in which a row is positive if its event came true."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        self.add(
            _cells.i64(block, CONFIDENCE), _cells.i64(block, HIT), start, block, start, stop - start
        )
