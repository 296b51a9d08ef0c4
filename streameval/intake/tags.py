"""Tags: a 0 or a 1 for each of k tags, and for each a predicted 0 or 1, or a score."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.intake import mask as masks
from streameval.intake import tables
from streameval.intake.batch import Batch
from streameval.intake.labels import IS_POSITIVE
from streameval.intake.mask import RowMask
from streameval.intake.scores import FORM, ONE_SCORE, Scores
from streameval.intake.source import Source, source_of
from streameval.intake.tables import BLOCK_CELLS, CELL_FIELDS, COLUMNS, TRUTHS, WIDTH, with_cells
from streameval.kernels import tags as kernel
from streameval.rows import scalars
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.errors import Flaw, InputError
from streameval.rows.fields import Field, declare
from streameval.rows.schema import MAX_CLASSES, Schema

PRED_TAGS = declare("pred_tags", 0.0, 1.0, codebook="classes", wide=True)
TAG_SCORES = declare("tag_scores", codebook="classes", wide=True)

# These score how well each row ranks its own tags, and are 0 where that is undefined. HAS_TAGS (for
# the precision) and HAS_BOTH_SIDES (for the others) are 1 where it is defined.
ROW_AUC, ROW_SEPARATION = declare("row_auc", 0.0, 2.0), declare("row_separation", 0.0, 1.0)
ROW_PRECISION = declare("row_average_precision", 0.0, 2.0)
HAS_TAGS, HAS_BOTH_SIDES = declare("has_tags", 0.0, 1.0), declare("has_both_sides", 0.0, 1.0)

INDICATORS = (
    "Give a 0 or a 1 for each tag. To make them from lists of names, fit one of scikit-learn's "
    "MultiLabelBinarizer on all the names"
)
NOT_TAGS = Flaw(
    "not_tags",
    "each tag must be 0 or 1",
    f"{INDICATORS}. Where single tags are unknown or are probabilities, use PerColumn(metric) "
    "without multilabel=, and give that metric ignore_label= or soft=True",
)
NOT_PREDICTED_TAGS = Flaw(
    "not_predicted_tags",
    "each predicted tag must be 0 or 1",
    "For probabilities give the label metric threshold=, and for logits from_logits=True",
)


def tags_schema(*fields: Field, probabilities: bool = False) -> Schema:
    schema = Schema((), Tags, frozenset(fields), probabilities=probabilities, multilabel=True)
    return with_cells(schema)


def _number(value: Any) -> float:
    """A tag as a float. No branch tells True from False, since it would often be mispredicted."""
    bits = -(value is True) & intrinsics.bits(1.0)
    return intrinsics.from_bits(bits) if type(value) is bool else scalars.plain_number(value)


def _copied(rows: native.Array, table: native.Array, n: int) -> bool:
    """Copy an array of booleans or whole numbers, if all are 0 or 1."""
    if native.holds_i64(rows):
        return kernel.copy_indicators(native.i64(rows, 0), n, native.f64(table, 0))
    one_byte = rows.itemsize == 1 and rows.flags.c_contiguous
    return one_byte and kernel.copy_indicators(intrinsics.u8(rows), n, native.f64(table, 0))


class Tags(Scores):
    """Reads two (rows, tags) tables. One axis alone, or a dict, is one row."""

    TAKES = "tags"

    def __init__(self, context: Context) -> None:
        Scores.__init__(self, context)
        fields = context.schema.fields
        self.indicators, self.scored = PRED_TAGS in fields, TAG_SCORES in fields
        self.sided, self.ranks_rows = IS_POSITIVE in fields, HAS_TAGS in fields
        self.tags = 0

    def line_up(self, batch: Batch) -> None:
        batch.wide = True
        if batch.y is not None:
            batch.y = _as_table(batch, batch.y)
        if batch.p is not None:
            batch.p = _as_table(batch, batch.p)
        given = [each for each in (batch.y, batch.p) if each is not None]
        shapes = [each.shape() for each in given]
        for each in given:
            if each.ndim == 1 and (1, each.size) in shapes:  # one row, with every value missing
                each.reshape((1, each.size))
        shapes = [each.shape() for each in given]
        # A column whose rows are all missing has one axis, as does one with no rows.
        shape = max(shapes, key=len)
        batch.n, batch.blank = shape[0], batch.p is not None and batch.p.ndim == 1
        fits = {shape, shape[:1]}.issuperset(shapes)
        self.tags = shape[1] if len(shape) == 2 else 0
        if not fits or len(shape) > 2 or (batch.n and len(shape) == 2 and self.tags < 2):
            raise InputError(
                "shape",
                "with multilabel=True, y_true and y_pred must both be (rows, tags), with at "
                f"least two tags, and they have shape {' and '.join(map(str, shapes))}",
                INDICATORS,
            )
        if self.tags > MAX_CLASSES:
            raise InputError("shape", f"there can be at most {MAX_CLASSES:,} tags")

    def begin(self, batch: Batch) -> None:
        if self.tags:
            tables.name_columns(batch, self.tags)
        if self.stated:
            batch.context.settle(FORM, ONE_SCORE)

    def most_rows(self, batch: Batch) -> int:
        return max(1, BLOCK_CELLS // max(1, self.tags))

    def read_truth(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if batch.y.ndim == 1:
            tables.reject_rows(np.zeros(mask.n, bool), batch.y, mask, NOT_TAGS)
            tables.hold_truths(block, np.zeros((mask.n, self.tags)))
        else:
            tables.hold_truths(block, self._indicators(batch.y, mask, NOT_TAGS))

    def _indicators(self, source: Source, mask: RowMask, flaw: Flaw) -> native.Array:
        if source.is_whole and source.missing is None and source.categories is None:
            table = np.empty((mask.n, self.tags))
            if _copied(source.chunk(1, mask.start, mask.n), table, mask.n * self.tags):
                return table
        table = tables.table_of(source, mask, self.tags)
        if not kernel.all_indicators(native.f64(table, 0), mask.n * self.tags):
            tables.reject_rows(np.isin(table, (0.0, 1.0)).all(1), source, mask, flaw)
        return table

    def read_prediction(self, batch: Batch, block: Block, mask: RowMask) -> None:
        if self.indicators:
            table = self._indicators(batch.p, mask, NOT_PREDICTED_TAGS)
            block.hold(PRED_TAGS, table)
        else:
            table = tables.table_of(batch.p, mask, self.tags)
        if self.scored:
            low, high = self.p_low, self.p_high
            if not masks.all_within(native.f64(table, 0), mask.n * self.tags, low, high):
                inside = (np.greater_equal(table, low) & np.less_equal(table, high)).all(1)
                tables.reject_rows(inside, batch.p, mask, self.p_range[2])
            block.hold(TAG_SCORES, table)

    def derive(self, batch: Batch, block: Block, mask: RowMask) -> None:
        self._derive(block, mask.n)

    def _derive(self, block: Block, n: int) -> None:
        if self.sided:
            block.hold(CELL_FIELDS[IS_POSITIVE], block.wide[TRUTHS])
        if self.stated:
            tables.hold_cells(self, block, block.wide[TAG_SCORES], block.wide[TRUTHS])
        if self.ranks_rows:
            self._rank_rows(block, block.wide[TRUTHS], block.wide[TAG_SCORES], n)

    def _rank_rows(self, block: Block, truths: native.Array, scores: native.Array, n: int) -> None:
        """Walk each row's tags from the highest score down, a run of equal scores at a time."""
        k, rising = truths.shape[1], np.ascontiguousarray(np.argsort(scores, 1), np.int64)
        y, x, order = native.f64(truths, 0), native.f64(scores, 0), native.i64(rising, 0)
        for row in range(n):
            at = row * k
            positives = 0.0
            for j in range(k):
                positives += y[at + j]
            pairs = positives * (k - positives)
            tp = fp = last_tp = last_fp = area = precision = gap = 0.0
            for step in range(k):
                place = at + k - 1 - step
                tag = at + order[place]
                tp, fp = tp + y[tag], fp + (1.0 - y[tag])
                if step == k - 1 or x[at + order[place - 1]] != x[tag]:
                    area += (fp - last_fp) * (tp + last_tp) / 2.0
                    precision += (tp - last_tp) * tp / (step + 1.0)
                    gap = max(gap, math.fabs(tp * (k - positives) - fp * positives))
                    last_tp, last_fp = tp, fp
            block.column(HAS_TAGS).f64[row] = 1.0 if positives > 0.0 else 0.0
            block.column(HAS_BOTH_SIDES).f64[row] = 1.0 if pairs > 0.0 else 0.0
            block.column(ROW_PRECISION).f64[row] = precision / max(positives, 1.0)
            block.column(ROW_AUC).f64[row] = area / max(pairs, 1.0)
            block.column(ROW_SEPARATION).f64[row] = gap / max(pairs, 1.0)

    def read_row(self, row: Block, y_true: Any, y_pred: Any) -> bool:
        context = self.context
        if context.facts is not self.agreeing:
            if WIDTH not in context.facts or not (context.named or COLUMNS in context.facts):
                return False
            self.agreeing, self.names = context.facts, list(context.classes.labels)
            k = len(self.names)
            self.row_truths, self.row_predictions = np.zeros((1, k)), np.zeros((1, k))
            row.hold(TRUTHS, self.row_truths)
            for field in context.schema.fields.intersection([PRED_TAGS, TAG_SCORES]):
                row.hold(field, self.row_predictions)
        k = len(self.names)
        y, p = native.f64(self.row_truths, 0), native.f64(self.row_predictions, 0)
        if type(y_true) is not type(y_pred):
            return False
        valid = self._copy_row(y_true, y, k) and self._copy_row(y_pred, p, k)
        if not (valid and kernel.all_indicators(y, k)):
            return False
        if self.indicators and not kernel.all_indicators(p, k):
            return False
        if self.scored and not masks.all_within(p, k, self.p_low, self.p_high):
            return False
        self._derive(row, 1)
        return True

    def _copy_row(self, given: Any, out: native.F64, k: int) -> bool:
        """Copy a list or a dict of the k tags, with NaN for whatever is not a plain number."""
        if type(given) is dict:
            return self._copy_dict(given, out, k)
        if type(given) is not list or len(given) != k:
            return False
        values: list[Any] = given
        for j in range(k):
            out[j] = _number(values[j])
        return True

    def _copy_dict(self, given: dict[Any, Any], out: native.F64, k: int) -> bool:
        """Copy a dict's k tags in code order. One that is in that order needs no lookups."""
        names, j = self.names, 0
        for name, value in given.items():
            if j == k:
                return False
            out[j] = _number(value) if name is names[j] else _number(given.get(names[j]))
            j += 1
        return j == k

    def shown(self, batch: Batch, source: Source, row: int) -> Any:
        return tables.shown(batch, source, row)


def _as_table(batch: Batch, source: Source) -> Source:
    """The source as (rows, tags), unless it has no rows or all of them are missing."""
    if source.ragged and len({len(row) for row in source.listed or () if np.ndim(row)}) > 1:
        raise InputError("shape", f"the rows of {source.name} differ in length", INDICATORS)
    batch.blank = False
    source = tables.unpacked(batch, source)
    if batch.blank:
        return source_of(source.name, [None] * source.size)
    source.name_row()
    if source.ndim == 0:
        source = source_of(source.name, [source.constant])
    if source.ndim == 1 and source.size:
        source.reshape((1, source.size))
    return source
