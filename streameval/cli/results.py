"""What the accumulators have to say: in all, by group and over time."""

import copy
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import repeat
from typing import Any, NamedTuple

import streameval as se
from streameval.cli import alerts
from streameval.cli.errors import quoted
from streameval.cli.requirements import Requirement, Verdict
from streameval.cli.spelling import look_alikes
from streameval.core import durations

Key = tuple[Any, ...]

UNCOUNTED = ("skipped", "late", "pending", "expired", "duplicates")
BOUNDS = ("low", "high")
DIFFERENCES = ("difference", "difference_low", "difference_high")


def notes_in(state: se.Accumulator) -> tuple[str, ...]:
    """What this state gives beside each value. The `low` of `mae` is called `mae_low`."""
    kinds = set(map(type, state.layers))
    return DIFFERENCES if se.Compare in kinds else BOUNDS if se.Jackknife in kinds else ()


class Slice(NamedTuple):
    """The values of one group, one period, or one group in one period."""

    key: Key
    time: datetime | None
    n: int
    values: dict[str, float]


class Scores:
    """Views of a state, or of one model in it.

    Attributes:
        overall: An accumulator with all its rows, without groups or periods.
        values: The overall values by their flat names, with any intervals and differences.
        names: The names of the values alone.
        by: The names of the parts of a group's key.
        periods: The periods of all groups together; None unless the state can give them.
    """

    def __init__(self, state: se.Accumulator) -> None:
        self.uncounted = {name: getattr(state, name, 0) for name in UNCOUNTED}
        self.state = state = state.joined() if isinstance(state, se.DelayedLabels) else state
        windows = [layer for layer in state.layers if isinstance(layer, se.TimeWindow)]
        self._leaf = state.layers[-1]
        self._members = self._leaf.members
        self.has_periods = bool(windows)
        self.zone = zone = durations.zone(windows[0].options.get("tz") if windows else None)
        kinds = se.GroupBy | se.Jackknife | se.Compare
        is_plain = all(isinstance(layer, kinds) for layer in state.layers[:-1])
        covered = state if is_plain else state.snapshot()
        self.overall: Any = covered.total() if isinstance(covered, se.GroupBy) else covered
        self.values: dict[str, float] = self.overall.flat()
        self.names = list(self.values)
        if notes_in(state):
            for whole in _slices(self.overall, zone):
                self.values = whole.values
        # records() puts an underscore after a name that it needs for itself.
        self.by = [re.sub(r"^(n|time|column)_$", r"\1", name) for name in state.key_names]
        self.groups = _slices(covered, zone) if self.by else []
        self.group_periods = _slices(state, zone) if self.by and self.has_periods else []
        self.periods = None
        if self.has_periods:
            timeline = state.total() if isinstance(state, se.GroupBy) else state
            self.periods = None if timeline.key_names else _slices(timeline, zone)

    def of_model(self, model: str, with_differences: bool) -> "Scores":
        """One model of a comparison. Its slices have differences only if they are asked for."""
        own = copy.copy(self)
        own.overall = self.overall[model]
        own.names = list(own.overall.flat())

        def renaming(notes: Sequence[str]) -> Callable[[dict[str, float]], dict[str, float]]:
            # The library's `recall_difference/new/cat` is this model's `recall_difference/cat`.
            titles = {
                f"{member}{note}/{model}{rest}": f"{member}{note}{rest}"
                for member, rest in map(own._parts, own.names)
                for note in ("", *(f"_{note}" for note in notes))
            }
            return lambda values: {new: values[old] for old, new in titles.items() if old in values}

        def renamed(slices: list[Slice]) -> list[Slice]:
            return [each._replace(values=rename(each.values)) for each in slices]

        own.values = renaming(DIFFERENCES)(self.values)
        rename = renaming(DIFFERENCES if with_differences else ())
        own.groups, own.group_periods = renamed(self.groups), renamed(self.group_periods)
        own.periods = self.periods and renamed(self.periods)
        return own

    def noted(self, name: str, note: str) -> str:
        """The name of a value's `low`, `difference` or other note."""
        member, rest = self._parts(name)
        return f"{member}_{note}{rest}"

    def _parts(self, name: str) -> tuple[str, str]:
        """`recall/cat` is the member `recall`, and `/cat`."""
        member = name if name in self._members else name.partition("/")[0]
        return member, name[len(member) :]

    def badness(self, name: str) -> Callable[[float], float]:
        """Turns the values of a metric into numbers that are higher where it is worse."""
        ideal, is_bigger_better = self._aim(name)
        if ideal is not None:
            return lambda value: abs(value - ideal)
        return (lambda value: -value) if is_bigger_better else (lambda value: value)

    def direction(self, name: str) -> str:
        ideal, is_bigger_better = self._aim(name)
        if ideal is not None:
            return f"best near {ideal:g}"
        return {True: "higher is better", False: "lower is better", None: ""}[is_bigger_better]

    def _aim(self, name: str) -> tuple[float | None, bool | None]:
        metric = self._members.get(self._parts(name)[0], self._leaf)
        return getattr(metric, "IDEAL", None), metric.bigger_is_better

    def worst_first(self, slices: Sequence[Slice], name: str) -> list[Slice]:
        """Undefined values go last. By `n`, the largest go first."""
        if name == "n":
            return sorted(slices, key=lambda each: -each.n)
        badness = self.badness(name)

        def rank(each: Slice) -> tuple[bool, float]:
            value = each.values.get(name, math.nan)
            return (True, 0.0) if math.isnan(value) else (False, -badness(value))

        return sorted(slices, key=rank)


