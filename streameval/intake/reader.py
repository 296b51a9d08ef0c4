"""Applies the input rules to a batch, and fills blocks with the rows that pass."""

from __future__ import annotations

from typing import Any

from streameval.intake import batch as batches
from streameval.intake import coding, ordinals, tables, units
from streameval.intake import source as sources
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.intake.row_reader import RowReader
from streameval.intake.source import Source
from streameval.rows import block as blocks
from streameval.rows import clock as clocks
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.context import UNITS, Context
from streameval.rows.errors import Flaw, InvalidRow
from streameval.rows.fields import BUCKET
from streameval.rows.schema import WEIGHT

MOST_AT_ONCE = 1 << 20
NO_PREDICTION = Flaw("missing", "the prediction is missing")


class Reader(RowReader):
    """Reads any input for one accumulator. It writes only to blocks and to the draft context."""

    def __init__(self, context: Context, of_one_model: bool = False) -> None:
        RowReader.__init__(self, context, of_one_model)
        self.mask = RowMask()
        self.skips = context.schema.on_invalid == "skip"
        self.unary = context.schema.unary
        self.extras = context.schema.extras

    def open(self, draft: Context, y_true: Any, y_pred: Any, n: int) -> Batch:
        """Line up the truth and the prediction as a batch.

        For late labels one of the two is NOT_GIVEN, and `n` says how many rows the other has.
        """
        if self.compares:
            models: Any = self.wide
            whole: Batch = models.open(draft, y_true, y_pred, n)
            return whole
        if draft.schema.ordinal:
            ordinals.settle(draft, y_true, y_pred)
        batch = Batch()
        y = None if y_true is scalars.NOT_GIVEN else sources.source_of("y_true", y_true)
        p = None if y_pred is scalars.NOT_GIVEN else sources.source_of("y_pred", y_pred)
        batch.hold(draft, y, y if self.unary else p, n)
        if self.per_column:
            batch.line_up_columns()
        else:
            lead: Kind = self.flat[0] if self.wide is None else self.wide
            lead.line_up(batch)
        batches.require_same_order(batch.y, batch.p)
        if batch.n and not batch.blank:
            for kind in self._kinds(batch):
                kind.begin(batch)
        return batch

    def attach(self, batch: Batch, w: Any, by: Any, extras: dict[str, Any] | None) -> None:
        """Add the weights, the keys and any further keywords."""
        if w is not None:
            batch.w = batch.beside("w", w)
        if self.context.keys is not None:
            if by is scalars.NOT_GIVEN:
                raise TypeError("GroupBy needs each row's key: pass by=key")
            batch.by = batch.keys(by)
        elif by is not scalars.NOT_GIVEN and by is not None:
            raise TypeError("by= is only for an accumulator with GroupBy")
        if extras is not None:
            for name in extras.keys() - self.extras:
                raise TypeError(f"this accumulator does not take {name}=")
            batch.extras = {name: batch.beside(name, value) for name, value in extras.items()}

    def attach_times(self, batch: Batch, t: Any) -> None:
        clock = batch.context.clock
        if clock is None:
            if t is not None:
                raise TypeError("t= is only for TimeWindow, Decayed(half_life=) and DelayedLabels")
            return
        if t is None:
            t = clock.stamp()
            if batch.n:
                clock.require_present(t, clock.memory)
            clock.follows_wall = True
        batch.attach_times(t, clock)
        clock.latest = clock.now()

    def _kinds(self, batch: Batch) -> list[Any]:
        if batch.blank and self.wide is not None:
            return []
        return [self.wide] if batch.wide else self.flat

    def step(self, batch: Batch) -> int:
        """How many items to read into each block: the whole batch, if it can be checked at once."""
        step = blocks.CAPACITY
        if batch.n > step and batch.by is None and not batch.wide:
            step = min(step, max(blocks.STEP, 256 * batch.width))
        if batch.by is not None and batch.n <= min(MOST_AT_ONCE, 16 * self.context.keys.count):
            # With few rows for each group, read the batch as one block. Otherwise it would be
            # folded into a scratch summary, and every group would then have to be merged.
            step = max(step, batch.n)
        if batch.wide:
            step = min(step, self.wide.most_rows(batch))
        return max(1, step // batch.width) * batch.width

    def check(self, batch: Batch, block: Block, start: int, n: int) -> None:
        """Read n items into the block, and leave in `self.mask` which of them are out."""
        mask = self.mask
        block.width = batch.width
        mask.begin(block, start, n, self.skips or block.pane is not None)
        if self.ignored and batch.y is not None and batch.y.inner is None:
            if batch.y.size > batch.n:
                tables.drop_padding(batch, mask, self.ignored)
            else:
                for ignored in self.ignored:
                    self._drop_ignored(batch.y, block, ignored)
        self._read_weights(batch, block)
        if batch.t is not None:
            self._read_times(batch, block)
        unit = self._unit(batch)
        if unit is not None:
            units.read(unit, block.column(BUCKET), mask)
        self.read_kinds(batch, block, mask)
        if mask.faults:
            self._refuse_or_skip(batch)
        if batch.t is not None:
            self._drop_late(batch, block)
        mask.defers = False
        if mask.deferred is not None:
            coding.admit_deferred(block, mask)
            self.derive(batch, block, mask)
        if batch.by is not None:
            coding.read(self.context.keys, batch.by, block.key, block, mask, False)

    def read_kinds(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Read the truth and the prediction, or the one of them that the batch has."""
        if batch.blank and self.wide is not None:
            for i in range(mask.n):
                mask.reject(i, batch.p, NO_PREDICTION)
        for kind in self._kinds(batch):
            if batch.y is not None and batch.p is not None:
                kind.read_both(batch, block, mask)
                kind.derive(batch, block, mask)
            elif batch.y is not None:
                kind.read_truth(batch, block, mask)
            else:
                kind.read_prediction(batch, block, mask)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Derive the fields again, now that new labels have their codes."""
        for kind in [] if batch.y is None or batch.p is None else self._kinds(batch):
            kind.derive(batch, block, mask)

    def _unit(self, batch: Batch) -> Source | None:
        return None if batch.extras is None or not self.buckets else batch.extras.get("unit")

    def read(self, batch: Batch, block: Block, start: int, n: int) -> int:
        """Fill the block with those of n items that are in, and return how many it holds."""
        self.check(batch, block, start, n)
        draft, position = batch.context, batch.context.counted
        draft.counted += n - self.mask.marked
        n = self.mask.remove(block)
        if self.buckets:
            has_units = self._unit(batch) is not None
            if has_units:
                draft.settle(UNITS, "given")
            units.deal(block, n, has_units, position, self.buckets)
        if block.row_seed is not None:
            seeds = block.row_seed.i64
            for i in range(n):
                seeds[i] = draft.next_seed() if i % batch.width == 0 else seeds[i - 1]
        return n

    def _drop_ignored(self, y: Source, block: Block, ignored: Any) -> None:
        mask = self.mask
        # From 2**53 on, neighbouring integers become the same float, so such a label is compared as
        # a Python object, as text is.
        if isinstance(ignored, str) or abs(ignored) >= 2**53:
            items = y.items(mask.start, mask.n)
            for i in range(mask.n):
                item = scalars.as_text(items[i]) if isinstance(ignored, str) else items[i]
                if scalars.is_plain(item) and item == ignored:
                    mask.drop(i)
            return
        column = block.extra(1)
        y.numbers(column, mask.start, mask.n, False)
        mask.drop_equal(column, ignored)
        column.own()

    def _read_weights(self, batch: Batch, block: Block) -> None:
        if batch.w is None:
            block.unweight()
            return
        mask = self.mask
        batch.w.numbers(block.w, mask.start, mask.n, False)
        block.weighted = True
        if not mask.passes(block.w, 5e-324, self.heaviest):
            mask.drop_equal(block.w, 0.0)
            mask.check(block.w, batch.w, WEIGHT)

    def _read_times(self, batch: Batch, block: Block) -> None:
        mask, clock = self.mask, batch.context.clock
        batch.t.numbers(block.t, mask.start, mask.n, True)
        if batch.accepted or mask.passes(
            block.t, -clocks.FURTHEST, min(clock.horizon, clocks.FURTHEST)
        ):
            return
        for i in range(mask.n):
            flaw = clock.flaw(block.t.f64[i])
            if flaw is not None:
                mask.reject(i, batch.t, flaw)

    def _drop_late(self, batch: Batch, block: Block) -> None:
        """Drop the rows that are too late for the time window.

        The clock moves row by row, so that batching does not change which rows are late.
        """
        mask, clock, times = self.mask, batch.context.clock, block.t.f64
        now, earliest = clock.latest, clock.earliest
        in_time, n = True, mask.n
        # Rows that share one time, as those without `t=` do, are all in time if the first is.
        if batch.t.ndim == 0 and n and not mask.marked and self.is_in_time(block, 0, times[0], now):
            now, earliest, n = max(now, times[0]), min(earliest, times[0]), 0
            if block.pane is not None:
                panes, pane = block.pane.i64, block.pane.i64[0]
                for i in range(mask.n):
                    panes[i] = pane
        for i in range(n):
            moment = times[i]
            if not (mask.marked and mask.is_out(i)):
                now, earliest = max(now, moment), min(earliest, moment)
            if i == 0 or moment != times[i - 1]:
                in_time = self.is_in_time(block, i, moment, now)
            elif block.pane is not None:
                block.pane.i64[i] = block.pane.i64[i - 1]
            if not (in_time or batch.accepted):
                batch.context.late += mask.drop(i)
        clock.latest, clock.earliest = now, earliest

    def _refuse_or_skip(self, batch: Batch) -> None:
        mask = self.mask
        culprit, flaw = mask.culprit, mask.flaw
        mask.culprit = None
        if self.skips or culprit is None:
            batch.context.skipped += mask.faults
            return
        row = mask.start + mask.first
        name = "value" if self.unary and culprit is batch.y else culprit.name
        value = self.wide.shown(batch, culprit, row) if batch.wide else culprit.item(row)
        column = f"in column {row % batch.width}, " if self.per_column else ""
        problem = column + flaw.problem
        raise InvalidRow(name, row // batch.width, value, problem, flaw.code, flaw.remedy)
