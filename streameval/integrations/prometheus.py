"""Show an accumulator on a Prometheus page, through the official client."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from streameval import Accumulator, ConfusionMatrix, GroupBy, PerColumn, Suite

__all__ = ["Collector"]

_Path = tuple[tuple[str, Any], ...]
"""Where a number sits in a result: pairs of a label's name and a group, column or class."""

_TALLIES: dict[str, tuple[type[CounterMetricFamily | GaugeMetricFamily], str]] = {
    "counted": (CounterMetricFamily, "Rows ever counted."),
    "skipped": (CounterMetricFamily, "Invalid rows left out."),
    "late": (CounterMetricFamily, "Rows that were older than the window when they came."),
    "pending": (GaugeMetricFamily, "Predictions and labels waiting for their other half."),
    "expired": (CounterMetricFamily, "Predictions and labels whose other half never came."),
    "duplicates": (CounterMetricFamily, "Predictions and labels given twice."),
}
_OWN_LABELS = ("column", "class", "y_true", "y_pred")


class Collector(registry.Collector):
    """Exports an accumulator's values and row counts, read anew at every scrape.

    Each metric is a gauge `<name>_<metric>`, with groups, columns and classes as labels, and
    `<name>_rows` is the number of rows behind it. With groups, `<name>_overall_<metric>` is the
    value of all their rows together, which no query could work out from the groups' values.
    `<name>_rows_counted_total`, `_skipped_total`, `_late_total`, `_expired_total`,
    `_duplicates_total` and `<name>_rows_pending` account for every row.

    Args:
        source: An accumulator, or a function that returns one, for instance by merging the
            states that workers saved. It is called once for each scrape.
        name: The prefix of every series.

    >>> import streameval as se
    >>> from prometheus_client import CollectorRegistry
    >>> errors = se.GroupBy(se.MAE())
    >>> page = CollectorRegistry()
    >>> page.register(Collector(errors, "eta"))
    >>> errors.update([30, 12], [34, 13], by=["Lyon", "Oslo"])
    >>> page.get_sample_value("eta_mae", {"group": "Lyon"})
    4.0
    """

    def __init__(self, source: Accumulator | Callable[[], Accumulator], name: str) -> None:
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

    def describe(self) -> Iterable[Metric]:
        """The names that a registry keeps other collectors from using."""
        if isinstance(self.source, Accumulator):
            return self.collect()
        # Registering must not call the function: the workers it reads may not have started.
        return [self._rows()]

    def collect(self) -> Iterable[Metric]:
        """The series as they stand now."""
        live = self.source if isinstance(self.source, Accumulator) else self.source()
        if not isinstance(live, Accumulator):
            raise TypeError(f"the source of {self.name!r} returned {live!r}, not an accumulator")
        # Values and their row counts come from one snapshot, whatever other threads add meanwhile.
        now = live.snapshot()
        layers = list(_layers(now))
        groups = next((layer for layer in layers if isinstance(layer, GroupBy)), None)
        keys = () if groups is None else groups.key_names or ("group",)
        key_labels = _identifiers(keys, taken=_OWN_LABELS)

        rows = self._rows()
        if groups is None:
            rows.add_sample(rows.name, {}, now.n)
        else:
            for record in groups.records():
                path = tuple(zip(key_labels, (record[key] for key in keys), strict=True))
                rows.add_sample(rows.name, _labels(path), record["n"])
        families: list[Metric] = [rows]
        for tally, (family, text) in _TALLIES.items():
            if (count := getattr(live, tally, None)) is not None:
                families.append(family(f"{self.name}_rows_{tally}", text, value=count))

        views = {"": now} if groups is None else {"": now, "overall_": groups.total()}
        for prefix, view in views.items():
            families += self._gauges(view, prefix, key_labels, families)
        return families

    def _rows(self) -> Metric:
        return GaugeMetricFamily(f"{self.name}_rows", "Rows that the values now cover.")

    def _gauges(
        self, view: Accumulator, prefix: str, key_labels: Sequence[str], others: Sequence[Metric]
    ) -> Iterator[Metric]:
        """One family for each metric in `view`, named apart from the `others` on the page."""
        *wrappers, inner = _layers(view)
        results: list[tuple[_Path, Any]] = [((), view.get())]
        for wrapper in wrappers:
            if isinstance(wrapper, GroupBy):
                results = _unfold(results, key_labels)
            elif isinstance(wrapper, PerColumn):
                results = _unfold(results, ["column"])

        suite = isinstance(inner, Suite)
        members = {n: inner[n] for n in inner.names} if suite else {inner.name: inner}
        names = _identifiers(
            [f"{self.name}_{prefix}{member}" for member in members],
            taken=[other.name + end for other in others for end in ("", "_total", "_created")],
        )
        for name, (member, metric) in zip(names, members.items(), strict=True):
            values = [(path, result[member] if suite else result) for path, result in results]
            if isinstance(metric, ConfusionMatrix):
                values = _unfold(_unfold(values, ["y_true"]), ["y_pred"])
            elif isinstance(metric.get(), dict):
                values = _unfold(values, ["class"])
            family = GaugeMetricFamily(name, f"The {prefix.replace('_', ' ')}value of {member!a}.")
            for path, value in values:
                family.add_sample(name, _labels(path), value)
            yield family


def _layers(accumulator: Accumulator) -> Iterator[Accumulator]:
    """The accumulator, then what it wraps, down to the metric or suite."""
    yield accumulator
    if (inner := getattr(accumulator, "metric", None)) is not None:
        yield from _layers(inner)


def _unfold(results: list[tuple[_Path, Any]], labels: Sequence[str]) -> list[tuple[_Path, Any]]:
    """Open one level of dicts, whose keys become the values of `labels`."""
    return [
        ((*path, *zip(labels, key if isinstance(key, tuple) else (key,), strict=True)), value)
        for path, result in results
        for key, value in result.items()
    ]


def _labels(path: _Path) -> dict[str, str]:
    """Label values that keep distinct keys distinct: Prometheus drops a series that repeats."""
    labels = {}
    for name, key in path:
        labels[name] = "" if key is None else str(key).encode(errors="backslashreplace").decode()
        # Prometheus takes an empty label for a missing one, and UTF-8 has no lone surrogates.
        if isinstance(key, str) and (not key or labels[name] != key):
            labels[f"_{name}"] = ascii(key)
    return labels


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
