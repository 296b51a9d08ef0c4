"""Results as tables, and as JSON."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np

from streameval.cli import alerts, json_text
from streameval.cli.errors import printable
from streameval.cli.results import Results, Scores
from streameval.cli.slices import Key, Slice, Slices
from streameval.display.table import Table

Record = dict[str, Any]

GROUPS_A_PIECE = 4096


def text(results: Results, max_rows: int | None) -> str:
    shown = [overall_table(results), *slice_tables(results)]
    parts = [table.text(max_rows) for table in shown]
    if results.alerts is not None:
        parts.append(alert_table(results).text(max_rows) if results.alerts else "No alerts.")
    if results.notes:
        parts.append("\n".join(f"Note: {printable(note)}" for note in results.notes))
    return "\n\n".join(parts)


def row_counts(scores: Scores) -> str:
    others = (f", {count:,} {name}" for name, count in scores.uncounted.items() if count)
    return f"{scores.overall.n:,} row{'s' * (scores.overall.n != 1)}{''.join(others)}"


def overall_table(results: Results) -> Table:
    table: Table = replace(results.whole.table(), title=row_counts(results.first))
    return table


def alert_table(results: Results) -> Table:
    return alerts.table(results.alerts or [], results.first.by, str(results.first.zone))


def slice_tables(results: Results) -> list[Table]:
    first, tables = results.first, []
    by = ", ".join(first.by)
    if first.by:
        order = ""
        if results.sort and results.sort != "n":
            order = f", {results.first.extreme(results.sort)} {results.sort} first"
        tables.append(slice_table(results, f"By {by}{order}", first.by, lambda s: [s.groups]))
    if first.periods is not None:
        title = f"Over time ({first.zone})"
        tables.append(slice_table(results, title, ["time"], lambda s: [s.periods or Slices()]))
    if first.by and first.has_periods:
        title = f"By {by}, over time ({first.zone})"
        tables.append(slice_table(results, title, [*first.by, "time"], lambda s: [s.group_periods]))
    return tables


def slice_table(
    results: Results, title: str, keys: list[str], slices: Callable[[Scores], list[Slices]]
) -> Table:
    """A row for each slice. Where there are several models, their rows stand together."""
    listed = {model: slices(scores) for model, scores in results.models.items()}
    # Take the names from the last model first, since it has each difference beside its value.
    everything = (some for own in reversed(listed.values()) for some in own if some)
    names = list({name: None for some in everything for name in some.values})

    def rows(model: str, some: Slices) -> Iterable[tuple[Any, ...]]:
        columns = [part.tolist() for part in some.parts]
        if some.times is not None and results.first.shows_clock:
            columns.append([str(time.replace(tzinfo=None)) for time in some.times])
        elif some.times is not None:
            columns.append(some.times.tolist())
        columns += [[model] * len(some)] * results.are_several + [some.n.tolist()]
        blank = [None] * len(some)
        columns += [some.values[name].tolist() if name in some.values else blank for name in names]
        return zip(*columns, strict=True)

    by_model = (chain(*(rows(model, some) for some in own)) for model, own in listed.items())
    keys = [*keys, *["model"] * results.are_several]
    together = list(chain.from_iterable(zip(*by_model, strict=True)))
    return Table(title, [*keys, "n", *names], together, len(keys))


def as_json(results: Results) -> Iterator[str]:
    """The results as one line of JSON, in pieces that the caller prints one after another."""
    first = results.first
    result: Record = {"n": first.overall.n, "skipped": first.uncounted["skipped"]}
    if results.unmatched is not None:
        result["unmatched"] = results.unmatched
    result |= _by_model(results, _everything)
    if results.are_several:
        result["winner"] = results.winner
    if results.alerts is not None:
        result["alerts"] = [_alert(first, alert) for alert in results.alerts]
    if results.verdicts:
        result["requirements"] = [
            {"condition": str(verdict.requirement)}
            | ({"model": verdict.model} if results.are_several else {})
            | _strict({"value": verdict.value})
            | {"met": verdict.met}
            for verdict in results.verdicts
        ]
    if results.notes:
        result["notes"] = results.notes
    return json_text.pieces(result)


def period_json(results: Results, period: Slice, is_revised: bool) -> str:
    """One period of every model and group, as a line of its own."""

    def values(scores: Scores) -> Record:
        (own,) = (each for each in scores.periods or () if each.time == period.time)
        groups = _groups(scores, scores.group_periods.at(period.time), None)
        return {"metrics": _strict(own.values)} | ({"groups": groups} if scores.by else {})

    head = {"time": _iso(period.time), "n": period.n} | ({"revised": True} if is_revised else {})
    return "".join(json_text.pieces(head | _by_model(results, values)))


def period_text(results: Results, period: Slice, is_revised: bool) -> str:
    def slices(scores: Scores) -> list[Slices]:
        whole = (scores.periods or Slices()).at(period.time)
        parts = [np.full(len(whole), "(all)", object)] * len(scores.by)
        return [replace(whole, parts=parts), scores.group_periods.at(period.time)]

    title = f"{'Revised period' if is_revised else 'Period'} ({results.first.zone})"
    return slice_table(results, title, [*results.first.by, "time"], slices).text(None) + "\n"


def _by_model(results: Results, describe: Callable[[Scores], Record]) -> Record:
    if results.are_several:
        return {"models": {name: describe(scores) for name, scores in results.models.items()}}
    return describe(results.first)


def _everything(scores: Scores) -> Record:
    result: Record = {"metrics": _strict(scores.values)}
    series: dict[Key, list[str]] = {}
    periods = scores.group_periods
    for key, period in zip(periods.key_list(), _periods(periods), strict=True):
        series.setdefault(key, []).append(period)
    if scores.by:
        result["groups"] = _groups(scores, scores.groups, series if scores.has_periods else None)
    if scores.periods is not None:
        result["series"] = json_text.Written([json_text.array(_periods(scores.periods))])
    return result


def _groups(
    scores: Scores, groups: Slices, series: dict[Key, list[str]] | None
) -> json_text.Written:
    def pieces() -> Iterator[str]:
        yield "["
        for start in range(0, len(groups), GROUPS_A_PIECE):
            some = groups.take(np.arange(start, min(len(groups), start + GROUPS_A_PIECE)))
            parts = (json_text.each(part.tolist()) for part in some.parts)
            columns = {"group": dict(zip(scores.by, parts, strict=True)), **_measured(some)}
            if series is not None:
                keys = some.key_list()
                columns["series"] = [json_text.array(series.get(key, ())) for key in keys]
            yield ", " * bool(start) + ", ".join(json_text.objects(columns))
        yield "]"

    return json_text.Written(pieces())


def _periods(periods: Slices) -> Iterable[str]:
    times = () if periods.times is None else periods.times
    return json_text.objects(
        {"time": map(json_text.encode, map(_iso, times)), **_measured(periods)}
    )


def _measured(slices: Slices) -> Record:
    metrics = {name: json_text.numbers(column) for name, column in slices.values.items()}
    return {"n": slices.n.tolist(), "metrics": metrics}


def _alert(scores: Scores, alert: alerts.Alert) -> Record:
    group = alert["group"] and dict(zip(scores.by, alert["group"], strict=True))
    times = {name: _iso(alert[name]) for name in ("since", "detected", "until")}
    return alert | times | {"group": group} | _strict({k: alert[k] for k in ("value", "expected")})


def _iso(time: datetime | None) -> str | None:
    return None if time is None else time.isoformat().replace("+00:00", "Z")


def _strict(values: dict[str, float]) -> Record:
    """The values with None for NaN and infinity, which JSON lacks."""
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
