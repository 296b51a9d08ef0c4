"""What every plot shares: matplotlib on demand, and users' text drawn as it is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from streameval.display.cells import label, number

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# matplotlib has ten default colours, so an eleventh line could not be told from the first.
MAX_LINES = 10
# Text between two dollar signs is otherwise parsed as mathematics, and may fail to parse.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
GUIDE: dict[str, Any] = {"color": "0.5", "linestyle": "--", "linewidth": 1}


def axes(ax: Axes | None, title: str, x: str, y: str, note: str = "") -> Axes:
    """`ax`, or the axes of a new figure, with axis names, a title and a note under it."""
    if ax is None:
        try:
            import matplotlib.pyplot as plt
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "plot() needs matplotlib: pip install matplotlib", name=error.name
            ) from error
        ax = plt.figure(layout="constrained").add_subplot()
    ax.set_title(f"{label(title)}\n{note}".rstrip(), **LITERAL)
    ax.set_xlabel(x and label(x), **LITERAL)
    ax.set_ylabel(y and label(y), **LITERAL)
    return ax


def legend(ax: Axes, lines: Sequence[Artist], **placement: Any) -> None:
    """A legend of `lines`, after those already in the legend, so that plots can be overlaid."""
    earlier = ax.get_legend()
    handles = [*filter(None, earlier.legend_handles if earlier else ()), *lines]
    # The texts are set afterwards because matplotlib drops one that starts with an underscore.
    drawn = ax.legend(handles, ["-"] * len(handles), fontsize="small", **placement)
    for copy, text, line in zip(drawn.legend_handles, drawn.get_texts(), handles, strict=True):
        text.set(text=line.get_label(), **LITERAL)
        if copy is not None:
            copy.set_label(line.get_label())


def entry(name: str, value: Any) -> str:
    """A metric's entry in a legend, with its value if that is one number."""
    return name if isinstance(value, dict) else f"{label(name, 40)} = {number(value)}"


def unknown(name: str, names: Iterable[str]) -> ValueError:
    """The error for a `plot(name=)` that is none of `names`."""
    return ValueError(f"there is no {name!r} to draw; choose from {label(', '.join(names), 300)}")
