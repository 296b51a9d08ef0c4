"""Counts the pairs of a positive and a negative row that their scores put in the right order.

A tie counts as half a pair. That count, divided by the number of all pairs, is the ROC AUC.
"""

from __future__ import annotations

import math

import numpy as np

from streameval import native
from streameval.summaries import bins as binning
from streameval.summaries import summary
from streameval.summaries.bins import Bins, Run

NAN = float("nan")
RECENT = 1024  # keys that are kept in order by insertion, before they are merged with the rest
NO_KEYS = np.empty(0, np.int64)


def share_below(low: int, high: int, key: int) -> float:
    """How much of a bin is taken to lie below a key in its range. It is a multiple of 1/16."""
    if low == high or low < 0 <= high:
        return 0.5
    sixteenths = int(16.0 * (key - low) / (high - low) + 0.5)
    return sixteenths / 16.0


def ordered_pairs(bins: Bins, up: float, down: float) -> tuple[float, float]:
    """The estimated weight of the ordered pairs, and how far the true weight can be from it.

    The order of a positive and a negative is unknown only where their bins overlap, which needs
    one bin to lie in the other's subtree. The weights are first multiplied by `up` and `down`.
    """
    edges, mass = bins.edges, bins.mass
    right = [0.0, 0.0]
    below = [0.0, 0.0]
    doubt = shift = lean = 0.0
    for i in range(bins.size):
        positive, negative = mass[2 * i] * up, mass[2 * i + 1] * down
        summary.add(right, 0, positive * (below[0] + below[1] + 0.5 * negative))
        summary.add(below, 0, negative)
        low, high = edges[2 * i], edges[2 * i + 1]
        if low == high:
            continue
        doubt += positive * negative
        split, span = binning.position(low, high), binning.half_span(low, high)
        first = i
        while first and edges[2 * first - 2] >= split - span - 1:
            first -= 1
        for j in range(first, bins.size):
            if edges[2 * j + 1] > split + span:
                break
            if j != i and edges[2 * j + 1] >= low and edges[2 * j] <= high:
                ours, theirs = positive * mass[2 * j + 1] * down, negative * mass[2 * j] * up
                shift += 0.5 * (theirs - ours if j < i else ours - theirs)
                doubt += ours + theirs
                if edges[2 * j] == edges[2 * j + 1]:
                    lean += (share_below(low, high, edges[2 * j]) - 0.5) * (theirs - ours)
    return right[0] + right[1] + shift + lean, 0.5 * doubt + math.fabs(lean)


def unit_of(total: float) -> float:
    """A power of two that brings the total near 1."""
    return math.pow(2.0, -max(-1000.0, math.floor(math.log2(total))))


def roc_area(bins: Bins, correction: float = 0.0) -> tuple[float, float]:
    """The AUC with `correction` more ordered pairs, and how far the exact AUC can be from it."""
    positives, negatives = bins.total(0), bins.total(1)
    if not (positives > 0.0 and negatives > 0.0):
        return NAN, NAN
    # Scaling by powers of two is exact, so counts still give the correctly rounded fraction.
    up, down = unit_of(positives), unit_of(negatives)
    ordered, reach = ordered_pairs(bins, up, down)
    pairs, correction = (positives * up) * (negatives * down), correction * up * down
    area = max(0.0, min((ordered + correction) / pairs, 1.0))
    return area, (reach + math.fabs(correction)) / pairs


def holds_counts(bins: Bins) -> bool:
    """Whether every weight is a whole number."""
    i = 0
    while i < 2 * bins.size and bins.mass[i] == math.floor(bins.mass[i]):
        i += 1
    return i == 2 * bins.size


def count_up_to(keys: native.I64, n: int, key: int) -> int:
    """How many of n sorted keys are at most this one."""
    start = 0
    while n > 1:
        half = n >> 1
        start += half if keys[start + half - 1] <= key else 0
        n -= half
    return start + (n == 1 and keys[start] <= key)


def rank(keys: native.I64, n: int, key: int) -> float:
    """How many of n sorted keys are below this one, with those equal to it counted as halves."""
    most = count_up_to(keys, n, key)
    tied = most > 0 and keys[most - 1] == key
    return 0.5 * (most + count_up_to(keys, most, key - 1)) if tied else most


class SortedKeys:
    """The scores of one side's rows: many that were sorted together, and a few recent ones."""

    def __init__(self, keys: native.Array, n: int) -> None:
        self.older, self.size = keys, n
        self.recent: native.Array = NO_KEYS
        self.added = 0

    def rank(self, key: int) -> float:
        older = rank(native.i64(self.older, 0), self.size - self.added, key)
        return older + rank(native.i64(self.recent, 0), self.added, key)

    def add(self, key: int) -> None:
        if self.added == RECENT:
            self.older = np.concatenate((self.older[: self.size - RECENT], self.recent))
            self.older.sort(kind="stable")  # A stable sort merges the two sorted runs in one pass.
            self.added = 0
        if self.added == self.recent.shape[0]:
            larger = np.empty(max(16, 4 * self.added), np.int64)
            larger[: self.added], self.recent = self.recent, larger
        keys = native.i64(self.recent, 0)
        place = count_up_to(keys, self.added, key)
        for i in range(self.added, place, -1):
            keys[i] = keys[i - 1]
        keys[place] = key
        self.added += 1
        self.size += 1


