"""Logits as labels: one logit a row, which predicts the positive class if it is 0 or more."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.batch import Batch
from streameval.intake.labels import PRED_CODE, PRED_POSITIVE, TRUE_CODE, Labels
from streameval.intake.mask import RowMask
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.errors import InputError
from streameval.rows.schema import SCORE, Schema

OTHER_CLASSES = (
    "For other labels give threshold=0.5, with pos_label= unless the positive one is 1. For more "
    "than two classes give a logit for each"
)


def pair_of(schema: Schema) -> list[Any]:
    """The negative label and the positive one, or nothing if the options do not tell them."""
    positive = 1 if schema.pos_label is None else schema.pos_label
    named = schema.labels or (0, 1)
    known = len(named) == 2 and positive in named
    return [named[1 - named.index(positive)], positive] if known else []


class Logits(Labels):
    """Reads one logit a row, for a label metric with `from_logits=True` and no threshold.

    A metric that counts by class needs a name for each side: 0 and 1, or the two of `labels=`.
    """

    TAKES = "score"

    def __init__(self, context: Context) -> None:
        Labels.__init__(self, context)
        self.pair = pair_of(context.schema)

    def begin(self, batch: Batch) -> None:
        if self.pred_codes and batch.p is not None:
            if not self.pair:
                problem = "one logit a row does not say which two classes it is for"
                raise InputError("not_binary", problem, OTHER_CLASSES)
            self.negative_code = self.context.classes.admit(self.pair[0])
            self.positive_code = self.context.classes.admit(self.pair[1])

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        logits = block.extra(1)
        mask.read_numbers(batch.p, logits, SCORE)
        whole = isinstance(batch.p.item(mask.start), int | np.integer | np.bool_)
        if whole and mask.passes(logits, 0.0, 1.0):
            problem = "y_pred holds labels, and from_logits=True says that it holds logits"
            remedy = "Leave from_logits= out for labels, or give the logits as floats"
            raise InputError("not_logits", problem, remedy)
        self._cut(logits.f64, block, mask.n)
        logits.own()

    def _cut(self, logits: native.F64, block: Block, n: int) -> None:
        if self.pred_sides:
            sides = block.column(PRED_POSITIVE).i64
            for i in range(n):
                sides[i] = logits[i] >= 0.0
        if self.pred_codes:
            codes = block.column(PRED_CODE).i64
            for i in range(n):
                codes[i] = self.positive_code if logits[i] >= 0.0 else self.negative_code

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if self.pred_codes:
            self._require_pair(batch, block.column(TRUE_CODE).i64, mask)

    def _require_pair(self, batch: Batch, codes: native.I64, mask: RowMask) -> None:
        for i in range(mask.n):
            other = codes[i] >= 0 and codes[i] != self.positive_code
            if other and codes[i] != self.negative_code and not mask.is_out(i):
                problem = f"one logit a row is for the classes {self.pair}"
                error = InputError("not_binary", problem, OTHER_CLASSES)
                row = mask.start + i
                raise error.at("y_true", row // mask.width, batch.y.item(row))

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if type(y_pred) is not float or y_pred != y_pred:
            return False
        if self.pred_sides:
            row.column(PRED_POSITIVE).i64[0] = y_pred >= 0.0
        if self.pred_codes:
            if not (scalars.is_plain(y_true) and y_true in self.pair):
                return False
            code = self.context.classes.find(self.pair[y_pred >= 0.0])
            row.column(PRED_CODE).i64[0] = code
            if code < 0:
                return False
        return self.find_truth(row, y_true)
