"""Soft targets: a truth that is the probability of the positive class, or one for each class."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import shapes, tables
from streameval.intake.batch import Batch
from streameval.intake.class_scores import ClassScores
from streameval.intake.kind import Kind
from streameval.intake.labels import IS_POSITIVE, TRUE_CODE
from streameval.intake.logits import pair_of
from streameval.intake.mask import RowMask
from streameval.intake.score_fields import CLASS_MATRIX, RANK_OF_TRUTH, SUM_ROUNDING
from streameval.intake.scores import (
    BRIER_TERM,
    CLASS_SCORES,
    CONFIDENCE,
    FORM,
    HIT,
    ONE_SCORE,
    P_TRUE,
    Scores,
)
from streameval.intake.source import Source
from streameval.intake.tables import BLOCK_CELLS, CELL_FIELDS
from streameval.kernels import elementary, sums
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.errors import SKIP_HINT, Flaw, InputError
from streameval.rows.fields import P, declare
from streameval.rows.schema import MAX_CLASSES, PROBABILITY, ROUNDING

TRUE_ENTROPY = declare("true_entropy", 0.0, 20.0)

A_SHARE = PROBABILITY._replace(
    flaw=Flaw(
        "not_a_soft_target",
        "with soft=True it must be a probability in [0, 1]",
        f"Take the sigmoid of a teacher's logit. {SKIP_HINT}",
    )
)
NOT_SHARES = Flaw(
    "not_a_soft_target",
    "with soft=True a row of class probabilities must lie in [0, 1] and sum to 1",
    "Take the softmax of a teacher's logits. If each column is a tag with a probability of its "
    "own, use PerColumn(metric)",
)


class Soft(Kind):
    """Reads the truth itself, and leaves the prediction to `hard`, the metric's ordinary kind."""

    def __init__(self, context: Context, hard: Any) -> None:
        self.context, self.fields = context, context.schema.fields
        self.hard: Kind = hard

    def hold_truths(self, block: Block, truths: native.Array) -> None:
        tables.hold_truths(block, truths)
        if TRUE_ENTROPY in self.fields:
            logs, k = np.maximum(truths, 1e-300), truths.shape[1]
            elementary.log(native.f64(logs, 0), truths.shape[0] * k)
            entropy = block.column(TRUE_ENTROPY).f64
            for row in range(truths.shape[0]):
                x, log = native.f64(truths, row * k), native.f64(logs, row * k)
                entropy[row] = math.fabs(sums.dot(x, log, k))


class SoftSides(Soft):
    """One probability a row, which is held as two columns: the negative class and the positive."""

    def line_up(self, batch: Batch) -> None:
        self.hard.line_up(batch)

    def begin(self, batch: Batch) -> None:
        context = batch.context
        context.settle(FORM, ONE_SCORE)
        pair = pair_of(context.schema)
        if not pair and (TRUE_CODE in self.fields or context.named):
            problem = "one probability a row does not say which two classes it is for"
            remedy = "Name both with labels=, and the positive one with pos_label="
            raise InputError("not_binary", problem, remedy)
        codes = context.classes.admit_all(pair or [0, 1])
        # The two codes index a row of two columns, so they must be 0 and 1.
        if codes is not None and codes.max() > 1:
            raise InputError("not_binary", "the rows so far were of other classes than these two")
        self.positive = 1 if codes is None else int(codes[1])
        self.hard.begin(batch)

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        column, truths = block.extra(1), np.empty((mask.n, 2))
        mask.read_numbers(batch.y, column, A_SHARE)
        out = native.f64(truths, 0)
        for i in range(mask.n):
            share = min(column.f64[i], 1.0) if column.f64[i] > 0.0 else 0.0
            out[2 * i + self.positive], out[2 * i + 1 - self.positive] = share, 1.0 - share
        column.own()
        self.hold_truths(block, truths)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.hard.read_prediction(batch, block, mask)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        sides = np.zeros((mask.n, 2))
        sides[:, self.positive] = 1.0
        if IS_POSITIVE in self.fields:
            block.hold(CELL_FIELDS[IS_POSITIVE], sides)
        if P_TRUE in self.fields and isinstance(self.hard, Scores):
            scores = np.empty((mask.n, 2))
            out = native.f64(scores, 0)
            for i in range(mask.n):
                score = 0.0 if mask.is_out(i) else block.column(P).f64[i]
                out[2 * i] = out[2 * i + 1] = score
            tables.hold_cells(self.hard, block, scores, sides)


