"""The bins of the score histogram: a q-digest over the bits of the float.

Scores are held as 64-bit keys that sort as they do. A bin has a lowest and a highest key, and
lives at the smallest subtree of the keys' binary tree that holds both. Bins are kept in the
in-order of those subtrees, so that every subtree is one contiguous range of bins.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.summaries import summary

END = 2**63 - 1  # above every key
ONE = np.ones(1)


def scores_of(keys: native.Array) -> Any:
    """A key is the bits of the score's size, with the score's sign. Both zeros give 0."""
    return np.copysign(np.abs(keys).view(np.float64), keys)


def half_span(low: int, high: int) -> int:
    """One less than the number of keys in each half of the smallest subtree with both keys."""
    bits = low ^ high
    if bits < 0:
        return END
    for level in range(6):
        bits |= bits >> (1 << level)
    return bits >> 1


def position(low: int, high: int) -> int:
    """The first key of that subtree's upper half; for one score, the key itself."""
    return 0 if low < 0 <= high else high & ~half_span(low, high)


class Run:
    """Rows of one side, sorted, with `END` after the last. `at` is the first not yet taken."""

    def __init__(self, keys: native.Array, weights: Any) -> None:
        self.sort(keys, weights)

    def sort(self, keys: native.Array, weights: Any) -> None:
        n = keys.shape[0]
        given = native.i64(keys, 0)
        ascending = 1
        while ascending < n and given[ascending - 1] <= given[ascending]:
            ascending += 1
        self.key_array = np.empty(n + 1, np.int64)
        self.keys = native.i64(self.key_array, 0)
        self.stride = 0 if weights is None else 1
        self.weight_array = ONE if weights is None else np.zeros(n + 1)
        self.weights = native.f64(self.weight_array, 0)
        if weights is None or ascending >= n:
            self.key_array[:n] = keys
            if weights is not None:
                self.weight_array[:n] = weights
            elif ascending < n:
                self.key_array[:n].sort()
        else:
            order = keys.argsort()
            index, unsorted = native.i64(order, 0), native.f64(weights, 0)
            for i in range(n):
                self.keys[i], self.weights[i] = given[index[i]], unsorted[index[i]]
        self.keys[n] = END
        self.n: int = n
        self.at = self.ahead = 0

    def total(self) -> float:
        if self.stride == 0:
            return self.n
        total = 0.0
        for i in range(self.n):
            total += self.weights[i]
        return total

    def key_after(self, rows: int) -> int:
        return self.keys[min(self.at + rows, self.n)]

    def peek(self, high: int) -> float:
        """The weight of the next rows up to a key. `ahead` is then the row after them."""
        i, weight = self.at, 0.0
        while self.keys[i] <= high:
            i += 1
        self.ahead = i
        if self.stride == 0:
            return i - self.at
        for j in range(self.at, i):
            weight += self.weights[j]
        return weight


class Bins:
    """`edges` holds (low, high) and `mass` (positive, negative) for each bin.

    Once built, bins never change, so copies of a histogram can share them.
    """

    def __init__(self, capacity: int) -> None:
        self.size = 0
        self._hold(np.empty(2 * capacity + 2, np.int64), np.empty(2 * capacity + 2))

    def _hold(self, edges: native.Array, mass: native.Array) -> None:
        self.edge_array, self.mass_array = edges, mass
        self.edges, self.mass = native.i64(edges, 0), native.f64(mass, 0)

    def trimmed(self) -> Bins:
        end = 2 * self.size
        if end + 64 < self.edge_array.shape[0] // 2:
            self._hold(self.edge_array[:end].copy(), self.mass_array[:end].copy())
        return self

    def push(self, low: int, high: int, positive: float, negative: float) -> None:
        at = 2 * self.size
        self.edges[at], self.edges[at + 1] = low, high
        self.mass[at], self.mass[at + 1] = positive, negative
        self.size += 1

    def push_joined(self, bins: Bins, start: int, stop: int) -> None:
        low, high, positive, negative = END, -END, 0.0, 0.0
        for i in range(start, stop):
            low, high = min(low, bins.edges[2 * i]), max(high, bins.edges[2 * i + 1])
            positive += bins.mass[2 * i]
            negative += bins.mass[2 * i + 1]
        self.push(low, high, positive, negative)

    def push_rows(self, positives: Run, negatives: Run, edge: int) -> float:
        """Make a bin of each score below `edge` in the two runs, and return their weight."""
        i, j, at = positives.at, negatives.at, 2 * self.size - 2
        one, other, edges, mass = positives.keys, negatives.keys, self.edges, self.mass
        last, positive, negative, taken = END, 0.0, 0.0, 0.0
        while True:
            key = min(one[i], other[j])
            if key >= edge:
                break
            # Arithmetic in place of branches, which the two sides would mispredict half the time.
            side = one[i] == key
            tied = key == last
            up = positives.weights[i * positives.stride] * side
            down = negatives.weights[j * negatives.stride] * (1 - side)
            positive, negative = (
                (positive if tied else 0.0) + up,
                (negative if tied else 0.0) + down,
            )
            taken += up + down
            at += 2 - 2 * tied
            edges[at] = edges[at + 1] = last = key
            mass[at], mass[at + 1] = positive, negative
            i, j = i + side, j + 1 - side
        positives.at, negatives.at, self.size = i, j, (at + 2) // 2
        return taken

    def total(self, side: int) -> float:
        """The positive (0) or negative (1) weight."""
        total = [0.0, 0.0]
        for i in range(self.size):
            summary.add(total, 0, self.mass[2 * i + side])
        return total[0] + total[1]

    def scaled(self, factor: float) -> Bins:
        scaled = Bins(self.size)
        for i in range(self.size):
            positive, negative = self.mass[2 * i] * factor, self.mass[2 * i + 1] * factor
            if positive + negative > 0.0:
                scaled.push(self.edges[2 * i], self.edges[2 * i + 1], positive, negative)
        return scaled

    def precedes(self, i: int, other: Bins, j: int) -> bool:
        """Whether our bin i comes strictly before the other's bin j."""
        low, high = self.edges[2 * i], self.edges[2 * i + 1]
        their_low, their_high = other.edges[2 * j], other.edges[2 * j + 1]
        if high < their_low or their_high < low:
            return high < their_low
        mine, theirs = position(low, high), position(their_low, their_high)
        return mine < theirs or (mine == theirs and low < high and their_low == their_high)

    def in_order(self) -> bool:
        for i in range(self.size):
            if self.edges[2 * i] > self.edges[2 * i + 1]:
                return False
        ordered = True
        for i in range(1, self.size):
            ordered &= self.precedes(i - 1, self, i)
        return ordered

    def is_exact(self) -> bool:
        """Whether each bin holds one score."""
        i = 0
        while i < self.size and self.edges[2 * i] == self.edges[2 * i + 1]:
            i += 1
        return i == self.size

    def columns(self) -> tuple[Any, Any, Any, Any]:
        """Each bin's lowest score, highest score, positive weight and negative weight."""
        scores, mass = scores_of(self.edge_array[: 2 * self.size]), self.mass_array[: 2 * self.size]
        return scores[::2], scores[1::2], mass[::2], mass[1::2]


