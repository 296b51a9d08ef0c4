"""Formulas over the weight of each pair of labels: the confusion matrix and weighted kappa."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.core.formula import Formula
from streameval.intake import ordinals
from streameval.rows.context import Context
from streameval.summaries import contingency
from streameval.summaries.contingency import Pairs
from streameval.summaries.counts import Tallies
from streameval.summaries.summary import SummarySet

EMPTY = np.empty
Nested = dict[Any, dict[Any, float]]


class Shown:
    """A table's pairs as nested dicts, kept because a dict is far quicker to copy than to fill.

    `rows` has the inner dict of each pair, and `weights` the weight that is written there.
    """

    def __init__(self) -> None:
        self.nested: Nested = {}
        self.rows: list[Any] = []

    def lay_out(self, table: Pairs, context: Context) -> None:
        labels, by_label = context.classes.labels, context.classes.order()
        self.weights, keys, ranks = EMPTY(table.size), EMPTY(table.size), EMPTY(len(labels))
        rank, key, weights = native.f64(ranks, 0), native.f64(keys, 0), native.f64(self.weights, 0)
        pairs, codes = table.pairs, native.i64(by_label, 0)
        for i in range(len(labels)):
            rank[codes[i]] = i
        for i in range(table.size):
            key[i] = rank[contingency.truth_of(pairs[i])] * len(labels)
            key[i] += rank[contingency.prediction_of(pairs[i])]
            weights[i] = table.sums[2 * i] + table.sums[2 * i + 1]
        order = keys.argsort()
        self.rows, places, last = [None] * table.size, native.i64(order, 0), -1
        row: dict[Any, float] = {}
        for j in range(table.size):
            i = places[j]
            if weights[i]:
                truth = contingency.truth_of(pairs[i])
                if truth != last:
                    row = self.nested[labels[truth]] = {}
                row[labels[contingency.prediction_of(pairs[i])]] = weights[i]
                self.rows[i], last = row, truth

    def catch_up(self, table: Pairs, context: Context) -> bool:
        """Write the weights that have changed. False if a pair has appeared or lost its weight."""
        if len(self.rows) != table.size:
            return False
        weights, labels = native.f64(self.weights, 0), context.classes.labels
        for i in range(table.size):
            weight = table.sums[2 * i] + table.sums[2 * i + 1]
            if weight != weights[i]:
                if weight == 0.0 or weights[i] == 0.0:
                    return False
                self.rows[i][labels[contingency.prediction_of(table.pairs[i])]] = weight
                weights[i] = weight
        return True


def _of_table(table: Pairs, context: Context) -> Nested:
    shown: Shown = table.shown
    if shown is None or not shown.catch_up(table, context):
        shown = Shown()
        shown.lay_out(table, context)
        table.shown = shown
    nested = shown.nested.copy()
    for truth, row in shown.nested.items():
        nested[truth] = row.copy()
    return nested


def _of_two_sides(counts: Tallies, context: Context) -> Nested:
    labels = context.sides.names()
    flip = 3 if type(labels[0]) is type(labels[1]) and labels[1] < labels[0] else 0
    nested: Nested = {}
    for i in range(4):
        cell = i ^ flip
        if counts.tally(cell):
            nested.setdefault(labels[cell >> 1], {})[labels[cell & 1]] = counts.tally(cell)
    return nested


class Matrix(Formula):
    """`{true: {predicted: weight}}` of the pairs that have weight, sorted by label."""

    def __init__(self, counts: Tallies) -> None:
        Formula.__init__(self, (counts,), counts)

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        counts = rows.part(self.first)
        if type(counts) is Pairs:
            return _of_table(counts, context)
        return _of_two_sides(counts, context)


def _places(table: Pairs, context: Context) -> native.Array:
    """Each class's place: in `labels=`, in an ordered categorical, or among those that occur."""
    order = context.classes.order()
    if context.named:
        return np.arange(order.shape[0], dtype=np.int64)
    if ordinals.SCALE in context.facts:
        return np.array(ordinals.places(context), np.int64)
    places = np.zeros(order.shape[0], np.int64)
    codes, place = native.i64(order, 0), native.i64(places, 0)
    for i in range(table.size):
        if table.tally(i) > 0.0:
            place[contingency.truth_of(table.pairs[i])] = 1
            place[contingency.prediction_of(table.pairs[i])] = 1
    below = 0
    for i in range(order.shape[0]):
        place[codes[i]], below = below, below + place[codes[i]]
    return places


def _expected_distance(shares: native.F64, size: int) -> float:
    """The mean distance between a true and a predicted place that are drawn independently.

    `shares` has the true and the predicted share of each place, and then room for as many again.
    """
    true_above = predicted_above = 0.0
    for i in range(size - 1, -1, -1):
        shares[2 * (size + i)], shares[2 * (size + i) + 1] = true_above, predicted_above
        true_above += shares[2 * i]
        predicted_above += shares[2 * i + 1]
    # A pair's distance is the number of boundaries between neighbouring classes that separate it,
    # so add up each boundary's chance of lying between the truth and the prediction.
    expected = true_below = predicted_below = 0.0
    for i in range(size):
        true_below += shares[2 * i]
        predicted_below += shares[2 * i + 1]
        expected += true_below * shares[2 * (size + i) + 1]
        expected += predicted_below * shares[2 * (size + i)]
    return expected


def _expected_square(shares: native.F64, size: int) -> float:
    """Likewise the mean squared distance."""
    centre = expected = 0.0
    for i in range(size):
        centre += i * shares[2 * i + 1]
    for i in range(size):
        expected += (shares[2 * i] + shares[2 * i + 1]) * ((i - centre) * (i - centre))
    return expected


class WeightedKappa(Formula):
    """Cohen's kappa that charges each error its distance, or with `quadratic`, the square."""

    def __init__(self, table: Pairs, quadratic: bool, undefined: float) -> None:
        Formula.__init__(self, (table,), table, quadratic, undefined)
        self.quadratic, self.undefined = quadratic, undefined

    def value(self, summary: Any, context: Context) -> Any:
        rows: SummarySet = summary
        table: Pairs = rows.part(self.first)
        places, total = _places(table, context), table.sum_of(0, 1)
        place, size, observed = native.i64(places, 0), 0, 0.0
        for i in range(places.shape[0]):
            size = max(size, place[i] + 1)
        margins = np.zeros(4 * size)
        shares = native.f64(margins, 0)
        for i in range(table.size):
            if table.tally(i) > 0.0:
                share = table.tally(i) / total
                truth = place[contingency.truth_of(table.pairs[i])]
                predicted = place[contingency.prediction_of(table.pairs[i])]
                if truth < 0 or predicted < 0:  # a class outside the order has no distance
                    return np.nan
                shares[2 * truth] += share
                shares[2 * predicted + 1] += share
                distance = math.fabs(truth - predicted)
                observed += share * (distance * distance if self.quadratic else distance)
        classes = 0
        for i in range(size):
            classes += shares[2 * i] + shares[2 * i + 1] > 0.0
        if classes < 2:
            return self.undefined
        if self.quadratic:
            return 1.0 - observed / _expected_square(shares, size)
        return 1.0 - observed / _expected_distance(shares, size)
