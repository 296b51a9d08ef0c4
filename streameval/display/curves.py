"""ROC, precision-recall and reliability curves, and the distribution of errors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streameval.display.canvas import GUIDE, MAX_LINES, axes, entry, legend
from streameval.display.cells import label, left_out, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from numpy.typing import ArrayLike

UNIT_SQUARE = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}


class Curve(NamedTuple):
    """One line, and its entry in the legend."""

    name: object
    x: ArrayLike
    y: ArrayLike


def legend_of(name: str, value: Any, support: Mapping[Any, float]) -> tuple[dict[Any, str], str]:
    """The legend entry of each class that gets a curve, and the note under the title.

    `support` is each class's weight. A metric with only one curve has it under the class None.
    """
    if None in support:
        return {None: entry(name, value)}, ""
    shown = sorted(sorted(support, key=lambda key: -support[key])[:MAX_LINES])
    names = {key: label(key, 30) for key in shown}
    if isinstance(value, dict):
        names = {key: f"{text}: {number(value[key])}" for key, text in names.items()}
    return names, f"{entry(name, value)}\n{left_out(len(shown), len(support))}"


def roc(curves: Sequence[Curve], note: str = "", ax: Axes | None = None) -> Axes:
    """True against false positive rate, beside the diagonal of a model that guesses."""
    ax = axes(ax, "ROC", "False positive rate", "True positive rate", note)
    ax.plot([0, 1], [0, 1], **GUIDE)
    ax.set(**UNIT_SQUARE)
    _draw(ax, curves, "lower right")
    return ax


def precision_recall(
    curves: Sequence[Curve], chance: float | None = None, note: str = "", ax: Axes | None = None
) -> Axes:
    """Precision against falling recall. `chance` is the precision of a model that guesses."""
    ax = axes(ax, "Precision-recall", "Recall", "Precision", note)
    if chance is not None:
        ax.axhline(chance, **GUIDE)
    ax.set(**UNIT_SQUARE)
    # The area under these steps is the average precision; straight lines would flatter.
    _draw(ax, curves, "best", drawstyle="steps-post")
    return ax


def reliability(curve: Curve, weight: ArrayLike, ax: Axes | None = None) -> Axes:
    """How often the event happened against its predicted probability, a dot for each bin."""
    ax = axes(ax, "Reliability", "Predicted probability", "Observed frequency")
    ax.axline((0, 0), slope=1, **GUIDE)
    (line,) = _draw(ax, [curve], "best", linewidth=1)
    # A dot's area follows its weight, since a bin of few rows strays from the diagonal by chance.
    size = 10 + 110 * np.asarray(weight) / np.max(weight)
    ax.scatter(curve.x, curve.y, s=size, color=line.get_color(), zorder=3)
    # Rare events would otherwise sit in one corner. What is already on the axes stays in view.
    top = min(1.0, 1.05 * max(ax.dataLim.x1, ax.dataLim.y1)) or 1.0
    ax.set(xlim=(-0.03 * top, 1.03 * top), ylim=(-0.03 * top, 1.03 * top))
    return ax


def error_distribution(
    name: str, errors: ArrayLike, weight: ArrayLike, mark: float, ax: Axes | None = None
) -> Axes:
    """The share of rows within each absolute error. `errors` ascend; a line is drawn at `mark`."""
    sizes = np.asarray(errors, dtype=float)
    share = np.cumsum(weight) / np.sum(weight)
    # One wild error would otherwise press all the others against the axis.
    edge = 2 * max(sizes[np.searchsorted(share, 0.99)], mark)
    cut = 0 < edge < sizes[-1]
    x = f"Absolute error (largest: {sizes[-1]:.4g})" if cut else "Absolute error"
    ax = axes(ax, "Error distribution", x, "Share of rows within this error")
    earlier = ax.get_xlim()[1] if ax.lines else 0.0
    right = max(earlier, edge if cut else 1.05 * sizes[-1]) or 1.0
    curve = Curve(name, np.r_[0, sizes], np.r_[0, share])
    (line,) = _draw(ax, [curve], "lower right", drawstyle="steps-post")
    ax.axvline(mark, **{**GUIDE, "color": line.get_color()})
    ax.set(xlim=(-0.02 * right, right), ylim=(0, 1.02))
    return ax


def _draw(ax: Axes, curves: Sequence[Curve], corner: str, **style: Any) -> list[Line2D]:
    lines = [ax.plot(x, y, label=label(name), **style)[0] for name, x, y in curves]
    legend(ax, lines, loc=corner)
    return lines
