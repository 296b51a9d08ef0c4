"""How a state counts a row or a batch. Each change is prepared, and then committed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.core import gpu
from streameval.core.ageing import Ageing
from streameval.intake import extras as keywords
from streameval.intake import views
from streameval.intake.batch import Batch
from streameval.intake.reader import Reader
from streameval.rows import recode as recoding
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.recode import Recode
from streameval.rows.schema import Schema
from streameval.summaries import bulk, bulk_groups
from streameval.summaries.group_table import GroupTable
from streameval.summaries.summary import Summary, SummarySet

NDARRAY = np.ndarray


def is_basic(value: Any) -> bool:
    """Whether a value is of a built-in type that compiled code reads with no call into Python."""
    return type(value) is float or type(value) is int or type(value) is bool or type(value) is str


class Counting(Ageing):
    """The base of `State` that serves `update`.

    To prepare a change writes only to a draft of the context, to blocks and to scratch summaries,
    so whatever stops it leaves nothing to undo. The commit then reserves the memory that it needs,
    and cannot fail after that.

    `queue` holds batches still on their way from a GPU, and `join` rows that wait for a label.
    """

    def __init__(self, schema: Schema, template: Summary) -> None:
        self._start(schema, template)
        self.queue: Any = None
        self.calls = 0

    def ready_reader(self) -> Reader:
        if self.reader is None:
            self.reader = Reader(self.context)
        return self.reader

    def take(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        """One `update`."""
        quick = t is None and extras is None and self._is_quick(y_true, y_pred, w)
        if quick and (self.reader.wrapped or by is not scalars.NOT_GIVEN):
            quick = self._read_key(by)
        if quick and self._count_quickly(y_true, y_pred, w):
            self.calls += 1
        else:
            self._take_locked(y_true, y_pred, w, t, by, extras)

    def _count_quickly(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        if not self._read(y_true, y_pred, w):
            return False
        if not self.summary.grows or self._has_cells():
            self._fold_row()
            return True
        # A fold that allocates can release the GIL, and so needs the lock after all.
        if not self.claim_to_commit():
            return False
        try:
            self._fold_row()
        finally:
            self.release()
        return True

    def _read_key(self, by: Any) -> bool:
        """Write the row's key, if it is a basic value that has a code."""
        if self.context.keys is None or not is_basic(by):
            return False
        code = self.reader.row.key.i64[0] = self.context.keys.find_single(by)
        return code >= 0

    def _has_cells(self) -> bool:
        """Whether the row's group has its cells in a table, so that folding allocates nothing."""
        if type(self.summary) is not GroupTable:
            return False
        table: GroupTable = self.summary
        return table._find(self.reader.row.key.i64[0]) >= 0

    def _is_quick(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        """Whether no one holds the lock, and this row can be read without giving up the GIL."""
        if self.reader is None or not self.reader.keeps_gil or self.owner:
            return False
        unary = y_pred is scalars.NOT_GIVEN and self.reader.unary
        basic = is_basic(y_true) and (is_basic(y_pred) or unary) and (w is None or is_basic(w))
        return basic and self.queue is None and self.join is None

    def _fold_row(self) -> None:
        self.summary.fold(self.reader.row, 0, 1)
        self.context.counted += 1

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
            ordinary = self.queue is None and self.join is None and type(y_true) is not NDARRAY
            if ordinary and (
                reader.read_row(y_true, y_pred, w, t, by)
                if extras is None
                else keywords.read_row(reader, y_true, y_pred, w, t, by, extras)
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
        reader.keeps_gil = reader.calls_no_python  # it has now built whatever it needs for a row
        self._fold_row()
        if reader.wrapped:
            reader.commit_row()

    def _take_batch(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any, extras: Any) -> None:
        if self.join is not None:
            self.join.update(self, (y_true, y_pred, w, t, by, extras))
            return
        if self.queue is None:
            alone = t is None and by is scalars.NOT_GIVEN and extras is None
            y, p = y_true, y_pred
            if type(y) is not NDARRAY or type(p) is not NDARRAY:
                if alone and self._count_only_row(y, p, w):
                    return
                y, p = views.viewed(y), views.viewed(p)
            if alone and w is None and self._count_arrays(y, p):
                return
            if not (gpu.may_hold(p) or gpu.may_hold(y) or gpu.may_hold(w)):
                self.count(y, p, w, t, by, extras)
                return
            self.queue = gpu.new_queue(self.schema, self.template)
        self.queue.submit(self, self.calls, [y_true, y_pred, w, t, by, extras])

    def _count_only_row(self, y_true: Any, y_pred: Any, w: Any) -> bool:
        """If the arguments are columns or tensors of one ordinary row, count it and return True."""
        if not self.reader.flat:
            return False
        unary = y_pred is scalars.NOT_GIVEN and self.reader.unary
        p = y_pred if unary else views.only_item(y_pred, False)
        y = None if p is None else views.only_item(y_true, not unary)
        if y is None or not self.reader.read_row(y, p, w, None, scalars.NOT_GIVEN):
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
        runs: Summary | None = None
        if batch.by is not None and amend is None:
            runs = bulk_groups.all_runs(self.template, batch)
        scratch = runs
        step, n = reader.step(batch) if runs is None else 1, 0
        block = reader.layout.take(step)
        try:
            if amend is not None:
                scratch = self._folded(batch, block, min(step, batch.n))
                amend(scratch, self.context, draft)
            elif batch.n > step and runs is None:
                scratch = self._folded(batch, block, step)
            elif batch.n and runs is None:
                n = reader.read(batch, block, 0, batch.n)
            crowded = keys is not None and keys.size() > keys.limit and not batch.accepted
            if crowded and keys.is_crowded():
                self._require_room(block, n, scratch)
            # If no row was counted, drop the draft's labels and facts, and keep only its counters.
            if draft.counted == self.context.counted:
                self.context.skipped, self.context.late = draft.skipped, draft.late
            else:
                self._commit(block, n, scratch, recoding.SAME, runs is None)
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
