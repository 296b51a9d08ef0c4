"""An accumulator's `records()`, one for each group and pane, as a table and as a picture."""

from __future__ import annotations

import dataclasses
import itertools
import operator
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from streameval.display import slices
from streameval.display.canvas import unknown
from streameval.display.table import Table
from streameval.rows.annotated import Annotated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Records = Sequence[dict[str, Any]]


def keys_of(records: Records, key_names: Sequence[str]) -> list[str]:
    """The columns that say which slice a record is. A member may have the same name as one."""
    first = records[0] if records else {}
    others = [name for name in ("column", "time") if not isinstance(first.get(name, 0.0), float)]
    return [*key_names, *others]


def table(records: Records, key_names: Sequence[str], title: str) -> Table:
    """A row for each record, with its keys first."""
    keys = keys_of(records, key_names)
    header = list(dict.fromkeys([*keys, "n", *(records[0] if records else ())]))
    return Table(title, header, list(map(operator.itemgetter(*header), records)), len(keys))


def series(panes: Records, whole: Records, title: str) -> Table:
    """A row for each pane, and under them the records of the whole window."""
    shown = table(panes, (), title)
    footer = [[{"time": "all", **record}.get(str(c)) for c in shown.header] for record in whole]
    return dataclasses.replace(shown, footer=footer)


def _with_interval(record: dict[str, Any], column: str, name: str) -> Any:
    """A record's value, such as "f1/cat", with the "f1_low/cat" and "f1_high/cat" that it has."""
    stem = name if column.startswith(f"{name}/") or column == f"{name}_" else column.split("/")[0]
    rest = "" if column == f"{name}_" else column[len(stem) :]
    low, high = record.get(f"{stem}_low{rest}"), record.get(f"{stem}_high{rest}")
    if low is None or high is None:
        return record[column]
    return Annotated.of(record[column], low=low, high=high)


def plot(
    records: Records,
    key_names: Sequence[str],
    name: str,
    by_column: bool,
    step: float,
    ax: Axes | None,
    shortfall: Callable[[float], float] | None = None,
    alerts: Records = (),
    parts_are: str = "class",
) -> Axes:
    """The value `name` as bars, or as lines if the records are panes of `step` seconds."""
    keys = keys_of(records, key_names)
    values = [column for column in records[0] if column not in (*keys, "n")]
    # A value by column or by class, such as "f1/cat" and "f1/dog", is drawn whole under "f1".
    exact = name + "_" * (name in (*keys, "n"))
    parts = {c: (c[len(name) + 1 :],) for c in values if c.startswith(f"{name}/")}
    drawn: dict[str, tuple[str, ...]] = {exact: ()} if exact in values else {**parts}
    if not drawn:
        raise unknown(name, values)
    groups = [key for key in keys if key != "time"]
    within = "column" if by_column and "column" not in keys else parts_are
    by = ", ".join(groups if exact in values else [*groups, within])
    points = [
        (record, (*(record[key] for key in groups), *part), _with_interval(record, column, name))
        for record in records
        for column, part in drawn.items()
    ]
    if "time" not in keys:
        bars = [slices.Point(key, x, record["n"] if groups else None) for record, key, x in points]
        return slices.bars(bars, name, by, ax, shortfall)
    lines: dict[object, list[Any]] = {}
    marks: dict[object, list[Any]] = {}
    raised: dict[tuple[str, object], list[Any]] = {}
    for alert in alerts:
        raised.setdefault((alert["metric"], alert["group"]), []).append(alert)
    for (record, key, x), column in zip(points, itertools.cycle(drawn)):
        lines.setdefault(key, []).append((record["time"], x, record["n"]))
        if raised and key not in marks:
            marks[key] = raised.get(series_of(record, column, key_names, groups), [])
    return slices.over_time(lines, timedelta(seconds=step), name, by, ax, marks)


def series_of(
    record: dict[str, Any], column: str, key_names: Sequence[str], keys: Sequence[str]
) -> tuple[str, Any]:
    """The `metric` and the `group` under which alerts list one column of a record."""
    group = tuple([record[key] for key in key_names])
    name = "/".join([column, *(str(record[key]) for key in keys[len(key_names) :])])
    return name, group[0] if len(group) == 1 else group or None
