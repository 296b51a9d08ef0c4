"""What an accumulator has to say, in all, by group and over time: as tables or as JSON."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streameval as se
from streameval.display.table import Table

Record = dict[str, Any]


class Results:
    """Views of one state.

    Attributes:
        overall: All its rows, without groups or panes.
        groups: Its groups without panes, if it has groups.
        timeline: Its panes without groups, if it has panes that can be had so.
    """

    def __init__(self, state: se.Accumulator) -> None:
        self._uncounted = state._uncounted()
        self.state = state = state.joined() if isinstance(state, se.DelayedLabels) else state
        covered = state.snapshot()
        self.overall = covered.total() if isinstance(covered, se.GroupBy) else covered
        self.groups = covered if covered.key_names else None
        self._keys = list(state.key_names)
        self.has_panes = _has_panes(state)
        self.timeline = None
        if self.has_panes:
            timeline = state.total() if isinstance(state, se.GroupBy) else state
            self.timeline = None if timeline.key_names else timeline

    def tables(self) -> list[Table]:
        title = f"{self.overall.n:,} row{'s' * (self.overall.n != 1)}" + "".join(
            f", {count:,} {name}" for name, count in self._uncounted.items() if count
        )
        tables = [replace(self.overall.table(), title=title)]
        by = ", ".join(self._keys)
        if self.groups is not None:
            tables.append(_table(f"By {by}", self.groups, self._keys))
        if self.timeline is not None:
            tables.append(_table("Over time (UTC)", self.timeline, ["time"]))
        if self.groups is not None and self.has_panes:
            tables.append(_table(f"By {by}, over time (UTC)", self.state, [*self._keys, "time"]))
        return tables

    def json(self) -> str:
        result: Record = {
            "n": self.overall.n,
            "skipped": self._uncounted["skipped"],
            "metrics": _strict(self.overall.flat()),
        }
        if self.groups is not None:
            series: dict[tuple[Any, ...], list[Record]] = {}
            for record in self.state.records() if self.has_panes else ():
                series.setdefault(self._key(record), []).append(self._entry(record))
            # records() puts an underscore after a name that it needs for itself.
            names = [re.sub(r"^(n|time|column)_$", r"\1", name) for name in self._keys]
            result["groups"] = [
                {"group": dict(zip(names, self._key(record), strict=True)), **self._entry(record)}
                | ({"series": series.get(self._key(record), [])} if self.has_panes else {})
                for record in _sorted(self.groups.records(), self._keys)
            ]
        if self.timeline is not None:
            result["series"] = [self._entry(record, ()) for record in self.timeline.records()]
        return json.dumps(result, allow_nan=False, default=str)

    def _key(self, record: Record) -> tuple[Any, ...]:
        return tuple(record[name] for name in self._keys)

    def _entry(self, record: Record, keys: Sequence[str] | None = None) -> Record:
        keys = self._keys if keys is None else keys
        values = {
            name[:-1] if name.endswith("_") and name[:-1] in keys else name: value
            for name, value in record.items()
            if name not in keys
        }
        entry = {name: values.pop(name) for name in ("time", "column", "n") if name in values}
        if "time" in entry:
            entry["time"] = entry["time"].isoformat().replace("+00:00", "Z")
        return entry | {"metrics": _strict(values)}


def _has_panes(state: se.Accumulator | None) -> bool:
    return state is not None and (isinstance(state, se.TimeWindow) or _has_panes(state.inner))


def _table(title: str, state: se.Accumulator, keys: list[str]) -> Table:
    records = _sorted(state.records(), [key for key in keys if key != "time"])
    keys = [*keys, *(["column"] if records and "column" in records[0] else [])]
    header = list(dict.fromkeys([*keys, "n", *(records[0] if records else ())]))
    return Table(
        title, header, [[record[name] for name in header] for record in records], len(keys)
    )


def _sorted(records: list[Record], keys: list[str]) -> list[Record]:
    """Group keys are text, but `store 2` belongs before `store 10`."""

    def natural(key: object) -> tuple[bool, str]:
        padded = re.sub("[0-9]+", lambda m: m[0].zfill(20), key) if isinstance(key, str) else ""
        return key is None, padded

    return sorted(records, key=lambda record: [natural(record[name]) for name in keys])


def _strict(values: dict[str, float]) -> dict[str, float | None]:
    return {name: value if math.isfinite(value) else None for name, value in values.items()}
