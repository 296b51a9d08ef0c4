"""Puts sorted rows into a histogram's bins, and joins bins until they are few enough."""

from __future__ import annotations

import numpy as np

from streameval import native
from streameval.summaries import bins as binning
from streameval.summaries.bins import Bins, Run


def _peek(run: Run, high: int) -> float:
    """The weight of a run's next rows up to a key. `ahead` is then the row after them."""
    keys, i, weight = run.keys, run.at, 0.0
    # Step by 8 and then finish with no branches, since the processor would mispredict the end of a
    # row-by-row loop.
    while i + 8 <= run.n and keys[i + 7] <= high:
        i += 8
    if i + 8 <= run.n:
        i += 4 * (keys[i + 3] <= high)
        i += 2 * (keys[i + 1] <= high)
        i += keys[i] <= high
    while keys[i] <= high:
        i += 1
    run.ahead = i
    if run.stride == 0:
        return i - run.at
    for j in range(run.at, i):
        weight += run.weights[j]
    return weight


def _key_after(run: Run, rows: int) -> int:
    return run.keys[min(run.at + rows, run.n)]


def _most_below(run: Run, edge: int) -> int:
    """An upper bound on how many of the remaining rows lie below `edge`, found by doubling."""
    rows = 128
    while _key_after(run, rows) < edge:
        rows *= 2
    return min(rows, run.n - run.at)


def _push_scores(out: Bins, positives: Run, negatives: Run, edge: int) -> float:
    """Make a bin of each score below `edge` in the two runs, and return their weight."""
    if min(_key_after(positives, 0), _key_after(negatives, 0)) >= edge:
        return 0.0
    out.make_room(_most_below(positives, edge) + _most_below(negatives, edge))
    i, j, at = positives.at, negatives.at, 2 * out.size - 2
    one, other, edges, mass = positives.keys, negatives.keys, out.edges, out.mass
    last, positive, negative, taken = binning.END, 0.0, 0.0, 0.0
    while True:
        key = min(one[i], other[j])
        if key >= edge:
            break
        # Arithmetic replaces branches, since the side of the next row cannot be predicted.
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
    positives.at, negatives.at, out.size = i, j, (at + 2) // 2
    return taken


def _push(out: Bins, low: int, high: int, positive: float, negative: float) -> None:
    if 2 * out.size + 2 > out.edge_array.shape[0]:
        out.make_room(1)
    out.push(low, high, positive, negative)


def _push_peeked(
    out: Bins, one: Run, other: Run, low: int, high: int, positive: float, negative: float
) -> None:
    """Push a bin that is widened to take the rows which both runs have just peeked at."""
    if one.ahead > one.at:
        low, high = min(low, one.keys[one.at]), max(high, one.keys[one.ahead - 1])
    if other.ahead > other.at:
        low, high = min(low, other.keys[other.at]), max(high, other.keys[other.ahead - 1])
    one.at, other.at = one.ahead, other.ahead
    _push(out, low, high, positive, negative)


