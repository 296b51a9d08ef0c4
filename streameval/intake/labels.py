"""Labels: a true class, and a predicted one."""

from __future__ import annotations

from typing import Any

from streameval import native
from streameval.intake import coding
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.kernels import sums
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.codebook import Codebook
from streameval.rows.context import Context
from streameval.rows.fields import declare

TRUE_CODE = declare("true_code", codebook="classes")
PRED_CODE = declare("pred_code", codebook="classes")
IS_POSITIVE = declare("is_positive", 0, 1, whole=True)
PRED_POSITIVE = declare("pred_positive", 0, 1, whole=True)


def copy_codes(codebook: Codebook, labels: native.Array, codes: Column) -> bool:
    """Copy an int64 array of known labels that are their own codes. Returns False for any other."""
    return native.holds_i64(labels) and sums.copy_codes(
        native.i64(labels, 0), codes.i64, labels.shape[0], codebook.identity
    )


class Classified(Kind):
    """The base of the kinds whose truth is one class.

    It reads the truth as a class code, as a side (1 for positive, 0 for negative), or as both.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        schema = context.schema
        self.true_codes = TRUE_CODE in schema.fields
        self.true_sides = context.sides is not None
        # See `fill_gaps` in `coding.read`. For probabilities and ranks each class stands for a
        # column of scores, so a class that never came must not be admitted.
        self.fills_gaps = bool(schema.flat) and not schema.probabilities
        none: Any = None
        self.row: Block = none

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if self.true_codes:
            codes = block.column(TRUE_CODE)
            coding.read(self.context.classes, batch.y, codes, block, mask, self.fills_gaps)
        if self.true_sides:
            coding.read(self.context.sides, batch.y, block.column(IS_POSITIVE), block, mask, False)

    def _aim_at_row(self, row: Block) -> None:
        """Find the columns of the reader's single row, once and for all."""
        self.true_code, self.pred_code_of_row = row.column(TRUE_CODE), row.column(PRED_CODE)
        self.true_side, self.pred_side = row.column(IS_POSITIVE), row.column(PRED_POSITIVE)
        self.row = row

    def find_truth(self, row: Block, y_true: Any) -> bool:
        """Write the truth's code into a one-row block. Returns False if the label is not known."""
        if row is not self.row:
            self._aim_at_row(row)
        code = side = 0
        if self.true_codes and y_true is not scalars.NOT_GIVEN:
            code = self.true_code.i64[0] = self.context.classes.find_plain(y_true)
        if self.true_sides and y_true is not scalars.NOT_GIVEN:
            side = self.true_side.i64[0] = self.context.sides.find_plain(y_true)
        return code >= 0 and side >= 0

    def copy_truth(self, block: Block, y_true: native.Array) -> bool:
        if self.true_codes and not copy_codes(
            self.context.classes, y_true, block.column(TRUE_CODE)
        ):
            return False
        return not self.true_sides or copy_codes(
            self.context.sides, y_true, block.column(IS_POSITIVE)
        )


class Labels(Classified):
    TAKES = "label"

    def __init__(self, context: Context) -> None:
        Classified.__init__(self, context)
        self.pred_codes = PRED_CODE in context.schema.fields
        self.pred_sides = PRED_POSITIVE in context.schema.fields

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if self.pred_codes:
            codes = block.column(PRED_CODE)
            coding.read(self.context.classes, batch.p, codes, block, mask, self.fills_gaps)
        if self.pred_sides:
            sides = block.column(PRED_POSITIVE)
            coding.read(self.context.sides, batch.p, sides, block, mask, False)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if not self.find_truth(row, y_true):
            return False
        code = side = 0
        if self.pred_codes and y_pred is not scalars.NOT_GIVEN:
            code = self.pred_code_of_row.i64[0] = self.context.classes.find_plain(y_pred)
        if self.pred_sides and y_pred is not scalars.NOT_GIVEN:
            side = self.pred_side.i64[0] = self.context.sides.find_plain(y_pred)
        return code >= 0 and side >= 0

    def read_arrays(self, block: Block, y_true: native.Array, y_pred: native.Array) -> bool:
        classes, sides = self.context.classes, self.context.sides
        if type(self) is not Labels or not self.copy_truth(block, y_true):
            return False
        if self.pred_codes and not copy_codes(classes, y_pred, block.column(PRED_CODE)):
            return False
        return not self.pred_sides or copy_codes(sides, y_pred, block.column(PRED_POSITIVE))
