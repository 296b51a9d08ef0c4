"""The rows that wait for their other half, and the join."""

from __future__ import annotations

import itertools
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from heapq import heapify, heappop, heappush
from operator import itemgetter
from typing import Any

import numpy as np

from streameval.core.state import State
from streameval.rows.clock import Clock
from streameval.rows.schema import Schema

NEVER = -math.inf
READY = 2048  # joined rows are counted this many at a time, and before any reading

Half = tuple[Any, ...]
"""A label is (due, serial, id, t, y_true), and a prediction (due, serial, id, t, y_pred, w, key).

The first two order the heap. Code that runs once a row uses the positions as numbers, for speed.
"""
DUE, SERIAL, ID, TIME, VALUE, WEIGHT, KEY = range(7)
Row = tuple[Any, Half]


def _form(row: Row) -> Any:
    y_pred = row[1][VALUE]
    return len(y_pred) if type(y_pred) is tuple else -(type(y_pred) is dict)


class Waiting:
    """Halves by id. It takes only what has been checked, so nothing here refuses.

    `now` is the nest's clock. The ledger's own lags behind it until `flush`, so that a row which
    was in time when it joined is still in time when it is counted.
    """

    def __init__(self, schema: Schema, ttl: float, default: Any, limit: int) -> None:
        self.schema, self.ttl, self.default, self.limit = schema, ttl, default, limit
        self.clock = Clock(schema)  # only for its arithmetic
        wall = self.clock.wall  # a user's clock may give an int or a NumPy number
        self.wall = wall if wall is time.time else lambda: float(wall())
        self.now = self.flushed = NEVER
        self.newest = NEVER  # the latest time of a prediction that has met its label
        self.follows_wall = False
        self.names: tuple[str, ...] | None = None
        self.predictions: dict[Any, Half] = {}
        self.labels: dict[Any, Half] = {}
        self.answers: dict[Any, Half] = {}  # labels held until their prediction is `ttl` old
        self.joined: OrderedDict[Any, tuple[float, bool]] = OrderedDict()  # until; had a label
        self.heap: list[Half] = []  # may also hold halves that are gone
        self.ready: list[Row] = []
        self.overdue: list[Row] = []  # complete only once the window had passed them
        self.serial = self.expired = self.duplicates = 0

    def copy(self) -> Waiting:
        other = Waiting(self.schema, self.ttl, self.default, self.limit)
        for name, value in vars(self).items():
            setattr(other, name, value.copy() if isinstance(value, dict | list) else value)
        return other

    @property
    def pending(self) -> int:
        return len(self.predictions) + len(self.labels)

    def reach(self, t: float, wall: float) -> float:
        """How far a prediction's time moves the clock. A forecast's does not."""
        if t <= wall or self.schema.max_ahead == math.inf:
            return t
        return wall if t <= wall + self.schema.max_ahead else NEVER

    def predict(
        self, wall: float, id: Any, t: float | None, y_pred: Any, w: float, key: Any
    ) -> None:
        """Move the clock to a prediction's arrival, and take it."""
        if t is None:
            now = t = wall
            self.follows_wall = True
        else:
            now = t if t <= wall and not self.follows_wall else self.reach(t, wall)
            now = wall if self.follows_wall and wall > now else now
        if now > self.now:
            self.tick(now)
        self.add_prediction(id, t, y_pred, w, key)
        if self.newest > self.now:
            self.tick(self.newest)

    def label(self, wall: float, id: Any, t: float | None, y_true: Any) -> None:
        """Move the clock to a label's arrival, and take it."""
        now = wall if self.follows_wall else NEVER
        if t is not None and t > now:
            now = t
        if now > self.now:
            self.tick(now)
        if t is None:
            t = wall if self.now == NEVER else self.now
        self.add_label(id, t, y_true)
        if self.newest > self.now:
            self.tick(self.newest)

    def tick(self, now: float) -> None:
        """Move the clock on to a later time."""
        if self.now == NEVER and not self.follows_wall:
            self._date_labels(now)
        if self.heap and self.heap[0][0] <= now:
            self.settle(now)
        self.now = now

    def _date_labels(self, now: float) -> None:
        """Labels that came before any time was known came at the start of this history."""
        for id, label in self.labels.items():
            self.labels[id] = (now + self.ttl, label[SERIAL], id, now, label[VALUE])
        self.rebuild_heap()

    def rebuild_heap(self) -> None:
        self.heap[:] = [*self.predictions.values(), *self.labels.values()]
        heapify(self.heap)

    def mend(self) -> None:
        """After Ctrl-C in the middle of a row, make the tables agree with each other again."""
        for id in self.labels.keys() & self.predictions.keys():
            self._pair(self.predictions[id], self.labels.pop(id))
        for id in self.answers.keys() - self.predictions.keys():
            del self.answers[id]
            self.expired += 1
        self.rebuild_heap()
        self.settle(self.now)

    def age(self) -> None:
        """Let the time pass that needs no row to tell of it."""
        if self.follows_wall:
            self.settle(self.wall())
        elif self.now == NEVER:
            wall = self.wall()
            while self.heap and self.heap[0][DUE] <= wall and len(self.heap[0]) == WEIGHT:
                self._expire_label(heappop(self.heap))

    def settle(self, now: float) -> None:
        """Close whatever is `ttl` old by then."""
        heap, predictions = self.heap, self.predictions
        while heap and heap[0][0] <= now:
            half = heappop(heap)
            if predictions.get(half[2]) is half:
                del predictions[half[2]]
                self.now = max(self.now, half[0])
                self._close(half)
            else:
                self._expire_label(half)

    def _expire_label(self, label: Half) -> None:
        if self.labels.get(label[ID]) is label:
            del self.labels[label[ID]]
            self.expired += 1

    def _close(self, prediction: Half) -> None:
        answer = self.answers.pop(prediction[ID], None)
        if answer is not None:
            self._complete(answer[VALUE], prediction, True)
        elif self.default is None:
            self.expired += 1
        elif "absent" in self.schema.needs:
            self._complete((self.default,) * len(prediction[VALUE]), prediction, False)
        else:
            self._complete(self.default, prediction, False)

    def _complete(self, y_true: Any, prediction: Half, labelled: bool) -> None:
        now, clock, joined = self.now, self.clock, self.joined
        late = prediction[0] <= now and clock.pane(prediction[3]) < clock.first_pane(now)
        (self.overdue if late else self.ready).append((y_true, prediction))
        joined[prediction[2]] = (
            (now if now > prediction[3] else prediction[3]) + self.ttl,
            labelled,
        )
        if len(joined) > self.limit:
            joined.popitem(False)

    def _is_joined(self, id: Any) -> bool:
        if self.joined[id][0] > self.now:
            return True
        del self.joined[id]
        return False

    def add_prediction(self, id: Any, t: float, y_pred: Any, w: float, key: Any) -> None:
        if id in self.predictions or (id in self.joined and self._is_joined(id)):
            self.duplicates += 1
            return
        self.serial += 1
        prediction = self.predictions[id] = (t + self.ttl, self.serial, id, t, y_pred, w, key)
        heappush(self.heap, prediction)
        if id in self.labels:
            self._pair(prediction, self.labels.pop(id))
        if prediction[0] <= self.now:
            self.settle(self.now)

    def add_label(self, id: Any, t: float, y_true: Any) -> None:
        self.serial += 1
        label = (t + self.ttl, self.serial, id, t, y_true)
        prediction = self.predictions.get(id)
        if prediction is not None and id not in self.answers:
            self._pair(prediction, label)
        elif prediction is not None or id in self.labels:
            self.duplicates += 1
        elif id in self.joined and self._is_joined(id):
            if self.joined[id][1]:
                self.duplicates += 1
            else:
                self.expired += 1
        elif label[0] <= self.now:
            self.expired += 1
        else:
            self.labels[id] = label
            heappush(self.heap, label)

    def _pair(self, prediction: Half, label: Half) -> None:
        if label[3] >= prediction[0]:  # it would have missed the prediction had they come in order
            self.expired += 1
            return
        if prediction[3] > self.newest:
            self.newest = prediction[3]
        if self.default is None:
            del self.predictions[prediction[2]]
            self._complete(label[4], prediction, True)
        else:
            self.answers[prediction[2]] = label

    def _due_by(self, now: float) -> set[Any]:
        """The ids of the halves that will be `ttl` old by then."""
        heap, due, places = self.heap, set(), [0]
        while places:
            place = places.pop()
            if place < len(heap) and heap[place][DUE] <= now:
                half = heap[place]
                if half is self.predictions.get(half[ID]) or half is self.labels.get(half[ID]):
                    due.add(half[ID])
                places += (2 * place + 1, 2 * place + 2)
        return due

    def take(self, wall: float, arrivals: list[tuple[Any, ...]], are_labels: bool) -> None:
        take: Callable[..., None] = self.label if are_labels else self.predict
        for arrival in arrivals:
            take(wall, *arrival)

    def pending_after(self, wall: float, arrivals: list[tuple[Any, ...]], are_labels: bool) -> int:
        """How many would wait after `take`, from a trial with only the ids that it touches."""
        ids = {arrival[0] for arrival in arrivals}
        trial = Waiting(self.schema, self.ttl, self.default, self.limit + len(ids))
        trial.now, trial.follows_wall, trial.serial = self.now, self.follows_wall, self.serial
        for name in ("predictions", "labels", "answers", "joined"):
            table = getattr(self, name)
            getattr(trial, name).update({id: table[id] for id in ids if id in table})
        trial.rebuild_heap()
        untouched = self.pending - trial.pending
        trial.take(wall, arrivals, are_labels)
        started = self.now > NEVER or trial.follows_wall
        return trial.pending + untouched - (len(self._due_by(trial.now) - ids) if started else 0)

    def flush(self, state: State) -> None:
        """Count the complete rows, bring the ledger's clock up to ours, and drop what is gone."""
        clock, joined = state.context.clock, self.joined
        self.follows_wall |= clock.follows_wall  # `update` speaks to the ledger directly
        if state.context.key_names is not None:
            self.names = state.context.key_names
        if clock.latest > self.now:
            self.tick(clock.latest)
        try:
            for rows, then in ((self.ready, self.flushed), (self.overdue, self.now)):
                clock.rewind(then, False)
                self._count_all(state, rows)
        finally:
            self.flushed = self.now = max(self.now, clock.latest)
            clock.rewind(self.now, self.follows_wall)
        while joined and next(iter(joined.values()))[0] <= self.now:
            joined.popitem(False)
        if len(self.heap) > 2 * self.pending + READY:
            self.rebuild_heap()

    def _count_all(self, state: State, rows: list[Row]) -> None:
        runs: Iterable[list[Row]] = [rows[:]] if rows else []
        if not {tuple, dict}.isdisjoint([type(row[1][4]) for row in rows]):
            if self.schema.class_axis in (None, 1, -1):
                runs = [list(run) for _, run in itertools.groupby(rows, _form)]
            else:
                runs = [[row] for row in rows]
        context = state.context
        for run in runs:
            before = context.counted + context.late + context.skipped
            try:
                self._count(state, run)
            except ValueError:
                # Only the unforeseen gets here, such as a wall clock set back by hours.
                for row in run:
                    try:
                        self._count(state, [row])
                    except ValueError:
                        context.skipped += max(1, context.width)
            except KeyboardInterrupt:  # it is heard once the count is over, or has been undone
                if context.counted + context.late + context.skipped != before:
                    del rows[: len(run)]
                raise
            del rows[: len(run)]

    def _count(self, state: State, rows: list[Row]) -> None:
        # Not zip(*rows): its iterator for each row sets off full garbage collections.
        y_true, predictions = _nth(rows, 0), _nth(rows, 1)
        t, y_pred, w, keys = (_nth(predictions, i) for i in (TIME, VALUE, WEIGHT, KEY))
        by: Any = ...
        if self.names:
            by = {name: _column(_nth(keys, i)) for i, name in enumerate(self.names)}
        elif self.names is not None:
            by = _column(keys)
        if len(rows) == 1:
            y_true, y_pred = y_true[0], y_pred[0]
        state.count(y_true, y_pred, None if w.count(1.0) == len(w) else w, t, by)


def _nth(rows: list[Any], index: int) -> Any:
    return list(map(itemgetter(index), rows))


def _column(keys: list[Any]) -> Any:
    """As a list, keys that are tuples would be read as a second axis."""
    return np.fromiter(keys, object, len(keys))
