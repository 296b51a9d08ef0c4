"""Everything in an accumulator that changes, behind one lock and in two phases."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from streameval import native
from streameval.core.formula import Formula
from streameval.intake.batch import Batch
from streameval.intake.containers import on_gpu
from streameval.intake.reader import Reader
from streameval.rows import codec, scalars
from streameval.rows import context as contexts
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.errors import TooManyGroups
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary, SummarySet

NDARRAY = np.ndarray


def may_be_on_gpu(data: Any) -> bool:
    return not (data is None or type(data) is NDARRAY or scalars.is_plain(data)) and on_gpu(data)


class State:
    """A context and a state. `with state:` takes the lock and brings both up to date.

    The lock is a flag tested and set under the GIL, since a real one costs more than a row.
    `queue` holds batches still on their way from a GPU, and `annex` rows that wait for a label.
    """

    def __init__(self, schema: Schema, template: Summary) -> None:
        self.schema, self.template = schema, template
        self.owner = self.starving = 0
        self.queue: Any = None
        self.join: Any = None
        self._hold(Context(schema), template.fresh())

    def _hold(self, context: Context, summary: Summary) -> None:
        self.context, self.summary = context, summary
        self.reader = Reader(context)
        self.calls = self.swept = 0

    def become(self, other: State) -> None:
        """Take over another ledger's contents. The caller holds the lock."""
        self.context, self.summary, self.reader = other.context, other.summary, other.reader
        self.queue, self.join = other.queue, other.join
        self.calls, self.swept = other.calls, other.swept

    def acquire(self) -> None:
        me = native.thread_id()
        if self.owner or self.starving:
            self._wait(me)
        else:
            self.owner = me

    def _wait(self, me: int) -> None:
        if self.owner == me:
            raise RuntimeError("this accumulator was used again from inside one of its own calls")
        tries = 0
        try:
            while True:
                time.sleep(0.0 if tries < 4 else 5e-5)
                if not self.owner and (tries >= 16 or not self.starving):
                    self.owner = me
                    return
                tries += 1
                self.starving += tries == 16  # newcomers now wait, so a busy writer cannot hog it
        finally:
            self.starving -= tries >= 16

    def release(self) -> None:
        self.owner = 0

    def catch_up(self) -> None:
        if self.queue is not None:
            self.queue.drain(self.count)
        if self.join is not None:
            self.join.catch_up(self)

    def __enter__(self) -> State:
        self.acquire()
        try:
            self.catch_up()
        except BaseException:
            self.owner = 0
            raise
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.owner = 0

    def take(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> None:
        """One `update`."""
        self.acquire()
        try:
            self.calls += 1
            single = self.queue is None and type(y_true) is not NDARRAY
            if single and self.reader.read_row(y_true, y_pred, w, t, by):
                self.summary.fold(self.reader.row, 0, 1)
            else:
                self._take_batch(y_true, y_pred, w, t, by)
        finally:
            self.owner = 0

    def _take_batch(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> None:
        if self.queue is None:
            if not (may_be_on_gpu(y_pred) or may_be_on_gpu(y_true) or may_be_on_gpu(w)):
                self.count(y_true, y_pred, w, t, by)
                return
            from streameval.device.queue import Queue

            self.queue = Queue(self.schema)
        self.queue.submit(self.count, self.calls, y_true, y_pred, w, t, by)

    def count(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, wall: Any = None) -> None:
        """Count a whole batch, or raise and count none of it.

        `wall` stands in for the wall clock, so that a batch that had to wait keeps its own time.
        """
        if wall is not None:
            clock = self.context.clock
            real, clock.wall = clock.wall, wall
            try:
                self.count(y_true, y_pred, w, t, by)
            finally:
                clock.wall = real
            return
        if self.context.keys is None:
            self._count(y_true, y_pred, w, t, by)
            return
        if len(self.context.keys.labels) > 2 * self.swept + 64:
            self.sweep()
        try:
            self._count(y_true, y_pred, w, t, by)
            return
        except TooManyGroups:
            freed = self.sweep()
            if t is not None and self._makes_room(y_true, y_pred, w, t, by):
                self._count_past_limit(y_true, y_pred, w, t, by)
                return
            if not freed:
                raise
        self._count(y_true, y_pred, w, t, by)

    def _makes_room(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> bool:
        """Whether the batch's own times age out enough groups. It is tried on a copy."""
        trial = self.extract(self.schema, self.template, [self.summary])
        trial.context.clock.wall = self.context.clock.wall
        try:
            trial._count_past_limit(y_true, y_pred, w, t, by)
        except TooManyGroups:
            return False
        return len(trial.context.keys.labels) <= self.schema.max_groups

    def _count_past_limit(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> None:
        keys = self.context.keys
        keys.limit = 2 * self.schema.max_groups
        try:
            self._count(y_true, y_pred, w, t, by)
        finally:
            keys.limit = self.schema.max_groups
        self.sweep()

    def _count(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> None:
        context, reader = self.context, self.reader
        was_empty = context.counted == 0
        none: Any = None
        block: Block = none
        scratch: Summary = none
        n = 0
        context.begin()
        try:
            batch = reader.open(y_true, y_pred, w, t, by)
            step = reader.step(batch)
            block = reader.layout.take(step)
            if batch.n > step:
                scratch = self._folded(batch, block, step)
            elif batch.n:
                n = reader.read(batch, block, 0, batch.n)
        except BaseException:
            context.undo()
            reader.mask.culprit = None
            raise
        else:
            if scratch is None:
                if n:
                    self.summary.fold(block, 0, n)
            elif was_empty:
                self.summary = scratch
            else:
                self.summary.merge(scratch, contexts.SAME)
            context.forget_if_unused()
        finally:
            if block is not None:
                reader.layout.give(block)

    def _folded(self, batch: Batch, block: Block, step: int) -> Summary:
        """A batch too long to check at once goes into scratch, where a refusal costs nothing."""
        scratch = self.template.fresh()
        start = 0
        while start < batch.n:
            n = self.reader.read(batch, block, start, min(step, batch.n - start))
            if n:
                scratch.fold(block, 0, n)
            start += step
            native.check_signals()
        return scratch

    def now(self, now: Any) -> float:
        if self.context.clock is not None:
            return self.context.clock.reading(now)
        if now is not None:
            raise TypeError("now= is only for TimeWindow, Decayed(half_life=) and DelayedLabels")
        return 0.0

    def read(self, formula: Formula, now: Any) -> Any:
        """One `get`."""
        self.acquire()
        try:
            if self.queue is not None or self.join is not None:
                self.catch_up()
            return formula.value(self.covered(now), self.context)
        finally:
            self.owner = 0

    def covered(self, now: Any) -> Summary:
        """The state with each window replaced by what it covers. Only to be read."""
        if now is None and not self.summary.windowed:
            return self.summary
        return self.summary.covered(self.context.clock, self.now(now))

    def sweep(self) -> bool:
        """Drop what has aged out, and say whether that freed any group's key."""
        context = self.context
        if self.summary.windowed:
            self.summary.expire(context.clock, self.now(None))
        if context.keys is None:
            return False
        self.swept = len(context.keys.labels)
        live: set[int] = set()
        self.summary.mark_keys(live)
        if len(live) == self.swept:
            return False
        self.swept = len(live)
        summary = self.template.fresh()
        summary.merge(self.summary, context.keep_keys(live))
        self.summary = summary
        return True

    def copy(self) -> State:
        copy = self.extract(self.schema, self.template, [self.summary])
        copy.context.counted = self.context.counted
        copy.join = None if self.join is None else self.join.copy()
        return copy

    def extract(self, schema: Schema, template: Summary, parts: list[Summary]) -> State:
        """A ledger of its own for some inner parts of this state, merged."""
        state = State(schema, template)
        state.context.adopt(self.context)
        for part in parts:
            state.summary.merge(part, contexts.SAME)
        state.context.counted = state.summary.rows() * max(1, state.context.width)
        return state

    def select(self, schema: Schema, template: Summary, slots: tuple[int, ...]) -> State:
        """A ledger of its own for one member of a suite."""
        state = State(schema, template)
        state.context.adopt(self.context)
        mine: Any = self.summary
        summaries: Any = state.summary
        source: SummarySet = mine
        target: SummarySet = summaries
        target.select(source, slots, contexts.SAME)
        return state

    def absorb_directly(self, other: State) -> bool:
        """Merge without copying the source, if it is free right now. Never waits with a lock."""
        simple = self.join is None and other.queue is None and not other.summary.windowed
        if other is self or not simple:
            return False
        self.acquire()
        try:
            self.catch_up()
            me = self.owner
            if other.owner or other.queue is not None:
                return False
            other.owner = me
            try:
                self.absorb([other])
            finally:
                other.owner = 0
        finally:
            self.owner = 0
        return True

    def absorb(self, others: list[State]) -> None:
        """Merge other ledgers that no one else can change: all of them, or none."""
        if self.context.keys is not None:
            self.sweep()
        recodes = []
        self.context.begin()
        try:
            for other in others:
                if other.summary.windowed:
                    other.sweep()
                recodes.append(self.context.absorb(other.context))
        except BaseException:
            self.context.undo()
            raise
        for i in range(len(others)):
            other = others[i]
            self.summary.merge(other.summary, recodes[i])

    def dump(self) -> dict[str, Any]:
        state = self
        if self.summary.windowed:
            state = self.copy()
            state.sweep()
        data = {"context": state.context.dump(), "state": state.summary.dump()}
        return data if self.join is None else {**data, "waiting": self.join.dump()}

    def load(self, data: Any) -> None:
        """As a new ledger, take what `dump` wrote."""
        self.context.load(codec.field(data, "context", dict))
        self.summary.load(codec.field(data, "state", dict), self.context)
        codec.require(self.summary.rows() <= self.context.counted, "the row counts do not agree")
        if self.join is not None:
            self.join.load(codec.field(data, "waiting", dict), self)
