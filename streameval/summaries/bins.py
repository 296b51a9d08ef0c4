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
EMPTY, INT64 = np.empty, np.dtype(np.int64)


def scores_of(keys: native.Array) -> Any:
    """The scores that these keys stand for.

    A key is the bits of the score's absolute value, with the score's sign. Both zeros have key 0.
    """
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
    """Where a bin sorts: at the first key of its subtree's upper half, or at its only key."""
    return 0 if low < 0 <= high else high & ~half_span(low, high)


class Run:
    """The positive or the negative rows, sorted, with `END` after the last.

    `at` is the first row that no bin has taken yet.
    """

    def hold(self, keys: native.Array, weights: Any) -> None:
        """Sort rows, whose arrays have one place to spare at the end, and keep them."""
        n, given, ascending = keys.shape[0] - 1, native.i64(keys, 0), 1
        given[n] = END
        while ascending < n and given[ascending - 1] <= given[ascending]:
            ascending += 1
        if ascending < n and weights is None:
            keys.sort()
        elif ascending < n:
            order = keys.argsort()
            keys, weights = keys.take(order), weights.take(order)
        self.key_array, self.keys = keys, native.i64(keys, 0)
        self.stride = 0 if weights is None else 1
        self.weight_array = ONE if weights is None else weights
        self.weights = native.f64(self.weight_array, 0)
        self.n: int = n
        self.at = self.ahead = 0

    def has_more_scores_than(self, most: float) -> bool:
        scores = i = 0
        while i < self.n and scores <= most < self.n:
            scores, i = scores + (self.keys[i] != self.keys[i + 1]), i + 1
        return scores > most

    def total(self) -> float:
        if self.stride == 0:
            return self.n
        total = 0.0
        for i in range(self.n):
            total += self.weights[i]
        return total


def _copied(buffer: native.Array, first: int, step: int, n: int, dtype: Any) -> native.Array:
    copy: native.Array = EMPTY(n + 1, dtype)
    items, out = native.i64(buffer, 0), native.i64(copy, 0)
    for i in range(n if step > 0 else 0):
        out[i] = items[first + i]
    for i in range(0 if step > 0 else n):
        out[i] = items[first - i]
    out[n] = 0
    return copy


def run_of(keys: native.Array, weights: Any, first: int, step: int, n: int) -> Run:
    """A sorted copy of n rows of a buffer, from `first` on forwards (`step` 1) or backwards."""
    run = Run()
    copied = None if weights is None else _copied(weights, first, step, n, None)
    run.hold(_copied(keys, first, step, n, INT64), copied)
    return run


class Bins:
    """`edges` holds (low, high) and `mass` (positive, negative) for each bin.

    Once built, bins never change, so copies of a histogram can share them.
    """

    def __init__(self, capacity: int) -> None:
        self.size = 0
        self._hold(EMPTY(2 * capacity + 2, INT64), EMPTY(2 * capacity + 2))

    def _hold(self, edges: native.Array, mass: native.Array) -> None:
        self.edge_array, self.mass_array = edges, mass
        self.edges, self.mass = native.i64(edges, 0), native.f64(mass, 0)

    def make_room(self, more: int) -> None:
        """Make sure that this many more bins can be pushed."""
        if 2 * (self.size + more) > self.edge_array.shape[0]:
            end, larger = 2 * self.size, Bins(max(2 * self.size, self.size + more))
            larger.edge_array[:end] = self.edge_array[:end]
            larger.mass_array[:end] = self.mass_array[:end]
            self._hold(larger.edge_array, larger.mass_array)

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

    def total(self, side: int) -> float:
        """The positive (0) or negative (1) weight."""
        total = [0.0, 0.0]
        for i in range(self.size):
            summary.add(total, 0, self.mass[2 * i + side])
        return total[0] + total[1]

    def weight(self) -> float:
        """The weight of both sides, which unlike `total` may be off by rounding."""
        return summary.total(self.mass, 0, 2 * self.size)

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


NO_BINS = Bins(0)