class Results:
    """Every model's scores, with the groups chosen and ordered alike for all of them.

    Attributes:
        whole: The overall accumulator, with any intervals or comparison.
        first: The scores of the first model, by which groups are ordered.
        notes: What a reader should know before trusting the values.
        winner: The model that beats every other, if one does.
        alerts: What `find_alerts` found; None unless periods were judged.
        verdicts: The outcome of each requirement for each model.
        unmatched: Under `--truth`, how many rows of each side had no partner.
    """

    def __init__(
        self,
        state: se.Accumulator,
        sort: str | None,
        min_rows: int | None,
        with_intervals: bool,
        notes: Sequence[str] = (),
        unmatched: Mapping[str, int] | None = None,
    ) -> None:
        scores = Scores(state)
        self.whole, self.models, self.winner = scores.overall, {"": scores}, None
        self.are_several = isinstance(self.whole, se.Compare)
        if isinstance(self.whole, se.Compare):
            self.models = {str(name): scores.of_model(name, with_intervals) for name in self.whole}
            with suppress(TypeError):  # the first metric is not one number with a better side
                self.winner = self.whole.winner()
        elif isinstance(self.whole, se.Jackknife):
            scores.overall = self.whole.original()
        self.first = first = next(iter(self.models.values()))
        self.sort, self.min_rows, self.unmatched = sort, min_rows, unmatched
        self.alerts: list[alerts.Alert] | None = None
        self.verdicts: list[Verdict] = []
        self.notes = [*notes, *self._remarks()]
        listed = [group for group in first.groups if group.n >= (min_rows or 0)]
        if hidden := len(first.groups) - len(listed):
            self.notes.append(
                f"Groups with fewer than {min_rows:,} rows are not listed: {hidden:,} of "
                f"{len(first.groups):,}. Their rows count in the other values."
            )
        listed.sort(key=lambda group: "\0".join(map(_natural, group.key)))
        self.order_groups(first.worst_first(listed, sort) if sort else listed)

    def find_alerts(self, until: datetime) -> None:
        """Groups that are not listed raise no alerts."""
        first = self.first
        latest = first.periods[-1].time if first.periods else None
        until = until.replace(tzinfo=until.tzinfo or first.zone)
        try:
            found = alerts.find(first.state, until, latest)
        except alerts.NotJudged as reason:
            self.notes.append(str(reason))
        else:
            listed = {None, *(group.key for group in first.groups)}
            self.alerts = [alert for alert in found if alert["group"] in listed]

    def judge(self, requirements: Sequence[Requirement]) -> None:
        first = self.first
        counts = {"n": first.overall.n, "skipped": first.uncounted["skipped"]}
        if self.alerts is not None:
            counts["alerts"] = len(self.alerts)
        # The first model has no difference from itself, so only the others are held to one.
        differences = {first.noted(name, note) for name in first.names for note in DIFFERENCES}
        self.verdicts = [
            requirement.judge(scores.values | counts, name if self.are_several else None)
            for requirement in requirements
            for name, scores in self.models.items()
            if not (self.are_several and scores is first and requirement.name in differences)
        ]

    def order_groups(self, order: Sequence[Slice]) -> None:
        """Keep only these groups, in this order, for every model."""
        ranks = {group.key: rank for rank, group in enumerate(order)}
        for scores in self.models.values():
            scores.groups, scores.group_periods = (
                sorted((s for s in slices if s.key in ranks), key=lambda s: ranks[s.key])
                for slices in (scores.groups, scores.group_periods)
            )

    def _remarks(self) -> list[str]:
        remarks = []
        if self.unmatched and any(self.unmatched.values()):
            remarks.append(
                f"Rows with no partner were left out: {self.unmatched['predictions']:,} of the "
                f"predictions, and {self.unmatched['truth']:,} of the truth."
            )
        for index, name in enumerate(self.first.by):
            if pair := look_alikes(group.key[index] for group in self.first.groups):
                remarks.append(
                    f"{quoted(pair[0])} and {quoted(pair[1])} in {quoted(name)} look alike, but "
                    "are spelled differently and so are scored as two groups."
                )
        return remarks


