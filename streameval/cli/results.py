"""What the accumulators have to say: in all, by group and over time."""

import copy
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

import streameval as se
from streameval.cli import alerts
from streameval.cli.errors import quoted
from streameval.cli.requirements import Requirement, Verdict
from streameval.cli.slices import Slices, renamed, slices_of
from streameval.cli.spelling import look_alikes
from streameval.compose import panes
from streameval.core import durations
from streameval.native import Array
from streameval.rows.lengths import DAY

UNCOUNTED = ("skipped", "late", "pending", "expired", "duplicates")
BOUNDS = ("low", "high")
DIFFERENCES = ("difference", "difference_low", "difference_high")


def notes_in(state: se.Accumulator) -> tuple[str, ...]:
    """What this state gives beside each value. The `low` of `mae` is called `mae_low`."""
    kinds = set(map(type, state.layers))
    return DIFFERENCES if se.Compare in kinds else BOUNDS if se.Jackknife in kinds else ()


def _starts_within_days(window: se.TimeWindow) -> bool:
    is_in_seconds = not isinstance(window.options["step"], str)  # and not in weeks or months
    return is_in_seconds and panes.window_of(window).step % DAY != 0


class Scores:
    """Views of a state, or of one model in it.

    Attributes:
        overall: An accumulator with all its rows, without groups or periods.
        values: The overall values by their flat names, with any intervals and differences.
        names: The names of the values alone.
        by: The names of the parts of a group's key.
        periods: The periods of all groups together; None unless the state can give them.
        shows_clock: Whether a period is named by its time of day too, even if that is midnight.
    """

    def __init__(self, state: se.Accumulator) -> None:
        self.uncounted = {name: getattr(state, name, 0) for name in UNCOUNTED}
        self.state = state = state.joined() if isinstance(state, se.DelayedLabels) else state
        windows = [layer for layer in state.layers if isinstance(layer, se.TimeWindow)]
        self._leaf = state.layers[-1]
        self._members = self._leaf.members
        self.has_periods = bool(windows)
        self.shows_clock = bool(windows) and _starts_within_days(windows[0])
        self.zone = zone = durations.zone(windows[0].options.get("tz") if windows else None)
        kinds = se.GroupBy | se.Jackknife | se.Compare
        is_plain = all(isinstance(layer, kinds) for layer in state.layers[:-1])
        covered = state if is_plain else state.snapshot()
        self.overall: Any = covered.total() if isinstance(covered, se.GroupBy) else covered
        self.values: dict[str, float] = self.overall.flat()
        self.names = list(self.values)
        if notes_in(state):
            for whole in slices_of(self.overall, zone):
                self.values = whole.values
        # `records()` adds an underscore to a key called n, time or column. Take it off again.
        self.by = [re.sub(r"^(n|time|column)_$", r"\1", name) for name in state.key_names]
        self.groups = slices_of(covered, zone) if self.by else Slices()
        self.group_periods = slices_of(state, zone) if self.by and self.has_periods else Slices()
        self.periods = None
        if self.has_periods:
            timeline = state.total() if isinstance(state, se.GroupBy) else state
            self.periods = None if timeline.key_names else slices_of(timeline, zone)

    def of_model(self, model: str, with_differences: bool) -> "Scores":
        """One model of a comparison. Its slices have differences only if they are asked for."""
        own = copy.copy(self)
        own.overall = self.overall[model]
        own.names = list(own.overall.flat())

        def titles(notes: Sequence[str]) -> dict[str, str]:
            # The library's `recall_difference/new/cat` is this model's `recall_difference/cat`.
            return {
                f"{member}{note}/{model}{rest}": f"{member}{note}{rest}"
                for member, rest in map(own._parts, own.names)
                for note in ("", *(f"_{note}" for note in notes))
            }

        own.values = renamed(self.values, titles(DIFFERENCES))
        shown = titles(DIFFERENCES if with_differences else ())
        own.groups = self.groups.renamed(shown)
        own.group_periods = self.group_periods.renamed(shown)
        own.periods = self.periods and self.periods.renamed(shown)
        return own

    def noted(self, name: str, note: str) -> str:
        """The name of a value's `low`, `difference` or other note."""
        member, rest = self._parts(name)
        return f"{member}_{note}{rest}"

    def _parts(self, name: str) -> tuple[str, str]:
        """`recall/cat` is the member `recall`, and `/cat`."""
        member = name if name in self._members else name.partition("/")[0]
        return member, name[len(member) :]

    def badness(self, name: str) -> Callable[[Any], Any]:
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

    def extreme(self, name: str) -> str:
        """What to call the slices that `worst_first` puts first."""
        return "worst" if self.direction(name) else "highest"

    def _aim(self, name: str) -> tuple[float | None, bool | None]:
        metric = self._members.get(self._parts(name)[0], self._leaf)
        return getattr(metric, "IDEAL", None), metric.bigger_is_better

    def worst_first(self, slices: Slices, name: str) -> Array:
        """The places of the slices. Undefined values go last. By `n`, the largest go first."""
        if name == "n":
            return np.argsort(-slices.n, kind="stable")
        values = slices.values.get(name, np.full(len(slices), math.nan))
        return np.argsort(-self.badness(name)(values), kind="stable")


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
            # There is no winner if the first metric has several values, or no better direction.
            with suppress(TypeError):
                self.winner = self.whole.winner()
        elif isinstance(self.whole, se.Jackknife):
            scores.overall = self.whole.original()
        self.first = first = next(iter(self.models.values()))
        self.sort, self.min_rows, self.unmatched = sort, min_rows, unmatched
        self.alerts: list[alerts.Alert] | None = None
        self.verdicts: list[Verdict] = []
        self.notes = [*notes, *self._remarks()]
        order = np.array(_natural_order(first.groups), np.int64)
        order = order[first.groups.n[order] >= (min_rows or 0)]
        if hidden := len(first.groups) - len(order):
            self.notes.append(
                f"Groups with fewer than {min_rows:,} rows are not listed: {hidden:,} of "
                f"{len(first.groups):,}. Their rows count in the other values."
            )
        if sort:
            order = order[first.worst_first(first.groups.take(order), sort)]
        self.order_groups(order)

    def find_alerts(self, until: datetime) -> None:
        """Set `alerts`, or add a note if no period can be judged. Unlisted groups get no alerts."""
        first = self.first
        latest = first.periods[-1].time if first.periods else None
        until = until.replace(tzinfo=until.tzinfo or first.zone)
        try:
            found = alerts.find(first.state, until, latest)
        except alerts.NotJudged as reason:
            self.notes.append(str(reason))
        else:
            listed = {None, *first.groups.key_list()}
            self.alerts = [alert for alert in found if alert["group"] in listed]

    def judge(self, requirements: Sequence[Requirement]) -> None:
        first = self.first
        counts = {"n": first.overall.n, "skipped": first.uncounted["skipped"]}
        if self.alerts is not None:
            counts["alerts"] = len(self.alerts)
        # The first model has no difference from itself, so a requirement on a difference applies
        # only to the others.
        differences = {first.noted(name, note) for name in first.names for note in DIFFERENCES}
        self.verdicts = [
            requirement.judge(scores.values | counts, name if self.are_several else None)
            for requirement in requirements
            for name, scores in self.models.items()
            if not (self.are_several and scores is first and requirement.name in differences)
        ]

    def order_groups(self, places: Array) -> None:
        """Keep only the groups at these places, in this order, for every model."""
        periods, of_periods = self.first.group_periods, []
        if periods:
            ranks = {
                key: rank for rank, key in enumerate(self.first.groups.take(places).key_list())
            }
            ranked = [(ranks[key], i) for i, key in enumerate(periods.key_list()) if key in ranks]
            of_periods = [place for _, place in sorted(ranked)]
        for scores in self.models.values():
            scores.groups = scores.groups.take(places)
            scores.group_periods = scores.group_periods.take(of_periods)

    def _remarks(self) -> list[str]:
        remarks = []
        if self.unmatched and any(self.unmatched.values()):
            remarks.append(
                f"Rows with no partner were left out: {self.unmatched['predictions']:,} of the "
                f"predictions, and {self.unmatched['truth']:,} of the truth."
            )
        for member in getattr(self.first.overall, "members", {}).values():
            if left_out := getattr(member, "left_out", 0):
                remarks.append(f"Queries with nothing relevant were left out: {left_out:,.10g}.")
                break
        for name, part in zip(self.first.by, self.first.groups.parts, strict=True):
            if pair := look_alikes(part.tolist()):
                remarks.append(
                    f"{quoted(pair[0])} and {quoted(pair[1])} in {quoted(name)} look alike, but "
                    "are spelled differently and so are scored as two groups."
                )
        return remarks


def _natural_order(groups: Slices) -> list[int] | Array:
    keys: list[Any] = groups.parts[0].tolist() if len(groups.parts) == 1 else []
    if set(map(type, keys)) == {str} and all(map(str.isdecimal, keys)) and max(map(len, keys)) < 19:
        # Keys of digits alone, as ids usually are, are quicker to sort as integers.
        return np.fromiter(map(int, keys), np.int64).argsort(kind="stable")
    parts = [_padded(part.tolist()) for part in groups.parts]
    names = list(map("\0".join, zip(*parts, strict=True)))
    return sorted(range(len(names)), key=names.__getitem__)


def _padded(keys: list[Any]) -> list[str]:
    """Group keys are text, but `store 2` belongs before `store 10`. The missing key is last."""
    last = chr(sys.maxunicode)
    texts = (
        key.replace("\0", "\1") if isinstance(key, str) else last * (key is None) for key in keys
    )
    # One search of all the keys together is far quicker than one for each.
    pieces = re.split(r"(\d+)", "\0".join(texts))
    pieces[1::2] = [digits.zfill(20) for digits in pieces[1::2]]
    return "".join(pieces).split("\0")[: len(keys)]
