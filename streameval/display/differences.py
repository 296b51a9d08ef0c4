"""How far each model lies from the first one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from streameval.display.canvas import GUIDE, LITERAL, axes
from streameval.display.cells import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def forest(
    found: Mapping[object, Sequence[float]], name: str, first: object, note: str, ax: Axes | None
) -> Axes:
    """A dot for each model's (difference, low, high), on a line that spans the interval."""
    title = f"{name}: differences from {first}"
    ax = axes(ax, title, "Difference, with its 95% interval", "", label(note))
    places = range(len(found))
    differences, lows, highs = zip(*found.values(), strict=True)
    ax.axvline(0.0, **GUIDE)
    (dots,) = ax.plot(differences, places, "o")
    ax.hlines(places, lows, highs, color=dots.get_color())
    ax.set_yticks(places, [label(model, 28) for model in found], **LITERAL)
    ax.set_ylim(len(found) - 0.5, -0.5)
    return ax
