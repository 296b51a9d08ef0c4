"""The library's plots, as images inside the page."""

import base64
import io
import warnings
from collections.abc import Iterator
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

import streameval as se

# Text stays text in the SVG, so the browser's fonts draw what matplotlib's lack.
_SETTINGS = {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}


def images(state: se.Accumulator) -> Iterator[str]:
    """An image for each member of a suite that has a picture."""
    for name in state.members or (None,):
        picture = io.BytesIO()
        with warnings.catch_warnings(), rc_context(_SETTINGS):  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = Figure((3.7, 3.3), layout="constrained")
            try:
                axes = state.plot(figure.add_subplot(), name)
            except ValueError:  # this metric has no picture, or no rows
                continue
            figure.savefig(picture, format="svg", metadata={"Date": None})
        data = base64.b64encode(picture.getvalue()).decode()
        yield f'<img alt="{escape(axes.get_title())}" src="data:image/svg+xml;base64,{data}">'
