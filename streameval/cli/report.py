"""One HTML page with a result's tables and plots, which loads nothing from anywhere."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

import streameval as se
from streameval.cli.paths import STDIN
from streameval.cli.results import Results
from streameval.display.cells import label

MAX_ROWS = 2000
MAX_NAMED = 8
MAX_DRAWN = 8

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
h1 {{ font-size: 1.5rem; margin: 0 }}
h1 + p {{ color: #57606a; margin-top: .25rem; overflow-wrap: anywhere }}
section {{ border-top: 1px solid #d0d7de; margin-top: 1.5rem; padding-top: 1rem }}
.tables {{ display: flex; flex-wrap: wrap; column-gap: 4rem }}
.streameval {{ overflow: auto; max-height: 32rem; margin-bottom: 1rem }}
table {{ border-collapse: collapse }}
caption {{ font-weight: 600; font-size: 1.1rem; padding-bottom: .4rem; white-space: nowrap }}
th, td {{ padding: .2rem .7rem; white-space: nowrap; unicode-bidi: isolate }}
thead th {{ position: sticky; top: 0; background: #eaeef2 }}
tbody tr:nth-child(even) {{ background: #f6f8fa }}
tfoot {{ border-top: 1px solid #d0d7de }}
.plots {{ display: grid; gap: 1rem;
         grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)) }}
img {{ width: 100% }}
@media print {{ .streameval {{ max-height: none; overflow: visible }} }}
</style>
</head>
<body>
<h1>Evaluation report</h1>
<p>{sources}</p>
{sections}
</body>
</html>
"""


def page(results: Results, inputs: Sequence[str], pictures: se.Accumulator | None) -> str:
    """`pictures` is drawn in place of the overall result, if it is given."""
    names = ["standard input" if name == STDIN else label(name, 120) for name in inputs[:MAX_NAMED]]
    more = f" and {len(inputs) - MAX_NAMED:,} more" if len(inputs) > MAX_NAMED else ""
    sources = escape(", ".join(names) + more)

    tables = [table.html(MAX_ROWS) for table in results.tables()]
    with suppress(ValueError):  # there are no label metrics
        tables[0] += results.overall.report().html(MAX_ROWS)
    overall = results.overall if pictures is None else pictures
    values = list(results.overall.flat())[:MAX_DRAWN]
    # In the order of the tables.
    plots = [_plots(overall, list(overall.members) or [None])]
    plots += [_plots(m, values) for m in (results.groups, results.timeline) if m is not None]
    plots.append(_plots(results.state, values[:2]))
    sections = [
        f'<section><div class="tables">{table}</div>'
        f'<div class="plots">{"".join(images)}</div></section>'
        for table, images in zip(tables, plots, strict=False)
    ]
    return _PAGE.format(
        title=f"Evaluation of {sources}", sources=sources, sections="\n".join(sections)
    )


def _plots(state: se.Accumulator, names: Sequence[str | None]) -> Iterator[str]:
    for name in names:
        figure = Figure((6.4, 4.4), layout="constrained")
        try:
            axes = state.plot(figure.add_subplot(), name)
        except ValueError:  # this metric has no picture, or no rows
            continue
        picture = io.BytesIO()
        # Text stays text in the SVG, so the browser's fonts draw what matplotlib's lack.
        with warnings.catch_warnings(), rc_context({"svg.fonttype": "none"}):
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(picture, format="svg", metadata={"Date": None})
        data = base64.b64encode(picture.getvalue()).decode()
        yield f'<img alt="{escape(axes.get_title())}" src="data:image/svg+xml;base64,{data}">'
