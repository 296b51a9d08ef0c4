"""One value over time, and across groups, columns or classes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from streameval.display.canvas import LITERAL, MAX_LINES, axes, legend
from streameval.display.cells import label, left_out, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BARS = 25


class Point(NamedTuple):
    """The value of one slice of the rows, and how many rows it holds, if that is known."""

    key: object
    value: float
    n: float | None


def bars(points: Sequence[Point], name: str, by: str, ax: Axes | None = None) -> Axes:
    """A bar for each slice, the highest value on top.

    Of many slices those with most rows are drawn, since the extremes would be small slices'
    noise. If none has more rows than another, the extremes are drawn.
    """
    shown = sorted(points, key=lambda point: -(point.n or 0))
    if shown[0].n != shown[-1].n:
        del shown[MAX_BARS:]
    shown.sort(key=lambda point: -math.inf if math.isnan(point.value) else point.value)
    note = left_out(len(shown), len(points))
    if len(shown) > MAX_BARS:
        del shown[MAX_BARS // 2 : -(MAX_BARS // 2)]
        note = left_out(len(shown), len(points), "at the two extremes")
    ax = axes(ax, f"{name} by {by}", name, "", note)
    # An undefined or infinite value keeps its line, with its text and no bar.
    lengths = [point.value if math.isfinite(point.value) else 0.0 for point in shown]
    drawn = ax.barh(range(len(shown)), lengths)
    ax.bar_label(drawn, [number(point.value) for point in shown], padding=3, fontsize="small")
    texts = [label(key, 28) + ("" if n is None else f" (n={number(n)})") for key, _, n in shown]
    ax.set_yticks(range(len(shown)), texts, fontsize="small", **LITERAL)
    ax.margins(x=0.25, y=0.02)
    return ax


def over_time(
    series: Mapping[object, Sequence[tuple[datetime, float, float]]],
    step: timedelta,
    name: str,
    by: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A line through the (pane start, value, rows) of each series. Of many, those with most rows.

    `step` is the length of a pane, and `by` says what the series are, if there can be several.
    """
    rows = {key: sum(n for *_, n in panes) for key, panes in series.items()}
    heaviest = set(sorted(rows, key=lambda key: -rows[key])[:MAX_LINES])
    tied = ["that come first"] if len(set(rows.values())) == 1 else []
    title = f"{name} over time" + (f", by {by}" if by else "")
    ax = axes(ax, title, "Time (UTC)", name, left_out(len(heaviest), len(series), *tied))

    from matplotlib import dates

    ax.xaxis_date(UTC)
    lines = []
    for key in filter(heaviest.__contains__, series):
        times: list[datetime] = []
        values: list[float] = []
        for start, value, _ in sorted(series[key]):
            # A line across panes with no rows would show values that were never measured.
            if times and start - times[-1] > 1.5 * step:
                times.append(times[-1] + step)
                values.append(math.nan)
            times.append(start)
            values.append(value)
        days = dates.date2num(times)  # type: ignore[no-untyped-call]
        lines += ax.plot(days, values, marker=".", markersize=4, label=label(key, 28))
    if ax.dataLim.width == 0:
        # matplotlib would spread a lone pane over four years.
        pane = step / timedelta(days=1)
        ax.set_xlim(ax.dataLim.x0 - pane, ax.dataLim.x0 + pane)
    ticks = dates.AutoDateLocator(UTC, maxticks=9)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(ticks)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, UTC))  # type: ignore[no-untyped-call]
    if by:
        legend(ax, lines, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
