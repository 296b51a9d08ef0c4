"""Use a streameval metric or suite to evaluate LightGBM's rounds, and to stop early."""

from __future__ import annotations

from typing import Any

from streameval import Accumulator
from streameval.integrations.boosting import Evaluation

__all__ = ["feval"]


class Feval(Evaluation):
    """What `feval` returns."""

    # LightGBM's estimators pass weights only to a function of exactly three parameters.
    def __call__(
        self, first: Any, second: Any, weight: Any = None
    ) -> list[tuple[str, float, bool]]:
        return self.results(first, second, weight)


def feval(metric: Accumulator) -> Feval:
    """A function for `feval=` of `train` and `cv`, or for `eval_metric=` of an estimator's `fit`.

    It uses the validation set's weights, tells LightGBM which direction is better, and reports an
    undefined value as the metric's worst.

    Args:
        metric: An empty metric or suite, which is left as it is. With a custom objective LightGBM
            gives logits, so a classification metric then needs `from_logits=True`.

    >>> feval(se.Accuracy())(np.array([0, 1, 1, 1]), np.array([0.2, 0.9, 0.6, 0.4]))
    [('accuracy', 0.75, True)]
    """
    return Feval(metric, "feval")
