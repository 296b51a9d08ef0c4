"""How well clusters agree with the true classes, whatever the clusters are called."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Literal, Unpack

import numpy as np

from streameval.core import options as checks
from streameval.core.formula import Computed
from streameval.core.metric import Metric
from streameval.core.options import NumberInputs
from streameval.intake.clusters import CLUSTER_CODE, Clusters
from streameval.intake.labels import TRUE_CODE
from streameval.metrics.chance import expected_information
from streameval.native import Array
from streameval.rows.context import Context
from streameval.rows.schema import Schema
from streameval.summaries.contingency import Pairs
from streameval.summaries.summary import SummarySet
from streameval.summaries.weights import SquaredWeights

CLUSTERS = Schema(
    (Clusters,), None, frozenset({TRUE_CODE, CLUSTER_CODE}), frozenset({"classes", "clusters"})
)
MeanKind = Literal["arithmetic", "geometric", "min", "max"]
MEANS: dict[str, Callable[[float, float], float]] = {
    "arithmetic": lambda a, b: (a + b) / 2.0,
    "geometric": lambda a, b: math.sqrt(a * b),
    "min": min,
    "max": max,
}


def _share(parts: Array, whole: Array | float) -> Array:
    """Never so small that its logarithm or inverse overflows. Such a part adds nothing anyway."""
    return np.asarray(np.maximum(parts / whole, 1e-300))


def _entropy(sizes: Array, n: float) -> float:
    shares = _share(sizes, n)
    return max(0.0, -float((shares * np.log(shares)).sum())) if len(sizes) > 1 else 0.0


class Contingency:
    """The weight in each pair of a class and a cluster, and in its whole class and cluster.

    A weight of k is k rows, which pair with each other. Weights that are mostly below 1 would then
    make fewer than no pairs, so they are first scaled up until a typical row has weight 1.
    """

    def __init__(self, pairs: Pairs, weights: SquaredWeights) -> None:
        classes, clusters, cells = pairs.entries()
        held = cells > 0.0
        classes, clusters, cells = classes[held], clusters[held], cells[held]
        typical = sum(weights.squares) / cells.sum() or cells.min()
        self.cells = cells / min(typical, 1.0)
        self.n = float(self.cells.sum())
        by_class, by_cluster = np.bincount(classes, self.cells), np.bincount(clusters, self.cells)
        self.own_class, self.own_cluster = by_class[classes], by_cluster[clusters]
        self.classes, self.clusters = by_class[by_class > 0.0], by_cluster[by_cluster > 0.0]

    def pairs(self) -> tuple[float, float, float, float]:
        """The pairs of rows that share both, only a class, only a cluster, and neither, over n²."""
        cells, n = self.cells, self.n
        in_class, in_cluster = self.own_class - cells, self.own_cluster - cells
        # With one class or one cluster, no pair differs in both, so rounding must not leave any.
        apart = min(len(self.classes), len(self.clusters)) > 1
        outside = ((n - self.own_class) - in_cluster) * apart
        both, class_only, cluster_only, neither = (
            float((cells / n * (partners / n)).sum())
            for partners in (cells - 1.0, in_class, in_cluster, outside)
        )
        return both if both * n > 1e-12 else 0.0, class_only, cluster_only, max(neither, 0.0)

    def is_one_to_one(self) -> bool:
        return len(self.cells) == len(self.classes) == len(self.clusters)

    def entropies(self) -> tuple[float, float]:
        return _entropy(self.classes, self.n), _entropy(self.clusters, self.n)

    def information(self) -> float:
        lifts = _share(self.cells, self.own_class) / _share(self.own_cluster, self.n)
        information = float((self.cells / self.n * np.log(lifts)).sum())
        return max(0.0, min(information, *self.entropies()))

    def explained(self) -> tuple[float, float]:
        """The shares of the classes' entropy and of the clusters' that the other explains."""
        information = self.information()
        classes, clusters = (information / each if each else 1.0 for each in self.entropies())
        return classes, clusters


def _read(measure: Any, rows: SummarySet, context: Context, *summaries: Any) -> float:
    return float(measure(Contingency(*summaries)))


class ClusterMetric(Metric):
    """`y_true` is each row's class and `y_pred` its cluster. One may be text and the other numbers.

    Only the pairs of a class and a cluster that occur take memory.
    """

    BIGGER_IS_BETTER = True
    BOUNDS = (0.0, 1.0)
    _measure: ClassVar[Any]

    def __init__(self, **inputs: Unpack[NumberInputs]) -> None:
        self._start({}, inputs)

    def _start(self, options: dict[str, Any], inputs: Mapping[str, Any]) -> None:
        measure = partial(_read, partial(type(self)._measure, **options))
        formula = Computed(measure, (Pairs(CLUSTER_CODE), SquaredWeights()))
        Metric.__init__(self, options, inputs, CLUSTERS, formula)


class Rand(ClusterMetric):
    """The share of pairs of rows on which classes and clusters agree: together, or apart."""

    KEY = "rand"

    @staticmethod
    def _measure(table: Contingency) -> float:
        tp, fn, fp, tn = table.pairs()
        return (tp + tn) / (tp + tn + fn + fp) if fn or fp else 1.0


class AdjustedRand(ClusterMetric):
    """The Rand index, rescaled so that random clusters score 0 and perfect ones 1.

    >>> m = se.AdjustedRand()
    >>> m.update(["cat", "cat", "dog", "dog"], [7, 7, 3, 5])
    >>> round(m.get(), 4)
    0.5714
    """

    KEY = "adjusted_rand"
    BOUNDS = (-1.0, 1.0)

    @staticmethod
    def _measure(table: Contingency) -> float:
        tp, fn, fp, tn = table.pairs()
        scale = (tp + fn) * (fn + tn) + (tp + fp) * (fp + tn)
        return 2.0 * (tp * tn - fn * fp) / scale if scale and (fn or fp) else 1.0


class FowlkesMallows(ClusterMetric):
    """The geometric mean of the precision and the recall of the pairs that are put together."""

    KEY = "fowlkes_mallows"

    @staticmethod
    def _measure(table: Contingency) -> float:
        tp, fn, fp, _ = table.pairs()
        return math.sqrt(tp / (tp + fp) * (tp / (tp + fn))) if tp else 0.0


class MutualInfo(ClusterMetric):
    """How much a row's cluster tells about its class, in nats."""

    KEY = "mutual_info"
    BOUNDS = (0.0, math.inf)
    _measure = staticmethod(Contingency.information)