def bins_from(edges: native.Array, mass: native.Array) -> Bins:
    bins = Bins(0)
    bins._hold(edges, mass)
    bins.size = edges.shape[0] // 2
    return bins


def united(one: Bins, other: Bins) -> Bins:
    """Both sets of bins, with those that live at the same subtree joined."""
    if one.size == 0 or other.size == 0:
        return one if other.size == 0 else other
    out = Bins(one.size + other.size)
    i = j = 0
    while i < one.size or j < other.size:
        if j == other.size or (i < one.size and one.precedes(i, other, j)):
            out.push_joined(one, i, i + 1)
            i += 1
        elif i == one.size or other.precedes(j, one, i):
            out.push_joined(other, j, j + 1)
            j += 1
        else:
            out.push(
                min(one.edges[2 * i], other.edges[2 * j]),
                max(one.edges[2 * i + 1], other.edges[2 * j + 1]),
                one.mass[2 * i] + other.mass[2 * j],
                one.mass[2 * i + 1] + other.mass[2 * j + 1],
            )
            i, j = i + 1, j + 1
    return out


class Compaction:
    """How heavy a bin of several scores may be, and the two passes that respect that.

    While one side is rare, its scores are never joined with others. With so few rows, the errors
    in their ranks would not average out.
    """

    def __init__(self, max_bins: float, total: float) -> None:
        self.max_bins, self.total = max_bins, total
        self.share, self.top_share, self.floor = 4.0 / max_bins, 64.0 / max_bins, 0.0
        self.rare = -1  # the side that has few enough rows to keep each of their scores, if any
        self.has_joined = False
        self.above_array = ONE
        self.above = native.f64(ONE, 0)

    def limit(self, above: float) -> float:
        return min(self.total * self.share, above * self.top_share + self.total * self.floor)

    def _find_rare(self, bins: Bins, positives: int, negatives: int) -> None:
        for i in range(bins.size):
            positives += bins.mass[2 * i] > 0.0
            negatives += bins.mass[2 * i + 1] > 0.0
            if 4 * min(positives, negatives) > self.max_bins:
                break
        fewest, most = min(positives, negatives), max(positives, negatives)
        self.rare = int(negatives < positives) if 0 < 4 * fewest <= min(self.max_bins, most) else -1

    def _push_rows(
        self, out: Bins, positives: Run, negatives: Run, edge: int, above: float
    ) -> float:
        """Make bins of the rows below `edge`, and return their weight.

        Once there are too many bins, `fitted` is sure to join every light subtree. Unweighted rows
        then go straight into such subtrees, which is much quicker than a bin for each.
        """
        if positives.stride or self.rare >= 0:
            return out.push_rows(positives, negatives, edge)
        taken = 0.0
        while True:
            key = min(positives.key_after(0), negatives.key_after(0))
            if key >= edge:
                return taken
            limit = self.limit(above - taken - self.total * self.share)
            joins = out.size > self.max_bins and limit >= 8.0 and out.edges[2 * out.size - 1] < key
            rows = int(0.5 * limit) if joins else 64
            stop = min(edge, positives.key_after(rows), negatives.key_after(rows))
            if not joins or stop == key:
                taken += out.push_rows(positives, negatives, max(stop, key + 1))
                continue
            # The largest subtree around the key that holds neither the last bin nor `stop`.
            high = key | min(half_span(out.edges[2 * out.size - 1], key), half_span(key, stop))
            up, down = positives.peek(high), negatives.peek(high)
            positives.at, negatives.at = positives.ahead, negatives.ahead
            high = max(key, positives.key_after(-1)) if up else key
            out.push(key, max(high, negatives.key_after(-1)) if down else high, up, down)
            taken, self.has_joined = taken + up + down, True

    def with_rows(self, bins: Bins, positives: Run, negatives: Run) -> Bins:
        """Add rows straight into the bins that cover them and have room, and the rest beside."""
        out = Bins(bins.size + positives.n + negatives.n)
        above = self.total
        self._find_rare(bins, positives.n, negatives.n)
        for i in range(bins.size):
            low, high = bins.edges[2 * i], bins.edges[2 * i + 1]
            positive, negative = bins.mass[2 * i], bins.mass[2 * i + 1]
            alone = (i == 0 or bins.edges[2 * i - 1] < low) and (
                i + 1 == bins.size or bins.edges[2 * i + 2] > high
            )
            above -= self._push_rows(out, positives, negatives, low, above) + positive + negative
            if alone or low == high:
                up, down = positives.peek(high), negatives.peek(high)
                fits = positive + negative + up + down <= self.limit(above - up - down)
                if low == high or (fits and (self.rare < 0 or not (down if self.rare else up))):
                    positives.at, negatives.at = positives.ahead, negatives.ahead
                    out.push(low, high, positive + up, negative + down)
                    above -= up + down
                    continue
            above -= out.push_rows(positives, negatives, position(low, high))
            out.push(low, high, positive, negative)
        self._push_rows(out, positives, negatives, END, above)
        return out

    def fitted(self, bins: Bins) -> Bins:
        """At most `max_bins` bins. If they already fit, nothing is joined."""
        if bins.size <= self.max_bins:
            return bins.trimmed()
        self.above_array = np.empty(bins.size + 1)
        self.above = native.f64(self.above_array, 0)
        self.above[bins.size] = 0.0
        for i in range(bins.size - 1, -1, -1):
            self.above[i] = self.above[i + 1] + (bins.mass[2 * i] + bins.mass[2 * i + 1])
        self.total = self.above[0]
        if not self.has_joined:
            self._find_rare(bins, 0, 0)
        out = Bins(bins.size)
        while True:
            self._walk(bins, out, 0, bins.size, 0.0)
            if out.size <= self.max_bins:
                return out.trimmed()
            out.size = 0
            self.share *= 1.5
            self.top_share *= 1.5
            # Nothing lies above the top, so only a floor can make its limit give way.
            if self.share * self.max_bins > 16.0:
                self.floor = max(4.0 * self.floor, self.share / 1024.0)

    def _keeps(self, bins: Bins, i: int) -> bool:
        return bins.mass[2 * i + self.rare] > 0.0 and bins.edges[2 * i] == bins.edges[2 * i + 1]

    def _join(self, bins: Bins, out: Bins, start: int, stop: int) -> None:
        """Make one bin of a subtree, and put the rare side's scores in order around it."""
        if self.rare < 0:
            out.push_joined(bins, start, stop)
            return
        low, high, positive, negative = END, -END, 0.0, 0.0
        for i in range(start, stop):
            if not self._keeps(bins, i):
                low, high = min(low, bins.edges[2 * i]), max(high, bins.edges[2 * i + 1])
                positive += bins.mass[2 * i]
                negative += bins.mass[2 * i + 1]
        place = position(low, high) if low <= high else END
        for i in range(start, stop):
            if self._keeps(bins, i):
                if place <= bins.edges[2 * i]:
                    out.push(low, high, positive, negative)
                    place = END
                out.push_joined(bins, i, i + 1)
        if place != END:
            out.push(low, high, positive, negative)

    def _walk(self, bins: Bins, out: Bins, start: int, stop: int, above: float) -> None:
        if stop - start == 1 or self.above[start] - self.above[stop] <= self.limit(above):
            self._join(bins, out, start, stop)
            return
        split = position(bins.edges[2 * start], bins.edges[2 * stop - 1])
        middle, left = start, stop - start
        while left > 1:  # the first bin that reaches the upper half
            half = left // 2
            middle += half if bins.edges[2 * (middle + half) - 1] < split else 0
            left -= half
        upper = middle + (bins.edges[2 * middle] < split)
        if start < middle:
            self._walk(bins, out, start, middle, above + (self.above[upper] - self.above[stop]))
        if middle < upper:
            out.push_joined(bins, middle, upper)
        if upper < stop:
            self._walk(bins, out, upper, stop, above)
