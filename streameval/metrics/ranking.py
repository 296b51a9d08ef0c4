"""Metrics of how well scores put positives above negatives."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Unpack, cast

from streameval.core import options as checks
from streameval.core.formula import Computed, Formula, Quotient
from streameval.core.metric import Metric
from streameval.core.options import LabelInputs
from streameval.core.state import State
from streameval.intake import tags
from streameval.intake.class_scores import ClassScores
from streameval.intake.labels import TRUE_CODE
from streameval.intake.score_fields import CLASS_MATRIX
from streameval.metrics import areas, curves, intervals
from streameval.metrics.labels import SCORES, Confusion, checked_average
from streameval.metrics.rates import AverageKind
from streameval.native import Array
from streameval.rows.context import Context
from streameval.rows.fields import Field
from streameval.rows.recode import Recode
from streameval.rows.schema import Schema
from streameval.summaries import pairs
from streameval.summaries.bins import Bins
from streameval.summaries.class_histograms import ClassHistograms
from streameval.summaries.histogram import Histogram
from streameval.summaries.summary import SummarySet
from streameval.summaries.tags import ColumnHistograms
from streameval.summaries.totals import FieldTotal

MATRIX = Schema(
    (),
    ClassScores,
    frozenset({TRUE_CODE, CLASS_MATRIX}),
    frozenset({"classes"}),
    probabilities=True,
)
Measure = Callable[[Histogram], float]


def _by_label(classes: ClassHistograms, context: Context) -> dict[Any, Histogram]:
    """Each class's histogram. `ignore_label` is left out, even if it has a column of scores."""
    labelled = zip(context.classes.labels, classes.histograms, strict=False)
    found = dict(sorted(labelled, key=lambda pair: pair[0]))
    for ignored in () if type(classes) is ColumnHistograms else context.schema.ignored:
        found.pop(ignored, None)
    return found


def _pooled(classes: ClassHistograms, context: Context) -> Histogram:
    pooled = Histogram(None)
    for histogram in _by_label(classes, context).values():
        pooled.merge(histogram, Recode())
    return pooled


def _averaged(
    measure: Measure, average: AverageKind, rows: SummarySet, context: Context, summary: Any
) -> Any:
    if average == "binary":
        return measure(summary)
    if average == "micro":
        return measure(_pooled(summary, context))
    classes = _by_label(summary, context)
    values = {label: measure(histogram) for label, histogram in classes.items()}
    if average is None:
        return values
    weights = {
        label: classes[label].settled().total(0) if average == "weighted" else 1.0
        for label, value in values.items()
        if not math.isnan(value)
    }
    total = sum(weights.values())
    return sum(values[label] * weights[label] for label in weights) / total if total else math.nan


