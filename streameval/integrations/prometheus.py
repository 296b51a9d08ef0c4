"""Show an accumulator on a Prometheus page, through the official client."""

from __future__ import annotations

import math
import re
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streameval import Accumulator, ConfusionMatrix, GroupBy, PerColumn
from streameval.compose.alerts import TooFewPanes, find
from streameval.rows.annotated import notes_of

__all__ = ["Collector"]

_Results = list[tuple[tuple[tuple[str, Any], ...], Any]]
"""Values, each after its path: pairs of a label's name and a group, column or class."""

_TALLIES: dict[str, tuple[type[CounterMetricFamily | GaugeMetricFamily], str]] = {
    "counted": (CounterMetricFamily, "Rows ever counted."),
    "skipped": (CounterMetricFamily, "Invalid rows left out."),
    "late": (CounterMetricFamily, "Rows that were older than the window when they came."),
    "pending": (GaugeMetricFamily, "Predictions and labels waiting for their other half."),
    "expired": (CounterMetricFamily, "Predictions and labels whose other half never came."),
    "duplicates": (CounterMetricFamily, "Predictions and labels given twice."),
}
_NOTES = {
    "low": "The lower end of the 95% interval of {}.",
    "high": "The upper end of the 95% interval of {}.",
    "difference": "The model's {} minus the first model's.",
    "difference_low": "The lower end of the 95% interval of the difference in {}.",
    "difference_high": "The upper end of the 95% interval of the difference in {}.",
}
_OWN_LABELS = ("column", "class", "y_true", "y_pred")


class Collector(registry.Collector):
    """Exports an accumulator's values and row counts, read anew at every scrape.

    Each metric is a gauge `<name>_<metric>`, with groups, columns and classes as labels, and
    `<name>_rows` is the number of rows behind it. With groups, `<name>_overall_<metric>` is the
    value of all their rows together, which no query could work out from the groups' values.
    A `Jackknife` adds `<name>_<metric>_low` and `_high`, the ends of a 95% interval. A `Compare`
    adds the label `model`, and `_difference`, `_difference_low` and `_difference_high`.
    `<name>_rows_counted_total`, `_skipped_total`, `_late_total`, `_expired_total`,
    `_duplicates_total` and `<name>_rows_pending` account for every row.

    Args:
        source: An accumulator, or a function that returns one, for instance by merging the
            states that workers saved. It is called once for each scrape.
        name: The prefix of every series.
        reference: Export the source's `alerts(reference)` too. `<name>_alerts` is how many are
            active, and `<name>_alert_since_seconds` has the start of each, by metric and group.
            While there are too few reference panes, `<name>_alerts` is NaN.
        now: A function such as `time.time`, which gives the time to read at. A window whose rows
            come with `t=` then ages while none come.

    >>> import streameval as se
    >>> from prometheus_client import CollectorRegistry
    >>> errors = se.GroupBy(se.MAE())
    >>> page = CollectorRegistry()
    >>> page.register(Collector(errors, "eta"))
    >>> errors.update([30, 12], [34, 13], by=["Lyon", "Oslo"])
    >>> page.get_sample_value("eta_mae", {"group": "Lyon"})
    4.0
    """

    def __init__(
        self,
        source: Accumulator | Callable[[], Accumulator],
        name: str,
        *,
        reference: Any = None,
        now: Callable[[], Any] | None = None,
    ) -> None:
        if isinstance(source, type) or not (isinstance(source, Accumulator) or callable(source)):
            raise TypeError(
                f"source must be an accumulator or a function that returns one, not {source!r}"
            )
        if not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]*", name):
            raise ValueError(
                f"name {name!r} cannot start a Prometheus name: use ASCII letters, digits and "
                "underscores, with a letter first"
            )
        self.source = source
        self.name = name
        self.reference, self.now = reference, now
        self._scraping = threading.Lock()
        self._counts: dict[str, tuple[int, int]] = {}  # each counter's last reading, and its total

    def describe(self) -> Iterable[Metric]:
        """The names that a registry keeps other collectors from using."""
        if isinstance(self.source, Accumulator):
            return self.collect()
        # Registering must not call the function: the workers it reads may not have started. So
        # the other names are unknown, and a scrape with ?name[]= must always ask this collector.
        # A registry keeps a list of such collectors, but has no public way to add one to it.
        page = sys._getframe(1).f_locals.get("self")
        rows = self._rows()
        if (
            isinstance(page, registry.CollectorRegistry)
            and rows.name not in page._names_to_collectors
        ):
            page._collectors_without_names.append(self)
        return [rows]

    def collect(self) -> Iterable[Metric]:
        """The series as they stand now."""
        with self._scraping:
            live = self.source if isinstance(self.source, Accumulator) else self.source()
            if not isinstance(live, Accumulator):
                raise TypeError(
                    f"the source of {self.name!r} returned {live!r}, not an accumulator"
                )
            tallies = self._tallies(live)
        # Values and their row counts come from one snapshot, whatever other threads add meanwhile.
        moment = None if self.now is None else self.now()
        now = live.snapshot(moment)
        models = ["model"] * bool(now._schema.models)
        keys = _identifiers(now.key_names, taken=[*_OWN_LABELS, *models])

        rows = self._rows()
        _fill(rows, _row_counts(now, keys))
        families = [rows, *tallies]
        if self.reference is not None:
            families += self._alerts(live, keys, moment)

        *wrappers, inner = now.layers
        levels = [
            keys if isinstance(wrapper, GroupBy) else ["column"]
            for wrapper in wrappers
            if isinstance(wrapper, GroupBy | PerColumn)
        ] + [models] * len(models)
        now = now._annotated()._with(now._state)
        families += self._gauges("", inner, _unfold([((), now.get())], levels), families)
        if keys:
            levels.remove(keys)
            overall = _unfold([((), _all_groups(now))], levels)
            families += self._gauges("overall_", inner, overall, families)
        return families

    def _tallies(self, live: Accumulator) -> list[Metric]:
        """The counts of rows. A counter adds up only the rises in its source.

        A merged count falls when one worker leaves or is reset. Prometheus would take that for a
        restart from zero, and so count the rows of all the other workers a second time.
        """
        families: list[Metric] = []
        for tally, (family, text) in _TALLIES.items():
            if (count := getattr(live, tally, None)) is None:
                continue
            if family is CounterMetricFamily:
                last, total = self._counts.get(tally, (0, 0))
                self._counts[tally] = count, total + max(0, count - last)
                count = self._counts[tally][1]
            families.append(family(f"{self.name}_rows_{tally}", text, value=count))
        return families

    def _alerts(self, live: Any, keys: Sequence[str], now: Any) -> list[Metric]:
        try:
            active = [alert for alert in find(live, self.reference, now) if alert["active"]]
            count = float(len(active))
        except TooFewPanes:  # as in a service that has just started, whose other series must show
            active, count = [], math.nan
        since = GaugeMetricFamily(f"{self.name}_alert_since_seconds", "When an alert began.")
        [metric] = _identifiers(["metric"], taken=keys)
        starts: _Results = []
        for alert in active:
            group = zip(keys, _parts(alert["group"], len(keys)), strict=False)
            starts.append((((metric, alert["metric"]), *group), alert["since"].timestamp()))
        _fill(since, starts)
        return [GaugeMetricFamily(f"{self.name}_alerts", "Active alerts.", value=count), since]

    def _rows(self) -> Metric:
        return GaugeMetricFamily(f"{self.name}_rows", "Rows that the values now cover.")

    def _gauges(
        self, prefix: str, inner: Accumulator, results: _Results, others: Sequence[Metric]
    ) -> list[Metric]:
        """One family for each metric of `inner`, named apart from the `others` on the page."""
        members = inner.members
        metrics = members or {inner.name: inner}
        taken = [other.name + end for other in others for end in ("", "_total", "_created")]
        names = _identifiers([f"{self.name}_{prefix}{member}" for member in metrics], taken)
        families: list[Metric] = []
        taken += names
        for name, (member, metric) in zip(names, metrics.items(), strict=True):
            values = [(path, result[member]) for path, result in results] if members else results
            if isinstance(metric, ConfusionMatrix):
                values = _unfold(values, [["y_true"], ["y_pred"]])
            elif any(isinstance(value, dict) for _, value in values):
                values = _unfold(values, [["class"]])
            family = GaugeMetricFamily(name, f"The {prefix.replace('_', ' ')}value of {member!a}.")
            _fill(family, values)
            families.append(family)
            for note, found in _notes(values).items():
                taken += _identifiers([f"{name}_{note}"], taken)
                families.append(GaugeMetricFamily(taken[-1], _NOTES[note].format(name)))
                _fill(families[-1], found)
        return families


