"""One HTML page that starts with the conclusions, and loads nothing from anywhere."""

from collections.abc import Sequence
from contextlib import suppress
from html import escape

import streameval as se
from streameval.cli import printing
from streameval.cli.report import charts, pictures, summary
from streameval.cli.report.style import STYLE
from streameval.cli.results import Results
from streameval.display.cells import label

MAX_ROWS = 2000
MAX_NAMED = 4

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<nav>{links}</nav>
{sections}
</body>
</html>
"""


def page(
    results: Results,
    subject: Sequence[tuple[str, Sequence[str]]],
    drawn: se.Accumulator | None,
) -> str:
    """The report. It leaves the groups of `results` in its own order, the worst first.

    Args:
        subject: What was scored: headings, each with its names. The first is the inputs.
        drawn: What to draw in place of the overall result.
    """
    first = results.first
    lead = summary.lead_metric(results)
    order = summary.order_groups(results, lead)
    title = f"Evaluation of {_some(subject[0][1], 1)}"
    facts = [f"{heading} <b>{escape(_some(names))}</b>" for heading, names in subject if names]
    head = (
        f"<h1>{escape(title)}</h1>"
        f'<p class="facts"><span><b>{escape(printing.row_counts(first))}</b></span>'
        f"{''.join(f'<span>{fact}</span>' for fact in facts[len(subject[0][1]) == 1 :])}</p>"
    )
    by = label(", ".join(first.by))
    sections = [
        ("Summary", "", head + summary.html(results, lead)),
        ("Groups", f"By {by}", charts.groups(results, lead, order, MAX_ROWS)),
        ("Time", f"Over time ({first.zone})", charts.periods(results)),
        ("Diagnostics", "Diagnostics", _diagnostics(results, drawn)),
        ("Tables", "All values", _tables(results)),
    ]
    sections = [section for section in sections if section[2]]
    return _PAGE.format(
        title=escape(title),
        style=STYLE,
        links="".join(f'<a href="#{name.lower()}">{name}</a>' for name, *_ in sections),
        sections="\n".join(_section(*section) for section in sections),
    )


def _section(name: str, heading: str, body: str) -> str:
    heading = heading and f"<h2>{escape(heading)}</h2>"
    return f'<section id="{name.lower()}">{heading}{body}</section>'


def _some(names: Sequence[str], most: int = MAX_NAMED) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(label(name, 80) for name in names[:most]) + more


def _diagnostics(results: Results, drawn: se.Accumulator | None) -> str:
    parts = []
    for name, scores in results.models.items():
        own = drawn[name] if isinstance(drawn, se.Compare) else drawn
        figures = "".join(pictures.images(scores.overall if own is None else own))
        body = figures and f'<div class="plots">{figures}</div>'
        with suppress(ValueError):  # there are no label metrics
            body += scores.overall.report().html(MAX_ROWS)
        if body and results.are_several:
            parts.append(f"<h3>{escape(label(name))}</h3>")
        parts.append(body)
    return "".join(parts)


def _tables(results: Results) -> str:
    return "".join(
        f"<details><summary>{escape(label(title, 200))}</summary>{table.html(MAX_ROWS)}</details>"
        for title, table in [
            ("Overall", printing.overall_table(results)),
            *((table.title, table) for table in printing.slice_tables(results)),
            *([("Alerts", printing.alert_table(results))] if results.alerts else []),
        ]
    )
