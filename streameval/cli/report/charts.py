"""Compact charts of groups and periods, drawn in HTML and SVG so that they stay small and sharp."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise

from streameval.cli.report.summary import main_names
from streameval.cli.results import Results
from streameval.cli.slices import Key, Slice
from streameval.display.cells import label, labels, numbers

_MAX_DOTS = 100
_MAX_POINTS = 100_000  # in all the small lines of the groups together


class _Scale:
    """Places values between 0 and 100."""

    def __init__(self, values: Iterable[float]) -> None:
        finite = [value for value in values if math.isfinite(value)]
        self.low, self.high = min(finite, default=0.0), max(finite, default=0.0)

    def __call__(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low) if self.high > self.low else 50.0


def groups(results: Results, lead: str, order: str, max_rows: int) -> str:
    """A row for each group, in which each value has a bar that starts from the overall value."""
    first, names = results.first, main_names(results)
    if not first.groups:
        return ""
    count = min(len(first.groups), max_rows // len(results.models))
    rows = [
        (index, model, scores.groups[place])
        for place in range(count)
        for index, (model, scores) in enumerate(results.models.items())
    ]
    keys = [labels([group.key[part] for *_, group in rows]) for part in range(len(first.by))]
    # Each key is written once, on the row of the first model.
    columns = [
        [f"<th>{escape(key) * (index == 0)}</th>" for key, (index, *_) in zip(c, rows, strict=True)]
        for c in keys
    ]
    if results.are_several:
        columns.append([f'<th class="model{i}">{escape(label(m, 24))}</th>' for i, m, _ in rows])
    columns.append([f"<td>{group.n:,}</td>" for *_, group in rows])
    header = [f'<th class="key">{escape(label(name))}</th>' for name in first.by]
    header += ['<th class="key">model</th>'] * results.are_several + ["<th>n</th>"]
    for name in names:
        title = escape(label(name, 24)).replace("_", "_<wbr>")
        header.append(f'<th class="value">{title}</th>')
        columns.append(_bars(results, name, [(model, group) for _, model, group in rows]))
        if name == lead and 0 < len(first.group_periods) <= _MAX_POINTS:
            header.append("<th>over time</th>")
            columns.append(_small_lines(results, name, rows))
    total = len(first.groups)
    shown = f"{count:,} of {total:,} groups" if count < total else f"Groups: {total:,}"
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    return (
        f'<p class="hint">{shown}. {escape(order)} A bar starts at the overall value, and is '
        '<span class="worse">orange where the group is worse</span>.</p>'
        f'<div class="scroll"><table class="chart"><thead><tr>{"".join(header)}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def periods(results: Results) -> str:
    """A small line chart for each value, and one of the rows in each period."""
    timelines = [list(scores.periods or ()) for scores in results.models.values()]
    if not timelines[0]:
        return ""
    starts = labels([period.time for period in timelines[0]])
    figures = []
    for name in [*main_names(results), None]:
        series = [[p.values.get(name, math.nan) for p in own] for own in timelines if name]
        series = series or [[period.n for period in timelines[0]]]
        scale = _Scale([value for values in series for value in values] + [0] * (name is None))
        clock = _Clock(timelines[0])
        lines = "".join(
            _line(timelines[0], values, clock, scale, f"model{index}" if name else "rows", starts)
            for index, values in enumerate(series)
        )
        low, high = numbers([scale.low, scale.high])
        title = escape(label(name or "rows", 40))
        figures.append(
            f'<figure><figcaption>{title}</figcaption><div class="y"><span>{high}</span>'
            f'<span>{low}</span></div>{_svg(lines, f"{title} over time")}<div class="x">'
            f"<span>{starts[0]}</span><span>{starts[-1] * (len(starts) > 1)}</span></div></figure>"
        )
    legend = "".join(
        f'<span class="model{index}">{escape(label(name))}</span>'
        for index, name in enumerate(results.models if results.are_several else ())
    )
    return f'<p class="legend">{legend}</p><div class="lines">{"".join(figures)}</div>'


def _bars(results: Results, name: str, rows: Sequence[tuple[str, Slice]]) -> list[str]:
    values = [group.values.get(name, math.nan) for _, group in rows]
    overall = {model: scores.values.get(name, math.nan) for model, scores in results.models.items()}
    # The scale covers at least a tenth to either side, so that a slight difference looks slight.
    margins = [value * share for value in overall.values() for share in (0.9, 1.1)]
    scale, badness = _Scale([*values, *margins]), results.first.badness(name)
    cells = []
    for (model, _), value, text in zip(rows, values, numbers(values), strict=True):
        bar = ""
        if math.isfinite(value - overall[model]):
            left, right = sorted([scale(value), scale(overall[model])])
            is_worse = results.first.direction(name) and badness(value) > badness(overall[model])
            kind = "worse" if is_worse else "better"
            bar = (
                f'<i class="{kind}" style="margin-left:{left:.0f}%;width:{right - left:.0f}%"></i>'
            )
        cells.append(f'<td>{text}<span class="bar">{bar}</span></td>')
    return cells


def _small_lines(results: Results, name: str, rows: Sequence[tuple[int, str, Slice]]) -> list[str]:
    """Each group's value over time, all on one scale."""
    series: dict[tuple[str, Key], list[Slice]] = {}
    for model, scores in results.models.items():
        for period in scores.group_periods:
            series.setdefault((model, period.key), []).append(period)
    everything = [period for own in series.values() for period in own]
    clock, scale = _Clock(everything), _Scale(p.values.get(name, math.nan) for p in everything)
    cells = []
    for index, model, group in rows:
        own = series.get((model, group.key), [])
        line = _line(
            own, [p.values.get(name, math.nan) for p in own], clock, scale, f"model{index}"
        )
        cells.append(f"<td>{_svg(line, 'over time')}</td>")
    return cells


class _Clock(_Scale):
    """Places epoch seconds, and knows the shortest time between two periods."""

    def __init__(self, slices: Sequence[Slice]) -> None:
        times = sorted(set(map(_seconds, slices)))
        super().__init__(times)
        self.step = min((later - earlier for earlier, later in pairwise(times)), default=0.0)


def _seconds(period: Slice) -> float:
    return period.time.timestamp() if period.time else 0.0


def _line(
    slices: Sequence[Slice],
    values: Sequence[float],
    clock: _Clock,
    scale: _Scale,
    style: str,
    starts: Sequence[str] = (),
) -> str:
    """With `starts`, a short series also gets dots that name their period and value."""
    steps, dots, last = [], [], -math.inf
    texts = numbers(values) if 0 < len(starts) <= _MAX_DOTS else []
    for index, (time, value) in enumerate(zip(map(_seconds, slices), values, strict=True)):
        if math.isfinite(value):
            point = f"{clock(time):.1f} {100 - scale(value):.0f}"
            # A line across periods with no value would show what was never measured.
            steps.append(f"L{point}" if time - last < 1.5 * clock.step else f"M{point}h0")
            last = time
            if texts:
                title = f"<title>{starts[index]}: {texts[index]}</title>"
                dots.append(f'<path class="dot" d="M{point}h0">{title}</path>')
    return f'<g class="{style}"><path d="{"".join(steps)}"/>{"".join(dots)}</g>'


def _svg(content: str, name: str) -> str:
    return (
        f'<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="{name}">'
        f"{content}</svg>"
    )