class _Normalized(ClusterMetric):
    def __init__(
        self, average_method: MeanKind = "arithmetic", **inputs: Unpack[NumberInputs]
    ) -> None:
        method = checks.choice("average_method", average_method, *MEANS)
        self._start({"average_method": method}, inputs)

    def _stem(self) -> str:
        return f"{self.KEY}_{self._options['average_method']}".removesuffix("_arithmetic")


class NormalizedMutualInfo(_Normalized):
    """The mutual information over a mean of the two entropies, from 0 to 1.

    Args:
        average_method: Which mean: `"arithmetic"`, `"geometric"`, `"min"` or `"max"`.
    """

    KEY = "normalized_mutual_info"

    @staticmethod
    def _measure(table: Contingency, average_method: str) -> float:
        scale = MEANS[average_method](*table.entropies())
        return 1.0 if table.is_one_to_one() else scale and table.information() / scale


class AdjustedMutualInfo(_Normalized):
    """Normalized mutual information, rescaled so that random clusters score 0, however many.

    Args:
        average_method: Which mean: `"arithmetic"`, `"geometric"`, `"min"` or `"max"`.
    """

    KEY = "adjusted_mutual_info"
    BOUNDS = (-1.0, 1.0)

    @staticmethod
    def _measure(table: Contingency, average_method: str) -> float:
        if table.is_one_to_one() or not min(table.entropies()):
            return float(table.is_one_to_one())
        chance = expected_information(table.classes.round(), table.clusters.round(), round(table.n))
        scale = MEANS[average_method](*table.entropies())
        # If random clusters would already get the highest possible value, the score is 0.
        room = scale - chance
        return (table.information() - chance) / room if room > 1e-12 * scale else 0.0


class Homogeneity(ClusterMetric):
    """How nearly each cluster holds one class alone, from 0 to 1."""

    KEY = "homogeneity"

    @staticmethod
    def _measure(table: Contingency) -> float:
        return table.explained()[0]


class Completeness(ClusterMetric):
    """How nearly each class lies in one cluster alone, from 0 to 1."""

    KEY = "completeness"

    @staticmethod
    def _measure(table: Contingency) -> float:
        return table.explained()[1]


class VMeasure(ClusterMetric):
    """The harmonic mean of homogeneity and completeness.

    Args:
        beta: Above 1 favours completeness, and below 1 homogeneity.
    """

    KEY = "v_measure"

    def __init__(self, beta: float = 1.0, **inputs: Unpack[NumberInputs]) -> None:
        self._start({"beta": checks.real("beta", beta, 0.0, 1e50)}, inputs)

    def _stem(self) -> str:
        return f"{self.KEY}_{self._options['beta']:.15g}".removesuffix("_1")

    @staticmethod
    def _measure(table: Contingency, beta: float) -> float:
        homogeneity, completeness = table.explained()
        bottom = beta * homogeneity + completeness
        return bottom and (1.0 + beta) * homogeneity * completeness / bottom
