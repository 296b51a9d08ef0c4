"""Class scores that come as a `{label: score}` dict for each row."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import kernels
from streameval.intake.batch import Batch
from streameval.intake.mask import RowMask
from streameval.intake.score_fields import (
    CLASS_MATRIX,
    NO_COLUMN,
    NOT_FINITE,
    ScoreFields,
)
from streameval.intake.scores import CLASS_SCORES, FORM
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.errors import ADD_TO_LABELS, Flaw, InputError

NOT_A_DICT = Flaw("not_a_dict", "it must be a dict of scores, like the other rows")
UNNAMED = Flaw(
    "unlisted_label", "it has a score for a class that is not one of labels=", ADD_TO_LABELS
)


class ScoreDicts(ScoreFields):
    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if type(y_pred) is not dict or self.keeps_matrix or not self.find_truth(row, y_true):
            return False
        self.aim(row)
        if self.p_true is not None and self.context.facts.get(FORM) != CLASS_SCORES:
            return False
        truth = -1 if y_true is scalars.NOT_GIVEN else self.truth.i64[0]
        return self._read_dict(0, y_pred, truth, False) is None

    def _read_dict(self, row: int, scores: Any, truth: int, admit: bool) -> Flaw | None:
        """Fill one row from a dict, or say why it is invalid. `truth` is a code, a side or -1.

        Without `admit`, a label that is not yet committed gives NO_COLUMN.
        """
        k = len(scores)
        if k == 0:
            return NOT_FINITE
        # In the order of labels=, equal scores break their tie as the columns of an array would.
        if self.context.named:
            scores = self._in_order(scores)
            if len(scores) < k:
                return UNNAMED
        self.reserve(k, 1)
        if self.codes is None or self.codes.array.shape[0] < k:
            self.codes = Column(k)
        classes, sides, own = self.context.classes, self.context.sides, [-1]
        j = 0
        for label, score in scores.items():
            code = side = 0
            if self.binary:
                side = sides.admit(label) if admit else sides.find_plain(label)
            if classes is not None:
                code = classes.admit(label) if admit else classes.find_plain(label)
            if code < 0 or side < 0 or j == k:
                return NO_COLUMN
            self.codes.i64[j] = code
            self.values.f64[j] = score if type(score) is float else scalars.number(score)
            if (side if self.binary else code) == truth:
                own[0] = j
            j += 1  # noqa: SIM113 (enumerate would lose the compiled dict loop)
        self.reduce(self.values.f64, 1, k, own)
        flaw = self.flaw(self.stats.f64, 1, 1)
        if flaw is not None:
            return flaw
        if self.binary:
            self.take_side(row, self.stats.f64, 1, own[0], truth == 1, k)
        self.fill(row, 1, self.stats.f64, own)
        if self.pred_code is not None:
            best = int(self.stats.f64[kernels.BEST])
            self.pred_code.i64[row] = self.codes.i64[best]
        return None

    def _in_order(self, scores: dict[Any, Any]) -> dict[Any, Any]:
        return {label: scores[label] for label in self.context.schema.labels if label in scores}

    def _flaw_of(self, scores: dict[Any, Any]) -> Flaw | None:
        """Check a dict's scores without admitting its labels, which an invalid row must not add."""
        values = list(scores.values())
        self.reserve(len(values), 1)
        for j in range(len(values)):
            self.values.f64[j] = scalars.number(values[j])
        own = [-1]
        self.reduce(self.values.f64, 1, len(values), own)
        return self.flaw(self.stats.f64, 1, 1)

    def read_dicts(self, batch: Batch, block: Block, mask: RowMask) -> None:
        dicts = batch.p.items(mask.start, mask.n)
        for i in range(mask.n):
            if mask.is_out(i):
                continue
            flaw: Flaw | None = NOT_A_DICT
            if isinstance(dicts[i], dict):
                scores = dicts[i] = dict(dicts[i])
                truth = -1 if batch.y is None else self.truth.i64[i]
                flaw = self._read_dict(i, scores, truth, False)
                try:
                    if flaw is NO_COLUMN:
                        flaw = self._flaw_of(scores) or self._read_dict(i, scores, truth, True)
                except InputError as error:
                    raise error.at("y_pred", mask.start + i, scores) from None
            if flaw is not None:
                mask.reject(i, batch.p, flaw)
        if self.keeps_matrix:
            classes = self.context.classes
            matrix = np.full((mask.n, max(1, classes.size())), -np.inf if self.logits else 0.0)
            for i in range(mask.n):
                if not mask.is_out(i):
                    for label, score in dicts[i].items():
                        matrix[i, classes.admit(label)] = scalars.number(score)
            block.hold(CLASS_MATRIX, self.ranked(matrix))
