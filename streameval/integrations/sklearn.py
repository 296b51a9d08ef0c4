"""Use a streameval metric or suite wherever scikit-learn takes `scoring=`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from streameval import Accumulator, InvalidRow
from streameval.integrations import monitors
from streameval.integrations.monitors import Objective
from streameval.native import Array

__all__ = ["scorer"]


class Scorer:
    """What `scorer` returns."""

    def __init__(self, metric: Accumulator) -> None:
        self._objectives = list(monitors.objectives(metric, "scorer"))
        self._is_suite = bool(metric.layers[-1].members)
        self._weights: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> Any:
        respond = functools.cache(lambda method: getattr(estimator, method)(X))
        # scikit-learn pairs rows and columns by position, whatever a data frame calls them.
        y_true = np.asarray(y_true)
        w = None if sample_weight is None else np.asarray(sample_weight)
        scores: dict[str, float] = {}
        for objective in self._objectives:
            if objective.takes & {"number", "label"}:
                values = _of_predictions(objective, y_true, np.asarray(respond("predict")), w)
            else:
                y_pred, inputs = _scores(objective.single, estimator, respond, y_true)
                values = objective.score(y_true, y_pred, w, **inputs)
            sign, prefix = (1, "") if objective.bigger_is_better else (-1, "neg_")
            scores |= {prefix + name: sign * value for name, value in values.items()}
        several = self._is_suite or list(values) != [objective.name]
        return scores if several else scores.popitem()[1]

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing, refuse the weights with False, or take them by another name."""
        self._weights = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn's routers that this takes `sample_weight`."""
        request = MetadataRequest(owner="scorer")
        request.score.add_request(param="sample_weight", alias=self._weights)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each scorer in a dict, when metadata routing is off."""
        return True

    # TunedThresholdClassifierCV reads these three private attributes to score its own labels.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"pos_label": self._objectives[0].single.options.get("pos_label")}

    def _score_func(self, y_true: Any, y_pred: Any, sample_weight: Any = None, **_: Any) -> float:
        first = self._objectives[0]
        if "label" not in first.takes:
            raise ValueError(f"a threshold is tuned by a metric of labels, not by {first.name}")
        value = _of_predictions(first, np.asarray(y_true), y_pred, sample_weight)[first.name]
        return value if first.bigger_is_better else -value

    def __repr__(self) -> str:
        return f"scorer({', '.join(objective.name for objective in self._objectives)})"


def _of_predictions(objective: Objective, y_true: Array, y_pred: Array, w: Any) -> dict[str, float]:
    """Score the output of `predict`. A value that is undefined becomes the metric's worst.

    A value that even a perfect model leaves undefined stays NaN, since it says nothing of this one.
    """
    values = objective.score(y_true, y_pred, w, from_logits=False)
    if any(map(math.isnan, values.values())):
        for name, best in objective.score(y_true, y_true, w, from_logits=False).items():
            if not math.isnan(best):
                values[name] = monitors.finite(objective.single, values[name])
    return values


def _scores(
    single: Any, estimator: Any, respond: Callable[[str], Any], y_true: Array
) -> tuple[Array, dict[str, Any]]:
    """The estimator's scores as this metric takes them, and the input options to read them with."""
    if not hasattr(estimator, "classes_"):
        method = "decision_function" if hasattr(estimator, "decision_function") else "predict"
        return respond(method), {}
    by_column = y_true.ndim == 2 and y_true.shape[1] > 1
    classes = [0, 1] if by_column else np.asarray(estimator.classes_).tolist()
    method = _method(single, estimator, len(classes))
    margins, scores = method == "decision_function", respond(method)
    inputs = {"from_logits": margins and single.options.get("from_logits", False)}
    if by_column:
        is_list = isinstance(scores, list)
        return (np.column_stack([each[:, -1] for each in scores]) if is_list else scores), inputs
    scores = np.asarray(scores)
    if len(classes) == 2 and "score" in single.takes:
        positive = _positive(single, classes)
        place = classes.index(positive)
        column = scores[:, place] if scores.ndim == 2 else scores if place else -scores
        return column, {**inputs, "pos_label": positive}
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    labels = single.options.get("labels", classes)
    if not set(classes) <= set(labels):
        raise ValueError(f"labels={labels!r} lacks some of the estimator's classes, {classes!r}")
    # A class that the training fold lacked is one that the model rules out.
    ordered = np.full((len(scores), len(labels)), -np.inf if margins else 0.0)
    ordered[:, [labels.index(label) for label in classes]] = scores
    return ordered, {**inputs, "labels": labels}


def _method(single: Any, estimator: Any, classes: int) -> str:
    """The method to call. Margins are preferred, since probabilities near 1 round into ties."""
    has_margins = hasattr(estimator, "decision_function")
    if has_margins and single.options.get("from_logits"):
        return "decision_function"
    will_do = has_margins and _only_ranks(single, classes)
    if hasattr(estimator, "predict_proba") and not (will_do and classes == 2):
        return "predict_proba"
    if will_do:
        return "decision_function"
    raise ValueError(
        f"{single.name} needs probabilities, and {type(estimator).__name__} has no predict_proba. "
        "Wrap it in CalibratedClassifierCV, or use a metric of labels, such as F1 with no threshold"
    )


def _plain(single: Any, **inputs: Any) -> Any:
    """The metric for the classes 0, 1, 2..., to be tried on a few made-up rows."""
    defaults = {"labels": None, "pos_label": None, "ignore_label": None, "on_invalid": "raise"}
    return monitors.with_inputs(single, **{**defaults, "from_logits": False, **inputs})


def _only_ranks(single: Any, classes: int) -> bool:
    """Whether the metric takes any numbers as scores, and has no threshold."""
    one_each = classes == 2 and "score" in single.takes
    try:
        _plain(single).update([1], [-5.0] if one_each else [[-5.0] * classes])
    except InvalidRow:
        return False
    return single.options.get("threshold") is None


def _positive(single: Any, classes: list[Any]) -> Any:
    """The positive one of two classes. It must be named unless it is 1, or makes no difference."""
    positive = single.options.get("pos_label")
    if positive is None and (classes in ([0, 1], [-1, 1]) or _is_symmetric(single)):
        return classes[1]
    if positive not in classes:
        raise ValueError(f"{single.name} needs pos_label= to be one of the classes, {classes!r}")
    return positive


def _is_symmetric(single: Any) -> bool:
    y_true, scores = [0, 0, 0, 0, 1, 1, 1], np.array([0.03, 0.17, 0.62, 0.84, 0.33, 0.76, 0.95])
    one, other = _plain(single), _plain(single, pos_label=0)
    one.update(y_true, scores)
    other.update(y_true, 1 - scores)
    return bool(np.allclose(list(one.flat().values()), list(other.flat().values())))


def scorer(metric: Accumulator) -> Scorer:
    """A scorer for `scoring=`, in cross-validation, searches and `permutation_importance`.

    Each metric gets what it takes: `predict`, `predict_proba` or `decision_function`. Greater is
    always better, so a loss is negated. A suite gives a dict, in which losses are named `neg_...`.

    Args:
        metric: An empty metric or suite, which is left as it is.

    >>> from sklearn.dummy import DummyRegressor
    >>> model = DummyRegressor().fit([[0], [0]], [1.0, 3.0])
    >>> scorer(se.Suite(se.MAE(), se.R2()))(model, [[0], [0]], [1.0, 3.0])
    {'neg_mae': -1.0, 'r2': 0.0}
    """
    return Scorer(metric)
