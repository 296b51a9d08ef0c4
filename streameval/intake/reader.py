"""Applies the input rules to a batch, and fills blocks with the rows that pass."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import row_reader
from streameval.intake.batch import Batch
from streameval.intake.mask import RowMask
from streameval.intake.row_reader import RowReader
from streameval.intake.source import Source
from streameval.rows import block as blocks
from streameval.rows import context as contexts
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.codebook import Codebook
from streameval.rows.context import Context
from streameval.rows.errors import SKIP_HINT, InvalidRow
from streameval.rows.schema import WEIGHT, Range

MATRIX_ITEMS = 1 << 20
A_LOSS = Range(-1e200, math.inf, "the loss is NaN or -inf for this row")


class Reader(RowReader):
    """Reads any input for one accumulator. It changes only the context."""

    def __init__(self, context: Context) -> None:
        RowReader.__init__(self, context)
        self.mask = RowMask()

    def open(self, y_true: Any, y_pred: Any, w: Any, t: Any, by: Any) -> Batch:
        """Check the shapes of a batch, which `read` then takes block by block."""
        context = self.context
        if t is not None and context.clock is None:
            raise TypeError("t= is only for an accumulator with TimeWindow or Decayed(half_life=)")
        if by is not row_reader.NOT_GIVEN and by is not None and context.keys is None:
            raise TypeError("by= is only for an accumulator with GroupBy")
        if by is row_reader.NOT_GIVEN and context.keys is not None:
            raise TypeError("GroupBy needs each row's key: update(y_true, y_pred, by=key)")
        if y_pred is row_reader.NOT_GIVEN and not self.unary:
            raise TypeError("update() needs both y_true and y_pred")
        batch = Batch()
        rows = batch.line_up(context, y_true, y_true if self.unary else y_pred, self.columns)
        if w is not None:
            batch.w = batch.beside("w", w, rows)
        if context.keys is not None:
            batch.by = batch.keys(context, by, rows)
        if context.clock is not None:
            batch.t = batch.beside("t", context.clock.wall() if t is None else t, rows)
            context.clock.rewind(context.clock.now(), context.clock.follows_wall or t is None)
        if batch.n and self.labelled and not batch.blank:
            self._choose_form(batch)
        return batch

    def _choose_form(self, batch: Batch) -> None:
        by_class = batch.classes > 0 or batch.dicts
        if by_class and self.numbers:
            raise ValueError("y_pred holds class scores, and a regression metric needs numbers")
        if self.needs_classes and not by_class:
            raise ValueError(
                "this metric needs a score for each class: y_pred must have one more axis than "
                "y_true, or be a {label: score} dict"
            )
        if "chance" in self.layout.names:
            self.context.set_form(contexts.CLASS_SCORES if by_class else contexts.ONE_SCORE)
        if batch.classes:
            self._score_reader().name_columns(batch.classes)

    def step(self, batch: Batch) -> int:
        """How many items to read a block: the whole batch, if it can be checked at once."""
        step = blocks.CAPACITY
        if batch.n > step and batch.by is None:
            step = min(step, max(blocks.STEP, 256 * batch.width))
        if self.needs_classes and batch.classes:
            step = min(step, max(256, MATRIX_ITEMS // batch.classes))
        return max(1, step // batch.width) * batch.width

    def read(self, batch: Batch, block: Block, start: int, n: int) -> int:
        """Fill the block from n items of the batch, and return how many it holds."""
        context, mask = self.context, self.mask
        mask.begin(block, n)
        block.width = batch.width
        if self.ignore_label is not None:
            self._drop_ignored(batch.y, block, start)
        self._read_weights(batch, block, start)
        if self.numbers:
            batch.y.numbers(block.y, start, n, False)
            if not self.unary:
                batch.p.numbers(block.p, start, n, False)
            if not (self.unbounded and mask.both_pass(block.y, block.p)):
                mask.check(block.y, batch.y, self.y_range)
                if not self.unary:
                    mask.check(block.p, batch.p, self.p_range)
            for i in range(len(self.losses)):
                self._read_loss(batch, block, i)
        if batch.t is not None:
            self._read_times(batch.t, block, start)
        uncoded: list[Any] | None = None
        if self.labelled and batch.blank:
            for i in range(n):
                mask.reject(i, batch.p, "the prediction is missing")
        elif self.labelled:
            uncoded = self._read_labels(batch, block, start)
        if batch.by is not None and not context.keys.look_up(batch.by, start, block.key, n):
            uncoded = [*(uncoded or ()), (context.keys, batch.by, block.key)]
        if mask.faults:
            self._refuse_or_skip(batch, start)
        if batch.t is not None:
            self._drop_late(block)
        if uncoded is not None:
            for table, source, column in uncoded:
                table.resolve(source, start, column, block.extra(1), mask, True)
        if block.chance is not None and context.form == contexts.ONE_SCORE:
            row_reader.spell_out(block, self._p(block), self._side(block), n, self.logits)
        context.counted += n - mask.marked
        n = mask.remove(block)
        if block.ticket is not None:
            for i in range(n):
                first = i % batch.width == 0
                block.ticket.i64[i] = context.ticket() if first else block.ticket.i64[i - 1]
        return n

    def _p(self, block: Block) -> Column:
        return block.extra(2) if block.p is None else block.p

    def _side(self, block: Block) -> Column:
        return block.extra(3) if block.side is None else block.side

    def _drop_ignored(self, y: Source, block: Block, start: int) -> None:
        mask = self.mask
        if isinstance(self.ignore_label, str):
            items = y.items(start, mask.n)
            for i in range(mask.n):
                if isinstance(items[i], str) and items[i] == self.ignore_label:
                    mask.drop(i)
            return
        ignored = scalars.number(self.ignore_label)
        column = block.extra(1)
        y.numbers(column, start, mask.n, False)
        mask.drop_equal(column, ignored)
        column.own()

    def _read_weights(self, batch: Batch, block: Block, start: int) -> None:
        if batch.w is None:
            block.unweight()
            return
        mask = self.mask
        batch.w.numbers(block.w, start, mask.n, False)
        block.weighted = True
        if not mask.passes(block.w, 5e-324, self.heaviest):
            mask.drop_equal(block.w, 0.0)
            mask.check(block.w, batch.w, WEIGHT)

    def _read_loss(self, batch: Batch, block: Block, index: int) -> None:
        """A user's loss may fail, so it runs here, on valid rows only, and not in the commit."""
        mask = self.mask
        column: Column = block.losses[index]
        rows = block.extra(1)
        y, p = np.empty(mask.n - mask.marked), np.empty(mask.n - mask.marked)
        truths, predictions = native.f64(y, 0), native.f64(p, 0)
        n = 0
        for i in range(mask.n):
            if not mask.is_out(i):
                rows.i64[n], truths[n], predictions[n] = i, block.y.f64[i], block.p.f64[i]
                n += 1
        if n:
            losses = np.asarray(self.losses[index](y, p))
            if losses.shape != (n,):
                raise ValueError(f"loss() must return one value a row, not shape {losses.shape}")
            column.array[rows.array[:n].view(np.int64)] = losses
            mask.check(column, batch.p, A_LOSS)

    def _read_times(self, t: Source, block: Block, start: int) -> None:
        mask = self.mask
        t.numbers(block.t, start, mask.n, True)
        for i in range(mask.n):
            flaw = self.context.clock.flaw(block.t.f64[i])
            if flaw is not None:
                mask.reject(i, t, flaw)

    def _drop_late(self, block: Block) -> None:
        """Move the clock row by row, so that batching does not change which rows are late."""
        mask, clock = self.mask, self.context.clock
        now = clock.latest
        for i in range(mask.n):
            if not mask.is_out(i):
                now = max(now, block.t.f64[i])
            if not self._stamp(block, i, block.t.f64[i], now):
                self.context.late += mask.drop(i)
        clock.rewind(now, clock.follows_wall)

    def _read_labels(self, batch: Batch, block: Block, start: int) -> list[Any] | None:
        """Returns the (table, source, column) that still have rows without a code."""
        context, mask = self.context, self.mask
        by_class = batch.classes > 0 or batch.dicts
        sided = self.binary or not by_class
        uncoded: list[Any] = []
        truth = block.extra(4) if block.truth is None else block.truth
        if not (by_class or self.numbers) and (block.p is not None or block.chance is not None):
            batch.p.numbers(self._p(block), start, mask.n, False)
            mask.check(self._p(block), batch.p, self.p_range)
        classes_done = self._take_codes(context.classes, batch, block.truth, block.guess, start)
        sides_done = self._take_codes(context.sides, batch, block.side, block.called, start)
        if (block.truth is not None or not sided) and not classes_done:
            self._code(context.classes, batch.y, truth, block, start, uncoded)
        if sided and context.sides is not None and not sides_done:
            truth = self._side(block)
            self._code(context.sides, batch.y, truth, block, start, uncoded)
        if batch.dicts:
            self._score_reader().read_dicts(batch, block, start, self._p(block), mask)
        elif by_class:
            self.scores.read_array(batch, block, start, truth, self._p(block), mask)
        else:
            if block.guess is not None and not classes_done:
                self._code(context.classes, batch.p, block.guess, block, start, uncoded)
            if block.called is not None and not sides_done:
                self._code(context.sides, batch.p, block.called, block, start, uncoded)
        return uncoded or None

    def _take_codes(
        self, table: Codebook, batch: Batch, truth: Column, guess: Column, start: int
    ) -> bool:
        """Fill both columns in one pass, if both arguments' labels are already their codes."""
        y, p, n = batch.y, batch.p, self.mask.n
        if truth is None or guess is None or batch.classes or not (y.is_whole and p.is_whole):
            return False
        if y.categories is not None or p.categories is not None or table.identity == 0:
            return False
        y.tokens(truth, start, n)
        p.tokens(guess, start, n)
        return table.are_codes(truth.i64, guess.i64, n)

    def _code(
        self,
        table: Codebook,
        source: Source,
        column: Column,
        block: Block,
        start: int,
        later: list[Any],
    ) -> None:
        if table.look_up(source, start, column, self.mask.n) or self.mask.hides_gaps(column):
            return
        # A row that may yet be dropped must not bring in its label, so then it has to wait.
        waits = self.skips or block.pane is not None
        table.resolve(source, start, column, block.extra(1), self.mask, not waits)
        if waits:
            later.append((table, source, column))

    def _refuse_or_skip(self, batch: Batch, start: int) -> None:
        mask = self.mask
        culprit, mask.culprit = mask.culprit, None
        if self.skips or culprit is None:
            self.context.skipped += mask.faults
            return
        row = start + mask.first
        name = "value" if self.unary and culprit is batch.y else culprit.name
        reason = f"{mask.reason}. {SKIP_HINT}"
        if self.columns:
            reason = f"in column {row % batch.width}, {reason}"
        raise InvalidRow(name, row // batch.width, batch.shown(culprit, row), reason)
