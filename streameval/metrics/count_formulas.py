"""Formulas over each class's TP, FP, FN and TN."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.core.formula import Formula
from streameval.rows.context import Context
from streameval.summaries.counts import BinaryCounts, Counts
from streameval.summaries.summary import SummarySet
from streameval.summaries.tags import TagCounts

NAN = float("nan")
TP, FP, FN, TN = 0, 1, 2, 3
BINARY, MICRO, MACRO, WEIGHTED, BY_CLASS = 0, 1, 2, 3, 4
AVERAGES = {"binary": BINARY, "micro": MICRO, "macro": MACRO, "weighted": WEIGHTED, None: BY_CLASS}
BOTH_SIDES = np.array([0, 1], np.int64)


def order_of(counts: Counts, context: Context) -> native.Array:
    """Class codes in an order that does not depend on arrival, so sums round the same way."""
    return BOTH_SIDES if type(counts) is BinaryCounts else context.classes.order()


def labels_of(counts: Counts, context: Context) -> list[Any]:
    """The label of each class code."""
    return context.sides.names() if type(counts) is BinaryCounts else context.classes.labels


def by_class(counts: Counts, context: Context) -> dict[Any, tuple[float, float, float, float]]:
    """The four counts of each class that has occurred, or was named in `labels=`, sorted."""
    labels = labels_of(counts, context)
    named, total = context.named or type(counts) is TagCounts, counts.total()
    four = [0.0] * 4
    found = {}
    for code in order_of(counts, context).tolist():
        counts.read(code, total, four)
        if named or four[TP] + four[FP] + four[FN] > 0.0:
            found[labels[code]] = (four[TP], four[FP], four[FN], four[TN])
    if type(counts) is BinaryCounts and type(labels[0]) is type(labels[1]):
        return dict(sorted(found.items()))
    return found


class Rate(Formula):
    """One weighted sum of the four counts over another, for one class or averaged.

    `undefined` is `zero_division`. The labels in `left_out` are no classes of the result. With
    `in_a_mean`, a binary rate gives what its class would add to a macro average.
    """

    def __init__(
        self,
        counts: Counts,
        top: Any,
        bottom: Any,
        average: str | None,
        undefined: float | str | None,
        left_out: frozenset[Any] = frozenset(),
        in_a_mean: bool = False,
    ) -> None:
        arguments = (counts, top, bottom, average, undefined, left_out, in_a_mean)
        Formula.__init__(self, (counts,), *arguments)
        self.top = top
        self.bottom = bottom
        self.average = AVERAGES[average]
        self.undefined = NAN if undefined is None else float(undefined)
        self.undefined_class = 0.0 if undefined is None else self.undefined
        self.left_out, self.in_a_mean = left_out, in_a_mean

    def _rate(self, four: native.F64, undefined: float) -> float:
        top = bottom = 0.0
        for kind in range(4):
            top += self.top[kind] * four[kind]
            bottom += self.bottom[kind] * four[kind]
        return top / bottom if bottom > 0.0 else float(undefined)

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        counts: Counts = rows.part(self.first)
        four = [0.0] * 4
        if self.average == BINARY:
            counts.read(1, 0.0, four)
            if self.in_a_mean and four[TP] + four[FP] + four[FN] > 0.0:
                return self._rate(four, self.undefined_class)
            return self._rate(four, self.undefined)
        if self.average == BY_CLASS:
            rates = {}
            for label, held in by_class(counts, context).items():
                if label not in self.left_out:
                    four[TP], four[FP], four[FN], four[TN] = held
                    rates[label] = self._rate(four, self.undefined)
            return rates
        order, total = order_of(counts, context), counts.total()
        codes = native.i64(order, 0)
        labels = labels_of(counts, context) if self.left_out else None
        tags = type(counts) is TagCounts
        pooled = [0.0] * 4
        rated = classes = weighted = support = 0.0
        for i in range(order.shape[0]):
            counts.read(codes[i], total, four)
            # A class that never occurs stays out even if labels= names it, or else naming the
            # columns of class scores would lower the average. Every tag counts, though.
            if four[TP] + four[FP] + four[FN] == 0.0 and not (tags and total > 0.0):
                continue
            if labels is not None and labels[codes[i]] in self.left_out:
                continue
            for kind in range(4):
                pooled[kind] += four[kind]
            rate = self._rate(four, self.undefined_class)
            if not math.isnan(rate):
                rated, classes = rated + rate, classes + 1.0
                weighted += (four[TP] + four[FN]) * rate
                support += four[TP] + four[FN]
        if self.average == MICRO:
            return self._rate(pooled, self.undefined)
        if self.average == WEIGHTED and support > 0.0:
            return weighted / support
        return rated / classes if classes > 0.0 else self.undefined


class MeanRecall(Formula):
    """The arithmetic or geometric mean of the recalls of the classes that have support."""

    def __init__(self, counts: Counts, geometric: bool, undefined: float | str | None) -> None:
        Formula.__init__(self, (counts,), counts, geometric, undefined)
        self.geometric = geometric
        self.undefined = NAN if undefined is None else float(undefined)

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        counts: Counts = rows.part(self.first)
        order = order_of(counts, context)
        codes = native.i64(order, 0)
        four = [0.0] * 4
        total = classes = 0.0
        for i in range(order.shape[0]):
            counts.read(codes[i], 0.0, four)
            if four[TP] + four[FN] > 0.0:
                recall = four[TP] / (four[TP] + four[FN])
                if self.geometric and recall == 0.0:
                    return 0.0
                total += math.log(recall) if self.geometric else recall
                classes += 1.0
        if classes == 0.0:
            return self.undefined
        return math.exp(total / classes) if self.geometric else total / classes


class Agreement(Formula):
    """Agreement beyond chance, scaled as Cohen's kappa or as Matthews' correlation.

    Summing TP * TN - FP * FN by class avoids the subtraction that loses rare classes.
    """

    def __init__(self, counts: Counts, kappa: bool, undefined: float | str | None) -> None:
        Formula.__init__(self, (counts,), counts, kappa, undefined)
        self.kappa = kappa
        self.undefined = NAN if undefined is None else undefined

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        counts: Counts = rows.part(self.first)
        order, total = order_of(counts, context), counts.total()
        if total <= 0.0:
            return self.undefined
        codes = native.i64(order, 0)
        four = [0.0] * 4
        excess = chance = of_truth = of_prediction = 0.0
        for i in range(order.shape[0]):
            counts.read(codes[i], total, four)
            tp, fp, fn, tn = four[TP] / total, four[FP] / total, four[FN] / total, four[TN] / total
            excess += tp * tn - fp * fn
            chance += (tp + fn) * (tn + fn)
            of_truth += (tp + fn) * (tn + fp)
            of_prediction += (tp + fp) * (tn + fn)
        scale = chance if self.kappa else math.sqrt(of_truth * of_prediction)
        return max(-1.0, min(excess / scale, 1.0)) if scale > 0.0 else self.undefined
