"""Everything in an accumulator that changes. Each change is prepared, and then committed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.core import gpu
from streameval.core.ageing import Ageing
from streameval.core.formula import Formula
from streameval.intake import views
from streameval.intake.batch import Batch
from streameval.intake.reader import Reader
from streameval.rows import codec, context_codec, scalars
from streameval.rows import recode as recoding
from streameval.rows.block import Block
from streameval.rows.recode import Recode
from streameval.rows.schema import Schema
from streameval.summaries import bulk, bulk_groups
from streameval.summaries.summary import Summary, SummarySet

NDARRAY = np.ndarray


def is_number(value: Any) -> bool:
    return type(value) is float or type(value) is int or type(value) is bool


class State(Ageing):
    """A context and a summary behind one lock. `with state as current:` is how to read them.

    To prepare a change writes only to a draft of the context, to blocks and to scratch summaries,
    so whatever stops it leaves nothing to undo. The commit then reserves the memory that it needs,
    and cannot fail after that.

    `queue` holds batches still on their way from a GPU, and `join` rows that wait for a label.
    """

    def __init__(self, schema: Schema, template: Summary) -> None:
        self._start(schema, template)
        self.queue: Any = None
        self.calls = 0

    def become(self, other: State) -> None:
        """Take over the contents of a state that no one else has."""
        self.context, self.summary, self.reader = other.context, other.summary, other.reader
        self.queue, self.join, self.calls = other.queue, other.join, other.calls
        self.swept, self.swept_to = other.swept, other.swept_to

    def replace(self, other: State) -> None:
        self.acquire(True)
        self.become(other)
        self.release()

    def ready_reader(self) -> Reader:
        if self.reader is None:
            self.reader = Reader(self.context)
        return self.reader

    def take(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        """One `update`."""
        alone = t is None and by is scalars.NOT_GIVEN and extras is None
        if alone and self._needs_no_lock(y_true, y_pred, w) and self._read(y_true, y_pred, w):
            self.summary.fold(self.reader.row, 0, 1)
            self.context.counted += 1
            self.calls += 1
        else:
            self._take_locked(y_true, y_pred, w, t, by, extras)

    def _needs_no_lock(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        """Whether no other thread holds the lock, and this row can be counted under the GIL."""
        if self.reader is None or not self.reader.keeps_gil or self.owner:
            return False
        unary = y_pred is scalars.NOT_GIVEN and self.reader.unary
        numbers = is_number(y_true) and (is_number(y_pred) or unary) and (w is None or is_number(w))
        return numbers and self.queue is None and self.join is None

    def _read(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        # If the last row had weight 1, that is still in the block and need not be written again.
        if w is None and not self.reader.row.weighted:
            return self.reader.only.read_row(self.reader.row, y_true, y_pred)
        return self.reader.read_values(y_true, y_pred, w)

    def _take_locked(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        self.acquire(True)
        try:
            self.calls += 1
            reader = self.reader if self.reader is not None else self.ready_reader()
            ordinary = self.queue is None and self.join is None and extras is None
            if (
                ordinary
                and type(y_true) is not NDARRAY
                and reader.read_row(y_true, y_pred, w, t, by)
            ):
                self._commit_row(reader)
            else:
                self._take_batch(y_true, y_pred, w, t, by, extras)
        finally:
            self.release()

    def _commit_row(self, reader: Reader) -> None:
        # Only a fold that allocates can release the GIL, and so let another thread fork.
        if self.summary.grows:
            self.begin_commit()
        else:  # the reader has now built whatever it needs for a row
            reader.keeps_gil = reader.calls_no_python
        self.summary.fold(reader.row, 0, 1)
        self.context.counted += 1
        if reader.wrapped:
            reader.commit_row()

    def _take_batch(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        if self.join is not None:
            self.join.update(self, (y_true, y_pred, w, t, by, extras))
            return
        if self.queue is None:
            alone = w is None and t is None and by is scalars.NOT_GIVEN and extras is None
            y, p = y_true, y_pred
            if type(y) is not NDARRAY or type(p) is not NDARRAY:
                if alone and self._count_only_row(y, p):
                    return
                y, p = views.viewed(y), views.viewed(p)
            if alone and self._count_arrays(y, p):
                return
            if not (gpu.may_hold(p) or gpu.may_hold(y) or gpu.may_hold(w)):
                self.count(y, p, w, t, by, extras)
                return
            self.queue = gpu.new_queue(self.schema, self.template)
        self.queue.submit(self, self.calls, [y_true, y_pred, w, t, by, extras])

    def _count_only_row(self, y_true: Any, y_pred: Any) -> bool:
        """If both arguments are columns of one ordinary row, count that row and return True."""
        y = views.only_item(y_true) if self.reader.flat else None
        p = None if y is None else views.only_item(y_pred)
        if p is None or not self.reader.read_row(y, p, None, None, scalars.NOT_GIVEN):
            return False
        self._commit_row(self.reader)
        return True

    def _count_arrays(self, y_true: Any, y_pred: Any) -> bool:
        """Count two short arrays the quick way, if their rows are all ordinary."""
        if type(y_true) is not NDARRAY or type(y_pred) is not NDARRAY:
            if self.reader.wrapped or not views.have_one_order(y_true, y_pred):
                return False
            y_pred = views.bare(y_pred)
            y_true = views.bare(y_true) if type(y_pred) is NDARRAY else None
            if type(y_true) is not NDARRAY:
                return False
        block = self.reader.read_arrays(y_true, y_pred)
        if block is None:
            return False
        try:
            draft = self.context.begin()
            draft.counted += len(y_true)
            self._commit(block, len(y_true), None, recoding.SAME, True)
        finally:
            self.reader.layout.give(block)
        return True

    def count(
        self,
        y_true: Any,
        y_pred: Any,
        w: Any,
        t: Any,
        by: Any,
        extras: Any,
        wall: Any = None,
        amend: Any = None,
    ) -> None:
        """Count a whole batch, or raise and count none of it.

        Only the GPU queue passes `wall` and `amend`. `wall` stands in for the wall clock, so that a
        batch that had to wait keeps its own time. `amend(scratch, context, draft)` may change the
        prepared batch.
        """
        if self.context.clock is not None or self.context.keys is not None:
            self.tidy(t is None, math.inf)
        batch = self.open(y_true, y_pred, w, by, extras)
        if wall is not None:
            batch.context.clock.wall = wall
        self.reader.attach_times(batch, t)
        self.count_batch(batch, amend)

    def open(self, y_true: Any, y_pred: Any, w: Any, by: Any, extras: Any) -> Batch:
        """Begin to prepare a batch."""
        reader = self.ready_reader()
        if y_true is scalars.NOT_GIVEN or (y_pred is scalars.NOT_GIVEN and not reader.unary):
            raise TypeError("update() needs both y_true and y_pred")
        batch = reader.open(self.context.begin(), y_true, y_pred, 0)
        reader.attach(batch, w, by, extras)
        return batch

    def count_batch(self, batch: Batch, amend: Any = None) -> None:
        reader, keys, draft = self.reader, self.context.keys, batch.context
        step = reader.step(batch)
        block = reader.layout.take(step)
        scratch: Summary | None = None
        n = 0
        try:
            if amend is not None:
                scratch = self._folded(batch, block, min(step, batch.n))
                amend(scratch, self.context, draft)
            elif batch.n > step:
                scratch = self._folded(batch, block, step)
            elif batch.n:
                n = reader.read(batch, block, 0, batch.n)
            crowded = keys is not None and keys.size() > keys.limit and not batch.accepted
            if crowded and keys.is_crowded():
                self._require_room(block, n, scratch)
            # If no row was counted, drop the draft's labels and facts, and keep only its counters.
            if draft.counted == self.context.counted:
                self.context.skipped, self.context.late = draft.skipped, draft.late
            else:
                self._commit(block, n, scratch, recoding.SAME, True)
        finally:
            reader.layout.give(block)
        if crowded:
            self.sweep()

    def _folded(self, batch: Batch, block: Block, step: int) -> Summary:
        """A batch too long to check at once is folded into a scratch summary."""
        scratch = self.template.fresh()
        start = 0 if batch.by is None else bulk_groups.fold(scratch, batch)
        while start < batch.n:
            stop = min(batch.n, start + max(1, bulk.SPAN // step) * step)
            if bulk.fold(scratch, batch, block, start, stop):
                start = stop
            elif start == 0:  # the first block brings in the labels, and another attempt follows
                stop = min(stop, step)
            while start < stop:
                n = self.reader.read(batch, block, start, min(step, stop - start))
                if n:
                    scratch.fold(block, 0, n)
                start += step
                native.check_signals()
            native.check_signals()
        return scratch

    def _commit(self, block: Any, n: int, other: Any, recode: Recode, ours: bool) -> None:
        """Commit the draft context, with n rows of `block` or else with the summary `other`.

        `ours` means that no one else holds `other`. If no rows are counted yet, it then replaces
        the summary with no merge.
        """
        summary = self.summary
        first = ours and other is not None and self.context.counted == 0
        if other is None and type(summary) is not SummarySet and not block.layout.stocked:
            block.layout.stock()
        self.begin_commit()
        try:
            try:
                if summary.grows and other is None:
                    summary.reserve(block, 0, n, block.weighted)
                elif summary.grows and not first:
                    summary.reserve_for(other, recode)
                self.context.commit()
            except MemoryError:
                summary.drop_empty()
                raise
            if other is None:
                summary.fold(block, 0, n)
            elif first:
                self.summary = other
            else:
                summary.merge(other, recode)
        finally:
            self.end_commit()

    def _catch_up(self) -> None:
        """Count what waits to be counted, unless this call has interrupted another."""
        if self.depth == 1 and self.queue is not None:
            self.queue.drain(self)
        if self.depth == 1 and self.join is not None:
            self.join.flush(self)

    def _current(self) -> State:
        """The state that a reader sees. With a join, it may be a copy with overdue rows too."""
        self._catch_up()
        if self.join is None:
            return self
        source = self if self.depth == 1 else self._copy()
        current: State = source.join.view(source)
        return current

    def __enter__(self) -> State:
        self.acquire(False)
        try:
            return self._current()
        except BaseException:
            self.release()
            raise

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.release()

    def read(self, formula: Formula, now: Any) -> Any:
        """One `get`."""
        self.acquire(False)
        try:
            if (
                now is None
                and self.queue is None
                and self.join is None
                and not self.summary.windowed
            ):
                return formula.value(self.summary, self.context)
            current = self._current()
            return formula.value(current.covered(now), current.context)
        finally:
            self.release()

    def covered(self, now: Any) -> Summary:
        """The summary with each window replaced by what it covers. Only to be read."""
        moment = self.now(now)
        if not self.summary.windowed:
            return self.summary
        self.begin_commit()  # windows keep what they work out for the next reading
        try:
            return self.summary.covered(self.context.clock, moment)
        finally:
            self.end_commit()

    def copy(self) -> State:
        self.acquire(False)
        try:
            self._catch_up()
            return self._copy()
        finally:
            self.release()

    def _copy(self) -> State:
        copy = self.without_join()
        copy.join = None if self.join is None else self.join.copy()
        return copy

    def without_join(self) -> State:
        """A copy that has the counted rows, and none of those that wait for a label."""
        copy = self.extract(self.schema, self.template, [self.summary])
        copy.context.counted = self.context.counted
        if copy.context.clock is not None:
            copy.context.clock.wall = self.context.clock.wall
        return copy

    def extract(self, schema: Schema, template: Summary, parts: list[Summary]) -> State:
        """A new state with a copy of this context, and the summaries in `parts` merged."""
        state = State(schema, template)
        state.context.adopt(self.context)
        for part in parts:
            state.summary.merge(part, recoding.SAME)
        state.context.counted = state.summary.rows() * max(1, state.context.width)
        return state

    def select(self, schema: Schema, template: Summary, slots: tuple[int, ...]) -> State:
        """A state of its own for one member of a suite."""
        state = State(schema, template)
        state.context.adopt(self.context)
        mine: Any = self.summary
        theirs: Any = state.summary
        source: SummarySet = mine
        target: SummarySet = theirs
        target.select(source, slots, recoding.SAME)
        return state

    def merge(self, others: list[State], are_copies: bool) -> bool:
        """Merge all of these states and return True, or merge none and return False.

        To avoid deadlock it never waits for a second lock. So it gives up if another state is in
        use or has a queue, and also if there is a join or a window. The caller then tries again
        with private copies, and sets `are_copies`.
        """
        if not are_copies and (self.join is not None or self.summary.windowed):
            return False
        for other in others if are_copies else []:
            other.sweep()
        self.acquire(True)
        try:
            self._catch_up()
            merged = self if self.join is None and len(others) == 1 else self.without_join()
            for other in others:
                if other.queue is not None or not other.claim(self.owner):
                    return False
                try:
                    merged._absorb(other)
                finally:
                    other.release()
            if self.join is not None:
                merged.join = self.join.merged(merged, [other.join for other in others])
            merged.queue, merged.calls = self.queue, self.calls
            self.become(merged)
        finally:
            self.release()
        return True

    def _absorb(self, other: State) -> None:
        keys = self.context.keys
        if keys is not None:
            most = keys.count + other.context.keys.count
            if most > min(2 * self.swept + 64, keys.limit):
                self.sweep()
        recode, keys = self.context.begin().absorb(other.context), self.context.keys
        if keys is not None:
            keys.require_room()
        self._commit(None, 0, other.summary, recode, False)

    def dump(self) -> dict[str, Any]:
        """The state as plain data. If it can be large it is copied first, to free the lock soon."""
        if self.summary.windowed or self.context.keys is not None or self.join is not None:
            state = self.copy()
            state.sweep()
            return _dumped(state)
        self.acquire(False)
        try:
            self._catch_up()
            return _dumped(self)
        finally:
            self.release()

    def load(self, data: Any) -> None:
        """As a new state, take what `dump` wrote."""
        context = self.context
        context_codec.load(context, codec.field(data, "context", dict))
        self.summary.load(codec.field(data, "state", dict), context)
        codec.require(self.summary.rows() <= context.counted, "the row counts do not agree")
        fits = context.keys is None or context.keys.count <= context.keys.limit
        codec.require(fits, "there are more groups than max_groups")
        if self.join is not None:
            self.join.load(codec.field(data, "waiting", dict), self)


def _dumped(state: State) -> dict[str, Any]:
    data = {"context": context_codec.dump(state.context), "state": state.summary.dump()}
    return data if state.join is None else {**data, "waiting": state.join.dump()}
