"""Use a streameval accumulator wherever river takes a metric."""

from __future__ import annotations

import functools
from typing import Any, Self

from river import base
from river.metrics import base as river_metrics

from streameval import Accumulator, Bootstrap, PerColumn, Suite

__all__ = ["RiverMetric"]


class RiverMetric(river_metrics.Metric):
    """A river metric that feeds a streameval metric, suite or window.

    It is also river's `RegressionMetric` or `ClassificationMetric`, whichever fits, so it serves
    for progressive validation, model selection and the votes of an ensemble.

    Args:
        metric: The accumulator to fill. It is not copied, and stays at hand as `.metric` for
            what river's interface lacks: saving, merging, curves and intervals.

    Attributes:
        unanswered: The rows left out because the model had no prediction yet.

    >>> import streameval as se
    >>> from river import datasets, evaluate, tree
    >>> auc = RiverMetric(se.ROCAUC())
    >>> model = tree.HoeffdingTreeClassifier()
    >>> evaluate.progressive_val_score(datasets.Phishing(), model, auc).metric.n
    1249
    """

    _fmt = ",.6f"
    _declared: type  # The class that the user called; an instance's own is a subclass of it.

    def __new__(cls, metric: Accumulator) -> Self:
        if not isinstance(metric, Accumulator):
            raise TypeError(f"metric must be an accumulator, such as se.RMSE(), not {metric!r}")
        if not metric.takes:
            raise ValueError(f"{metric.name} takes no prediction, so it cannot score a model")
        if "by" in metric.keywords:
            raise ValueError(
                "river passes no by=, which GroupBy needs: update the GroupBy in a loop of your own"
            )
        vectors = metric.takes & {"ranking", "interval", "quantiles", "ensemble"}
        if vectors or metric.keywords & {"scale", "squared_scale"}:
            raise ValueError(
                f"river passes no lists or scales, which {metric.name} needs: update it in a loop "
                "of your own"
            )
        declared = vars(cls).get("_declared", cls)
        adapter: Self = object.__new__(
            _river_class(declared, "number" in metric.takes, metric.name)
        )
        return adapter

    def __init__(self, metric: Accumulator) -> None:
        self.metric = metric
        self.unanswered = 0
        self._by_column = any(isinstance(layer, PerColumn) for layer in metric.layers)
        *_, inner = metric.layers
        self._lead = inner.names[0] if isinstance(inner, Suite) else None

    def update(self, y_true: Any, y_pred: Any, w: float | None = None) -> None:
        """Count one row, unless the model gave no prediction for it."""
        # A model that has learnt nothing gives None, {} or a probability of 0 for every class.
        if y_pred is None or (isinstance(y_pred, dict) and self._is_blank(y_pred)):
            self.unanswered += 1
        else:
            self.metric.update(y_true, y_pred, w)

    def _is_blank(self, y_pred: dict[Any, Any]) -> bool:
        return not y_pred if self._by_column else not any(y_pred.values())

    def revert(self, y_true: Any, y_pred: Any, w: float | None = None) -> None:
        """Refused: subtracting a row leaves its rounding error behind."""
        raise NotImplementedError(
            "streameval never subtracts a row: for a window, use "
            "RiverMetric(se.Rolling(metric, rows=...)) in place of river's Rolling"
        )

    def get(self) -> Any:
        """The value that river ranks and weighs by: of a suite, that of its first member.

        An undefined value is 0.0, since one NaN among an ensemble's weights spoils every vote.
        `.metric.get()` has the value as streameval reports it.
        """
        value = _columns(self.metric).mean() if self._by_column else self.metric.get()
        if self._lead is not None:
            value = value[self._lead]
        return 0.0 if value != value else value

    @property
    def bigger_is_better(self) -> bool:
        """The direction in which river ranks."""
        if self.metric.bigger_is_better is None:
            raise NotImplementedError(
                f"{self.metric.name} is not better for being higher or lower, so it cannot rank"
            )
        return self.metric.bigger_is_better

    def is_better_than(self, other: Any) -> bool:
        """Compare the true values, so that the 0.0 of an empty error metric does not win."""
        rival = other.metric if isinstance(other, RiverMetric) else other.get()
        return self.metric.is_better_than(rival)

    @property
    def requires_labels(self) -> bool:
        """Whether river should ask a classifier for labels and not for probabilities."""
        return not self.metric.takes.isdisjoint({"label", "number"})

    def works_with(self, model: base.Estimator) -> bool:
        """Whether the model's predictions are of a kind that the metric takes."""
        # A pipeline is of the kind of its last step. river's own helper for this is not in 0.27.
        while hasattr(model, "_last_step"):
            model = model._last_step
        takes = self.metric.takes
        if self._by_column:
            if "number" in takes:
                return isinstance(model, base.MultiTargetRegressor)
            return "label" in takes and isinstance(model, base.MultiLabelClassifier)
        if "number" in takes:
            return isinstance(model, base.Regressor)
        if isinstance(model, base.AnomalyFilter):
            return not takes.isdisjoint({"label", "score"})
        if isinstance(model, base.AnomalyDetector):
            return "score" in takes
        return isinstance(model, base.Classifier)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """The same metric with no rows, or with a copy of them if `include_attributes`."""
        metric = self.metric.copy() if include_attributes else self.metric.fresh()
        clone: Self = self._declared(**{"metric": metric, **(new_params or {})})
        clone.unanswered = self.unanswered if include_attributes else 0
        return clone

    def __reduce__(self) -> tuple[Any, ...]:
        # The class was made at run time, so pickle could not find it by name.
        return self._declared, (self.metric,), {"unanswered": self.unanswered}

    def __repr__(self) -> str:
        return repr(self.metric)


def _columns(metric: Accumulator) -> PerColumn:
    """The `PerColumn` inside windows or a bootstrap, with the rows that they cover."""
    if isinstance(metric, PerColumn):
        return metric
    return _columns(metric.original() if isinstance(metric, Bootstrap) else metric.snapshot())


@functools.cache
def _river_class(adapter: type, regression: bool, name: str) -> type:
    """Make a subclass, since river checks a metric's base class and reports under its name."""
    kind = river_metrics.RegressionMetric if regression else river_metrics.MultiClassMetric
    return type(name, (adapter, kind), {"__module__": adapter.__module__, "_declared": adapter})
