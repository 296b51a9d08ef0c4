"""Which table or picture shows an accumulator.

Suites and wrappers live in a later layer, so they are known here only by what they offer.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from streameval.display import confusion, curves, slices
from streameval.display.canvas import MAX_LINES
from streameval.display.cells import count, label, left_out, number
from streameval.display.table import Table
from streameval.metrics.confusion import ConfusionMatrix
from streameval.metrics.labels import Confusion, LabelMetric
from streameval.metrics.probability import CalibrationError
from streameval.metrics.quantiles import ErrorQuantile, MedianAE
from streameval.metrics.ranking import AveragePrecision, ScoreMetric
from streameval.metrics.rates import F1, Precision, RateMetric, Recall

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from streameval.core.accumulator import Accumulator

UNCOUNTED = ("skipped", "late", "pending", "expired", "duplicates")
REPORTED = (Precision, Recall, F1)


def text(m: Accumulator) -> str:
    """An aligned table, or the repr where the whole result is one number."""
    several = m.key_names or _layer(m, "original") or isinstance(m.get(), dict)
    return table(m).text() if several else repr(m)


def html(m: Accumulator) -> str:
    """The table as HTML."""
    return table(m).html()


def table(m: Accumulator) -> Table:
    """What `m` covers now: a row for each group or column, or else for each value."""
    now = m.snapshot()
    title = _title(m._call(), m, now.n)
    if isinstance(now, ConfusionMatrix):
        return confusion.table(now.get(), now.labels, title)
    if hasattr(now, "original"):
        pairs = zip(now.flat().items(), _leaves(now.interval()), strict=True)
        rows = [[*named, *ends] for named, ends in pairs]
        return Table(title, ["metric", "value", "low", "high"], rows, notes=["95% intervals."])
    if now.key_names:
        records = now.records()
        keys = _keys(now, records)
        header = list(dict.fromkeys([*keys, "n", *(records[0] if records else ())]))
        return Table(title, header, list(map(operator.itemgetter(*header), records)), len(keys))
    if now.inner is not None:
        inner = now.inner
        columns = {column: inner._flat(value, "") for column, value in now.get().items()}
        names = list({name: None for values in columns.values() for name in values})
        rows = [[column, *map(values.get, names)] for column, values in columns.items()]
        return Table(title, ["column", *names], rows)
    # Single numbers go first, so that a long list by class cannot push them out of sight.
    members = now.members
    values = sorted(now.flat().items(), key=lambda item: item[0] not in members)
    return Table(title, ["metric", "value"], values)


def report(m: Accumulator) -> Table:
    """Precision, recall and F1 by class, and the accuracy beside that of the majority class."""
    pooled = _pooled(m)
    counts, threshold = _class_counts(pooled)
    cut = "" if threshold is None else f" at threshold {threshold:.15g}"
    title = _title(f"Classification report{cut}", m, pooled.n)
    header = ["class", *(kind.KEY for kind in REPORTED), "support"]
    support = {name: four.tp + four.fn for name, four in counts.items()}
    total = math.fsum(support.values())
    if not total:
        return Table(title, header, [])
    rates = [[_rate(kind, four) for kind in REPORTED] for four in counts.values()]
    rows = [[name, *row, count(support[name])] for name, row in zip(counts, rates, strict=True)]
    occurs = [float(four.tp + four.fp + four.fn > 0.0) for four in counts.values()]
    footer = [
        ["macro average", *_averages(rates, occurs), count(total)],
        ["weighted average", *_averages(rates, list(support.values())), count(total)],
    ]
    majority = max(support, key=support.__getitem__)
    accuracy = math.fsum(four.tp for four in counts.values()) / total
    note = (
        f"Accuracy is {number(accuracy)}. Always answering {label(majority)}, the majority class, "
        f"would get {number(support[majority] / total)}."
    )
    return Table(title, header, rows, footer=footer, notes=[note])


def plot(m: Accumulator, ax: Axes | None = None, name: str | None = None) -> Axes:
    """Draw the picture that suits `m`, or its member or value `name`, and return the axes."""
    *_, innermost = m.layers
    names = list(innermost.members) or [m.name]
    records = m.records()
    if not any(record["n"] for record in records):
        raise ValueError(f"{m.name} has no rows to draw")
    if _keys(m, records) or _layer(m, "mean"):
        return _plot_slices(m, records, names[0] if name is None else name, ax)
    if name is not None and name not in names:
        raise _unknown(name, names)
    pooled = _pooled(m)
    members = pooled.members or {m.name: pooled}
    for title in names if name is None else [name]:
        member, value = members[title], members[title].get()
        drawn = ScoreMetric | CalibrationError | MedianAE | ErrorQuantile
        if isinstance(member, drawn) or isinstance(value, dict):
            return _plot_metric(title, member, value, ax)
    raise ValueError(
        f"{name or m.name} has nothing to draw. Use ROCAUC, AveragePrecision, CalibrationError, "
        "ConfusionMatrix or MedianAE, or put any metric in a TimeWindow, GroupBy or PerColumn"
    )


def _plot_metric(name: str, member: Any, value: Any, ax: Axes | None) -> Axes:
    entry = name if isinstance(value, dict) else f"{label(name, 40)} = {number(value)}"
    if isinstance(member, ScoreMetric):
        return _plot_ranking(member, entry, value, ax)
    if isinstance(member, CalibrationError):
        predicted, observed, weight = member.reliability_curve()
        return curves.reliability(curves.Curve(entry, predicted, observed), weight, ax)
    if isinstance(member, MedianAE | ErrorQuantile):
        return curves.error_distribution(entry, *member.distribution(), value, ax)
    if isinstance(member, ConfusionMatrix):
        return confusion.plot(value, member.labels, ax)
    support = {key: count(four.tp + four.fn) for key, four in member.class_counts().items()}
    points = [slices.Point(key, rate, support[key]) for key, rate in value.items()]
    return slices.bars(points, name, "class", ax)


def _plot_ranking(member: ScoreMetric, entry: str, value: Any, ax: Axes | None) -> Axes:
    one_curve = member.options["average"] in ("binary", "micro")
    support: dict[Any, float] = {}
    for key in [None] if one_curve else member.labels:
        positive, negative, _, _ = member.confusion_at(-math.inf, key)
        if positive and (negative or isinstance(member, AveragePrecision)):
            support[key] = positive
    if not support:
        raise ValueError(f"{member.name} has no curve until both classes have occurred")
    shown = sorted(sorted(support, key=lambda key: -support[key])[:MAX_LINES])
    names = {key: entry if one_curve else label(key, 30) for key in shown}
    if isinstance(value, dict):
        names = {key: f"{name}: {number(value[key])}" for key, name in names.items()}
    note = "" if one_curve else "\n".join([entry, left_out(len(shown), len(support))])
    if not isinstance(member, AveragePrecision):
        return curves.roc(
            [curves.Curve(names[k], *member.roc_curve(k)[:2]) for k in shown], note, ax
        )
    points = [member.pr_curve(key) for key in shown]
    lines = [curves.Curve(names[k], x, y) for k, (y, x, _) in zip(shown, points, strict=True)]
    # At the lowest threshold every row is called positive, which is all that guessing achieves.
    return curves.precision_recall(lines, points[0][0][0] if one_curve else None, note, ax)


def _plot_slices(m: Accumulator, records: list[dict[str, Any]], name: str, ax: Axes | None) -> Axes:
    keys = _keys(m, records)
    values = [column for column in records[0] if column not in (*keys, "n")]
    # A value by column or by class, such as "f1/cat" and "f1/dog", is drawn whole under "f1".
    exact = name + "_" * (name in (*keys, "n"))
    parts = {c: (c[len(name) + 1 :],) for c in values if c.startswith(f"{name}/")}
    drawn: dict[str, tuple[str, ...]] = {exact: ()} if exact in values else {**parts}
    if not drawn:
        raise _unknown(name, values)
    groups = [key for key in keys if key != "time"]
    within = "column" if _layer(m, "mean") and "column" not in keys else "class"
    by = ", ".join(groups if exact in values else [*groups, within])
    points = [
        (record, (*(record[key] for key in groups), *part), record[column])
        for record in records
        for column, part in drawn.items()
    ]
    if "time" not in keys:
        bars = [slices.Point(key, x, record["n"] if groups else None) for record, key, x in points]
        return slices.bars(bars, name, by, ax)
    series: dict[object, list[Any]] = {}
    for record, key, x in points:
        series.setdefault(key, []).append((record["time"], x, record["n"]))
    window = _layer(m, "series").options
    step = timedelta(seconds=window["step"] or window["period"] / 60)
    return slices.over_time(series, step, name, by, ax)


def _unknown(name: str, names: list[str]) -> ValueError:
    return ValueError(f"there is no {name!r} to draw; choose from {label(', '.join(names), 300)}")


def _layer(m: Accumulator, method: str) -> Any:
    """The wrapper that has this method: `series`, `mean` or `original`, or else None."""
    return next((x for x in m.layers if hasattr(x, method) and x.inner is not None), None)


def _pooled(m: Accumulator) -> Any:
    """A plain metric or suite with all the rows that `m` now covers."""
    now = m.snapshot()
    while now.inner is not None:
        if hasattr(now, "mean"):
            raise ValueError("columns do not share classes; report one, as m[column].report()")
        now = now.total() if hasattr(now, "total") else now.original()
    return now


def _keys(m: Accumulator, records: list[dict[str, Any]]) -> list[str]:
    """The columns that say which slice a record is. A member may have the same name as one."""
    first = records[0] if records else {}
    others = [name for name in ("column", "time") if not isinstance(first.get(name, 0.0), float)]
    return [*m.key_names, *others]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        for item in value.values():
            yield from _leaves(item)
    else:
        yield value


def _title(what: str, m: Accumulator, n: int) -> str:
    others = (f", {name}={rows:,}" for name in UNCOUNTED if (rows := getattr(m, name, 0)))
    return f"{what} (n={n:,}{''.join(others)})"


def _class_counts(pooled: Accumulator) -> tuple[dict[Any, Confusion], float | None]:
    """The counts and the threshold of the first member that keeps counts by class."""
    for member in pooled.members.values() or [pooled]:
        if isinstance(member, LabelMetric):
            try:
                return member.class_counts(), member.options["threshold"]
            except ValueError:
                continue
    raise ValueError(
        f"report() needs counts by class, and {pooled.name} keeps none. Use a label metric such "
        'as F1(average="macro") or ConfusionMatrix, or a suite that has one'
    )


def _rate(kind: type[RateMetric], four: Confusion) -> float:
    top, bottom = (sum(map(operator.mul, part, four)) for part in (kind.TOP, kind.BOTTOM))
    return top / bottom if bottom else math.nan


def _averages(rates: list[list[float]], weights: list[float]) -> list[float]:
    """The weighted mean of each column. An undefined rate counts as 0, as in the metrics."""
    return [
        math.fsum(w * x for w, x in zip(weights, column, strict=True) if x == x) / sum(weights)
        for column in zip(*rates, strict=True)
    ]
