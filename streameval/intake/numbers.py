"""Numbers: a numeric truth and prediction, or for `Mean` a value alone."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import mask as masks
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import Field, P, Y, declare
from streameval.rows.schema import REGRESSION, Range, Schema

EMPTY, NDARRAY = np.empty, np.ndarray
A_LOSS = Range(-1e200, math.inf, Flaw("loss_undefined", "the loss is NaN or -inf for this row"))


def loss_field(index: int) -> Field:
    """The field for the result of `schema.losses[index]`."""
    return declare(f"loss{index}", A_LOSS.low)


def number_of(value: Any) -> float:
    """As `scalars.plain_number`, but a float, the usual case, avoids a call into that module."""
    if type(value) is float:
        return value
    return scalars.plain_number(value)


def losses_of(loss: Any, y: native.Array, p: Any) -> native.Array:
    """Call a user's loss, which may change its arguments or keep them."""
    n, given = y.shape[0], loss(y, p)
    losses: native.Array = given if type(given) is NDARRAY else np.asarray(given)
    if losses.ndim != 1 or losses.shape[0] != n:
        problem = f"loss() must return one value a row, not shape {np.shape(losses)}"
        raise InputError("loss_shape", problem)
    return losses


def derive_loss(
    index: int, given: Column, width: int, batch: Batch, block: Block, mask: RowMask
) -> None:
    """Fill the field of a user's loss, by calling it on the rows that are still in.

    It runs here since it may raise, which a commit must not. `given` holds the predictions, as
    vectors of this width, or as plain numbers if the width is 0.
    """
    column, rows = block.column(loss_field(index)), block.extra(1)
    n, each = mask.n - mask.marked, max(width, 1)
    y, p = np.empty(n), np.empty([n, width] if width else [n])
    truths, predictions = native.f64(y, 0), native.f64(p, 0)
    n = 0
    for i in range(mask.n):
        if not mask.is_out(i):
            rows.i64[n], truths[n] = i, block.y.f64[i]
            for j in range(each):
                predictions[n * each + j] = given.f64[i * each + j]
            n += 1
    if n:
        losses = losses_of(batch.context.schema.losses[index], y, p)
        column.array[rows.array[:n].view(np.int64)] = losses
        mask.check(column, batch.p, A_LOSS)


class Values(Kind):
    def __init__(self, context: Context) -> None:
        self.context = context
        self.y_range = context.schema.y_range
        self.y_low, self.y_high = self.y_range[0], self.y_range[1]

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        mask.read_numbers(batch.y, block.y, self.y_range)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """A value alone has no prediction."""

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        y = row.y.f64[0] = number_of(y_true)
        return self.y_low <= y <= self.y_high and y_pred is scalars.NOT_GIVEN


class Numbers(Values):
    TAKES = "number"

    def __init__(self, context: Context) -> None:
        Values.__init__(self, context)
        self.p_range, self.losses = context.schema.p_range, context.schema.losses
        self.p_low, self.p_high = self.p_range[0], self.p_range[1]
        self.unbounded = self.y_range is REGRESSION and self.p_range is REGRESSION
        self.loss_fields = tuple([loss_field(index) for index in range(len(self.losses))])
        self.ignores = context.schema.ignore_label is not None

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        mask.read_numbers(batch.p, block.p, self.p_range)

    def read_both(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Check both columns in one pass, since memory delivers two streams faster than one."""
        batch.y.numbers(block.y, mask.start, mask.n, False)
        batch.p.numbers(block.p, mask.start, mask.n, False)
        if not (self.unbounded and mask.both_pass(block.y, block.p)):
            mask.check(block.y, batch.y, self.y_range)
            mask.check(block.p, batch.p, self.p_range)

    def read_arrays(self, block: Block, y_true: native.Array, y_pred: native.Array) -> bool:
        n = y_true.shape[0]
        if self.losses or not (block.y.take_floats(y_true) and block.p.take_floats(y_pred)):
            return False
        return masks.all_within(block.y.f64, n, self.y_low, self.y_high) and masks.all_within(
            block.p.f64, n, self.p_low, self.p_high
        )

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        for index in range(len(self.losses)):
            derive_loss(index, block.p, 0, batch, block, mask)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if y_true is not scalars.NOT_GIVEN:
            y = row.y.f64[0] = number_of(y_true)
            if not self.y_low <= y <= self.y_high:
                return False
        if y_pred is not scalars.NOT_GIVEN:
            p = row.p.f64[0] = number_of(y_pred)
            if not self.p_low <= p <= self.p_high:
                return False
        if not self.losses:
            return True
        whole = y_true is not scalars.NOT_GIVEN and y_pred is not scalars.NOT_GIVEN
        return whole and not self.ignores and self._derive_row(row)

    def _derive_row(self, row: Block) -> bool:
        for index in range(len(self.losses)):
            y, p, column = EMPTY(1), EMPTY(1), row.column(self.loss_fields[index])
            native.f64(y, 0)[0], native.f64(p, 0)[0] = row.y.f64[0], row.p.f64[0]
            losses = losses_of(self.losses[index], y, p)
            if native.holds_f64(losses):
                column.f64[0] = native.f64(losses, 0)[0]
            else:
                column.array[...] = losses
            if not column.f64[0] >= A_LOSS[0]:
                return False
        return True


VALUES = Schema((Values,), None, frozenset({Y}), elementwise=True)
NUMBERS = Schema((Numbers,), None, frozenset({Y, P}), p_range=REGRESSION)