def _notes(values: _Results) -> dict[str, _Results]:
    """The numbers that a `Jackknife` or a `Compare` puts beside the values, by what they are."""
    notes: dict[str, _Results] = {}
    for path, value in values:
        for note, number in notes_of(value).items():
            notes.setdefault(note, []).append((path, number))
    return notes


def _row_counts(snapshot: Accumulator, keys: Sequence[str]) -> _Results:
    if not keys:
        return [((), snapshot.n)]
    labels = {**dict(zip(snapshot.key_names, keys, strict=True)), "column": "column"}
    return [
        (tuple((label, record[key]) for key, label in labels.items() if key in record), record["n"])
        for record in snapshot.records()
    ]


def _all_groups(snapshot: Any) -> Any:
    """What `get()` would give had the rows not been grouped."""
    if isinstance(snapshot, GroupBy):
        return snapshot.total().get()
    if isinstance(snapshot, PerColumn):
        return {column: _all_groups(snapshot[column]) for column in snapshot}
    return _all_groups(snapshot.original())


def _unfold(results: _Results, levels: Iterable[Sequence[str]]) -> _Results:
    """Open nested dicts, whose keys at each level become the values of that level's labels."""
    for labels in levels:
        results = [
            ((*path, *zip(labels, _parts(key, len(labels)), strict=True)), value)
            for path, result in results
            for key, value in result.items()
        ]
    return results


def _parts(key: Any, count: int) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) and len(key) == count else (key,)


def _fill(family: Metric, results: _Results) -> None:
    """Add a series for each result, and keep them distinct: Prometheus drops one that repeats."""
    texts = {pair for path, _ in results for pair in path if isinstance(pair[1], str)}
    for path, value in results:
        labels = {}
        for name, key in path:
            text = "" if key is None else str(key).encode(errors="backslashreplace").decode()
            labels[name] = text
            # Different keys can give the same label: Prometheus takes an empty label for a
            # missing one, UTF-8 has no lone surrogates, and 1 prints as "1".
            if key is not None and (not text or (text != key and (name, text) in texts)):
                labels[f"_{name}"] = ascii(key)
        family.add_sample(family.name, labels, float(value))


def _identifiers(texts: Iterable[object], taken: Iterable[str]) -> list[str]:
    """A name for each text that any Prometheus accepts, numbered where it would repeat."""
    used = set(taken)
    names = []
    for text in texts:
        name = stem = re.sub(r"^(?![a-zA-Z])", "x", re.sub(r"[^a-zA-Z0-9_]", "_", str(text)))
        number = 1
        while name in used:
            number += 1
            name = f"{stem}_{number}"
        used.add(name)
        names.append(name)
    return names
