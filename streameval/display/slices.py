"""One value over time, and across groups, columns or classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from streameval.display.canvas import LITERAL, MAX_LINES, axes, legend
from streameval.display.cells import label, left_out, number
from streameval.rows.annotated import notes_of
from streameval.rows.scalars import Ordered, key_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BARS = 25
ENOUGH_ROWS = 30


class Point(NamedTuple):
    """The value of one slice of the rows, and how many rows it holds, if that is known."""

    key: object
    value: float
    n: float | None


def _is_ordered(key: object) -> bool:
    """Whether a key has a place on a scale, as a bin of ages, a date or an hour has."""
    if isinstance(key, tuple):
        return all(map(_is_ordered, key))
    return key is None or (isinstance(key, Ordered | date | int | float) and type(key) is not bool)


def _ends(values: Sequence[float]) -> list[list[float]]:
    """The lower and the upper ends of the values' intervals, or nothing if they have none."""
    notes = [notes_of(value) for value in values]
    return [[each.get(end, math.nan) for each in notes] for end in ("low", "high") if any(notes)]


def _chosen(
    points: Sequence[Point], shortfall: Callable[[float], float] | None
) -> tuple[list[Point], str]:
    """The slices that there is room to draw, and the words that say which they are."""
    if len(points) <= MAX_BARS:
        return list(points), ""
    if shortfall is not None:
        defined = [point for point in points if not math.isnan(point.value)]
        large = [point for point in defined if point.n is None or point.n >= ENOUGH_ROWS]
        enough = MAX_BARS <= len(large) < len(defined)
        worst = sorted(large if enough else defined, key=lambda point: -shortfall(point.value))
        if worst:
            which = f"worst with {ENOUGH_ROWS} rows or more" if enough else "worst"
            return worst[:MAX_BARS], left_out(len(worst[:MAX_BARS]), len(points), which)
    if len({point.n for point in points}) > 1:
        largest = sorted(points, key=lambda point: -(point.n or 0))[:MAX_BARS]
        return largest, left_out(MAX_BARS, len(points))
    ranked, half = sorted(points, key=_height), MAX_BARS // 2
    return ranked[:half] + ranked[-half:], left_out(2 * half, len(points), "at the two extremes")


def _height(point: Point) -> float:
    return -math.inf if math.isnan(point.value) else point.value


