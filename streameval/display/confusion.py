"""The confusion matrix as a table and as a picture, readable with any number of classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streameval.display.canvas import LITERAL, axes
from streameval.display.cells import count, label, left_out
from streameval.display.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

Pairs = Mapping[Any, Mapping[Any, float]]

MAX_TABLE_CLASSES = 12
MAX_PLOT_CLASSES = 25
MAX_WRITTEN_CLASSES = 12


def table(pairs: Pairs, labels: Sequence[object], title: str) -> Table:
    """Weights with a row for each true class and a column for each predicted one."""
    names, cells = _dense(pairs, labels, MAX_TABLE_CLASSES)
    rows = [[name, *map(count, row)] for name, row in zip(names, cells.tolist(), strict=False)]
    header = ["true \\ predicted", *(label(name, 20) for name in names)]
    note = left_out(len(cells), len(labels))
    return Table(title, header, rows, notes=[f"{note}."] if note else [])


def plot(pairs: Pairs, labels: Sequence[object], ax: Axes | None = None) -> Axes:
    """Cells shaded by their share of the true class, so that rare classes can be seen."""
    names, cells = _dense(pairs, labels, MAX_PLOT_CLASSES)
    support = cells.sum(axis=1, keepdims=True)
    share = np.divide(cells, support, out=np.zeros_like(cells), where=support > 0)
    ax = axes(ax, "Confusion matrix", "Predicted", "True", left_out(len(cells), len(labels)))
    image = ax.imshow(share, cmap="Blues", vmin=0, vmax=1)
    texts = [label(name, 20) for name in names]
    written = len(names) <= MAX_WRITTEN_CLASSES
    style = {**LITERAL, "fontsize": "medium" if written else "x-small"}
    ax.set_yticks(range(len(cells)), texts[: len(cells)], **style)
    if sum(map(len, texts)) > 24:
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), texts, **style)
    if not written:
        ax.figure.colorbar(image, ax=ax, label="Share of the true class")
        return ax
    size = "medium" if len(names) <= 5 else "x-small"
    for row, column in np.argwhere(cells).tolist():
        ink = "white" if share[row, column] > 0.55 else "black"
        text = _short(cells[row, column])
        ax.text(column, row, text, ha="center", va="center", color=ink, fontsize=size)
    return ax


def _dense(
    pairs: Pairs, labels: Sequence[object], most: int
) -> tuple[list[object], NDArray[np.float64]]:
    """The names of at most `most` columns, and the cells.

    Past that, the lightest classes share the last column and have no row: a cell for "another
    class taken for another" would lie on the diagonal, and make errors look like right answers.
    """
    names = list(labels)
    if len(names) > most:
        ranked = sorted(names, key=lambda name: -sum(pairs.get(name, {}).values()))
        heaviest = set(ranked[: most - 1])
        names = [name for name in names if name in heaviest]
    place = {name: index for index, name in enumerate(names)}
    if len(names) < len(labels):
        names.append(f"({len(labels) - len(names):,} others)")
    cells = np.zeros((len(place), len(names)))
    for true, row in place.items():
        for predicted, weight in pairs.get(true, {}).items():
            cells[row, place.get(predicted, -1)] += weight
    return names, cells


def _short(weight: float) -> str:
    """A weight in few enough characters to fit its cell."""
    if 1e4 <= weight < 1e15:
        rounded = float(f"{weight:.3g}")
        power = min(int(np.log10(rounded)) // 3, 4)
        return f"{rounded / 1000**power:g}{' kMGT'[power]}"
    return f"{weight:.4g}" if weight >= 1 else f"{weight:.2g}"
