"""Scores: a binary truth, and one score, probability or logit for the positive class."""

from __future__ import annotations

import math
from typing import Any

from streameval import native
from streameval.intake import mask as masks
from streameval.intake.batch import Batch
from streameval.intake.labels import IS_POSITIVE, Classified
from streameval.intake.mask import RowMask
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.fields import P, declare
from streameval.rows.schema import PROBABILITY

P_TRUE = declare("p_true", high=1.0)  # the true class's probability; for logits, its logarithm
BRIER_TERM = declare("brier_term", 0.0, 3.0)  # the squared distance from the one-hot truth
CONFIDENCE = declare("confidence", 0.0, 1.0)  # a stated probability
HIT = declare("hit", 0, 1, whole=True)  # 1 if the event that CONFIDENCE was stated for came true

FORM = "one score a row and a score for each class"
"""The name of the fact that says which of these two forms of probabilities has come."""
ONE_SCORE, CLASS_SCORES = "one a row", "one a class"


class Scores(Classified):
    TAKES = "score"

    def __init__(self, context: Context) -> None:
        Classified.__init__(self, context)
        schema = context.schema
        self.logits, self.p_range = schema.from_logits, schema.p_range
        if schema.probabilities and not self.logits:
            self.p_range = self.p_range.within(PROBABILITY)
        self.p_low, self.p_high = self.p_range[0], self.p_range[1]
        self.stated, self.squares = P_TRUE in schema.fields, BRIER_TERM in schema.fields
        self.confidences = CONFIDENCE in schema.fields
        self.target: Block | None = None  # the block whose columns were last looked up
        # The `context.facts` that last passed the check of FORM, so that each row need not repeat
        # it.
        self.agreeing: Any = None

    def begin(self, batch: Batch) -> None:
        if self.stated and batch.p is not None:
            batch.context.settle(FORM, ONE_SCORE)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        mask.read_numbers(batch.p, block.column(P), self.p_range)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if self.stated:
            self._spell_out(block, mask.n)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if y_pred is scalars.NOT_GIVEN:
            return self.find_truth(row, y_true)
        p = y_pred if type(y_pred) is float else scalars.plain_number(y_pred)
        if not (self.p_low <= p <= self.p_high and self.find_truth(row, y_true)):
            return False
        if row is not self.target:
            self._aim(row)
        self.score.f64[0] = p
        return self._finish(row, 1)

    def read_arrays(self, block: Block, y_true: native.Array, y_pred: native.Array) -> bool:
        if type(self) is not Scores:
            return False
        scores, n = block.column(P), y_pred.shape[0]
        if not (
            scores.take_floats(y_pred) and masks.all_within(scores.f64, n, self.p_low, self.p_high)
        ):
            return False
        return self.copy_truth(block, y_true) and self._finish(block, n)

    def _finish(self, block: Block, n: int) -> bool:
        """Fill the probability fields for `read_row` and `read_arrays`.

        Returns False unless the fact FORM is already ONE_SCORE, since only a batch may record it.
        """
        if self.stated:
            if self.context.facts is not self.agreeing:
                if self.context.facts.get(FORM) != ONE_SCORE:
                    return False
                self.agreeing = self.context.facts
            if n == 1:  # given a constant, the compiler leaves the loops out
                self._spell_out(block, 1)
            else:
                self._spell_out(block, n)
        return True

    def _aim(self, block: Block) -> None:
        self.score, self.positive = block.column(P), block.column(IS_POSITIVE)
        if self.stated:
            self.p_true, self.brier_term = block.column(P_TRUE), block.column(BRIER_TERM)
        self.target = block

    def _spell_out(self, block: Block, n: int) -> None:
        """Fill `p_true`, and the Brier term and the confidence if wanted, from score and truth."""
        if block is not self.target:
            self._aim(block)
        column = self.p_true
        score, positive, p_true = self.score.f64, self.positive.i64, column.f64
        logits = self.logits
        # Until the last step, `p_true` holds the clipped probability, or the odds of the less
        # likely side.
        if logits:
            for i in range(n):
                p_true[i] = -math.fabs(score[i])
            column.exp(n)
        else:
            for i in range(n):
                p_true[i] = min(max(score[i], 0.0), 1.0)
        if self.squares:
            terms = self.brier_term.f64
            for i in range(n):
                if logits:
                    wrong = (score[i] >= 0.0) != (positive[i] == 1)
                    miss = (1.0 if wrong else p_true[i]) / (1.0 + p_true[i])
                else:
                    miss = p_true[i] - positive[i]
                terms[i] = 2.0 * miss * miss
        if self.confidences:
            confidence, hit = block.column(CONFIDENCE).f64, block.column(HIT).i64
            for i in range(n):
                stated = p_true[i]
                if logits:
                    stated = (1.0 if score[i] >= 0.0 else stated) / (1.0 + stated)
                confidence[i], hit[i] = stated, positive[i]
        if logits:
            column.log1p(n)
            for i in range(n):
                p_true[i] = min(score[i] * (2 * positive[i] - 1), 0.0) - p_true[i]
        else:
            for i in range(n):
                p_true[i] = math.fabs(1 - positive[i] - p_true[i])