def bars(
    points: Sequence[Point],
    name: str,
    by: str,
    ax: Axes | None = None,
    shortfall: Callable[[float], float] | None = None,
) -> Axes:
    """A bar for each slice: from the top in the order of ordered keys, or else highest first.

    Of too many slices the worst are drawn, where `shortfall` says how bad a value is. Small ones
    reach extremes by chance, so they are left out if there are enough others. Without `shortfall`
    those with most rows are drawn, or the extremes if none has more rows than another.
    """
    shown, note = _chosen(points, shortfall)
    if not note and all(_is_ordered(point.key) for point in shown):
        shown.sort(key=lambda point: key_order(point.key), reverse=True)
    else:
        shown.sort(key=_height)
    ax = axes(ax, f"{name} by {by}", name, "", note)
    # An undefined or infinite value keeps its line, with its text and no bar.
    lengths = [point.value if math.isfinite(point.value) else 0.0 for point in shown]
    ends = _ends([point.value for point in shown])
    reach = [[abs(end - x) for end, x in zip(side, lengths, strict=True)] for side in ends]
    drawn = ax.barh(range(len(shown)), lengths, xerr=reach or None)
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
    alerts: Mapping[object, Sequence[Mapping[str, Any]]] | None = None,
) -> Axes:
    """A line through the (pane start, value, rows) of each series, or of the largest ones.

    `step` is the length of a pane, and `by` says what the series are, if there can be several.
    The `alerts` of each series are marked, and series that have any are the first to be drawn.
    """
    rows = {key: sum(n for *_, n in panes) for key, panes in series.items()}
    raised = {key: found for key, found in (alerts or {}).items() if found}
    heaviest = set(sorted(rows, key=lambda key: (key not in raised, -rows[key]))[:MAX_LINES])
    tied = ["that come first"] if len(set(rows.values())) == 1 else []
    which = ["with alerts or most rows"] if raised else tied
    zone = next((panes[0][0].tzinfo for panes in series.values() if panes), None) or UTC
    title = f"{name} over time" + (f", by {by}" if by else "")
    ax = axes(ax, title, f"Time ({zone})", name, left_out(len(heaviest), len(series), *which))

    from matplotlib import dates

    ax.xaxis_date(zone)
    lines = []
    sizes: dict[float, float] = {}
    for key in filter(heaviest.__contains__, series):
        times: list[datetime] = []
        values: list[float] = []
        for local, value, n in sorted(series[key], key=lambda pane: pane[0].timestamp()):
            start = local.astimezone(UTC)
            sizes[start.timestamp()] = max(n, sizes.get(start.timestamp(), 0))
            # A line across panes with no rows would show values that were never measured.
            if times and start - times[-1] > 1.5 * step:
                times.append(times[-1] + step)
                values.append(math.nan)
            times.append(start)
            values.append(value)
        days = dates.date2num(times)  # type: ignore[no-untyped-call]
        lines += ax.plot(days, values, marker=".", markersize=4, label=label(key, 28))
        for alert in raised.get(key, ()):
            _mark(ax, alert, series[key], lines[-1].get_color())
        if ends := _ends(values):
            ax.vlines(days, ends[0], ends[1], color=lines[-1].get_color(), alpha=0.4)
    if ax.dataLim.width == 0:
        # matplotlib would spread a lone pane over four years.
        pane = step / timedelta(days=1)
        ax.set_xlim(ax.dataLim.x0 - pane, ax.dataLim.x0 + pane)
    _rows_below(ax, sizes, step, len(lines) > 1)
    ticks = dates.AutoDateLocator(zone, maxticks=9)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(ticks)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, zone))  # type: ignore[no-untyped-call]
    if by:
        legend(ax, lines, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _mark(ax: Axes, alert: Mapping[str, Any], panes: Sequence[Any], colour: Any) -> None:
    """Ring the panes of an alert, and show the value that was expected of them."""
    since, until = alert["since"], alert["until"]
    span = since.timestamp(), until.timestamp()
    bad = [(start, value) for start, value, _ in panes if span[0] <= start.timestamp() < span[1]]
    starts, values = zip(*bad, strict=True)
    ax.scatter(starts, values, s=70, facecolors="none", edgecolors="red", gid="alert")
    ax.hlines(alert["expected"], since, until, colors=colour, linestyles=":", linewidth=1)


def _rows_below(ax: Axes, sizes: Mapping[float, float], step: timedelta, several: bool) -> None:
    """A grey bar for the rows of each pane, by its start in epoch seconds, along the lower edge."""
    from matplotlib import dates
    from matplotlib.collections import PolyCollection

    for earlier in [child for child in ax.child_axes if child.get_label() == "rows"]:
        earlier.remove()
    epoch = float(dates.date2num(datetime.fromtimestamp(0, UTC)))  # type: ignore[no-untyped-call]
    half, most = 0.4 * (step / timedelta(days=1)), max(sizes.values(), default=1)
    days = ((epoch + start / 86400, n) for start, n in sizes.items())
    boxes = [[(x - half, 0), (x - half, n), (x + half, n), (x + half, 0)] for x, n in days]
    strip = ax.inset_axes((0, 0, 1, 0.12), sharex=ax, label="rows", zorder=0, frame_on=False)
    strip.add_collection(PolyCollection(boxes, color="0.85", linewidth=0), autolim=False)
    strip.set_ylim(0, most)
    text = f"{'largest: ' * several}{number(most)} rows"
    strip.set_yticks([most], [text], fontsize="x-small", color="0.4")
    strip.yaxis.tick_right()
    strip.tick_params(bottom=False, labelbottom=False)
    strip.xaxis.set_visible(False)
    ax.margins(y=0.2)
