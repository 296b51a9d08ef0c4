"""The classification report."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from streameval.display.cells import count, label, number
from streameval.display.table import Table


def table(title: str, counts: Mapping[Any, tuple[float, float, float, float]]) -> Table:
    """Precision, recall and F1 by class, and the accuracy beside that of the majority class."""
    header = ["class", "precision", "recall", "f1", "support"]
    support = {name: tp + fn for name, (tp, _, fn, _) in counts.items()}
    total = math.fsum(support.values())
    if not total:
        return Table(title, header, [])
    rates = [
        [tp / rows if rows else math.nan for rows in (tp + fp, tp + fn, tp + (fp + fn) / 2)]
        for tp, fp, fn, _ in counts.values()
    ]
    rows = [[name, *row, count(support[name])] for name, row in zip(counts, rates, strict=True)]
    occurs = [float(tp + fp + fn > 0.0) for tp, fp, fn, _ in counts.values()]
    footer = [
        ["macro average", *_averages(rates, occurs), count(total)],
        ["weighted average", *_averages(rates, list(support.values())), count(total)],
    ]
    majority = max(support, key=support.__getitem__)
    accuracy = math.fsum(tp for tp, *_ in counts.values()) / total
    note = (
        f"Accuracy is {number(accuracy)}. Always answering {label(majority)}, the majority class, "
        f"would get {number(support[majority] / total)}."
    )
    return Table(title, header, rows, footer=footer, notes=[note])


def _averages(rates: list[list[float]], weights: list[float]) -> list[float]:
    """The weighted mean of each column. An undefined rate counts as 0, as in the metrics."""
    return [
        math.fsum(w * x for w, x in zip(weights, column, strict=True) if x == x) / sum(weights)
        for column in zip(*rates, strict=True)
    ]
