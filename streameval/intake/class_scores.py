"""Class scores: a true class, and a score for each class, from an array or a dict."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import intrinsics, kernels, native
from streameval.intake import score_rows, shapes
from streameval.intake.batch import Batch
from streameval.intake.labels import Classified
from streameval.intake.mask import RowMask
from streameval.intake.score_dicts import ScoreDicts
from streameval.intake.score_fields import (
    A_TOP,
    CLASS_MATRIX,
    NO_COLUMN,
)
from streameval.intake.score_rows import ScoreJob
from streameval.intake.scores import CLASS_SCORES, FORM, P_TRUE
from streameval.intake.source import Source
from streameval.kernels import class_scores as kernel
from streameval.kernels import sums
from streameval.rows import names as naming
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import MORE_CLASSES, InputError

SMALL_ITEMS = 4096  # up to this many scores, setting up a job would cost more than it saves
COPIED_ITEMS = 1 << 19  # how many scores to take at a time, if they cannot be read in place
# How many scores to take at a time when they are read in place. It is few enough for Ctrl-C to be
# noticed soon.
JOB_ITEMS = 1 << 24
MATRIX_ITEMS = 1 << 20


class ClassScores(ScoreDicts):
    """Lines up an array of scores with its classes, and reduces each row to its statistics."""

    TAKES = "class_scores"

    def __init__(self, context: Context) -> None:
        ScoreDicts.__init__(self, context)
        self.classes = 0  # how many columns the batch in hand has
        # The class of each column, if a data frame names them.
        self.column_labels: list[int] | None = None
        # The column of each class code, or None if every code is its own column.
        self.columns: Any = None
        self.positive = 0

    def line_up(self, batch: Batch) -> None:
        schema, axis = self.context.schema, batch.plan()
        self.classes = 0 if batch.reduced is None else batch.reduced.classes
        self.column_labels = None
        if axis is not None:
            self._put_classes_last(batch.p, axis)
        elif schema.flatten:
            batch.pair_by_name()
        # A late label that comes without its prediction is checked as for class scores, the form
        # that accepts the most labels.
        batch.wide = self.classes > 0 or batch.dicts or batch.p is None
        if batch.n and not (batch.wide or batch.blank or schema.flat):
            raise InputError(
                "needs_class_scores",
                "this metric needs a score for each class: y_pred must have one more axis than "
                "y_true, or be a {label: score} dict",
            )

    def _put_classes_last(self, p: Source, axis: int) -> None:
        shape = shapes.without_trailing_one(p.shape())
        self.classes = shape[axis]
        p.name_row()
        if p.names is not None and axis == len(shape) - 1:
            named = self.context.schema.labels
            order = naming.order_of(p.names, named or range(self.classes))
            p.reorder(order)
            numbered = {int}.issuperset(map(type, p.names)) and len(set(p.names)) == self.classes
            if numbered and order is None and named is None:
                self.column_labels = p.names
        if len(shape) == 1:
            p.reshape((1, self.classes))
        elif len(shape) != p.ndim:
            p.reshape(shape)
        if axis != len(shape) - 1:
            p.index = None
            p.rearrange(np.moveaxis, (axis, -1))

    def begin(self, batch: Batch) -> None:
        if batch.p is not None and P_TRUE in self.fields:
            batch.context.settle(FORM, CLASS_SCORES)
        if self.classes:
            self._name_columns(self.classes)

    def most_rows(self, batch: Batch) -> int:
        return (
            max(256, MATRIX_ITEMS // self.classes)
            if self.keeps_matrix and self.classes
            else batch.n
        )

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        defers = mask.defers
        # With two columns of scores, a third label is a mistake in the set-up. It is admitted at
        # once, and so raises, even if its row would be skipped.
        mask.defers &= not (self.binary and self.classes)
        Classified.read_truth(self, batch, block, mask)
        mask.defers = defers

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Check scores that come without a truth. With a truth, `derive` checks them instead."""
        if batch.y is None:
            self.derive(batch, block, mask)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self.aim(block)
        if batch.dicts:
            self.read_dicts(batch, block, mask)
        else:
            self._read_array(batch, block, mask)

    def shown(self, batch: Batch, source: Source, row: int) -> Any:
        if source is not batch.p or not self.classes:
            return source.item(row)
        if batch.reduced is not None:
            return batch.reduced.shown(row)
        return source.chunk(source.ndim - 1, row, 1)[0].tolist()

    def _name_columns(self, classes: int) -> None:
        """Admit the labels of an array's columns."""
        context, codebook = self.context, self.context.classes
        named = context.schema.labels
        self.columns = None
        if self.binary:
            if classes != 2:
                raise InputError(
                    "not_binary",
                    f"y_pred has scores for {classes} classes, and this metric is binary",
                    f"{MORE_CLASSES}. For one class against the rest, pass y_true == that class, "
                    "and its column of probabilities",
                )
            labels = named or self.column_labels or [0, 1]
            context.sides.admit_all(labels)
            self.positive = context.sides.look_up(labels[1])
        if codebook is None or named is not None:
            return
        if self.column_labels is None and codebook.staged_identity == codebook.size():
            codebook.count_to(classes)
        elif self.column_labels is not None or codebook.staged_identity < classes:
            codes = codebook.admit_all(self.column_labels or list(range(classes)))
            if codes is not None:
                self.codes = Column(classes)
                self.codes.array.view(np.int64)[:] = codes
                self.columns = np.full(codebook.size(), -1, np.int64)
                self.columns[codes] = np.arange(classes)

    def _code(self, column: int) -> int:
        return column if self.columns is None else self.codes.i64[column]

    def _column(self, code: int, classes: int) -> int:
        if self.binary:
            return self.positive if code == 1 else 1 - self.positive
        if self.columns is None:
            return code if code < classes else -1
        return native.i64(self.columns, 0)[code] if 0 <= code < self.columns.shape[0] else -1

    def _read_array(self, batch: Batch, block: Block, mask: RowMask) -> None:
        classes, start, n = self.classes, mask.start, mask.n
        own = block.extra(1)
        self._find_columns(batch, own, mask)
        best_alone = self.pred_code is not None and not (self.probabilities or self.ranks)
        if best_alone and batch.reduced is not None:
            self._read_best(batch, block, mask)
            return
        if self.keeps_matrix:
            block.hold(CLASS_MATRIX, np.zeros((n, self.context.classes.size())))
        step = max(1, (JOB_ITEMS if self._in_place(batch.p) else COPIED_ITEMS) // classes)
        if batch.reduced is not None:
            step = n
        first = 0
        while first < n:
            count = min(step, n - first)
            stats = self._reduce_rows(batch, block, start, first, count)
            numbers = native.f64(stats, 0)
            self._take_rows(batch, mask, first, count, numbers, own.i64)
            first += count
            native.check_signals()

    def _take_rows(
        self, batch: Batch, mask: RowMask, first: int, n: int, stats: native.F64, own: native.I64
    ) -> None:
        """Fill the fields of n rows from their statistics, and reject those that are invalid."""
        for i in range(0 if self.flaw(stats, n, n) is None else n):
            flaw = self.flaw(intrinsics.after(stats, i), n, 1)
            if flaw is not None:
                mask.reject(first + i, batch.p, flaw)
                for statistic in range(kernels.STATS):
                    stats[statistic * n + i] = 0.0
        for i in range(n if self.binary else 0):
            row = first + i
            self.take_side(
                row, intrinsics.after(stats, i), n, own[row], own[row] == self.positive, 2
            )
        self.fill(first, n, stats, intrinsics.after(own, first))
        if self.pred_code is not None:
            codes = intrinsics.after(self.pred_code.i64, first)
            kernel.best_columns(stats, n, codes)
            for i in range(0 if self.columns is None else n):
                codes[i] = self._code(codes[i])

    def _find_columns(self, batch: Batch, own: Column, mask: RowMask) -> None:
        """Write the column of each row's truth, and reject the rows that have none."""
        codes, out, classes = self.truth.i64, own.i64, self.classes
        direct = classes if self.columns is None and not self.binary else 0
        if sums.copy_codes(codes, out, mask.n, direct):
            return
        for i in range(mask.n):
            code = codes[i]
            if 0 <= code < direct:
                out[i] = code
            elif batch.y is None or mask.is_out(i):
                out[i] = 0
            else:
                out[i] = self._column(code, classes)
                if out[i] < 0:
                    mask.reject(i, batch.y, NO_COLUMN)
                    out[i] = 0

    def _read_best(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Read only the predicted class from scores that a GPU has reduced."""
        top: Source = batch.reduced.columns[kernels.TOP]
        best: Source = batch.reduced.columns[kernels.BEST]
        values, codes = block.extra(2), self.pred_code
        top.numbers(values, mask.start, mask.n, False)
        mask.check(values, batch.p, A_TOP)
        best.tokens(codes, mask.start, mask.n)
        if self.columns is not None:
            codes.keep(mask.n)
            for i in range(mask.n):
                codes.i64[i] = self._code(codes.i64[i])

    def _reduce_rows(
        self, batch: Batch, block: Block, start: int, first: int, count: int
    ) -> native.Array:
        classes, own = self.classes, block.extra(1)
        if batch.reduced is not None:
            return np.asarray(batch.reduced.rows(start + first, start + first + count))
        if self.keeps_matrix:
            codes = slice(classes) if self.columns is None else self.codes.array.view(np.int64)
            scores = self._rows(batch, start + first, count)
            block.wide[CLASS_MATRIX][first : first + count, codes] = self.ranked(scores)
        p, columns = batch.p, native.i64(own.array, first)
        # The precision of a softmax must not depend on the size of the batch.
        single = self.wanted & kernels.WITH_SOFTMAX and classes >= score_rows.SINGLE_FROM
        direct = self._in_place(p) and not p.bfloat
        if count * classes <= SMALL_ITEMS and (direct or not single):
            self.reserve(count * classes, count)
            self._reduce_few(p, (start + first) * classes, count, columns)
            return self.stats.array
        values, at = p.values, start + first
        if not self._in_place(p):
            values, at = self._rows(batch, at, count), 0
            narrow = p.is_real and values.itemsize <= 4
            values = np.require(values, np.float32 if narrow else np.float64, ["C", "A"])
        return ScoreJob().statistics(values, at, count, classes, columns, self.wanted)

    def _reduce_few(self, p: Source, at: int, rows: int, own: native.I64) -> None:
        """Put the statistics of a few rows in `self.stats`.

        Float32 scores are read in place, unless a softmax of few classes needs float64.
        """
        classes, wanted = self.classes, self.wanted
        widens = wanted & kernels.WITH_SOFTMAX and classes < score_rows.SINGLE_FROM
        if not widens and self._in_place(p) and native.holds_f32(p.values):
            singles, terms = native.f32(p.values, at), intrinsics.as_f32(self.terms.f64)
            kernel.reduce(singles, rows, classes, own, wanted, self.stats.f64, rows, terms)
        else:
            p.numbers(self.values, at, rows * classes, False)
            self.reduce(self.values.f64, rows, classes, own)
            self.values.own()

    def _in_place(self, p: Source) -> bool:
        if not p.is_real or p.missing is not None or self.keeps_matrix:
            return False
        if p.bfloat:
            return bool(p.values.flags.c_contiguous and p.values.flags.aligned)
        return native.holds_f32(p.values) or native.holds_f64(p.values)

    def _rows(self, batch: Batch, start: int, count: int) -> Any:
        """Rows of scores as a numeric array, with NaN for whatever is missing."""
        p, classes = batch.p, self.classes
        if (p.is_real or p.is_whole) and p.missing is None:
            return np.ascontiguousarray(p.chunk(p.ndim - 1, start, count))
        values = Column(count * classes)
        p.numbers(values, start * classes, count * classes, False)
        return values.array.reshape(count, classes)
