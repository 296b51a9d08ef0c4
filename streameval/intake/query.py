"""The measures of one ranked list, as expectations over the orders of its tied items."""

from __future__ import annotations

import math
import sys

import numpy as np

from streameval import native
from streameval.intake import vectors
from streameval.rows.block import Block

LINEAR_GAIN, EXPONENTIAL_GAIN, AVERAGE_PRECISION, RECIPROCAL_RANK, HIT, PRECISION, RECALL = range(7)
MEASURES = ("ndcg", "exponential_ndcg", "ap", "rr", "hit", "precision", "recall")
LOWEST_RETRIEVED = -sys.float_info.max
LN2 = np.log(2.0).item()


def gain(relevance: float, measure: int) -> float:
    return math.expm1(LN2 * relevance) if measure == EXPONENTIAL_GAIN else relevance


def count_above(ascending: native.F64, end: int, n: int, score: float) -> int:
    """How many of the n scores before `end` beat this one, which is among them.

    It is a binary search with no branch for the processor to guess.
    """
    rank = 0
    while n > 1:
        half = n >> 1
        rank += half * (ascending[end - rank - half] > score)
        n -= half
    return rank


class Query:
    """One query's items, and where its relevant ones are ranked. Ranks count from 0.

    Items of one score form a tie, which every measure averages over all its orders. A hit is a
    relevant item that was retrieved.

    Attributes:
        ordered, best: Matrices with a query a row: the scores, and the relevances above 0, both
            ascending. This query's rows end before `ordered_end` and `best_end`.
        found, found_scores, found_ranks: Each hit's relevance and score, and its tie's first rank.
        starts: The first rank of each tie that has a hit, from the top. `n_ties` counts them,
            and is -1 until a measure needs them.
        sizes, hits, shared: At such a rank, the tie's items, its hits and its mean discount.
        tied: Whether any two items within `depth` have the same score.
        depth: How many ranks any measure looks at.
    """

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.discounts: native.Array = np.empty(0)

    def make_room(self, block: Block, rows: int, width: int) -> None:
        self.ordered = vectors.scratch(block, 4, rows * width)
        self.best = vectors.scratch(block, 5, rows * width)
        self.starts = vectors.scratch(block, 6, width)
        self.sizes = vectors.scratch(block, 7, width)
        self.hits = vectors.scratch(block, 8, width)
        self.found = vectors.scratch(block, 9, width)
        self.found_ranks = vectors.scratch(block, 10, width)
        self.found_scores = vectors.scratch(block, 13, width)
        self.shared = vectors.scratch(block, 11, width)
        if self.discounts.shape[0] < min(width, self.depth):
            self.discounts = 1.0 / np.log2(np.arange(min(width, self.depth)) + 2.0)
        self.ordered_end = self.best_end = self.n_relevant = self.n_found = self.n_ties = 0

    def find(self, scores: native.F64, at: int, truth: native.F64, truth_at: int, n: int) -> None:
        """List the hits whose tie starts within the first `depth` ranks."""
        lowest, found, items = self._lowest(n), 0, self.found_ranks.i64
        for i in range(n):
            items[found] = i
            found += (scores[at + i] >= lowest) & (truth[truth_at + i] > 0.0)
        for i in range(found):
            self.found.f64[i] = truth[truth_at + items[i]]
            self.found_scores.f64[i] = scores[at + items[i]]
        self.n_found = found

    def find_one(self, score: float, n: int) -> None:
        """As `find`, for a query whose one relevant item has this score."""
        self.found.f64[0], self.found_scores.f64[0] = 1.0, score
        self.n_found = 1 if score >= self._lowest(n) else 0

    def _lowest(self, n: int) -> float:
        return max(self.ordered.f64[self.ordered_end - min(self.depth, n)], LOWEST_RETRIEVED)

    def rank(self, n: int) -> None:
        """Find the first rank of each listed hit's tie, among the query's n items."""
        ordered, end, depth = self.ordered.f64, self.ordered_end, min(self.depth, n)
        tied, scores, ranks = False, self.found_scores.f64, self.found_ranks.i64
        for rank in range(min(depth, n - 1)):
            tied |= ordered[end - 1 - rank] == ordered[end - 2 - rank]
        for i in range(self.n_found):
            ranks[i] = count_above(ordered, end, depth, scores[i])
        self.n, self.tied, self.n_ties = n, tied, -1

    def _list_ties(self) -> None:
        ordered, end, n = self.ordered.f64, self.ordered_end, self.n
        hits, sizes, depth = self.hits.i64, self.sizes.i64, min(self.depth, n)
        for rank in range(depth):
            hits[rank], sizes[rank] = 0, 1
        for i in range(self.n_found):
            hits[self.found_ranks.i64[i]] += 1
        ties, starts = 0, self.starts.i64
        for rank in range(depth):
            starts[ties] = rank
            ties += hits[rank] > 0
        for tie in range(ties if self.tied else 0):
            rank, size = starts[tie], 1
            while rank + size < n and ordered[end - 1 - rank - size] == ordered[end - 1 - rank]:
                size += 1
            sizes[rank] = size
        self.n_ties = ties

    def value(self, measure: int, k: int) -> float:
        if measure <= EXPONENTIAL_GAIN and not self.tied and k == self.depth:
            return self._ndcg(measure, k, native.f64(self.discounts, 0))
        if self.n_ties < 0:
            self._list_ties()
        if measure <= EXPONENTIAL_GAIN:
            self._share_discounts(k)
            return self._ndcg(measure, k, self.shared.f64)
        if measure == AVERAGE_PRECISION:
            return self._precisions_at_hits(k) / self.n_relevant
        if measure <= HIT:
            return self._first_hit(k, measure == RECIPROCAL_RANK)
        return self._hits_within(k) / (k if measure == PRECISION else self.n_relevant)

    def _share_discounts(self, k: int) -> None:
        """Fill `shared`: each item of a tie gets the mean discount of the tie's ranks."""
        discounts, shared = native.f64(self.discounts, 0), self.shared.f64
        for tie in range(self.n_ties):
            start = self.starts.i64[tie]
            size, total = self.sizes.i64[start], 0.0
            for rank in range(start, min(start + size, k)):
                total += discounts[rank]
            shared[start] = total / size

    def _ndcg(self, measure: int, k: int, shared: native.F64) -> float:
        """The NDCG at k. `shared` holds each hit's discount, at the first rank of its tie."""
        discounts = native.f64(self.discounts, 0)
        actual = ideal = 0.0
        for i in range(self.n_found):
            actual += gain(self.found.f64[i], measure) * shared[self.found_ranks.i64[i]]
        for rank in range(min(self.n_relevant, k)):
            ideal += gain(self.best.f64[self.best_end - 1 - rank], measure) * discounts[rank]
        return actual / ideal

    def _precisions_at_hits(self, k: int) -> float:
        """The expected sum of the precisions at the hits within k ranks.

        Given a hit at one rank of a tie, the tie's other hits spread evenly over its other ranks.
        """
        total, above = 0.0, 0
        for tie in range(self.n_ties):
            start = self.starts.i64[tie]
            size, hits = self.sizes.i64[start], self.hits.i64[start]
            chance, others = 1.0 * hits / size, (hits - 1.0) / max(size - 1, 1)
            for i in range(min(size, k - start)):
                total += chance * (above + 1.0 + i * others) / (start + i + 1.0)
            above += hits
        return total

    def _first_hit(self, k: int, reciprocal: bool) -> float:
        """The chance that the first hit is within k ranks, or the mean reciprocal of its rank."""
        if self.n_ties == 0:
            return 0.0
        start = self.starts.i64[0]
        size, hits = self.sizes.i64[start], self.hits.i64[start]
        total, none_yet = 0.0, 1.0
        for i in range(min(size - hits + 1, k - start)):
            here = none_yet * (1.0 * hits / (size - i))
            total += here / (start + i + 1.0)
            none_yet -= here
        return total if reciprocal else 1.0 - none_yet

    def _hits_within(self, k: int) -> float:
        total = 0.0
        for tie in range(self.n_ties):
            start = self.starts.i64[tie]
            size = self.sizes.i64[start]
            total += 1.0 * self.hits.i64[start] * max(0, min(size, k - start)) / size
        return total
