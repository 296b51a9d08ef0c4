"""The values of groups and periods. They are held as columns, since there may be a million."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

import streameval as se
from streameval.native import Array

Key = tuple[Any, ...]


class Slice(NamedTuple):
    """The values of one group, one period, or one group in one period."""

    key: Key
    time: datetime | None
    n: int
    values: dict[str, float]


@dataclass(frozen=True)
class Slices:
    """Iterating gives each `Slice`. `parts` has a column for each part of the keys."""

    parts: list[Array] = field(default_factory=list)
    times: Array | None = None
    n: Array = field(default_factory=lambda: np.empty(0, np.int64))
    values: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.n)

    def __iter__(self) -> Iterator[Slice]:
        times = repeat(None) if self.times is None else self.times
        rows = _rows(list(self.values.values()), len(self))
        values = map(dict, map(zip, repeat(list(self.values)), rows))
        return map(Slice, self.key_list(), times, self.n.tolist(), values)

    def __getitem__(self, place: int) -> Slice:
        return next(iter(self.take([place])))

    def key_list(self) -> list[Key]:
        return _rows(self.parts, len(self))

    def take(self, places: Sequence[int] | Array) -> "Slices":
        at = np.asarray(places, np.int64)
        return Slices(
            [part[at] for part in self.parts],
            None if self.times is None else self.times[at],
            self.n[at],
            {name: column[at] for name, column in self.values.items()},
        )

    def at(self, time: datetime | None) -> "Slices":
        return self.take(np.flatnonzero(self.times == time))

    def renamed(self, titles: Mapping[str, str]) -> "Slices":
        return replace(self, values=renamed(self.values, titles))


def renamed(values: dict[str, Any], titles: Mapping[str, str]) -> dict[str, Any]:
    """Only the values that have a title, under that title."""
    return {new: values[old] for old, new in titles.items() if old in values}


def slices_of(state: se.Accumulator, zone: tzinfo) -> Slices:
    """One slice for each key and time. The values of a `PerColumn` are named as in `mae/0`."""
    arrays = state.columns()
    if not arrays:
        return Slices([np.empty(0, object) for _ in state.key_names])
    # A metric may be called `time` or `column` too, but then it holds floats.
    labels = [name for name in ("time", "column") if name in arrays and arrays[name].dtype != float]
    taken = {name: arrays.pop(name) for name in (*state.key_names, *labels, "n")}
    names = [name[:-1] if name.endswith("_") and name[:-1] in taken else name for name in arrays]
    times = None
    if "time" in labels:
        distinct, places = np.unique(taken["time"], return_inverse=True)
        times = np.array([_dated(time, zone) for time in distinct.tolist()], object)[places]
    values = dict(zip(names, arrays.values(), strict=True))
    slices = Slices([taken[name] for name in state.key_names], times, taken["n"], values)
    return _side_by_side(slices, taken["column"].tolist()) if "column" in labels else slices


def _side_by_side(slices: Slices, columns: list[Any]) -> Slices:
    """Join the slices of a `PerColumn` that differ only in their column."""
    first_places: dict[tuple[Key, Any], int] = {}
    values: dict[str, Array] = {}
    for place, (each, column) in enumerate(zip(slices, columns, strict=True)):
        first = first_places.setdefault((each.key, each.time), place)
        for name, value in each.values.items():
            if f"{name}/{column}" not in values:
                values[f"{name}/{column}"] = np.full(len(slices), math.nan)
            values[f"{name}/{column}"][first] = value
    return replace(slices, values=values).take(list(first_places.values()))


def _rows(columns: list[Array], n: int) -> list[tuple[Any, ...]]:
    return list(zip(*(column.tolist() for column in columns), strict=True)) if columns else [()] * n


def _dated(utc: datetime, zone: tzinfo) -> datetime:
    """The time in the zone, but with a fixed offset.

    With the zone itself, the two passes through an hour that clocks repeat would compare as equal.
    """
    time = utc.replace(tzinfo=UTC).astimezone(zone)
    return time.astimezone(timezone(time.utcoffset() or timedelta()))
