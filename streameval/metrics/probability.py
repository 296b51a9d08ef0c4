"""Metrics of predicted probabilities: one a row for the positive class, or one for each class."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any, Literal, Unpack

import numpy as np

from streameval.core import options as checks
from streameval.core.formula import Average, Computed, Formula
from streameval.core.metric import Metric
from streameval.core.options import LabelInputs
from streameval.intake.class_scores import ClassScores
from streameval.intake.labels import IS_POSITIVE
from streameval.intake.scores import BRIER_TERM, CONFIDENCE, FORM, HIT, ONE_SCORE, P_TRUE, Scores
from streameval.intake.soft import TRUE_ENTROPY
from streameval.intake.tags import TAG_SCORES, tags_schema
from streameval.native import Array
from streameval.rows.context import Context
from streameval.rows.fields import Field
from streameval.rows.schema import Schema
from streameval.summaries import totals
from streameval.summaries.histogram import ConfidenceHistogram
from streameval.summaries.reliability import Reliability
from streameval.summaries.summary import SummarySet
from streameval.summaries.totals import Total

PROBABILITIES = Schema(
    (Scores,), ClassScores, frozenset({P_TRUE}), frozenset({"classes", "sides"}), probabilities=True
)


def _log_losses(inputs: Mapping[str, Any]) -> Total:
    return totals.NegLogLikelihood(float(inputs.get("from_logits") in (True,)))


class _Probability(Metric):
    INPUTS = checks.LABEL_INPUTS

    def __init__(
        self, options: dict[str, Any], inputs: Mapping[str, Any], formula: Formula, *fields: Field
    ) -> None:
        binary = IS_POSITIVE in fields or inputs.get("pos_label") is not None
        schema = PROBABILITIES.having(*fields, binary=binary) if fields or binary else PROBABILITIES
        if inputs.get("multilabel"):
            schema = tags_schema(TAG_SCORES, *schema.fields, probabilities=True)
        super().__init__(options, inputs, schema, formula)


class LogLoss(_Probability):
    """Cross-entropy: the mean of minus the natural log of the true class's probability.

    Probabilities are clipped at float64's epsilon. Logits need no clip.

    >>> m = se.LogLoss()
    >>> m.update("cat", {"cat": 0.5, "dog": 0.5})
    >>> round(m.get(), 4)
    0.6931
    """

    KEY = "log_loss"

    def __init__(self, **inputs: Unpack[LabelInputs]) -> None:
        super().__init__({}, inputs, Average(_log_losses(inputs)))


def _divergence(rows: SummarySet, context: Context, losses: Total, entropy: Total) -> float:
    return max(0.0, losses.value() - entropy.value()) / rows.total_weight()


class KLDivergence(_Probability):
    """How far the predicted probabilities are from the true ones, in nats. 0 if they are equal.

    It is the log loss less the truth's own entropy. The truth is always soft.

    >>> m = se.KLDivergence()
    >>> m.update([[0.5, 0.5]], [[0.25, 0.75]])
    >>> round(m.get(), 4)
    0.1438
    """

    KEY = "kl_divergence"

    def __init__(self, **inputs: Unpack[LabelInputs]) -> None:
        if not inputs.setdefault("soft", True):
            raise ValueError("KLDivergence needs soft targets; for hard labels it is LogLoss")
        formula = Computed(_divergence, (_log_losses(inputs), totals.FieldTotal(TRUE_ENTROPY)))
        super().__init__({}, inputs, formula, TRUE_ENTROPY)


def _perplexity(rows: SummarySet, context: Context, losses: Total) -> float:
    try:
        return math.exp(losses.value() / rows.total_weight())
    except OverflowError:
        return math.inf


class Perplexity(_Probability):
    """`exp(LogLoss)`: how many equally likely classes the model is, in effect, choosing among."""

    KEY = "perplexity"

    def __init__(self, **inputs: Unpack[LabelInputs]) -> None:
        super().__init__({}, inputs, Computed(_perplexity, (_log_losses(inputs),)))


def _normalized(rows: SummarySet, context: Context, losses: Total, *sides: Total) -> float:
    rare, common = sorted(side.value() for side in sides)
    share = rare / (rare + common)
    if share == 0.0:
        return math.nan
    return losses.value() / -(rare * math.log(share) + common * math.log1p(-share))


class NormalizedEntropy(_Probability):
    """Binary log loss over that of always predicting the base rate. Below 1 beats that."""

    KEY = "normalized_entropy"

    def __init__(self, **inputs: Unpack[LabelInputs]) -> None:
        summaries = (_log_losses(inputs), totals.OnSide(0), totals.OnSide(1))
        super().__init__({}, inputs, Computed(_normalized, summaries), IS_POSITIVE)


def _brier(rows: SummarySet, context: Context, distance: Total) -> float:
    binary = context.facts.get(FORM) == ONE_SCORE or len(context.classes.labels) <= 2
    return distance.value() / rows.total_weight() / (2.0 if binary else 1.0)


class Brier(_Probability):
    """The mean squared error of the probabilities.

    For two classes it lies in [0, 1]. For more it sums over them, and lies in [0, 2].
    """

    KEY = "brier"

    def __init__(self, **inputs: Unpack[LabelInputs]) -> None:
        super().__init__({}, inputs, Computed(_brier, (totals.SquaredDistance(),)), BRIER_TERM)


def _totals_by_bin(bins: int, summary: Any) -> Array:
    """The weight, total stated probability and total hits of each bin that has rows."""
    if isinstance(summary, Reliability):
        table = summary.values().reshape(-1, 3).T
    else:
        low, high, hits, misses = summary.settled().columns()
        weight = hits + misses
        # Equal scores stay together, in the bin where they begin.
        below = (weight.cumsum() - weight) / (weight.sum() or 1.0)
        index = np.minimum((below * bins + 1e-9).astype(np.int64), bins - 1)
        columns = (weight, weight * (low + high) / 2, hits)
        table = np.array([np.bincount(index, column) for column in columns], np.float64)
    return table[:, table[0] > 0]


def _calibration(bins: int, rows: SummarySet, context: Context, summary: Any) -> float:
    _, stated, hits = _totals_by_bin(bins, summary)
    return float(np.abs(stated - hits).sum() / rows.total_weight())


class CalibrationError(_Probability):
    """Expected calibration error: the mean gap between stated probability and observed rate.

    With one score a row it judges the positive class, and with class scores the top class.

    Args:
        bins: How many bins the probabilities are cut into.
        strategy: `"uniform"` gives bins of equal width. `"quantile"` gives bins of equal weight,
            which rare events need: equal widths put them all in one bin, where errors cancel.
    """

    KEY = "calibration_error"
    SMOOTH = False

    def __init__(
        self,
        bins: int = 10,
        strategy: Literal["uniform", "quantile"] = "uniform",
        **inputs: Unpack[LabelInputs],
    ) -> None:
        bins = checks.whole("bins", bins, 1, 10_000)
        uniform = checks.choice("strategy", strategy, "uniform", "quantile") == "uniform"
        summary = Reliability(bins) if uniform else ConfidenceHistogram(16384)
        formula = Computed(functools.partial(_calibration, bins), (summary,))
        super().__init__({"bins": bins, "strategy": strategy}, inputs, formula, CONFIDENCE, HIT)

    def _stem(self) -> str:
        bins, strategy = self._options["bins"], self._options["strategy"]
        name = self.KEY if strategy == "uniform" else f"{self.KEY}_quantile"
        return name if bins == 10 else f"{name}_{bins}"

    def reliability_curve(self) -> tuple[Array, Array, Array]:
        """The mean stated probability, the observed rate and the weight of each bin with rows."""
        with self._state as state:
            weight, stated, hits = _totals_by_bin(self._options["bins"], self._parts(state)[0])
        return stated / weight, hits / weight, weight

    def _draw(self, name: str, ax: Any) -> Any:
        from streameval.display import canvas, curves

        stated, observed, weight = self.reliability_curve()
        curve = curves.Curve(canvas.entry(name, self.get()), stated, observed)
        return curves.reliability(curve, weight, ax)
