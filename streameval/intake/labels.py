"""Labels: a true class, and a predicted one."""

from __future__ import annotations

from typing import Any

from streameval.intake import coding
from streameval.intake.batch import Batch
from streameval.intake.kind import Kind
from streameval.intake.mask import RowMask
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.codebook import Codebook
from streameval.rows.context import Context
from streameval.rows.fields import Field, declare

TRUE_CODE = declare("true_code", codebook="classes")
PRED_CODE = declare("pred_code", codebook="classes")
IS_POSITIVE = declare("is_positive", 0, 1, whole=True)
PRED_POSITIVE = declare("pred_positive", 0, 1, whole=True)


def find_code(codebook: Codebook, value: Any, row: Block, field: Field) -> bool:
    """Put the code of a known label in a single row, and say whether it is one."""
    if value is scalars.NOT_GIVEN:
        return True
    code = row.column(field).i64[0] = codebook.find_plain(value)
    return code >= 0


class Classified(Kind):
    """The base of the kinds whose truth is one class, which it reads as a code, a side or both."""

    def __init__(self, context: Context) -> None:
        self.context = context
        schema = context.schema
        self.true_codes = TRUE_CODE in schema.fields
        self.true_sides = context.sides is not None
        # Where probabilities or ranks are read, a class stands for a column, so none is made up.
        self.fills_gaps = bool(schema.flat) and not schema.probabilities

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if self.true_codes:
            codes = block.column(TRUE_CODE)
            coding.read(self.context.classes, batch.y, codes, block, mask, self.fills_gaps)
        if self.true_sides:
            coding.read(self.context.sides, batch.y, block.column(IS_POSITIVE), block, mask, False)

    def find_truth(self, row: Block, y_true: Any) -> bool:
        if self.true_codes and not find_code(self.context.classes, y_true, row, TRUE_CODE):
            return False
        return not self.true_sides or find_code(self.context.sides, y_true, row, IS_POSITIVE)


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
        if self.pred_codes and not find_code(self.context.classes, y_pred, row, PRED_CODE):
            return False
        if self.pred_sides and not find_code(self.context.sides, y_pred, row, PRED_POSITIVE):
            return False
        return self.find_truth(row, y_true)
