"""Label metrics that are one sum of confusion counts over another."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal, Self, Unpack

from streameval.core import options as checks
from streameval.core.options import LabelInputs
from streameval.core.plan import Plan
from streameval.metrics import intervals
from streameval.metrics.count_formulas import Rate
from streameval.metrics.labels import (
    Confusion,
    LabelMetric,
    checked_average,
    ignored,
    row_mean,
    undefined_as,
)

AverageKind = Literal["binary", "micro", "macro", "weighted", "samples"] | None


def of(tp: float = 0.0, fp: float = 0.0, fn: float = 0.0, tn: float = 0.0) -> Confusion:
    """The coefficients of TP, FP, FN and TN in a rate's numerator or denominator."""
    return Confusion(tp, fp, fn, tn)


def _excluded(exclude: Any, average: AverageKind, inputs: Mapping[str, Any]) -> list[int | str]:
    given = list(exclude) if isinstance(exclude, set | frozenset) else exclude
    if isinstance(given, list | tuple) and not given:
        return []
    excluded = sorted(checks.labels("exclude", given))
    if average == "binary":
        raise ValueError('exclude= leaves classes out of an average; give one, as average="macro"')
    if average == "samples":
        raise ValueError('exclude= does not apply to average="samples"; leave those columns out')
    named = excluded if inputs.get("labels") is None else checks.labels("labels", inputs["labels"])
    if unknown := set(excluded).difference(named):
        raise ValueError(f"exclude= has {min(unknown)!r}, which is not one of labels=")
    return excluded