class ScoreMetric(Metric):
    """A metric on the score histogram, which also gives curves and thresholds.

    With an `average` other than `"binary"`, each class is ranked against the rest, and the
    methods take `label=` to say which. A class for which the metric is undefined is left out of
    the average.

    Args:
        average: `"binary"` takes one score a row. `"macro"`, `"weighted"`, `"micro"` and None (a
            dict by class) take class probabilities, or logits with `from_logits=True`. With
            `multilabel=True` they take a score for each tag, and `"samples"` is the mean over
            the rows of how well each ranks its own tags.
        max_bins: The result is exact up to this many distinct scores; None is always exact, in
            unbounded memory. `"auto"` is 16,384, or less for each of more than 16 classes.
    """

    BIGGER_IS_BETTER = True
    INPUTS = checks.LABEL_INPUTS
    BOUNDS = (0.0, 1.0)
    NEEDS_NEGATIVES: ClassVar[bool] = True
    # For average="samples": the fields with the metric of each row, and whether that is defined.
    OF_A_ROW: ClassVar[tuple[Field, ...]] = ()

    def __init__(
        self,
        average: AverageKind = "binary",
        *,
        max_bins: int | Literal["auto"] | None = "auto",
        **inputs: Unpack[LabelInputs],
    ) -> None:
        self._start(average, max_bins, {}, inputs)

    def _start(
        self, average: AverageKind, max_bins: Any, own: dict[str, Any], inputs: LabelInputs
    ) -> None:
        checked_average(average, inputs)
        binary = average == "binary"
        if max_bins == "auto" or (binary and max_bins == 16384):
            max_bins = "auto"
        else:
            max_bins = checks.max_bins(max_bins)
        size = 16384 if max_bins == "auto" else max_bins
        options = {"average": average, "max_bins": max_bins, **own}
        schema, tagged = SCORES if binary else MATRIX, inputs.get("multilabel")
        if tagged:
            schema = tags.tags_schema(tags.TAG_SCORES)
        formula: Formula
        if average == "samples":
            if own or not self.OF_A_ROW:
                raise ValueError('this metric has no average="samples"; use "micro" or "macro"')
            schema = schema.having(tags.HAS_TAGS, *self.OF_A_ROW)
            formula = Quotient(FieldTotal(self.OF_A_ROW[0]), FieldTotal(self.OF_A_ROW[1]))
        elif binary:
            formula = self._formula_for(Histogram(size), options)
        elif tagged or inputs.get("soft"):
            scores = tags.TAG_SCORES if tagged else CLASS_MATRIX
            formula = self._formula_for(ColumnHistograms(max_bins, scores), options)
        else:
            formula = self._formula_for(ClassHistograms(max_bins), options)
        Metric.__init__(self, options, inputs, schema, formula)

    @property
    def _scale(self) -> curves.Scale:
        logits, options = self._schema.from_logits, self._options
        raw = options["average"] == "binary" or bool(options.get("multilabel"))
        return curves.Scale(logits and raw, logits and not raw)

    def _parts(self, state: State) -> list[Any]:
        if self._options["average"] == "samples":
            raise ValueError(
                'average="samples" is exact, and keeps no curve for any tag; use "macro" for those'
            )
        return super()._parts(state)

    @staticmethod
    def _measure(options: dict[str, Any], side: int, histogram: Histogram) -> float:
        """The value for one class. With `side` -1 or 1, its lower or its upper bound."""
        raise NotImplementedError

    def _formula_for(self, summary: Any, options: dict[str, Any]) -> Formula:
        average = options["average"]
        value = functools.partial(_averaged, functools.partial(self._measure, options, 0), average)
        return Computed(value, (summary,), dict if average is None else None)

    def _bound(self, side: int, histogram: Histogram) -> float:
        value = self._measure(self._options, 0, histogram)
        if math.isnan(value) or histogram.settled().is_exact():
            return value
        bound = self._measure(self._options, side, histogram)
        return min(max(bound, value), 1.0) if side > 0 else max(min(bound, value), 0.0)

    def bounds(self) -> Any:
        """An interval sure to hold both `get()` and the exact value.

        It is one point while the result is exact. For `average=None` it is a dict by class.
        """
        average = self._options["average"]
        with self._state as state:
            arguments: Any = (average, state.summary, state.context, *self._parts(state))
            low, high = (_averaged(functools.partial(self._bound, s), *arguments) for s in (-1, 1))
        return {k: (low[k], high[k]) for k in low} if average is None else (low, high)

    @property
    def labels(self) -> list[Any]:
        """The classes that are each ranked against the rest; for a binary task, the positive."""
        with self._state as state:
            if self._options["average"] == "binary":
                return state.context.sides.names()[1:]
            return list(_by_label(self._parts(state)[0], state.context))

    def _histogram(self, state: State, label: Any) -> Histogram:
        summary, average = self._parts(state)[0], self._options["average"]
        if average == "binary":
            if label is not None and label != state.context.sides.names()[1]:
                raise ValueError(f"label={label!r} is not the positive label of this binary metric")
            return cast(Histogram, summary)
        if label is None and average == "micro":
            return _pooled(summary, state.context)
        code = state.context.classes.find(label)
        if code < 0 or code >= len(summary.histograms):
            raise ValueError(f"say which class with label=, one of .labels; {label!r} is not")
        return cast(Histogram, summary.histograms[code])

    def _bins(self, label: Any) -> Bins:
        with self._state as state:
            return self._histogram(state, label).settled()

    def roc_curve(self, label: Any = None) -> tuple[Array, Array, Array]:
        """False positive rates, true positive rates and falling thresholds, from (0, 0) up."""
        return curves.roc(self._bins(label), self._scale)

    def pr_curve(self, label: Any = None) -> tuple[Array, Array, Array]:
        """Precisions, recalls and rising thresholds. The last point, (1, 0), has no threshold."""
        return curves.precision_recall(self._bins(label), self._scale)

    def confusion_at(self, threshold: float, label: Any = None) -> Confusion:
        """The confusion counts if scores at or above `threshold` are called positive."""
        if threshold not in (math.inf, -math.inf):
            threshold = checks.real("threshold", threshold)
        return curves.confusion_at(self._bins(label), self._scale.score(threshold))

    def best_threshold(
        self,
        *,
        precision: float | None = None,
        recall: float | None = None,
        specificity: float | None = None,
        label: Any = None,
    ) -> float:
        """The threshold with the highest F1, or NaN if no threshold will do.

        Args:
            precision: Instead, the one with the most recall that has at least this precision.
            recall: Instead, the one with the most precision that has at least this recall.
            specificity: Instead, the one with the most recall that has at least this specificity.
            label: Which class, for a one-against-rest metric.
        """
        wanted = {"precision": precision, "recall": recall, "specificity": specificity}
        given = [(name, least) for name, least in wanted.items() if least is not None]
        if len(given) > 1:
            raise ValueError(f"give {given[0][0]}= or {given[1][0]}=, not both")
        demand, least = given[0] if given else (None, 0.0)
        least = checks.real(demand, least, 0.0, 1.0) if demand else least
        return curves.best_threshold(self._bins(label), self._scale, demand, least)

    def _draw(self, name: str, ax: Any) -> Any:
        from streameval.display.curves import legend_of

        if self._options["average"] == "samples":
            return None
        support: dict[Any, float] = {}
        for key in [None] if self._options["average"] in ("binary", "micro") else self.labels:
            positive, negative, _, _ = self.confusion_at(-math.inf, key)
            if positive and (negative or not self.NEEDS_NEGATIVES):
                support[key] = positive
        if not support:
            raise ValueError(f"{self.name} has no curve until both classes have occurred")
        return self._draw_curves(*legend_of(name, self.get(), support), ax)

    def _draw_curves(self, names: dict[Any, str], note: str, ax: Any) -> Any:
        from streameval.display.curves import Curve, roc

        return roc([Curve(names[key], *self.roc_curve(key)[:2]) for key in names], note, ax)


