"""Class scores, from arrays or dicts, turned into the columns of a block."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.intake import reduction
from streameval.intake.batch import Batch
from streameval.intake.mask import RowMask
from streameval.intake.source import Source
from streameval.rows import context as contexts
from streameval.rows import scalars
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import InvalidRow, Refused
from streameval.rows.schema import FINITE

BEST, TOP, LOW, OWN, TOTAL, SQUARES, RANK, STATS = range(reduction.STATS + 1)
NARROW = 48  # up to this many classes, one loop beats NumPy's reductions along short rows
NARROW_ITEMS = 4096
WIDE_ITEMS = 131072
REDUCED_ROWS = 4096
ROUNDING = 2.0**-7  # twice what rounding each probability to bfloat16 can move their sum
INF = float("inf")

NOT_FINITE = "class scores must be numbers, not NaN or +inf, and not all -inf"
A_TOP = FINITE._replace(text=NOT_FINITE)
NOT_PROBABILITIES = (
    "class probabilities must lie in [0, 1] and sum to 1 (logits need from_logits=True)"
)
UNNAMED = "it has a score for a class that is not one of labels="
NO_COLUMN = (
    "y_pred has no column for this class. Columns are the classes 0, 1, 2... unless labels= names "
    "them, and ignore_label= masks padding"
)


class ScoreReader:
    """Reduces each row of scores to its statistics, then reads every column off those.

    A row's `truth` is its class code, or for a binary task its side.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.wanted = reduction.Wanted.by(context.schema)
        self.probabilities, self.squares, self.ranks, self.logits = self.wanted
        self.binary = context.schema.binary
        self.keeps_matrix = "matrix" in context.schema.needs
        self.values = self.terms = Column(0)
        self.stats = Column(STATS)
        self.codes = Column(0)  # the class code of each column
        self.columns: Any = None  # the column of each class code, unless they are the same
        self.positive = 0

    def _reserve(self, items: int, rows: int) -> None:
        if self.terms.array.shape[0] < items:
            self.terms, self.values = Column(items), Column(items)
        if self.stats.array.shape[0] < rows * STATS:
            self.stats = Column(rows * STATS)

    def name_columns(self, classes: int) -> None:
        """Admit the labels of an array's columns."""
        context, table = self.context, self.context.classes
        named = context.schema.labels
        self.columns = None
        if self.binary:
            if classes != 2:
                raise ValueError(
                    f"y_pred has scores for {classes} classes, and this metric is binary. "
                    'Use average="macro", or pass the one column that is the positive class'
                )
            labels = named or [0, 1]
            contexts.admit_all(context.sides, labels)
            self.positive = context.sides.find(labels[1])
        if table is None or named is not None:
            return
        if table.identity == len(table.labels):
            table.count_to(classes)
        elif table.identity < classes:
            codes = contexts.admit_all(table, list(range(classes)))
            if codes is not None:
                self.codes = Column(classes)
                self.codes.array.view(np.int64)[:] = codes
                self.columns = np.full(len(table.labels), -1, np.int64)
                self.columns[codes] = np.arange(classes)

    def _code(self, column: int) -> int:
        return column if self.columns is None else self.codes.i64[column]

    def _column(self, code: int, classes: int) -> int:
        if self.binary:
            return self.positive if code == 1 else 1 - self.positive
        if self.columns is None:
            return code if code < classes else -1
        return native.i64(self.columns, 0)[code] if 0 <= code < self.columns.shape[0] else -1

    def read_array(
        self, batch: Batch, block: Block, start: int, truth: Column, p: Column, mask: RowMask
    ) -> None:
        classes, n = batch.classes, mask.n
        own = block.extra(1)
        self._find_columns(batch, own, start, truth, mask)
        best_alone = block.guess is not None and not (self.probabilities or self.ranks)
        if best_alone and batch.reduced is not None:
            self._read_best(batch, block, start, mask)
            return
        if self.keeps_matrix:
            block.matrix = np.zeros((n, len(self.context.classes.labels)))
        step = max(1, (NARROW_ITEMS if classes <= NARROW else WIDE_ITEMS) // classes)
        if batch.reduced is not None:
            step = REDUCED_ROWS
        for at in range((n + step - 1) // step):
            first = at * step
            count = min(step, n - first)
            stats = self._reduce_rows(batch, block, start, first, count)
            numbers = native.f64(stats, 0)
            for i in range(count):
                row = first + i
                flaw = self._finish(block, row, numbers, i * STATS, own.i64[row])
                if self.binary:
                    positive = own.i64[row] == self.positive
                    self._take_side(block, row, p, numbers, i * STATS, own.i64[row], positive, 2)
                if flaw is not None:
                    mask.reject(row, batch.p, flaw)
                elif block.guess is not None:
                    block.guess.i64[row] = self._code(int(numbers[i * STATS + BEST]))
            native.check_signals()

    def _find_columns(
        self, batch: Batch, own: Column, start: int, truth: Column, mask: RowMask
    ) -> None:
        """Write the column of each row's truth, and blame the rows that have none."""
        classes, n = batch.classes, mask.n
        codes, out = truth.i64, own.i64
        direct = classes if self.columns is None and not self.binary else 0
        labels: list[Any] | None = None
        for i in range(n):
            code = codes[i]
            if 0 <= code < direct:
                out[i] = code
                continue
            if mask.is_out(i):
                out[i] = 0
                continue
            if code < 0:
                labels = batch.y.items(start, n) if labels is None else labels
                code = self.context.classes.find(labels[i]) if not self.binary else -1
                if code < 0:
                    code = self._find_slowly(start + i, labels[i])
            out[i] = self._column(code, classes)
            if out[i] < 0:
                mask.reject(i, batch.y, NO_COLUMN)
                out[i] = 0

    def _read_best(self, batch: Batch, block: Block, start: int, mask: RowMask) -> None:
        """Where only the predicted class counts, reduced scores are read a column at a time."""
        top: Source = batch.reduced.columns[TOP]
        best: Source = batch.reduced.columns[BEST]
        values, guess = block.extra(2), block.guess
        top.numbers(values, start, mask.n, False)
        mask.check(values, batch.p, A_TOP)
        best.tokens(guess, start, mask.n)
        if self.columns is not None:
            found = guess.i64
            guess.own()
            for i in range(mask.n):
                guess.i64[i] = self._code(found[i])

    def _find_slowly(self, row: int, label: Any) -> int:
        if self.binary:
            return self._admit("y_true", row, label)
        return self.context.classes.find(scalars.label(label))

    def _reduce_rows(
        self, batch: Batch, block: Block, start: int, first: int, count: int
    ) -> native.Array:
        classes, own = batch.classes, block.extra(1)
        if batch.reduced is not None:
            return np.asarray(batch.reduced.rows(start + first, start + first + count))
        if self.keeps_matrix:
            codes = slice(classes) if self.columns is None else self.codes.array.view(np.int64)
            scores = self._rows(batch, start + first, count)
            block.matrix[first : first + count, codes] = self._ranked(scores)
        if classes > NARROW:
            scores = self._rows(batch, start + first, count)
            with np.errstate(all="ignore"):
                columns = own.array[first : first + count].view(np.int64)
                return np.asarray(reduction.reduce_scores(np, scores, columns, self.wanted))
        self._reserve(count * classes, count)
        batch.p.numbers(self.values, (start + first) * classes, count * classes, False)
        self._reduce(self.values.f64, count, classes, native.i64(own.array, first))
        self.values.own()
        return self.stats.array

    def _rows(self, batch: Batch, start: int, count: int) -> Any:
        """Rows of scores as a numeric array, with NaN for whatever is missing."""
        p, classes = batch.p, batch.classes
        if (p.is_real or p.is_whole) and p.missing is None:
            return np.ascontiguousarray(p.chunk(p.ndim - 1, start, count))
        values = Column(count * classes)
        p.numbers(values, start * classes, count * classes, False)
        return values.array.reshape(count, classes)

    def _reduce(self, x: native.F64, rows: int, classes: int, own: native.I64) -> None:
        """`reduction.reduce_scores` for short rows. An `own` of -1 is a class without a score."""
        stats, terms = self.stats.f64, self.terms.f64
        softmax = self.probabilities and self.logits
        for row in range(rows):
            at, out = row * classes, row * STATS
            top = low = total = x[at]
            for j in range(1, classes):
                top = max(top, x[at + j])
                low = min(low, x[at + j])
                total += x[at + j]
            # Counting the scores before the first highest needs no branch to mispredict.
            best, searching = 0, 1
            for j in range(classes - 1):
                searching &= x[at + j] < top
                best += searching
            mine = x[at + own[row]] if own[row] >= 0 else (-INF if self.logits else 0.0)
            stats[out + BEST], stats[out + TOP] = best, top if total == total else total
            stats[out + LOW], stats[out + OWN], stats[out + TOTAL] = low, mine, total
            if self.ranks:
                rank = level = 0
                for j in range(classes):
                    rank += x[at + j] > mine
                    level += x[at + j] >= mine
                if level > rank + 1:
                    for j in range(own[row] + 1, classes):
                        rank += x[at + j] == mine
                stats[out + RANK] = rank if own[row] >= 0 else INF
            if softmax:
                for j in range(classes):
                    terms[at + j] = x[at + j] - top
                terms[at + best] = 0.0
        if softmax:
            self.terms.exp(rows * classes)
            x = terms
        if softmax or self.squares:
            for row in range(rows):
                at, out = row * classes, row * STATS
                if softmax:
                    best = int(stats[out + BEST])
                    x[at + best] = 0.0
                total = squares = 0.0
                for j in range(classes):
                    total += x[at + j]
                    squares += x[at + j] * x[at + j]
                stats[out + TOTAL], stats[out + SQUARES] = total, squares

    def _take_side(
        self,
        block: Block,
        row: int,
        p: Column,
        stats: native.F64,
        at: int,
        own: int,
        positive: bool,
        k: int,
    ) -> None:
        """Fill the columns of a binary task, from a row of k scores."""
        mine, right = stats[at + OWN], stats[at + BEST] == own
        other = stats[at + LOW] if right else stats[at + TOP]
        if right and k == 1:
            other = -INF if self.logits else 0.0
        if self.logits:
            p.f64[row] = mine - other if positive else other - mine
        else:
            p.f64[row] = mine if positive else other
        if block.called is not None:
            block.called.i64[row] = right == positive

    def _finish(self, block: Block, row: int, stats: native.F64, at: int, own: int) -> str | None:
        """Fill one row's columns from its statistics, or say why it is invalid."""
        top, mine, total = stats[at + TOP], stats[at + OWN], stats[at + TOTAL]
        if not -INF < top < INF:
            return NOT_FINITE
        if not self.logits and (self.probabilities or (self.binary and block.p is not None)):
            low = stats[at + LOW]
            if not (low >= 0.0 and top <= 1.0 and math.fabs(total - 1.0) <= ROUNDING):
                return NOT_PROBABILITIES
        right = stats[at + BEST] == own
        if block.rank is not None:
            block.rank.f64[row] = stats[at + RANK]
        if block.chance is None:
            return None
        squares = stats[at + SQUARES]
        if self.logits:
            mine = mine - top - math.log1p(total)
            top = 1.0 / (1.0 + total)
            squares = (1.0 + squares) * top * top
        block.chance.f64[row] = mine
        if block.square is not None:
            chance = math.exp(mine) if self.logits else mine
            block.square.f64[row] = max(0.0, squares - 2.0 * chance + 1.0)
        if block.confidence is not None:
            block.confidence.f64[row], block.hit.i64[row] = top, right
        return None

    def _ranked(self, scores: Any) -> Any:
        """What ranks a class against the rest: its probability, or for logits its odds.

        Odds order rows as the softmax does, but do not round to 1 when the model is sure.
        """
        if not self.logits:
            return scores
        with np.errstate(all="ignore"):
            rows, best = np.arange(len(scores)), scores.argmax(1)
            terms = np.exp(scores - scores[rows, best, None].astype(np.float64))
            terms[rows, best] = 0.0
            # Added in one fixed order, so that rows tie whatever their layout or class order.
            rest = np.sort(terms, 1).cumsum(1)[:, terms.shape[1] - 1]
            terms /= (1.0 + rest)[:, None] - terms
            terms[rows, best] = 1.0 / rest
        return terms

    def read_dict(self, block: Block, row: int, p: Column, scores: Any, truth: int) -> str | None:
        """Fill one row from a dict of known labels, or say why it is invalid."""
        table, sides = self.context.classes, self.context.sides
        k = len(scores)
        if k == 0:
            return NOT_FINITE
        if self.context.named:  # ties then fall as they would between columns
            named = self.context.schema.labels
            scores = {label: scores[label] for label in named if label in scores}
            if len(scores) < k:
                return UNNAMED
        self._reserve(k, 1)
        if self.codes.array.shape[0] < k:
            self.codes = Column(k)
        own = [-1]
        j = 0
        for label, score in scores.items():
            code = 0 if table is None else table.find(label)
            side = sides.find(label) if self.binary else 0
            if code < 0 or side < 0 or j == k:
                return NO_COLUMN
            self.codes.i64[j], self.values.f64[j] = code, scalars.number(score)
            if (side if self.binary else code) == truth:
                own[0] = j
            j += 1  # noqa: SIM113 (enumerate would lose the compiled dict loop)
        self._reduce(self.values.f64, 1, k, own)
        flaw = self._finish(block, row, self.stats.f64, 0, own[0])
        if self.binary:
            self._take_side(block, row, p, self.stats.f64, 0, own[0], truth == 1, k)
        if flaw is None and block.guess is not None:
            best = int(self.stats.f64[BEST])
            block.guess.i64[row] = self.codes.i64[best]
        return flaw

    def read_dicts(self, batch: Batch, block: Block, start: int, p: Column, mask: RowMask) -> None:
        table, sides = self.context.classes, self.context.sides
        truths, dicts = batch.y.items(start, mask.n), batch.p.items(start, mask.n)
        for i in range(mask.n):
            if mask.is_out(i):
                continue
            if not isinstance(dicts[i], dict):
                mask.reject(i, batch.p, "it must be a dict of scores, like the other rows")
                continue
            known = 0 if table is None else len(table.labels)
            known_sides = 0 if sides is None else len(sides.labels)
            truth = self._admit("y_true", start + i, truths[i])
            for label in dicts[i]:
                if not self.context.named or label in self.context.schema.labels:
                    self._admit("y_pred", start + i, label)
            flaw = self.read_dict(block, i, p, dict(dicts[i]), truth)
            if flaw is not None:
                mask.reject(i, batch.p, flaw)
                if table is not None:
                    table.truncate(known)
                if sides is not None:
                    sides.truncate(known_sides)
        if self.keeps_matrix:
            scores = np.full((mask.n, max(1, len(table.labels))), -INF if self.logits else 0.0)
            for i in range(mask.n):
                if not mask.is_out(i):
                    for label, score in dicts[i].items():
                        scores[i, table.find(label)] = scalars.number(score)
            block.matrix = self._ranked(scores)

    def _admit(self, argument: str, row: int, label: Any) -> int:
        try:
            side = self.context.sides.admit(label) if self.binary else 0
            code = 0 if self.context.classes is None else self.context.classes.admit(label)
            return side if self.binary else code
        except Refused as refusal:
            raise InvalidRow(argument, row, label, str(refusal)) from None