class RateMetric(LabelMetric):
    """The options that all rates take.

    Args:
        average: `"binary"` is the positive class alone. `"macro"` is the mean over classes,
            `"weighted"` weighs them by support, `"micro"` pools their counts, and None gives a
            dict by class. With `multilabel=True`, `"samples"` is the mean over rows.
        threshold: Take scores, and call those at or above this positive.
        zero_division: What an undefined result gives, in place of NaN. NaN itself leaves the
            classes whose rate is undefined out of an average, where they otherwise count as 0.
        exclude: Classes to leave out of the average, such as a background class. Their rows still
            count: to mistake one for another class is a false positive of that class.
    """

    BOUNDS = (0.0, 1.0)
    TAKES_TAGS = True
    TOP: ClassVar[Confusion]
    BOTTOM: ClassVar[Confusion]

    def __init__(
        self,
        average: AverageKind = "binary",
        *,
        threshold: float | None = None,
        zero_division: float | None = None,
        exclude: Collection[int | str] | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> None:
        options = {"average": average, "threshold": threshold, "zero_division": zero_division}
        self._start(options, inputs, exclude, self.TOP, self.BOTTOM)

    def _start(
        self,
        options: dict[str, Any],
        inputs: Mapping[str, Any],
        exclude: Any,
        top: Confusion,
        bottom: Confusion,
    ) -> None:
        average = options["average"]
        checked_average(average, inputs)
        undefined = options["zero_division"] = undefined_as(options["zero_division"])
        left_out = ignored(inputs)
        if exclude is not None and (excluded := _excluded(exclude, average, inputs)):
            options["exclude"], left_out = excluded, left_out.union(excluded)
        LabelMetric.__init__(
            self,
            options,
            inputs,
            average == "binary",
            lambda counts: (
                row_mean(counts, top, bottom, undefined)
                if average == "samples"
                else Rate(counts, top, bottom, average, undefined, left_out)
            ),
        )

    @functools.cached_property
    def name(self) -> str:
        excluded = ["without", *self._options["exclude"]] if "exclude" in self._options else []
        return "_".join(map(str, [super().name, *excluded]))

    def _in_a_mean(self) -> Self:
        twin = self.fresh()
        counts, top, bottom, average, undefined, left_out, _ = self._own_formula.args
        formula = Rate(counts, top, bottom, average, undefined, left_out, in_a_mean=True)
        twin._follow(Plan(self._options, self._schema, self._template, formula))
        return twin

    def _wilson(self, top: Confusion, bottom: Confusion, level: float) -> tuple[float, float]:
        if self._options["average"] != "binary":
            raise ValueError(
                f'Wilson\'s interval needs average="binary"; {intervals.USE_JACKKNIFE}'
            )
        with self._state as state:
            tn, fp, fn, tp = self._parts(state)[0].values().tolist()
            hits, trials = (a * tp + b * fp + c * fn + d * tn for a, b, c, d in (top, bottom))
            rows: Any = state.summary
            return intervals.wilson(rows, hits, trials, level)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Wilson's confidence interval, for a binary task with unweighted rows."""
        return self._wilson(self.TOP, self.BOTTOM, level)

    def _draw(self, name: str, ax: Any) -> Any:
        from streameval.display import cells, slices

        if self._options["average"] is not None:
            return None
        support = {key: cells.count(four.tp + four.fn) for key, four in self.class_counts().items()}
        points = [slices.Point(key, rate, support[key]) for key, rate in self.get().items()]
        return slices.bars(points, name, "class", ax)


class Precision(RateMetric):
    """TP / (TP + FP): the share of the rows called positive that really are positive.

    >>> m = se.Precision(threshold=0.5)
    >>> m.update([1, 0, 1], [0.9, 0.6, 0.2])
    >>> m.get()
    0.5
    """

    KEY = "precision"
    TOP, BOTTOM = of(tp=1), of(tp=1, fp=1)


class Recall(RateMetric):
    """TP / (TP + FN): how many of the positives are found. Also called sensitivity."""

    KEY = "recall"
    TOP, BOTTOM = of(tp=1), of(tp=1, fn=1)


class Specificity(RateMetric):
    """TN / (TN + FP): the share of the negatives that are called negative."""

    KEY = "specificity"
    TOP, BOTTOM = of(tn=1), of(tn=1, fp=1)


class NPV(RateMetric):
    """Negative predictive value, TN / (TN + FN): the share of negative calls that are right."""

    KEY = "npv"
    TOP, BOTTOM = of(tn=1), of(tn=1, fn=1)


class FalsePositiveRate(RateMetric):
    """FP / (FP + TN): how many of the negatives raise a false alarm."""

    KEY = "false_positive_rate"
    BIGGER_IS_BETTER = False
    TOP, BOTTOM = of(fp=1), of(fp=1, tn=1)


class FalseNegativeRate(RateMetric):
    """FN / (FN + TP): how many of the positives are missed."""

    KEY = "false_negative_rate"
    BIGGER_IS_BETTER = False
    TOP, BOTTOM = of(fn=1), of(fn=1, tp=1)


class SelectionRate(RateMetric):
    """(TP + FP) / all: how many rows are called positive. Compare it across groups for parity."""

    KEY = "selection_rate"
    BIGGER_IS_BETTER = None
    TOP, BOTTOM = of(tp=1, fp=1), of(1, 1, 1, 1)

    def _shortfall(self, value: Any) -> float:
        raise TypeError("a selection rate is neither better nor worse for being higher")


class Jaccard(RateMetric):
    """TP / (TP + FP + FN): intersection over union."""

    KEY = "jaccard"
    TOP, BOTTOM = of(tp=1), of(tp=1, fp=1, fn=1)


class F1(RateMetric):
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

    >>> m = se.F1(average=None)
    >>> m.update(["cat", "dog", "dog", "dog"], ["cat", "cat", "dog", "dog"])
    >>> m.get()["dog"]
    0.8
    """

    KEY = "f1"
    TOP, BOTTOM = of(tp=2), of(tp=2, fp=1, fn=1)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Wilson's interval for the Jaccard index J, carried over by F1 = 2 J / (1 + J)."""
        low, high = self._wilson(Jaccard.TOP, Jaccard.BOTTOM, level)
        return 2.0 * low / (1.0 + low), 2.0 * high / (1.0 + high)


class FBeta(RateMetric):
    """Like F1, with recall `beta` times as important as precision.

    Args:
        beta: 2 favours recall, and 0.5 precision.
    """

    KEY = "fbeta"

    def __init__(
        self,
        beta: float,
        average: AverageKind = "binary",
        *,
        threshold: float | None = None,
        zero_division: float | None = None,
        exclude: Collection[int | str] | None = None,
        **inputs: Unpack[LabelInputs],
    ) -> None:
        beta = checks.real("beta", beta, 0.0, 1e50)
        options = {"average": average, "threshold": threshold, "zero_division": zero_division}
        both = 1.0 + beta * beta
        bottom = of(both, 1.0, beta * beta)
        self._start({"beta": beta, **options}, inputs, exclude, of(both), bottom)

    def _stem(self) -> str:
        return f"f{self._options['beta']:.15g}"

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """FBeta is not a proportion, so this always raises and points to `Jackknife`."""
        raise ValueError(f"Wilson's interval does not hold for FBeta; {intervals.USE_JACKKNIFE}")
