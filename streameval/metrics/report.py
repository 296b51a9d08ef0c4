"""The classification report."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any

from streameval.display.cells import count, label, number
from streameval.display.table import Table


def table(
    title: str,
    counts: Mapping[Any, tuple[float, float, float, float]],
    exclude: Collection[Any],
    zero_division: float | str | None,
    tags: bool = False,
) -> Table:
    """Precision, recall and F1 by class, and the accuracy beside that of the majority class."""
    header = ["tag" if tags else "class", "precision", "recall", "f1", "support"]
    support = {name: tp + fn for name, (tp, _, fn, _) in counts.items()}
    total = math.fsum(support.values())
    if not total:
        return Table(title, header, [])
    undefined = math.nan if zero_division is None else float(zero_division)
    rates = {
        name: [tp / rows if rows else undefined for rows in (tp + fp, tp + fn, tp + (fp + fn) / 2)]
        for name, (tp, fp, fn, _) in counts.items()
        if name not in exclude
    }

    def average(weights: dict[Any, float], column: int) -> float:
        """An undefined rate counts as 0, as in the metrics, unless `zero_division` is NaN."""
        defined = [name for name in weights if not math.isnan(rates[name][column])]
        weight = math.fsum(map(weights.__getitem__, weights if zero_division is None else defined))
        rated = math.fsum(weights[name] * rates[name][column] for name in defined)
        return rated / weight if weight else undefined

    occur = [name for name in rates if tags or any(counts[name][:3])]
    averages = {"macro": dict.fromkeys(occur, 1.0), "weighted": {k: support[k] for k in occur}}
    shown = count(math.fsum(averages["weighted"].values()))
    footer = [
        [f"{kind} average", *(average(weights, column) for column in range(3)), shown]
        for kind, weights in averages.items()
    ]
    majority = max(support, key=support.__getitem__)
    accuracy = math.fsum(tp for tp, *_ in counts.values()) / total
    note = (
        f"Accuracy is {number(accuracy)}. Always answering {label(majority)}, the majority class, "
        f"would get {number(support[majority] / total)}."
    )
    rows = [[name, *row, count(support[name])] for name, row in rates.items()]
    return Table(title, header, rows, footer=footer, notes=[] if tags else [note])