class ROCAUC(ScoreMetric):
    """The area under the ROC curve: the chance that a positive outscores a negative.

    The scores may be any numbers. It is NaN until both classes have occurred. For the whole area,
    `get()` is the midpoint of `bounds()`, unless those are cut off at 0 or 1.

    Args:
        max_fpr: Take the area only up to this false positive rate. As in scikit-learn, it is
            rescaled so that guessing still gives 0.5, and a perfect ranking 1.

    >>> m = se.ROCAUC()
    >>> m.update([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> m.get(), m.bounds()
    (0.75, (0.75, 0.75))
    """

    KEY = "roc_auc"
    OF_A_ROW = (tags.ROW_AUC, tags.HAS_BOTH_SIDES)

    def __init__(
        self,
        average: AverageKind = "binary",
        *,
        max_fpr: float | None = None,
        max_bins: int | Literal["auto"] | None = "auto",
        **inputs: Unpack[LabelInputs],
    ) -> None:
        limit = 1.0 if max_fpr is None else checks.real("max_fpr", max_fpr, 0.0, 1.0)
        if limit == 0.0:
            raise ValueError("max_fpr must be above 0")
        self._start(average, max_bins, {"max_fpr": limit} if limit < 1.0 else {}, inputs)

    def _stem(self) -> str:
        limit = self._options.get("max_fpr")
        return self.KEY if limit is None else f"{self.KEY}_to_fpr_{limit:.15g}"

    @staticmethod
    def _measure(options: dict[str, Any], side: int, histogram: Histogram) -> float:
        if "max_fpr" in options:
            return curves.partial_area(*curves.rates(histogram.settled(), side), options["max_fpr"])
        if side == 0:
            return histogram.auc()
        area, reach = pairs.roc_area(histogram.settled(), histogram.settled_correction())
        return area + side * reach

    def _formula_for(self, summary: Any, options: dict[str, Any]) -> Formula:
        whole = options["average"] == "binary" and "max_fpr" not in options
        return areas.BinaryAUC(summary) if whole else super()._formula_for(summary, options)

    def _delong(self, label: Any) -> tuple[float, float]:
        if "max_fpr" in self._options:
            raise ValueError(f"DeLong's interval is for the whole area: {intervals.USE_JACKKNIFE}")
        if label is None and self._options["average"] != "binary":
            raise ValueError(
                f"DeLong's interval is for one class: give label=, or {intervals.USE_JACKKNIFE}"
            )
        with self._state as state:
            rows: Any = state.summary
            intervals.require_unweighted(rows, "DeLong")
            histogram = self._histogram(state, label)
            area, bins = histogram.auc(), histogram.settled()
        return area, intervals.delong_variance(bins)

    def variance(self, label: Any = None) -> float:
        """DeLong's estimate of the AUC's sampling variance, for unweighted rows."""
        return self._delong(label)[1]

    def interval(self, level: float = 0.95, label: Any = None) -> tuple[float, float]:
        """DeLong's confidence interval, for unweighted rows."""
        z = intervals.z_of(level)
        area, variance = self._delong(label)
        if math.isnan(variance):
            return math.nan, math.nan
        return max(0.0, area - z * math.sqrt(variance)), min(area + z * math.sqrt(variance), 1.0)


