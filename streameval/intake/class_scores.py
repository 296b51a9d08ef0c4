"""Class scores: a true class, and a score for each class, from an array or a dict."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import intrinsics, kernels, native
from streameval.intake import reduction, score_rows, shapes
from streameval.intake.batch import Batch
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, PRED_POSITIVE, TRUE_CODE, Classified
from streameval.intake.mask import RowMask
from streameval.intake.score_rows import ScoreJob
from streameval.intake.scores import BRIER_TERM, CLASS_SCORES, CONFIDENCE, FORM, HIT, P_TRUE
from streameval.intake.source import Source
from streameval.kernels import class_scores as kernel
from streameval.kernels import sums
from streameval.rows import names as naming
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import P, declare
from streameval.rows.schema import LOGITS_HINT, ROUNDING, Range

RANK_OF_TRUTH = declare("rank", 0.0)  # how many classes outscore the true one
CLASS_MATRIX = declare("class_scores", 0.0, codebook="classes", wide=True)  # see `_ranked`

SMALL_ITEMS = 4096  # up to this many scores, setting up a job would cost more than it saves
COPIED_ITEMS = 1 << 19  # how many scores to take at a time, if they cannot be read in place
JOB_ITEMS = 1 << 24  # and if they can, which is few enough for Ctrl-C to be noticed soon
SUM_ROUNDING = 0.050001  # what rounding ten probabilities to two decimals can move their sum by
MATRIX_ITEMS = 1 << 20
INF = float("inf")

NOT_FINITE = Flaw("not_finite", "class scores must be numbers, not NaN or +inf, and not all -inf")
A_TOP = Range(math.nextafter(-INF, 0.0), math.nextafter(INF, 0.0), NOT_FINITE)
NOT_PROBABILITIES = Flaw(
    "not_a_probability", "class probabilities must lie in [0, 1] and sum to 1", LOGITS_HINT
)
NOT_A_DICT = Flaw("not_a_dict", "it must be a dict of scores, like the other rows")
UNNAMED = Flaw("unlisted_label", "it has a score for a class that is not one of labels=")
NO_COLUMN = Flaw(
    "no_column",
    "y_pred has no column for this class",
    "Columns are the classes 0, 1, 2... unless labels= names them, and ignore_label= masks padding",
)


class ClassScores(Classified):
    """Reduces each row of scores to its statistics, then reads every field off those."""

    TAKES = "class_scores"

    def __init__(self, context: Context) -> None:
        Classified.__init__(self, context)
        schema = context.schema
        self.binary = self.true_sides = schema.binary
        self.true_codes |= not self.binary
        self.probabilities, squares, self.ranks, self.logits = reduction.Wanted.by(schema)
        self.sums_to_one = not self.logits and (
            self.probabilities or (self.binary and P in schema.fields)
        )
        self.wanted = (
            kernels.WITH_SUM * self.sums_to_one
            + kernels.WITH_SOFTMAX * (self.probabilities and self.logits)
            + kernels.WITH_SQUARES * squares
            + kernels.WITH_RANK * self.ranks
            + kernels.WITH_OWN * (self.probabilities or self.ranks or self.binary)
            + kernels.OF_LOGITS * self.logits
        )
        self.keeps_matrix = CLASS_MATRIX in schema.fields
        self.fields = schema.fields
        self.slack = ROUNDING
        self.classes = 0  # how many columns the batch in hand has
        self.column_labels: list[int] | None = None  # and their classes, if a data frame names them
        none: Any = None
        self.values: Column = none
        self.terms: Column = none
        self.stats: Column = none
        self.codes: Column = none  # the class code of each column
        self.columns: Any = None  # the column of each class code, unless they are the same
        self.target: Block = none
        self.positive = 0

    def line_up(self, batch: Batch) -> None:
        schema, axis = self.context.schema, batch.plan()
        self.classes = 0 if batch.reduced is None else batch.reduced.classes
        self.column_labels = None
        if axis is not None:
            self._put_classes_last(batch.p, axis)
        elif schema.flatten:
            batch.pair_by_name()
        # A label alone is checked as leniently as any form of prediction would allow.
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
        # A third label beside two columns is a mistake of set-up, which is never skipped.
        mask.defers &= not (self.binary and self.classes)
        Classified.read_truth(self, batch, block, mask)
        mask.defers = defers

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        """Beside a truth, `derive` checks the scores in the one pass that it makes over them."""
        if batch.y is None:
            self.derive(batch, block, mask)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self._aim(block)
        if batch.dicts:
            self._read_dicts(batch, block, mask)
        else:
            self._read_array(batch, block, mask)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        if type(y_pred) is not dict or self.keeps_matrix or not self.find_truth(row, y_true):
            return False
        self._aim(row)
        if self.p_true is not None and self.context.facts.get(FORM) != CLASS_SCORES:
            return False
        truth = -1 if y_true is scalars.NOT_GIVEN else self.truth.i64[0]
        return self._read_dict(0, y_pred, truth, False) is None

    def shown(self, batch: Batch, source: Source, row: int) -> Any:
        if source is not batch.p or not self.classes:
            return source.item(row)
        if batch.reduced is not None:
            return batch.reduced.shown(row)
        return source.chunk(source.ndim - 1, row, 1)[0].tolist()

    def _aim(self, block: Block) -> None:
        """Find the block's columns, with None for each field that the schema does not have."""
        if block is self.target:
            return
        get: Any = {field: block.column(field) for field in block.layout.fields}.get
        self.truth = block.column(IS_POSITIVE if self.binary else TRUE_CODE)
        self.score: Column = get(P)
        self.pred_code: Column = get(PRED_CODE)
        self.pred_positive: Column = get(PRED_POSITIVE)
        self.p_true: Column = get(P_TRUE)
        self.brier_term: Column = get(BRIER_TERM)
        self.confidence: Column = get(CONFIDENCE)
        self.hit: Column = get(HIT)
        self.rank: Column = get(RANK_OF_TRUTH)
        self.target = block

    def _reserve(self, items: int, rows: int) -> None:
        if self.terms is None or self.terms.array.shape[0] < items:
            self.terms, self.values = Column(items), Column(items)
        if self.stats is None or self.stats.array.shape[0] < rows * kernels.STATS:
            self.stats = Column(rows * kernels.STATS)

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
                    'Use average="macro", or pass the one column that is the positive class',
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
            if best_alone and not self.binary:
                self._take_best(batch, mask, first, count, numbers)
            else:
                self._take_rows(batch, mask, first, count, numbers, own.i64)
            first += count
            native.check_signals()

    def _take_best(
        self, batch: Batch, mask: RowMask, first: int, count: int, stats: native.F64
    ) -> None:
        best, top = (
            intrinsics.after(stats, kernels.BEST * count),
            intrinsics.after(stats, kernels.TOP * count),
        )
        codes, direct = self.pred_code.i64, self.columns is None
        for i in range(count):
            column = intrinsics.truncate(best[i])
            codes[first + i] = column if direct else self._code(column)
        if not sums.total_size(top, top, count) < INF:
            for i in range(count):
                if not -INF < top[i] < INF:
                    mask.reject(first + i, batch.p, NOT_FINITE)

    def _take_rows(
        self,
        batch: Batch,
        mask: RowMask,
        first: int,
        count: int,
        stats: native.F64,
        own: native.I64,
    ) -> None:
        for i in range(count):
            row, numbers = first + i, intrinsics.after(stats, i)
            flaw = self._finish(row, numbers, count, own[row])
            if self.binary:
                self._take_side(row, numbers, count, own[row], own[row] == self.positive, 2)
            if flaw is not None:
                mask.reject(row, batch.p, flaw)
            elif self.pred_code is not None:
                self.pred_code.i64[row] = self._code(int(numbers[kernels.BEST * count]))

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
        """Where only the predicted class counts, reduced scores are read a column at a time."""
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
            block.wide[CLASS_MATRIX][first : first + count, codes] = self._ranked(scores)
        p, columns = batch.p, native.i64(own.array, first)
        # Wide rows always go through a job, so that a batch's size does not change their precision.
        if count * classes <= SMALL_ITEMS and classes < score_rows.SINGLE_FROM:
            self._reserve(count * classes, count)
            p.numbers(self.values, (start + first) * classes, count * classes, False)
            self._reduce(self.values.f64, count, classes, columns)
            self.values.own()
            return self.stats.array
        values, at = p.values, start + first
        if not self._in_place(p):
            values, at = self._rows(batch, at, count), 0
            single = p.is_real and values.itemsize <= 4
            values = np.require(values, np.float32 if single else np.float64, ["C", "A"])
        return ScoreJob().statistics(values, at, count, classes, columns, self.wanted)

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

    def _reduce(self, x: native.F64, rows: int, classes: int, own: native.I64) -> None:
        """Put the statistics of a few rows in `self.stats`."""
        kernel.reduce(x, rows, classes, own, self.wanted, self.stats.f64, rows, self.terms.f64)

    def _take_side(
        self, row: int, stats: native.F64, stride: int, own: int, positive: bool, k: int
    ) -> None:
        """Fill the fields of a binary task, from a row of k scores."""
        mine, right = stats[kernels.OWN * stride], stats[kernels.BEST * stride] == own
        other = stats[kernels.LOW * stride] if right else stats[kernels.TOP * stride]
        if right and k == 1:
            other = -INF if self.logits else 0.0
        if self.score is not None and self.logits:
            self.score.f64[row] = mine - other if positive else other - mine
        elif self.score is not None:
            self.score.f64[row] = mine if positive else other
        if self.pred_positive is not None:
            self.pred_positive.i64[row] = right == positive

    def _finish(self, row: int, stats: native.F64, stride: int, own: int) -> Flaw | None:
        """Fill one row's fields from its statistics, or say why it is invalid."""
        top, mine = stats[kernels.TOP * stride], stats[kernels.OWN * stride]
        total = stats[kernels.TOTAL * stride]
        if not -INF < top < INF:
            return NOT_FINITE
        if self.sums_to_one:
            inside = stats[kernels.LOW * stride] >= -self.slack and top <= 1.0 + self.slack
            if not (inside and math.fabs(total - 1.0) <= SUM_ROUNDING):
                return NOT_PROBABILITIES
        if self.rank is not None:
            self.rank.f64[row] = stats[kernels.RANK * stride]
        if self.p_true is None:
            return None
        squares = 0.0 if self.brier_term is None else stats[kernels.SQUARES * stride]
        if self.logits:
            mine = mine - top - math.log1p(total)
            top = 1.0 / (1.0 + total)
            squares = (1.0 + squares) * top * top
        self.p_true.f64[row] = mine if self.logits else min(max(mine, 0.0), 1.0)
        if self.brier_term is not None:
            p_true = math.exp(mine) if self.logits else mine
            self.brier_term.f64[row] = max(0.0, squares - 2.0 * p_true + 1.0)
        if self.confidence is not None:
            self.confidence.f64[row], self.hit.i64[row] = (
                min(top, 1.0),
                stats[kernels.BEST * stride] == own,
            )
        return None

    def _ranked(self, scores: Any) -> Any:
        """What ranks a class against the rest: its probability, or for logits its odds.

        Odds order rows as the softmax does, but do not round to 1 when the model is sure.
        """
        if not self.logits:
            return np.clip(scores, 0.0, 1.0)
        with np.errstate(all="ignore"):
            rows, best = np.arange(len(scores)), scores.argmax(1)
            terms = np.exp(scores - scores[rows, best, None].astype(np.float64))
            terms[rows, best] = 0.0
            # Added in one fixed order, so that rows tie whatever their layout or class order.
            rest = np.sort(terms, 1).cumsum(1)[:, terms.shape[1] - 1]
            terms /= (1.0 + rest)[:, None] - terms
            terms[rows, best] = 1.0 / rest
        return terms

    def _read_dict(self, row: int, scores: Any, truth: int, admit: bool) -> Flaw | None:
        """Fill one row from a dict, or say why it is invalid. `truth` is a code, a side or -1.

        Without `admit`, a label that is not yet committed gives NO_COLUMN.
        """
        k = len(scores)
        if k == 0:
            return NOT_FINITE
        if self.context.named:  # ties then fall as they would between columns
            named = self.context.schema.labels
            scores = {label: scores[label] for label in named if label in scores}
            if len(scores) < k:
                return UNNAMED
        self._reserve(k, 1)
        if self.codes is None or self.codes.array.shape[0] < k:
            self.codes = Column(k)
        classes, sides, own = self.context.classes, self.context.sides, [-1]
        j = 0
        for label, score in scores.items():
            code = side = 0
            if self.binary:
                side = sides.admit(label) if admit else sides.find(label)
            if classes is not None:
                code = classes.admit(label) if admit else classes.find(label)
            if code < 0 or side < 0 or j == k:
                return NO_COLUMN
            self.codes.i64[j], self.values.f64[j] = code, scalars.number(score)
            if (side if self.binary else code) == truth:
                own[0] = j
            j += 1  # noqa: SIM113 (enumerate would lose the compiled dict loop)
        self._reduce(self.values.f64, 1, k, own)
        flaw = self._finish(row, self.stats.f64, 1, own[0])
        if self.binary:
            self._take_side(row, self.stats.f64, 1, own[0], truth == 1, k)
        if flaw is None and self.pred_code is not None:
            best = int(self.stats.f64[kernels.BEST])
            self.pred_code.i64[row] = self.codes.i64[best]
        return flaw

    def _flaw_of(self, row: int, scores: dict[Any, Any]) -> Flaw | None:
        """Check a dict's scores alone, since an invalid row must not bring in its labels."""
        values = list(scores.values())
        self._reserve(len(values), 1)
        for j in range(len(values)):
            self.values.f64[j] = scalars.number(values[j])
        own = [-1]
        self._reduce(self.values.f64, 1, len(values), own)
        return self._finish(row, self.stats.f64, 1, -1)

    def _read_dicts(self, batch: Batch, block: Block, mask: RowMask) -> None:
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
                        flaw = self._flaw_of(i, scores) or self._read_dict(i, scores, truth, True)
                except InputError as error:
                    raise error.at("y_pred", mask.start + i, scores) from None
            if flaw is not None:
                mask.reject(i, batch.p, flaw)
        if self.keeps_matrix:
            classes = self.context.classes
            matrix = np.full((mask.n, max(1, classes.size())), -INF if self.logits else 0.0)
            for i in range(mask.n):
                if not mask.is_out(i):
                    for label, score in dicts[i].items():
                        matrix[i, classes.admit(label)] = scalars.number(score)
            block.hold(CLASS_MATRIX, self._ranked(matrix))
