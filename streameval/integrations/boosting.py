"""What LightGBM and XGBoost share: a booster's output, in the form that each metric takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import Accumulator
from streameval.integrations import monitors
from streameval.native import Array


class Evaluation:
    """Scores a validation set after each round of boosting."""

    def __init__(self, metric: Accumulator, owner: str) -> None:
        self.objectives = list(monitors.objectives(metric, owner))

    def results(self, first: Any, second: Any, weight: Any) -> list[tuple[str, float, bool]]:
        """The name, value and direction of each number.

        The native interfaces pass the output and a data set. The scikit-learn ones pass the truth,
        the output and the weights.
        """
        y_true, output = first, second
        if hasattr(second, "get_label"):
            y_true, output, weight = second.get_label(), first, second.get_weight()
        if y_true.size == output.size:  # XGBoost flattens a truth of several columns.
            y_true = y_true.reshape(output.shape)
        w = weight if weight is not None and len(weight) else None
        results = []
        for objective in self.objectives:
            y_pred, inputs = _as_taken(objective, output, y_true.shape == output.shape)
            for name, number in objective.score(y_true, y_pred, w, **inputs).items():
                value = monitors.finite(objective.single, number)
                results.append((name, value, objective.bigger_is_better))
        return results


def _as_taken(
    objective: monitors.Objective, output: Array, one_each: bool
) -> tuple[Array, dict[str, Any]]:
    """The prediction for this metric, and the input options with which to read it.

    `one_each` says that a classifier gave one score for each truth, which is that of class 1.
    """
    if "number" in objective.takes or not one_each:
        return output, {}
    logits = objective.single.options.get("from_logits", False)
    if "label" in objective.takes:
        return _labels(output, logits), {"from_logits": False}
    if "score" in objective.takes and objective.single.options.get("pos_label") != 0:
        return output, {}
    output = output.astype(np.float64)
    if "score" in objective.takes:
        return (-output if logits else 1 - output), {}
    if output.ndim > 1:
        return output, {}
    return np.column_stack([np.zeros_like(output) if logits else 1 - output, output]), {}


def _labels(output: Array, logits: bool) -> Array:
    """The classes that the model's own `predict` would give."""
    if logits:
        return output > 0
    if output.min(initial=0) >= 0 and output.max(initial=0) <= 1:
        return output > 0.5
    if (output == output.round()).all():  # An objective such as multi:softmax gives classes.
        return output
    raise ValueError(
        "the booster's output is neither probabilities nor classes. A custom objective gives "
        "logits: build the metric with from_logits=True"
    )
