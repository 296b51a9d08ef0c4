"""Ranking measures by their definitions, averaged by brute force over every order of the ties."""

import itertools
import math

import numpy as np


def dcg(relevances, k, gain):
    gains = relevances[:k] if gain == "linear" else [2**r - 1 for r in relevances[:k]]
    return sum(g / math.log2(rank + 2) for rank, g in enumerate(gains))


def ndcg(ranked, every, k, gain="linear"):
    return dcg(ranked, k, gain) / dcg(sorted(every, reverse=True), k, gain)


def hit_ranks(ranked, k):
    return [rank for rank, relevance in enumerate(ranked[:k], 1) if relevance > 0]


def average_precision(ranked, every, k):
    precisions = (hits / rank for hits, rank in enumerate(hit_ranks(ranked, k), 1))
    return sum(precisions) / np.count_nonzero(every)


def reciprocal_rank(ranked, every, k):
    return 1 / min(hit_ranks(ranked, k), default=math.inf)


def precision(ranked, every, k):
    return len(hit_ranks(ranked, k)) / k


def recall(ranked, every, k):
    return len(hit_ranks(ranked, k)) / np.count_nonzero(every)


def hit(ranked, every, k):
    return float(bool(hit_ranks(ranked, k)))


def orders(relevances, scores):
    """The relevances of the retrieved items from the top, in each order that the scores allow."""
    levels = sorted(set(scores) - {-math.inf}, reverse=True)
    ties = [[r for r, s in zip(relevances, scores, strict=True) if s == at] for at in levels]
    for each in itertools.product(*map(itertools.permutations, ties)):
        yield [relevance for tie in each for relevance in tie]


def over_queries(measure):
    def reference(y, p, w, k=None, empty="skip", **options):
        total = weight = 0.0
        for truth, scores, query_weight in zip(y, p, w, strict=True):
            every = list(truth if np.ndim(truth) else 1 * (np.arange(len(scores)) == truth))
            if any(every):
                values = [measure(each, every, k, **options) for each in orders(every, scores)]
                total += query_weight * math.fsum(values) / len(values)
            weight += query_weight * (any(every) or empty == "zero")
        return total / weight if weight else math.nan

    return reference