class BinIndex:
    """Bins in the order of their lowest keys, for finding the weight below any one score.

    `before` holds the weights of all the earlier bins, and `higher` the last earlier bin that
    reaches higher than this one, or -1.
    """

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        n = self.bins.size
        order = self.bins.edge_array[: 2 * n : 2].argsort(kind="stable")
        lows, highs, higher = np.empty((3, n + 1), np.int64)
        before = np.zeros(2 * n + 2)
        self.arrays = order, lows, highs, higher, before
        self.order, self.before = native.i64(order, 0), native.f64(before, 0)
        self.lows, self.highs = native.i64(lows, 0), native.i64(highs, 0)
        self.higher = native.i64(higher, 0)
        self._fill()
        self.ordered = ordered_pairs(bins, 1.0, 1.0)[0]

    def _fill(self) -> None:
        bins, n = self.bins, self.bins.size
        for i in range(n):
            at = 2 * self.order[i]
            self.lows[i], self.highs[i] = bins.edges[at], bins.edges[at + 1]
            for side in range(2):
                self.before[2 * i + 2 + side] = self.before[2 * i + side] + bins.mass[at + side]
            j = i - 1
            while j >= 0 and self.highs[j] <= self.highs[i]:
                j = self.higher[j]
            self.higher[i] = j
        self.lows[n] = binning.END
        self.positives, self.negatives = self.before[2 * n], self.before[2 * n + 1]

    def pairs_with(self, key: int, positive: bool, started: int) -> float:
        """How many ordered pairs a new row forms with the bins.

        `started` is the number of bins whose lowest key is at most `key`.
        """
        other = 1 if positive else 0
        below, i = self.before[2 * started + other], started - 1
        while i >= 0:
            if self.highs[i] < key:
                i = self.higher[i]
                continue
            share = share_below(self.lows[i], self.highs[i], key)
            below -= (1.0 - share) * self.bins.mass[2 * self.order[i] + other]
            i -= 1
        return below if positive else self.positives - below

    def pairs_with_run(self, run: Run, positive: bool) -> float:
        pairs, started = 0.0, 0
        for i in range(run.n if self.bins.size else 0):
            while self.lows[started] <= run.keys[i]:
                started += 1
            pairs += self.pairs_with(run.keys[i], positive, started)
        return pairs


def pairs_within(positives: Run, negatives: Run) -> float:
    """The ordered pairs of two runs of unweighted rows."""
    one, other = positives.keys, negatives.keys
    i = j = twice = 0
    while i < positives.n:
        key = one[i]
        if other[j] == key:
            first, less = i, j
            while one[i] == key:
                i += 1
            while other[j] == key:
                j += 1
            twice += (i - first) * (less + j)
        else:
            # Arithmetic replaces branches, since the side of the next row cannot be predicted.
            passed = other[j] < key
            twice += (1 - passed) * 2 * j
            i, j = i + 1 - passed, j + passed
    return 0.5 * twice


class PairCount:
    """Counts the ordered pairs among bins and unweighted waiting rows, and can add rows one by one.

    Every term is a multiple of 1/16, so the sum is exact. It is therefore the same whether the
    rows were counted all at once or one by one, and reading often changes no later result.
    """

    def __init__(self, index: BinIndex, positives: Run, negatives: Run) -> None:
        self.index = index
        self._count(positives, negatives)

    def _count(self, positives: Run, negatives: Run) -> None:
        index = self.index
        self.positives = SortedKeys(positives.key_array, positives.n)
        self.negatives = SortedKeys(negatives.key_array, negatives.n)
        self.added = index.pairs_with_run(positives, True) + index.pairs_with_run(negatives, False)
        self.added += pairs_within(positives, negatives)

    def add(self, key: int, positive: bool) -> None:
        index = self.index
        if index.bins.size:
            started = count_up_to(index.lows, index.bins.size, key)
            self.added += index.pairs_with(key, positive, started)
        if positive:
            self.added += self.negatives.rank(key)
            self.positives.add(key)
        else:
            self.added += self.positives.size - self.positives.rank(key)
            self.negatives.add(key)

    def is_exact(self) -> bool:
        """Whether a float can hold every multiple of 1/16 that the rows' pairs can reach."""
        rows = self.positives.size + self.negatives.size
        return rows * (self.index.positives + self.index.negatives + rows) < 2.0**49

    def ordered(self, correction: float) -> float:
        return self.index.ordered + correction + self.added

    def area(self, correction: float) -> float:
        positives = self.index.positives + self.positives.size
        pairs = positives * (self.index.negatives + self.negatives.size)
        return max(0.0, min(self.ordered(correction) / pairs, 1.0)) if pairs else NAN
