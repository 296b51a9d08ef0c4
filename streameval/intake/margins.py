"""Margins: the raw decision values of a model such as an SVM, one a row or one for each class."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval.intake import tables
from streameval.intake.batch import Batch
from streameval.intake.class_scores import ClassScores
from streameval.intake.labels import IS_POSITIVE
from streameval.intake.mask import RowMask
from streameval.intake.scores import Scores
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.errors import Flaw
from streameval.rows.fields import P, declare
from streameval.rows.schema import LARGEST, REGRESSION

# How far the true class falls short of leading the others by 1.
HINGE = declare("hinge", 0.0, 4.0 * LARGEST)
NO_LEAD = Flaw("no_margin", "it needs a finite value for the true class and for another")


class Margins(Scores):
    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self._hinges(block, mask.n)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if not Scores.read_row(self, row, y_true, y_pred):
            return False
        if y_true is not scalars.NOT_GIVEN and y_pred is not scalars.NOT_GIVEN:
            self._hinges(row, 1)
        return True

    def _hinges(self, block: Block, n: int) -> None:
        score, side = block.column(P).f64, block.column(IS_POSITIVE).i64
        hinge = block.column(HINGE).f64
        for i in range(n):
            hinge[i] = max(0.0, 1.0 - score[i] * (2 * side[i] - 1))


class ClassMargins(ClassScores):
    """Crammer and Singer's margin: the true class's value less the highest of the others.

    It stands in for `ClassScores` wherever the schema has the field `HINGE`.
    """

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        ClassScores.derive(self, batch, block, mask)
        if batch.dicts:
            self._of_dicts(batch, block, mask)
        else:
            self._of_array(batch, block, mask)

    def _of_dicts(self, batch: Batch, block: Block, mask: RowMask) -> None:
        for i in range(0 if batch.y is None else mask.n):
            if not mask.is_out(i):
                row = batch.p.item(mask.start + i)
                values = {scalars.label(name): scalars.number(row[name]) for name in row}
                mine = values.pop(scalars.label(batch.y.item(mask.start + i)), np.nan)
                lead = mine - max(values.values(), default=np.nan)
                if not abs(lead) <= LARGEST:
                    mask.reject(i, batch.p, NO_LEAD)
                block.column(HINGE).f64[i] = max(0.0, 1.0 - lead)

    def _of_array(self, batch: Batch, block: Block, mask: RowMask) -> None:
        values: Any = np.array(tables.table_of(batch.p, mask, self.classes))
        valid = (np.abs(values) <= LARGEST).all(1)
        tables.reject_rows(valid, batch.p, mask, REGRESSION.flaw)
        values[~valid] = 0.0
        # `_find_columns` has left the column of each row's truth here.
        rows, own = np.arange(mask.n), block.extra(1).array[: mask.n].view(np.int64)
        mine, values[rows, own] = values[rows, own], -np.inf
        block.column(HINGE).array[: mask.n] = np.maximum(1.0 - (mine - values.max(1)), 0.0)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        return False