def _slices(state: se.Accumulator, zone: tzinfo) -> list[Slice]:
    """One slice for each key and time. The values of a `PerColumn` are named as in `mae/0`."""
    arrays = state.columns()
    if not arrays:
        return []
    # A metric may be called `time` or `column` too, but then it holds floats.
    labels = [name for name in ("time", "column") if name in arrays and arrays[name].dtype != float]
    taken = {name: arrays.pop(name).tolist() for name in (*state.key_names, *labels, "n")}
    names = [name[:-1] if name.endswith("_") and name[:-1] in taken else name for name in arrays]
    parts = [taken[name] for name in state.key_names]
    keys = zip(*parts, strict=True) if parts else repeat(())
    times = [_dated(time, zone) for time in taken["time"]] if "time" in labels else repeat(None)
    rows = zip(*(array.tolist() for array in arrays.values()), strict=True) if names else repeat(())
    slices = list(map(Slice, keys, times, taken["n"], map(dict, map(zip, repeat(names), rows))))
    if "column" not in labels:
        return slices
    joined: dict[tuple[Key, Any], Slice] = {}
    for each, column in zip(slices, taken["column"], strict=True):
        values = joined.setdefault((each.key, each.time), each._replace(values={})).values
        values.update({f"{name}/{column}": value for name, value in each.values.items()})
    return list(joined.values())


def _dated(utc: datetime, zone: tzinfo) -> datetime:
    """With a fixed offset, since in a zone the two hours that clocks repeat compare as equal."""
    time = utc.replace(tzinfo=UTC).astimezone(zone)
    return time.astimezone(timezone(time.utcoffset() or timedelta()))


def _natural(key: object) -> str:
    """Group keys are text, but `store 2` belongs before `store 10`. The missing key is last."""
    if not isinstance(key, str):
        return chr(sys.maxunicode) if key is None else ""
    if key.isdecimal():
        return key.zfill(20)
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), key)