class SoftClasses(Soft):
    """A probability for each class, beside a score for each, in two arrays of one shape."""

    def __init__(self, context: Context, hard: Any) -> None:
        Soft.__init__(self, context, hard)
        self.scores: ClassScores = hard
        self.slack = SUM_ROUNDING

    def line_up(self, batch: Batch) -> None:
        schema = self.context.schema
        self.classes = 0
        if batch.y is not None:
            batch.y = tables.unpacked(batch, batch.y)
        if batch.p is not None:
            batch.p = tables.unpacked(batch, batch.p)
        given = [each for each in (batch.y, batch.p) if each is not None]
        lead: Source = given[0]
        shape = shapes.without_trailing_one(lead.shape())
        # An argument with one axis is a column of binary rows. It is one row of classes instead if
        # it is a dict, if the task is known to be multiclass, or if the metric needs class scores.
        many = len(schema.labels or ()) > 2 or batch.context.facts.get(FORM) == CLASS_SCORES
        one_row = len(given) == 2 and lead.size > 1 and (lead.from_dicts or many or not schema.flat)
        if schema.flatten and schema.flat and schema.class_axis is None:
            Kind.line_up(self, batch)
        elif len(shape) < 2 and not one_row and (schema.flat or not lead.size):
            if batch.p is not None and len(shapes.without_trailing_one(batch.p.shape())) > 1:
                self._refuse(batch)
            Kind.line_up(self, batch)
        else:
            self._line_up_classes(batch, given, shape)

    def _line_up_classes(self, batch: Batch, given: list[Any], shape: tuple[int, ...]) -> None:
        lead: Source = given[0]
        if len(given) == 2 and batch.p.shape() != lead.shape():
            self._refuse(batch)
        axis = -1 if len(shape) < 2 else self.context.schema.class_axis
        if (
            not shape
            or (axis is None and len(shape) > 2)
            or not -len(shape) <= (axis or 0) < len(shape)
        ):
            self._refuse(batch)
        for source in given:
            self._put_classes_last(source, -1 if axis is None else axis)
        shape = lead.shape()
        self.classes, batch.rows = shape[len(shape) - 1], shape[: len(shape) - 1]
        if not 2 <= self.classes <= MAX_CLASSES:
            self._refuse(batch)
        batch.n, batch.wide, batch.blank = lead.size // self.classes, True, False

    def _put_classes_last(self, source: Source, axis: int) -> None:
        source.name_row()
        if source.ndim == 1:
            source.reshape((1, source.size))
        elif (axis + source.ndim) % source.ndim != source.ndim - 1:
            source.index = source.names = None
            source.rearrange(np.moveaxis, (axis, -1))

    def _refuse(self, batch: Batch) -> None:
        given = [str(each.shape()) for each in (batch.y, batch.p) if each is not None]
        raise InputError(
            "shape",
            "with soft=True, y_true and y_pred must both have one value a row, or both one for "
            f"each class, and they have shape {' and '.join(given)}",
            "Make hard labels one-hot. For more than two axes, name the classes' with class_axis=",
        )

    def begin(self, batch: Batch) -> None:
        batch.context.settle(FORM, CLASS_SCORES)
        tables.name_columns(batch, self.classes)
        hard, names = self.scores, self.context.classes.labels + self.context.classes.staged
        hard.classes, hard.column_labels, hard.columns = self.classes, names, None
        # With late labels, a prediction may come before any truth has named the classes. It is then
        # only checked, and its scores are not kept.
        hard.keeps_matrix = len(names) > 0 and CLASS_MATRIX in self.fields
        if names:
            hard.begin(batch)

    def most_rows(self, batch: Batch) -> int:
        return max(1, BLOCK_CELLS // self.classes)

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        given, k = tables.table_of(batch.y, mask, self.classes), self.classes
        truths, low, high = np.empty((mask.n, k)), -ROUNDING, 1.0 + ROUNDING
        for row in range(mask.n):
            x, out = native.f64(given, row * k), native.f64(truths, row * k)
            for j in range(k):
                out[j] = min(x[j], 1.0) if x[j] > 0.0 else 0.0
            total = sums.total(out, k)
            if not (sums.all_within(x, k, low, high) and math.fabs(total - 1.0) <= self.slack):
                mask.reject(row, batch.y, NOT_SHARES)
            for j in range(0 if total == 1.0 else k):
                out[j] /= max(total, 0.5)
        self.hold_truths(block, truths)

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        none: Any = None
        truth = batch.y
        batch.y = none  # without a truth, the ordinary kind fills what depends on the scores alone
        self.hard.read_prediction(batch, block, mask)
        batch.y = truth

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Give each cell the values that its row would have if that class were the true one."""
        hard = self.scores
        scores: Any = tables.table_of(batch.p, mask, self.classes)
        cells, columns = {}, np.arange(self.classes)
        if IS_POSITIVE in self.fields:
            cells[IS_POSITIVE] = columns == hard.positive
        if RANK_OF_TRUTH in self.fields:
            cells[RANK_OF_TRUTH] = self.classes - 1 - scores.argsort(1, kind="stable").argsort(1)
        if P_TRUE in self.fields:
            with np.errstate(all="ignore"):
                if hard.logits:
                    shifted = scores - scores.max(1, keepdims=True)
                    cells[P_TRUE] = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
                else:
                    cells[P_TRUE] = np.clip(scores, 0.0, 1.0)
                if BRIER_TERM in self.fields:
                    stated = np.exp(cells[P_TRUE]) if hard.logits else cells[P_TRUE]
                    squares = (stated * stated).sum(1, keepdims=True)
                    cells[BRIER_TERM] = np.maximum(squares - 2.0 * stated + 1.0, 0.0)
        if CONFIDENCE in self.fields:
            cells[CONFIDENCE] = block.column(CONFIDENCE).array[: mask.n, None]
            cells[HIT] = columns == scores.argmax(1)[:, None]
        for field, values in cells.items():
            block.hold(CELL_FIELDS[field], np.broadcast_to(values, scores.shape).astype(float, "C"))

    def shown(self, batch: Batch, source: Source, row: int) -> Any:
        return tables.shown(batch, source, row)
