"""The rows of a batch as a program sees them: which of them count, and the values of their fields.

These classes mirror the kinds in `intake`, for ordinary rows only. They never refuse a row. They
only notice that the host has to look at the batch.
"""

from __future__ import annotations

import sys
from functools import cached_property
from typing import Any

from streameval.intake.score_fields import SUM_ROUNDING
from streameval.kernels import BEST, LOW, OWN, RANK, SQUARES, TOP, TOTAL
from streameval.rows.schema import PROBABILITY, WEIGHT, Schema

FAR = 2**31  # a label this large is in no table


class Rows:
    """Sorts the rows into kept, invalid and unusual. Ignored rows and weight 0 are in none.

    `given` has the columns "y", "p" and "w", or the statistics of class scores in place of "p".

    Attributes:
        kept: The rows that count.
        invalid: The rows that the host would be sure to refuse or skip.
        unusual: The rows that only the host can judge, such as those with a label that is new.
    """

    def __init__(self, ops: Any, schema: Schema, given: dict[Any, Any]) -> None:
        self.ops, self.schema, self.given = ops, schema, given
        present = self.valid = self.usual = ops.exists
        for label in schema.ignored:
            if ops.is_real(given["y"]) or isinstance(label, float):
                present = present & (ops.real(given["y"]) != float(label))
            else:
                present = present & (ops.whole(given["y"]) != label)
        self.w = ops.real(given["w"]) if "w" in given else None
        if self.w is not None:
            present = present & (self.w != 0.0)
            self.require(self.w, WEIGHT.low, WEIGHT.high)
        self.read()
        self.unusual, judged = present & ~self.usual, present & self.usual
        self.kept, self.invalid = judged & self.valid, judged & ~self.valid

    def read(self) -> None:
        raise NotImplementedError

    def require(self, x: Any, low: float, high: float) -> None:
        self.valid = self.valid & (x >= low) & (x <= high)

    def clip(self, x: Any, low: Any, high: Any = None) -> Any:
        x = self.ops.where(x < low, low, x)
        return x if high is None else self.ops.where(x > high, high, x)

    def weighed(self, term: Any) -> Any:
        return term if self.w is None else self.w * term

    def total(self, term: Any) -> Any:
        """The weighted sum over the rows that count. Any other row's term may be NaN."""
        return self.ops.sum(self.ops.where(self.kept, self.weighed(self.ops.real(term)), 0.0))

    @cached_property
    def weight(self) -> Any:
        return self.ops.count(self.kept) if self.w is None else self.total(self.kept)


class NumberRows(Rows):
    def read(self) -> None:
        self.y = self.p = self.ops.real(self.given["y"])
        self.require(self.y, *self.schema.y_range[:2])
        if "p" in self.given:
            self.p = self.ops.real(self.given["p"])
            self.require(self.p, *self.schema.p_range[:2])
        self.e = self.y - self.p


class LabelRows(Rows):
    """Reads `truth` and `guess` as positions in the table of pairs, where `given["low"]` is 0."""

    def read(self) -> None:
        self.truth = self.label("y", self.schema.labels is not None)
        self.read_prediction()

    def read_prediction(self) -> None:
        self.guess = self.label("p", self.schema.labels is not None)

    def label(self, name: str, all_known: bool) -> Any:
        """A column of labels as positions in the table, counted from the label `given["low"]`.

        A label outside the table is invalid if `all_known`. Otherwise it is unusual, since it may
        be a new class.
        """
        ops, x, missing = self.ops, self.given[name], None
        if ops.is_real(x):
            x = ops.real(x)
            missing, whole = x != x, ops.whole(ops.where(abs(x) < float(FAR), x, float(FAR)))
            self.usual = self.usual & ((ops.real(whole) == x) | missing)
        else:
            whole = ops.whole(x)
        low = self.given["low"]
        inside = (whole >= low) & (whole < low + self.given["classes"])
        self.valid = self.valid & inside
        if not all_known:
            self.usual = self.usual & (inside if missing is None else inside | missing)
        return whole - low

    @cached_property
    def positive(self) -> Any:
        label = self.schema.pos_label
        return self.truth + self.given["low"] == (1 if label is None else label)


class ScoreRows(LabelRows):
    """One score, probability or logit a row. `guess` is 1 if that, as a logit, is not negative."""

    def read_prediction(self) -> None:
        schema, allowed = self.schema, self.schema.p_range
        if schema.probabilities and not schema.from_logits:
            allowed = allowed.within(PROBABILITY)
        self.p = self.ops.real(self.given["p"])
        self.require(self.p, allowed.low, allowed.high)
        self.guess = self.ops.whole(self.p >= 0.0)
        if schema.from_logits and not self.ops.is_real(self.given["p"]):
            # Integer logits may be labels given by mistake, which only the host can judge.
            self.usual = ~self.ops.exists

    @cached_property
    def odds(self) -> Any:
        """The odds of the less likely side, for logits."""
        return self.ops.exp(-abs(self.p))

    def _probability(self, logit: Any) -> Any:
        return self.ops.where(logit >= 0.0, 1.0, self.odds) / (1.0 + self.odds)

    @cached_property
    def _against(self) -> Any:
        """The logit of the side that is not true."""
        return self.ops.where(self.positive, -self.p, self.p)

    @cached_property
    def confidence(self) -> Any:
        return self._probability(self.p) if self.schema.from_logits else self.clip(self.p, 0.0, 1.0)

    @property
    def hit(self) -> Any:
        return self.positive

    @property
    def p_true(self) -> Any:
        if self.schema.from_logits:
            return -(self.clip(self._against, 0.0) + self.ops.log1p(self.odds))
        return self.ops.where(self.positive, self.confidence, 1.0 - self.confidence)

    @property
    def brier_term(self) -> Any:
        if self.schema.from_logits:
            miss = self._probability(self._against)
        else:
            miss = self.confidence - self.ops.real(self.positive)
        return 2.0 * miss * miss


class ClassRows(LabelRows):
    """The statistics of class scores whose columns are the classes 0, 1, 2..."""

    def read(self) -> None:
        self.truth = self.label("y", self.schema.labels is not None or not self.schema.binary)
        self.guess, self.top = self.ops.whole(self.given[BEST]), self._statistic(TOP)
        self.require(self.top, -sys.float_info.max, sys.float_info.max)
        if self.schema.probabilities and not self.schema.from_logits:
            for extreme in (self.top, self._statistic(LOW)):
                self.require(extreme, PROBABILITY.low, PROBABILITY.high)
            self.require(abs(self._statistic(TOTAL) - 1.0), 0.0, SUM_ROUNDING)

    def _statistic(self, name: int) -> Any:
        return self.ops.real(self.given[name])

    @property
    def rank(self) -> Any:
        return self._statistic(RANK)

    @property
    def hit(self) -> Any:
        return self.guess == self.truth

    @cached_property
    def confidence(self) -> Any:
        if self.schema.from_logits:
            return 1.0 / (1.0 + self._statistic(TOTAL))
        return self.clip(self.top, 0.0, 1.0)

    @cached_property
    def p_true(self) -> Any:
        if self.schema.from_logits:
            return self._statistic(OWN) - self.top - self.ops.log1p(self._statistic(TOTAL))
        return self.clip(self._statistic(OWN), 0.0, 1.0)

    @property
    def brier_term(self) -> Any:
        squares, own = self._statistic(SQUARES), self._statistic(OWN)
        if self.schema.from_logits:
            squares = (1.0 + squares) * self.confidence * self.confidence
            own = self.ops.exp(self.p_true)
        return self.clip(squares - 2.0 * own + 1.0, 0.0)
