"""The fields that are read off the statistics of a row of class scores."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from streameval import intrinsics, kernels, native
from streameval.intake import reduction
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, PRED_POSITIVE, TRUE_CODE, Classified
from streameval.intake.scores import BRIER_TERM, CONFIDENCE, HIT, P_TRUE
from streameval.kernels import class_scores as kernel
from streameval.kernels import elementary, sums
from streameval.rows.block import Block, Column
from streameval.rows.context import Context
from streameval.rows.errors import Flaw
from streameval.rows.fields import P, declare
from streameval.rows.schema import LOGITS_HINT, ROUNDING, Range

RANK_OF_TRUTH = declare("rank", 0.0)  # how many classes outscore the true one
CLASS_MATRIX = declare("class_scores", 0.0, codebook="classes", wide=True)  # see `ranked`

SUM_ROUNDING = 0.050001  # what rounding ten probabilities to two decimals can move their sum by
HIGHEST = sys.float_info.max

NOT_FINITE = Flaw("not_finite", "class scores must be numbers, not NaN or +inf, and not all -inf")
A_TOP = Range(-HIGHEST, HIGHEST, NOT_FINITE)
NOT_PROBABILITIES = Flaw(
    "not_a_probability", "class probabilities must lie in [0, 1] and sum to 1", LOGITS_HINT
)
NO_COLUMN = Flaw(
    "no_column",
    "y_pred has no column for this class",
    "Columns are the classes 0, 1, 2... unless labels= names them, and ignore_label= masks padding",
)


class ScoreFields(Classified):
    """The base for arrays and dicts of class scores. It turns row statistics into fields."""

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
        self.slack, self.sum_slack = ROUNDING, SUM_ROUNDING
        none: Any = None
        self.values: Column = none
        self.terms: Column = none
        self.stats: Column = none
        self.codes: Column = none  # the class code of each score in a row
        self.target: Block = none

    def aim(self, block: Block) -> None:
        """Find the block's columns, with None for each field that the schema does not have."""
        if block is not self.target:
            self._look_up_fields(block)

    def _look_up_fields(self, block: Block) -> None:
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

    def reserve(self, items: int, rows: int) -> None:
        if self.terms is None or self.terms.array.shape[0] < items:
            self.terms, self.values = Column(items), Column(items)
        if self.stats is None or self.stats.array.shape[0] < rows * kernels.STATS:
            self.stats = Column(rows * kernels.STATS)

    def reduce(self, x: native.F64, rows: int, classes: int, own: native.I64) -> None:
        """Put the statistics of a few rows in `self.stats`."""
        kernel.reduce(x, rows, classes, own, self.wanted, self.stats.f64, rows, self.terms.f64)

    def take_side(
        self, row: int, stats: native.F64, stride: int, own: int, positive: bool, k: int
    ) -> None:
        """Fill the fields of a binary task, from a row of k scores."""
        mine, right = stats[kernels.OWN * stride], stats[kernels.BEST * stride] == own
        other = stats[kernels.LOW * stride] if right else stats[kernels.TOP * stride]
        if right and k == 1:
            other = -np.inf if self.logits else 0.0
        if self.score is not None and self.logits:
            self.score.f64[row] = mine - other if positive else other - mine
        elif self.score is not None:
            self.score.f64[row] = mine if positive else other
        if self.pred_positive is not None:
            self.pred_positive.i64[row] = right == positive

    def flaw(self, stats: native.F64, stride: int, n: int) -> Flaw | None:
        """A flaw that one of n rows has, judging by their statistics, or None if all are valid."""
        top = intrinsics.after(stats, kernels.TOP * stride)
        if self.sums_to_one and self._are_probabilities(stats, stride, n):
            return None
        if not sums.all_within(top, n, -HIGHEST, HIGHEST):
            return NOT_FINITE
        return NOT_PROBABILITIES if self.sums_to_one else None

    def _are_probabilities(self, stats: native.F64, stride: int, n: int) -> bool:
        top = intrinsics.after(stats, kernels.TOP * stride)
        low = intrinsics.after(stats, kernels.LOW * stride)
        total = intrinsics.after(stats, kernels.TOTAL * stride)
        return (
            sums.all_within(top, n, -self.slack, 1.0 + self.slack)
            and sums.all_within(low, n, -self.slack, 1.0 + self.slack)
            and sums.all_within(total, n, 1.0 - self.sum_slack, 1.0 + self.sum_slack)
        )

    def fill(self, first: int, n: int, stats: native.F64, own: native.I64) -> None:
        """Fill the ranks and probabilities of n valid rows, from the block's row `first` on."""
        if self.rank is not None:
            ranks = intrinsics.after(self.rank.f64, first)
            for i in range(n):
                ranks[i] = stats[kernels.RANK * n + i]
        if self.p_true is not None:
            self._fill_probabilities(first, n, stats, own)

    def _fill_probabilities(self, first: int, n: int, stats: native.F64, own: native.I64) -> None:
        """Fill `p_true`, `brier_term`, `confidence` and `hit`, where the schema has them.

        For logits, this also overwrites TOP, OWN and SQUARES in `stats`.
        """
        top, mine = (
            intrinsics.after(stats, kernels.TOP * n),
            intrinsics.after(stats, kernels.OWN * n),
        )
        squares = intrinsics.after(stats, kernels.SQUARES * n)
        p_true = intrinsics.after(self.p_true.f64, first)
        if self.logits:
            total = intrinsics.after(stats, kernels.TOTAL * n)
            for i in range(n):
                p_true[i] = total[i]
            elementary.log1p(p_true, n)
            for i in range(n):
                p_true[i] = mine[i] = mine[i] - top[i] - p_true[i]
            for i in range(0 if self.brier_term is None and self.confidence is None else n):
                top[i] = 1.0 / (1.0 + total[i])
                squares[i] = (1.0 + squares[i]) * top[i] * top[i]
            if self.brier_term is not None:
                elementary.exp(mine, n)
        else:
            for i in range(n):
                p_true[i] = min(max(mine[i], 0.0), 1.0)
        if self.brier_term is not None:
            terms = intrinsics.after(self.brier_term.f64, first)
            for i in range(n):
                terms[i] = max(0.0, squares[i] - 2.0 * mine[i] + 1.0)
        if self.confidence is not None:
            confidence, hit = self.confidence.f64, self.hit.i64
            for i in range(n):
                confidence[first + i] = min(top[i], 1.0)
                hit[first + i] = stats[kernels.BEST * n + i] == own[i]

    def ranked(self, scores: Any) -> Any:
        """The scores that rank a class against the rest: probabilities, or for logits odds.

        Odds order rows as the softmax does, but do not round to 1 when the model is sure.
        """
        if not self.logits:
            return np.clip(scores, 0.0, 1.0)
        with np.errstate(all="ignore"):
            rows, best = np.arange(len(scores)), scores.argmax(1)
            terms = np.exp(scores - scores[rows, best, None].astype(np.float64))
            terms[rows, best] = 0.0
            # The terms are added in sorted order, so that equal rows get equal sums whatever their
            # memory layout or class order.
            rest = np.sort(terms, 1).cumsum(1)[:, terms.shape[1] - 1]
            terms /= (1.0 + rest)[:, None] - terms
            terms[rows, best] = 1.0 / rest
        return terms
