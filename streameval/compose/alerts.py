"""Alerts: the stretches of time in which a metric was worse than in the reference panes."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from streameval.compose import panes
from streameval.core import saving
from streameval.core.accumulator import Accumulator
from streameval.display.records import keys_of, series_of
from streameval.metrics import cusum
from streameval.rows.clock import Clock
from streameval.rows.lengths import DAY

YEAR = 365 * DAY


class Series(NamedTuple):
    """One number of one group through time, in the panes that have rows."""

    metric: Any
    panes: Any
    values: Any
    rows: Any

    def where(self, kept: Any) -> Series:
        return Series(self.metric, self.panes[kept], self.values[kept], self.rows[kept])

    def mean(self) -> float:
        return float(np.average(self.values, weights=self.rows))

    def losses(self) -> cusum.Panes:
        metric = self.metric
        if metric.IDEAL is not None:
            return cusum.Panes(np.abs(self.values - metric.IDEAL), self.rows)
        # A metric where bigger is better is at most 1, so 1 - value is a loss.
        return cusum.Panes(1.0 - self.values if metric.bigger_is_better else self.values, self.rows)


def _owner(column: str, metrics: dict[str, Any]) -> Any:
    """The metric that a column of `records()` belongs to, or None if it has no better direction."""
    while column and column not in metrics:
        column = column[:-1] if column[:-1] in ("n", "time") else column.rpartition("/")[0]
    metric = metrics.get(column)
    ranked = metric is not None and (metric.IDEAL, metric.bigger_is_better) != (None, None)
    return metric if ranked else None


def _series(window: Accumulator, now: Any) -> dict[tuple[str, Any], Series]:
    """Every series that can get worse, by its name and its group."""
    records, key_names, clock = window.records(now), window.key_names, Clock(window._schema)
    keys = [key for key in keys_of(records, key_names) if key != "time"]
    slices: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for record in records:
        slices.setdefault(tuple([record[key] for key in keys]), []).append(record)
    metrics = window._metrics()
    columns = [name for name in (records or [{}])[0] if name not in (*keys, "time", "n")]
    owners = {name: owner for name in columns if (owner := _owner(name, metrics)) is not None}
    # A start that was rounded to microseconds could fall just before its pane.
    nudge = min(1e-3, panes.window_of(window).step / 2)
    found = {}
    for own in slices.values():
        numbers = np.array([clock.pane(record["time"].timestamp() + nudge) for record in own])
        rows = np.array([record["n"] for record in own], float)
        for column, metric in owners.items():
            values = np.array([record[column] for record in own], float)
            series = Series(metric, numbers, values, rows)
            found[series_of(own[0], column, key_names, keys)] = series
    return found


def _saved(window: Accumulator, reference: Accumulator) -> dict[tuple[str, Any], Series]:
    """The series of another window, which must measure the same thing in the same panes."""
    step = panes.window_of(window).step
    if reference._schema.window is None or not math.isclose(reference._schema.window.step, step):
        raise ValueError(f"the reference must be a TimeWindow with the same step, {step:g} s")
    ours, theirs = (saving.describe(each.layers[-1]) for each in (window, reference))
    if found := saving.difference(ours, theirs):
        raise ValueError(f"the reference must hold the same metric, but {found}")
    if window.n and reference.n and window.key_names != reference.key_names:
        raise ValueError(
            f"the reference must have the same keys, {list(window.key_names)}, and it has "
            f"{list(reference.key_names)}"
        )
    return _series(reference, None)


def _runs(
    usual: Series, judged: Series, always_defined: bool, tests: float
) -> Iterator[tuple[Series, cusum.Run]]:
    """Each run of bad or undefined panes, with the series whose panes it counts."""
    defined, is_rate = judged.where(~np.isnan(judged.values)), bool(usual.metric.bigger_is_better)
    for run in cusum.runs(usual.losses(), defined.losses(), is_rate, tests):
        yield defined, run
    if always_defined:
        for run in cusum.undefined_runs(usual.losses(), judged.losses(), tests):
            yield judged, run


def find(window: Accumulator, reference: Any, now: Any) -> list[dict[str, Any]]:
    """See `Wrapper.alerts`."""
    zone, clock = panes.window_of(window).zone, Clock(window._schema)
    if not any(_owner(name, window._metrics()) for name in window._metrics()):
        raise ValueError(f"{window.name} is neither better nor worse when it rises")
    with window._state as state:
        unfinished = clock.last_pane(state.now(now))
    current = _series(window, now)
    if isinstance(reference, os.PathLike):
        raise TypeError("to use a saved window as the reference, pass streameval.load(path)")
    if isinstance(reference, Accumulator):
        good, first = _saved(window, reference), -math.inf
    else:
        first = clock.pane(panes.instant("reference", reference, zone))
        good = {key: s.where(s.panes < min(first, unfinished)) for key, s in current.items()}
    always_defined = {key for key, series in good.items() if not np.isnan(series.values).any()}
    good = {key: series.where(np.isfinite(series.values)) for key, series in good.items()}
    most = max([len(series.panes) for series in good.values()], default=0)
    if most < cusum.MIN_PANES:
        raise TooFewPanes(
            f"alerts need at least {cusum.MIN_PANES} finished reference panes with a value, to "
            f"learn how much panes vary, and there are {most}. Give a later reference time or a "
            "shorter step. If the good panes have left the window, keep them with period=None, or "
            "pass a copy of the window that was saved while it held them"
        )
    good = {k: good[k] for k in current if k in good and len(good[k].panes) >= cusum.MIN_PANES}
    tests = len(good) * min(max(YEAR / panes.window_of(window).step, 12.0), 8760.0)

    def date(pane: Any) -> datetime:
        return panes.date_of(clock.pane_start(int(pane)), zone)

    alerts = []
    for (name, group), usual in good.items():
        own = current[name, group]
        own = own.where((own.panes >= first) & (own.panes < unfinished))
        for series, run in _runs(usual, own, (name, group) in always_defined, tests):
            bad = series.where(slice(run.first, run.last + 1))
            alerts.append(
                {
                    "metric": name,
                    "group": group,
                    "since": date(bad.panes[0]),
                    "detected": date(series.panes[run.detected] + 1),
                    "until": date(bad.panes[-1] + 1),
                    "active": not run.over,
                    "value": bad.mean(),
                    "expected": usual.mean(),
                    "n": int(bad.rows.sum()),
                }
            )
    return sorted(alerts, key=lambda alert: alert["detected"].timestamp())


class TooFewPanes(ValueError):
    """The reference is too short to tell how much panes vary."""