class Compaction:
    """Limits the weight of a bin that spans several scores. `with_rows` and `fitted` obey it.

    While positives or negatives are rare, their scores are never joined with others. With so few
    rows, the errors in their ranks would not average out.
    """

    def __init__(self, max_bins: float, total: float) -> None:
        self.max_bins, self.total = max_bins, total
        self.share, self.top_share, self.floor = 4.0 / max_bins, 64.0 / max_bins, 0.0
        self.rare = -1  # the side that has few enough rows to keep each of their scores, if any
        self.has_joined = False
        self.crowded = False  # whether the scores are known to be more than `max_bins`
        self.above_array = binning.ONE
        self.above = native.f64(binning.ONE, 0)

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
            return _push_scores(out, positives, negatives, edge)
        # The positives and the negatives may each fill half of a bin's limit. If only one side has
        # rows, it may fill most of it.
        taken, share = 0.0, 0.5 if positives.n and negatives.n else 0.9
        while True:
            key = min(_key_after(positives, 0), _key_after(negatives, 0))
            if key >= edge:
                return taken
            limit = self.limit(above - taken - self.total * self.share)
            self.crowded |= out.size > self.max_bins
            last = out.edges[2 * out.size - 1] if out.size else key
            joins = self.crowded and limit >= 8.0 and last < key
            rows = int(share * limit) if joins else 8 if self.crowded else 64
            stop = min(edge, _key_after(positives, rows), _key_after(negatives, rows))
            if not joins or stop == key:
                taken += _push_scores(out, positives, negatives, max(stop, key + 1))
                continue
            # The largest subtree around the key that holds neither the last bin nor `stop`.
            high = key | min(binning.half_span(last, key), binning.half_span(key, stop))
            up, down = _peek(positives, high), _peek(negatives, high)
            _push_peeked(out, positives, negatives, key, key, up, down)
            taken, self.has_joined = taken + up + down, True

    def with_rows(self, bins: Bins, positives: Run, negatives: Run) -> Bins:
        """Add rows straight into the bins that cover them and have room, and the rest beside."""
        self.crowded = positives.has_more_scores_than(self.max_bins)
        self.crowded = self.crowded or negatives.has_more_scores_than(self.max_bins)
        self._find_rare(bins, positives.n, negatives.n)
        joins = self.crowded and self.rare < 0 and not positives.stride
        out = Bins(bins.size + (int(self.max_bins) if joins else positives.n + negatives.n))
        above = self.total
        for i in range(bins.size):
            low, high = bins.edges[2 * i], bins.edges[2 * i + 1]
            positive, negative = bins.mass[2 * i], bins.mass[2 * i + 1]
            before = bins.edges[2 * i - 1] if i else -binning.END
            after = bins.edges[2 * i + 2] if i + 1 < bins.size else binning.END
            first, last = low, high
            if self.crowded and self.rare < 0 and low < high and (low < 0) == (high < 0):
                # If no other bin lies in this one's subtree, it may widen to the whole subtree
                # without changing the order of the bins.
                span = binning.half_span(low, high)
                if before < (high & ~span) - span - 1 and (high | span) < after:
                    first, last = (high & ~span) - span - 1, high | span
            if min(positives.keys[positives.at], negatives.keys[negatives.at]) < first:
                above -= self._push_rows(out, positives, negatives, first, above)
            above -= positive + negative
            if (before < low and high < after) or low == high:
                up, down = _peek(positives, last), _peek(negatives, last)
                fits = positive + negative + up + down <= self.limit(above - up - down)
                if low == high or (fits and (self.rare < 0 or not (down if self.rare else up))):
                    _push_peeked(
                        out, positives, negatives, low, high, positive + up, negative + down
                    )
                    above -= up + down
                    continue
            above -= _push_scores(out, positives, negatives, binning.position(low, high))
            _push(out, low, high, positive, negative)
        self._push_rows(out, positives, negatives, binning.END, above)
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
            # The limit grows with the weight above a bin, which is 0 for the highest scores. Only a
            # floor lets those be joined too.
            if self.share * self.max_bins > 16.0:
                self.floor = max(4.0 * self.floor, self.share / 1024.0)

    def _keeps(self, bins: Bins, i: int) -> bool:
        return bins.mass[2 * i + self.rare] > 0.0 and bins.edges[2 * i] == bins.edges[2 * i + 1]

    def _join(self, bins: Bins, out: Bins, start: int, stop: int) -> None:
        """Make one bin of a subtree, and put the rare side's scores in order around it."""
        if self.rare < 0:
            out.push_joined(bins, start, stop)
            return
        low, high, positive, negative = binning.END, -binning.END, 0.0, 0.0
        for i in range(start, stop):
            if not self._keeps(bins, i):
                low, high = min(low, bins.edges[2 * i]), max(high, bins.edges[2 * i + 1])
                positive += bins.mass[2 * i]
                negative += bins.mass[2 * i + 1]
        place = binning.position(low, high) if low <= high else binning.END
        for i in range(start, stop):
            if self._keeps(bins, i):
                if place <= bins.edges[2 * i]:
                    out.push(low, high, positive, negative)
                    place = binning.END
                out.push_joined(bins, i, i + 1)
        if place != binning.END:
            out.push(low, high, positive, negative)

    def _walk(self, bins: Bins, out: Bins, start: int, stop: int, above: float) -> None:
        if stop - start == 1 or self.above[start] - self.above[stop] <= self.limit(above):
            self._join(bins, out, start, stop)
            return
        split = binning.position(bins.edges[2 * start], bins.edges[2 * stop - 1])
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
