"""What the adapters that pick a model share: one direction and one finite number for each value."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from streameval import Accumulator, Suite
from streameval.compose.suite import template

LIMIT = 1e30
"""The size of the worst value of a metric that has no bound. It is still finite in float32."""


def checked(metric: Accumulator, owner: str) -> Accumulator:
    """A private empty copy of a metric, for a framework that passes truths and predictions."""
    own: Accumulator = template(metric, owner)
    if not own.takes:
        raise ValueError(f"{own.name} takes no prediction, so it cannot score a model")
    if "by" in own.keywords:
        raise ValueError(f"{owner} is given no by=, which GroupBy needs; pass the metric inside it")
    return own


def singles(metric: Accumulator) -> dict[str, Any]:
    """The single metrics inside any wrappers, by the names under which they are reported."""
    inner = metric.layers[-1]
    return inner.members or {inner.name: inner}


def rewrapped(metric: Accumulator, inner: Accumulator) -> Accumulator:
    """The wrappers of `metric`, around another metric or suite."""
    for wrapper in reversed(metric.layers[:-1]):
        inner = wrapper._from_options({**wrapper.options, "metric": inner})
    return inner


def with_inputs(single: Any, **inputs: Any) -> Any:
    """A single metric like this one, with those of the input options that it knows."""
    known = {name: value for name, value in inputs.items() if name in single.INPUTS}
    return single._from_options({**single.options, **known})


def with_defaults(metric: Accumulator, **inputs: Any) -> Accumulator:
    """An accumulator like `metric`, with these input options where it has none of its own."""
    members = {
        name: with_inputs(single, **{k: v for k, v in inputs.items() if k not in single.options})
        for name, single in singles(metric).items()
    }
    is_suite = metric.layers[-1].members
    return rewrapped(metric, Suite(members) if is_suite else next(iter(members.values())))


def finite(single: Any, number: float) -> float:
    """The number, or the metric's worst value if it is undefined.

    No value compares as better than NaN, so a monitor that begins with one never moves on.
    """
    if math.isnan(number):
        number = single.BOUNDS[0 if single.bigger_is_better else 1]
    return float(min(max(number, -LIMIT), LIMIT))


def finite_values(metric: Accumulator, members: dict[str, Any]) -> dict[str, float]:
    """What `flat()` gives, with every number finite. `members` is the metric's `singles`."""
    value = metric.get()
    leaves = zip(metric._flat(value, ""), metric._leaves(value), strict=True)
    return {key: finite(members[name], number) for key, (name, _, number) in leaves}


class Objective:
    """One single metric of a suite or wrapper, as a framework optimises it.

    A metric that is best at some value, as a bias is at 0, becomes its distance from that value.
    """

    def __init__(self, name: str, single: Any, metric: Accumulator) -> None:
        if single.bigger_is_better is None and single.IDEAL is None:
            raise ValueError(f"{name} is neither better high nor low, so it cannot rank models")
        self.name = name if single.IDEAL is None else f"{name}_distance"
        self.bigger_is_better = bool(single.bigger_is_better)
        self.single, self._wrappers = single.fresh(), metric
        # With from_logits=True a metric of labels takes scores instead, to make labels of them.
        self.takes = with_inputs(single, from_logits=False).takes

    def score(self, y_true: Any, y_pred: Any, w: Any, **inputs: Any) -> dict[str, float]:
        """Its numbers on these rows, by name, when they are read with these input options."""
        single = with_inputs(self.single, **inputs)
        metric = rewrapped(self._wrappers, single)
        metric.update(y_true, y_pred, w)
        return {
            self.name + key.removeprefix(single.name): (
                number if single.IDEAL is None else abs(number - single.IDEAL)
            )
            for key, number in metric.flat().items()
        }


def objectives(metric: Accumulator, owner: str) -> Iterator[Objective]:
    """Each member apart, since one may need a model's labels and another its probabilities."""
    own = checked(metric, owner)
    return (Objective(name, single, own) for name, single in singles(own).items())
