"""What the wrappers should say, recomputed from a list of every row."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from typing import Any, NamedTuple

import streameval as se

NEVER = -math.inf


class Wall:
    """A wall clock that moves only when told to."""

    def __init__(self, time=1000.0):
        self.time = time

    def __call__(self):
        return self.time


class Row(NamedTuple):
    y: Any
    p: Any
    w: float
    t: float
    key: Any


class Group(NamedTuple):
    def wrap(self, inner, wall):
        return se.GroupBy(inner)

    def cover(self, rows, now, inside):
        return _each_part(rows, lambda row: row.key, inside)


class Last(NamedTuple):
    rows: int

    def wrap(self, inner, wall):
        return se.Rolling(inner, self.rows)

    def cover(self, rows, now, inside):
        return inside(rows[-self.rows :])


class Window(NamedTuple):
    period: float | None
    step: float | None
    lag: float = 0
    origin: float = 0

    def wrap(self, inner, wall):
        return se.TimeWindow(inner, *self, clock=wall)

    @property
    def length(self):
        return Fraction(self.step or Fraction(self.period, 60))

    def start(self, t):
        return self.origin + (Fraction(t) - self.origin) // self.length * self.length

    def is_past(self, t, now):
        return bool(self.period) and self.start(t) <= self.start(now - self.lag) - self.period

    def cover(self, rows, now, inside):
        begun = [row for row in rows if self.start(row.t) <= self.start(now - self.lag)]
        covered = [row for row in begun if not self.is_past(row.t, now)]
        return _each_part(covered, lambda row: self.start(row.t), inside)


class Decay(NamedTuple):
    half_life: float

    def wrap(self, inner, wall):
        return se.Decayed(inner, self.half_life, clock=wall)

    def cover(self, rows, now, inside):
        return inside([r._replace(w=r.w * 2 ** ((r.t - now) / self.half_life)) for r in rows])


class DecayByRows(NamedTuple):
    half_life: float

    def wrap(self, inner, wall):
        return se.Decayed(inner, half_life_rows=self.half_life)

    def cover(self, rows, now, inside):
        aged = zip(rows, reversed(range(len(rows))), strict=True)
        return inside([row._replace(w=row.w / 2 ** (age / self.half_life)) for row, age in aged])


def _each_part(rows, part_of, inside):
    parts = defaultdict(list)
    for row in rows:
        parts[part_of(row)].append(row)
    return [row for part in parts.values() for row in inside(part)]


def covered(layers, rows, now):
    """The rows that a nest covers, with the weights they have now. Layers go outermost first."""
    if not layers:
        return rows
    return layers[0].cover(rows, now, lambda rows: covered(layers[1:], rows, now))


def _ratio(top, bottom):
    return top / bottom if bottom else math.nan


def _mean(rows, term):
    return _ratio(math.fsum(row.w * term(row) for row in rows), math.fsum(row.w for row in rows))


def _regression(rows):
    return {
        "mae": _mean(rows, lambda row: abs(row.y - row.p)),
        "mse": _mean(rows, lambda row: (row.y - row.p) ** 2),
        "residual_std": _spread(rows),
    }


def _spread(rows):
    centre = _mean(rows, lambda row: row.y - row.p)
    return math.sqrt(_mean(rows, lambda row: (row.y - row.p - centre) ** 2))


def _binary(rows):
    pairs = [(a, b) for a in rows if a.y == 1 for b in rows if b.y == 0]
    won = math.fsum(a.w * b.w * ((a.p > b.p) + (a.p == b.p) / 2) for a, b in pairs)
    return {
        "roc_auc": _ratio(won, math.fsum(a.w * b.w for a, b in pairs)),
        "brier": _mean(rows, lambda row: (row.y - row.p) ** 2),
        "recall": _mean([row for row in rows if row.y == 1], lambda row: row.p >= 0.5),
    }


def _confusion(rows):
    counts = defaultdict(Counter)
    for row in sorted(rows, key=lambda row: (row.y, row.p)):
        counts[row.y][row.p] += row.w
    return counts


class Task(NamedTuple):
    make: Any
    value: Any
    truths: list
    predictions: list


TASKS = {
    "regression": Task(
        lambda **options: se.Suite(se.MAE(), se.MSE(), se.ResidualStd(), **options),
        _regression,
        [0.0, 1.5, -7.0, 40.0],
        [0.25, 3.0, -2.0],
    ),
    "binary": Task(
        lambda **options: se.Suite(
            se.ROCAUC(), se.Brier(), recall=se.Recall(threshold=0.5), **options
        ),
        _binary,
        [0, 1],
        [0.0, 0.2, 0.5, 0.7, 0.9],
    ),
    "labels": Task(se.ConfusionMatrix, _confusion, ["owl", "cat", "dog"], ["dog", "emu", "cat"]),
}


def value(task, layers, rows):
    """The result for rows that are all covered."""
    if not any(isinstance(layer, Group) for layer in layers):
        return task.value(rows)
    keys = sorted({row.key for row in rows}, key=lambda key: (key is None, key))
    return {key: task.value([row for row in rows if row.key == key]) for key in keys}


class Shard:
    """Every row that one accumulator has counted, its clock, and where its other rows went."""

    def __init__(self, layers, wall):
        self.layers, self.wall = layers, wall
        self.window = next((layer for layer in layers if isinstance(layer, Window)), None)
        self.rows = []
        self.tallies = Counter()
        self.latest, self.live = NEVER, False

    @property
    def now(self):
        return max(self.latest, self.wall()) if self.live else self.latest

    def count(self, row, now):
        late = self.window is not None and self.window.is_past(row.t, now)
        self.tallies["late" if late else "counted"] += 1
        self.rows += [] if late else [row]

    def update(self, rows):
        for row in rows:
            if row.t is None:
                row, self.live = row._replace(t=self.wall()), True
            self.latest = max(self.now, row.t)
            self.count(row, self.latest)

    def merge(self, other):
        self.rows += other.rows
        self.tallies += other.tallies
        self.latest, self.live = max(self.latest, other.latest), self.live or other.live

    def covered(self, now=None):
        return covered(self.layers, self.rows, self.now if now is None else now)