class AveragePrecision(ScoreMetric):
    """The area under the precision-recall curve, in steps, as scikit-learn defines it.

    A model that knows nothing scores the share of positives. It is NaN until one has occurred.
    """

    KEY = "average_precision"
    OF_A_ROW = (tags.ROW_PRECISION, tags.HAS_TAGS)
    NEEDS_NEGATIVES = False

    @staticmethod
    def _measure(options: dict[str, Any], side: int, histogram: Histogram) -> float:
        if side:
            return curves.average_precision_bound(histogram.settled(), side)
        return areas.average_precision(histogram.settled(), histogram.lone_weight())

    def _draw_curves(self, names: dict[Any, str], note: str, ax: Any) -> Any:
        from streameval.display.curves import Curve, precision_recall

        points = {key: self.pr_curve(key) for key in names}
        lines = [Curve(names[key], x, y) for key, (y, x, _) in points.items()]
        # At the lowest threshold every row is called positive, which is all that guessing achieves.
        return precision_recall(lines, points[None][0][0] if None in points else None, note, ax)


class KolmogorovSmirnov(ScoreMetric):
    """The largest gap between the true and the false positive rate at any threshold."""

    KEY = "kolmogorov_smirnov"
    OF_A_ROW = (tags.ROW_SEPARATION, tags.HAS_BOTH_SIDES)
    SMOOTH = False

    @staticmethod
    def _measure(options: dict[str, Any], side: int, histogram: Histogram) -> float:
        bins = histogram.settled()
        return curves.separation_bound(bins, side) if side else areas.separation(bins)


class EqualErrorRate(ScoreMetric):
    """The rate at the point of the ROC curve where false positives and misses are equally likely.

    The curve's points are joined by straight lines. It is NaN until both classes have occurred.

    >>> m = se.EqualErrorRate()
    >>> m.update([0, 0, 0, 0, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.6, 0.9])
    >>> m.get()
    0.25
    """

    KEY = "equal_error_rate"
    BIGGER_IS_BETTER = False
    SMOOTH = False

    @staticmethod
    def _measure(options: dict[str, Any], side: int, histogram: Histogram) -> float:
        return curves.equal_error_rate(*curves.rates(histogram.settled(), -side))
