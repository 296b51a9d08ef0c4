"""Use a streameval metric or suite to evaluate XGBoost's rounds, and to stop early."""

from __future__ import annotations

import re
from typing import Any

from streameval import Accumulator
from streameval.integrations.boosting import Evaluation

__all__ = ["custom_metric"]

_MAXIMISED = re.compile(r"auc|pre|map(?!e$)|ndcg")
"""XGBoost maximises a metric whose name starts like this, and minimises every other."""


class CustomMetric(Evaluation):
    """What `custom_metric` returns."""

    def __init__(self, metric: Accumulator) -> None:
        super().__init__(metric, "custom_metric")
        first = self.objectives[0]
        self.__name__ = _directed(first.name, first.bigger_is_better)

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        results = self.results(first, second, sample_weight)
        if hasattr(second, "get_label"):
            # XGBoost stops by the last metric, and a suite ranks by its first.
            return [(_directed(name, bigger), value) for name, value, bigger in reversed(results)]
        name, value, _ = results[0]
        if name != self.objectives[0].name:
            raise ValueError(
                f"{self.objectives[0].name} has several values, and XGBoost's estimators take "
                'one: use average="macro", or xgboost.train'
            )
        return value


def _directed(name: str, bigger_is_better: bool) -> str:
    """A name that XGBoost can parse, and from which it infers the right direction."""
    name = re.sub(r"[\s:]", "_", name)
    if bool(_MAXIMISED.match(name)) == bigger_is_better:
        return name
    return f"prefer_high_{name}" if bigger_is_better else f"low_{name}"


def custom_metric(metric: Accumulator) -> CustomMetric:
    """A function for `custom_metric=` of `train` and `cv`, or for an estimator's `eval_metric=`.

    It uses the validation set's weights, and reports an undefined value as the metric's worst.
    XGBoost infers the direction from the name, so F1, for one, is logged as `prefer_high_f1`.

    Args:
        metric: An empty metric or suite, which is left as it is. A suite's first member decides
            when to stop, and is the only one that an estimator logs. With a custom objective
            XGBoost gives logits, so a classification metric then needs `from_logits=True`.

    >>> accuracy = custom_metric(se.Accuracy())
    >>> accuracy.__name__, accuracy(np.array([0, 1, 1, 1]), np.array([0.2, 0.9, 0.6, 0.4]))
    ('prefer_high_accuracy', 0.75)
    """
    return CustomMetric(metric)
