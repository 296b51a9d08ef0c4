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
from streameval.rows.schema import Rules
from streameval.summaries.summary import Bundle, Summary

NDARRAY = np.ndarray


def may_be_on_gpu(data: Any) -> bool:
    return not (data is None or type(data) is NDARRAY or scalars.is_plain(data)) and on_gpu(data)


class Ledger:
    """A context and a state. `with ledger:` takes the lock and brings both up to date.

    The lock is a flag tested and set under the GIL, since a real one costs more than a row.
    `queue` holds batches still on their way from a GPU, and `annex` rows that wait for a label.
    """

    def __init__(self, rules: Rules, blank: Summary) -> None:
        self.rules, self.blank = rules, blank
        self.owner = self.starving = 0
        self.queue: Any = None
        self.annex: Any = None
        self._hold(Context(rules), blank.fresh())

    def _hold(self, context: Context, state: Summary) -> None:
        self.context, self.state = context, state
        self.reader = Reader(context)
        self.calls = self.swept = 0

    def become(self, other: Ledger) -> None:
        """Take over another ledger's contents. The caller holds the lock."""
        self.context, self.state, self.reader = other.context, other.state, other.reader
        self.queue, self.annex = other.queue, other.annex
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
        if self.annex is not None:
            self.annex.catch_up(self)

    def __enter__(self) -> Ledger:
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
                self.state.fold(self.reader.row, 0, 1)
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

            self.queue = Queue(self.rules)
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
        trial = self.extract(self.rules, self.blank, [self.state])
        trial.context.clock.wall = self.context.clock.wall
        try:
            trial._count_past_limit(y_true, y_pred, w, t, by)
        except TooManyGroups:
            return False
        return len(trial.context.keys.labels) <= self.rules.max_groups

    def _count_past_limit(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> None:
        keys = self.context.keys
        keys.limit = 2 * self.rules.max_groups
        try:
            self._count(y_true, y_pred, w, t, by)
        finally:
            keys.limit = self.rules.max_groups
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
            reader.screen.culprit = None
            raise
        else:
            if scratch is None:
                if n:
                    self.state.fold(block, 0, n)
            elif was_empty:
                self.state = scratch
            else:
                self.state.merge(scratch, contexts.SAME)
            context.forget_if_unused()
        finally:
            if block is not None:
                reader.layout.give(block)

    def _folded(self, batch: Batch, block: Block, step: int) -> Summary:
        """A batch too long to check at once goes into scratch, where a refusal costs nothing."""
        scratch = self.blank.fresh()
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
            if self.queue is not None or self.annex is not None:
                self.catch_up()
            return formula.value(self.covered(now), self.context)
        finally:
            self.owner = 0

    def covered(self, now: Any) -> Summary:
        """The state with each window replaced by what it covers. Only to be read."""
        if now is None and not self.state.windowed:
            return self.state
        return self.state.covered(self.context.clock, self.now(now))

    def sweep(self) -> bool:
        """Drop what has aged out, and say whether that freed any group's key."""
        context = self.context
        if self.state.windowed:
            self.state.expire(context.clock, self.now(None))
        if context.keys is None:
            return False
        self.swept = len(context.keys.labels)
        live: set[int] = set()
        self.state.mark_keys(live)
        if len(live) == self.swept:
            return False
        self.swept = len(live)
        state = self.blank.fresh()
        state.merge(self.state, context.keep_keys(live))
        self.state = state
        return True

    def copy(self) -> Ledger:
        copy = self.extract(self.rules, self.blank, [self.state])
        copy.context.counted = self.context.counted
        copy.annex = None if self.annex is None else self.annex.copy()
        return copy

    def extract(self, rules: Rules, blank: Summary, parts: list[Summary]) -> Ledger:
        """A ledger of its own for some inner parts of this state, merged."""
        ledger = Ledger(rules, blank)
        ledger.context.adopt(self.context)
        for part in parts:
            ledger.state.merge(part, contexts.SAME)
        ledger.context.counted = ledger.state.rows() * max(1, ledger.context.width)
        return ledger

    def select(self, rules: Rules, blank: Summary, slots: tuple[int, ...]) -> Ledger:
        """A ledger of its own for one member of a suite."""
        ledger = Ledger(rules, blank)
        ledger.context.adopt(self.context)
        mine: Any = self.state
        bundle: Any = ledger.state
        source: Bundle = mine
        target: Bundle = bundle
        target.select(source, slots, contexts.SAME)
        return ledger

    def absorb_directly(self, other: Ledger) -> bool:
        """Merge without copying the source, if it is free right now. Never waits with a lock."""
        simple = self.annex is None and other.queue is None and not other.state.windowed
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

    def absorb(self, others: list[Ledger]) -> None:
        """Merge other ledgers that no one else can change: all of them, or none."""
        if self.context.keys is not None:
            self.sweep()
        recodes = []
        self.context.begin()
        try:
            for other in others:
                if other.state.windowed:
                    other.sweep()
                recodes.append(self.context.absorb(other.context))
        except BaseException:
            self.context.undo()
            raise
        for i in range(len(others)):
            other = others[i]
            self.state.merge(other.state, recodes[i])

    def dump(self) -> dict[str, Any]:
        ledger = self
        if self.state.windowed:
            ledger = self.copy()
            ledger.sweep()
        data = {"context": ledger.context.dump(), "state": ledger.state.dump()}
        return data if self.annex is None else {**data, "waiting": self.annex.dump()}

    def load(self, data: Any) -> None:
        """As a new ledger, take what `dump` wrote."""
        self.context.load(codec.field(data, "context", dict))
        self.state.load(codec.field(data, "state", dict), self.context)
        codec.require(self.state.rows() <= self.context.counted, "the row counts do not agree")
        if self.annex is not None:
            self.annex.load(codec.field(data, "waiting", dict), self)
