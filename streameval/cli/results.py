"""What the accumulators have to say: in all, by group and over time."""

import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import streameval as se
from streameval.cli.errors import quoted
from streameval.cli.requirements import Requirement
from streameval.cli.spelling import look_alikes

Key = tuple[Any, ...]

UNCOUNTED = ("skipped", "late", "pending", "expired", "duplicates")


class Slice(NamedTuple):
    """The values of one group, one period, or one group in one period."""

    key: Key
    time: datetime | None
    n: int
    values: dict[str, float]


class Scores:
    """Views of one model's state.

    Attributes:
        overall: An accumulator with all its rows, without groups or periods.
        values: The overall values by their flat names.
        by: The names of the parts of a group's key.
        periods: The periods of all groups together; None unless the state can give them.
    """

    def __init__(self, state: se.Accumulator) -> None:
        self.uncounted = {name: getattr(state, name, 0) for name in UNCOUNTED}
        state = state.joined() if isinstance(state, se.DelayedLabels) else state
        self.has_periods = any(isinstance(layer, se.TimeWindow) for layer in state.layers)
        is_plain = all(isinstance(layer, se.GroupBy) for layer in state.layers[:-1])
        covered = state if is_plain else state.snapshot()
        self.overall = covered.total() if isinstance(covered, se.GroupBy) else covered
        self.values: dict[str, float] = self.overall.flat()
        # records() puts an underscore after a name that it needs for itself.
        self.by = [re.sub(r"^(n|time|column)_$", r"\1", name) for name in state.key_names]
        self.groups = _slices(covered) if self.by else []
        self.group_periods = _slices(state) if self.by and self.has_periods else []
        self.periods = None
        if self.has_periods:
            timeline = state.total() if isinstance(state, se.GroupBy) else state
            self.periods = None if timeline.key_names else _slices(timeline)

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
        leaf = self.overall.layers[-1]
        members = leaf.members
        metric = members.get(name if name in members else name.partition("/")[0], leaf)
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
        first: The scores of the first model, by which groups are ordered.
        notes: What a reader should know before trusting the values.
        verdicts: The outcome of each requirement for each model.
        unmatched: Under `--truth`, how many rows of each side had no partner.
    """

    def __init__(
        self,
        states: Mapping[str, se.Accumulator],
        requirements: Sequence[Requirement] = (),
        sort: str | None = None,
        min_rows: int | None = None,
        notes: Sequence[str] = (),
        unmatched: Mapping[str, int] | None = None,
    ) -> None:
        self.models = {name: Scores(state) for name, state in states.items()}
        self.first = first = next(iter(self.models.values()))
        self.are_several = len(self.models) > 1
        self.sort, self.min_rows, self.unmatched = sort, min_rows, unmatched
        self.verdicts = [
            requirement.judge(
                {**scores.values, "n": scores.overall.n, "skipped": scores.uncounted["skipped"]},
                name if self.are_several else None,
            )
            for requirement in requirements
            for name, scores in self.models.items()
        ]
        self.notes = [*notes, *self._remarks()]
        listed = [group for group in first.groups if group.n >= (min_rows or 0)]
        if hidden := len(first.groups) - len(listed):
            self.notes.append(
                f"Groups with fewer than {min_rows:,} rows are not listed: {hidden:,} of "
                f"{len(first.groups):,}. Their rows count in the other values."
            )
        listed.sort(key=lambda group: "\0".join(map(_natural, group.key)))
        self.order_groups(first.worst_first(listed, sort) if sort else listed)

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


def _slices(state: se.Accumulator) -> list[Slice]:
    """One slice for each key and time. The values of a `PerColumn` are named as in `mae/0`."""
    keys = state.key_names
    records = state.records()
    first = records[0] if records else {}
    # A metric may be called `time` or `column` too, but then it holds a float.
    labels = [name for name in ("time", "column") if not isinstance(first.get(name, 0.0), float)]
    taken = {*keys, *labels, "n"}
    names = {
        name: name[:-1] if name.endswith("_") and name[:-1] in taken else name
        for name in first
        if name not in taken
    }
    slices: dict[tuple[Key, Any], Slice] = {}
    for record in records:
        key = tuple([record[name] for name in keys])
        time = record["time"] if "time" in labels else None
        suffix = f"/{record['column']}" if "column" in labels else ""
        values = {title + suffix: record[name] for name, title in names.items()}
        if (key, time) in slices:
            slices[key, time].values.update(values)
        else:
            slices[key, time] = Slice(key, time, record["n"], values)
    return list(slices.values())


def _natural(key: object) -> str:
    """Group keys are text, but `store 2` belongs before `store 10`. The missing key is last."""
    if not isinstance(key, str):
        return chr(sys.maxunicode) if key is None else ""
    if key.isdecimal():
        return key.zfill(20)
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), key)
