"""Label metrics that judge all the classes at once."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Literal, Unpack

from streameval.core import options as checks
from streameval.core.formula import Average, Computed, Formula
from streameval.core.metric import Metric
from streameval.core.options import LabelInputs
from streameval.intake.class_scores import ClassScores
from streameval.intake.score_fields import RANK_OF_TRUTH
from streameval.metrics import intervals
from streameval.metrics.count_formulas import Agreement, MeanRecall, Rate
from streameval.metrics.labels import LabelMetric, undefined_as
from streameval.metrics.pair_formulas import WeightedKappa
from streameval.metrics.rates import FalseNegativeRate, Recall, of
from streameval.rows.context import Context
from streameval.rows.schema import MAX_CLASSES, Schema
from streameval.summaries import totals
from streameval.summaries.contingency import Pairs
from streameval.summaries.counts import Counts
from streameval.summaries.summary import SummarySet
from streameval.summaries.tags import RowRate, TagCounts
from streameval.summaries.totals import Total

RANKS = Schema((), ClassScores, frozenset({RANK_OF_TRUTH}), frozenset({"classes"}))


class _Proportion(Metric):
    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Wilson's confidence interval, for unweighted rows."""
        with self._state as state:
            rows: Any = state.summary
            hits = (
                round(self._formula.value(rows, state.context) * rows.n)
                if rows.total_weight()
                else 0
            )
            return intervals.wilson(rows, hits, rows.n, level)


def _mean_term(rows: SummarySet, context: Context, total: Total) -> float:
    return total.value() / rows.total_weight()


class Accuracy(LabelMetric, _Proportion):
    """The share of rows whose predicted label is right, or with tags, all of whose tags are.

    Args:
        threshold: Take scores, and call those at or above this positive.
        zero_division: The value while there are no rows, in place of NaN.

    >>> m = se.Accuracy()
    >>> m.update([0, 2], [[0.7, 0.2, 0.1], [0.1, 0.6, 0.3]])
    >>> m.get()
    0.5
    """

    KEY = "accuracy"
    TAKES_TAGS = True

    def __init__(
        self,
        *,
        threshold: float | None = None,
        zero_division: float | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> None:
        undefined = undefined_as(zero_division)
        empty = math.nan if undefined is None else float(undefined)

        def formula(counts: Counts) -> Formula:
            if isinstance(counts, TagCounts):
                # The rate 0 / (FP + FN) is 0 for a row with errors. For an exact match it is
                # undefined, and is given the value 1.
                exact = RowRate(1.0, of(), of(fp=1, fn=1), counts.args[0])
                return Computed(_mean_term, (exact,), lambda: empty)
            if threshold is None and undefined is None:
                return Average(totals.Correct())
            return Rate(counts, Recall.TOP, Recall.BOTTOM, "micro", undefined)

        options = {"threshold": threshold, "zero_division": undefined}
        LabelMetric.__init__(self, options, inputs, False, formula)


class HammingLoss(LabelMetric):
    """The share of the tags that are wrong, with `multilabel=True`; otherwise, of the labels.

    Args:
        threshold: Take scores, and call those at or above this positive.

    >>> m = se.HammingLoss(multilabel=True)
    >>> m.update([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    >>> m.get()
    0.25
    """

    KEY = "hamming_loss"
    BIGGER_IS_BETTER = False
    BOUNDS = (0.0, 1.0)
    TAKES_TAGS = True

    def __init__(self, *, threshold: float | None = None, **inputs: Unpack[LabelInputs]) -> None:
        top, bottom = FalseNegativeRate.TOP, FalseNegativeRate.BOTTOM
        if inputs.get("multilabel"):
            top, bottom = of(fp=1, fn=1), of(1, 1, 1, 1)
        options = {"threshold": threshold}
        super().__init__(options, inputs, False, lambda c: Rate(c, top, bottom, "micro", None))


class TopKAccuracy(_Proportion):
    """The share of rows whose true class is among the `k` highest scores.

    Of equal scores, the later column ranks higher, as in scikit-learn.

    Args:
        k: How many guesses are allowed.
    """

    KEY = "top_k_accuracy"
    BIGGER_IS_BETTER = True
    INPUTS = checks.LABEL_INPUTS

    def __init__(self, k: int, **inputs: Unpack[LabelInputs]) -> None:
        k = checks.whole("k", k, 1, MAX_CLASSES)
        super().__init__({"k": k}, inputs, RANKS, Average(totals.WithinTop(k)))

    def _stem(self) -> str:
        return f"top{self._options['k']}_accuracy"


class _Overall(LabelMetric):
    FORMULA: ClassVar[Any]
    VARIANT: ClassVar[bool]

    def __init__(
        self,
        *,
        threshold: float | None = None,
        zero_division: float | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> None:
        undefined = undefined_as(zero_division)
        options = {"threshold": threshold, "zero_division": undefined}
        super().__init__(options, inputs, False, lambda c: self.FORMULA(c, self.VARIANT, undefined))


class BalancedAccuracy(_Overall):
    """The mean recall of the classes that occur in the truth. Rare classes count in full."""

    KEY = "balanced_accuracy"
    FORMULA, VARIANT = MeanRecall, False


class GeometricMean(_Overall):
    """The geometric mean recall of the classes that occur in the truth; 0 if one is never found."""

    KEY = "geometric_mean"
    FORMULA, VARIANT = MeanRecall, True


class MCC(_Overall):
    """Matthews' correlation, from -1 to 1. NaN if the truth or the prediction is one class."""

    KEY = "mcc"
    BOUNDS = (-1.0, 1.0)
    FORMULA, VARIANT = Agreement, False


class CohenKappa(LabelMetric):
    """Agreement beyond what chance would give, from -1 to 1.

    Args:
        weights: For ordered classes, `"linear"` or `"quadratic"` charge by the distance between
            them. Their order is that of `labels=`, or of an ordered categorical, or else sorted.
        threshold: Take scores, and call those at or above this positive.
        zero_division: What an undefined result gives, in place of NaN.
    """

    KEY = "cohen_kappa"
    BOUNDS = (-1.0, 1.0)

    def __init__(
        self,
        weights: Literal["linear", "quadratic"] | None = None,
        *,
        threshold: float | None = None,
        zero_division: float | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> None:
        checks.choice("weights", weights, None, "linear", "quadratic")
        undefined = undefined_as(zero_division)

        # A threshold means two classes, where every error is as far off as any other.
        ordinal = weights is not None and threshold is None

        def formula(counts: Counts) -> Formula:
            if not ordinal:
                return Agreement(counts, True, undefined)
            empty = math.nan if undefined is None else float(undefined)
            return WeightedKappa(Pairs(), weights == "quadratic", empty)

        options = {"weights": weights, "threshold": threshold, "zero_division": undefined}
        super().__init__(options, inputs, False, formula, ordinal)

    def _stem(self) -> str:
        weights = self._options["weights"]
        return f"cohen_kappa_{weights}" if weights else "cohen_kappa"
