"""Confidence intervals for any metric, by the Poisson bootstrap."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval.compose.wrapper import Pieces, Resampled
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.metrics import intervals
from streameval.rows.context import Context
from streameval.rows.fields import ROW_SEED
from streameval.summaries.reweighting import Replicates
from streameval.summaries.summary import Summary


def _original(summary: Any) -> Summary:
    original: Summary = summary.parts.get(0) or summary.inner.fresh()
    return original


class _Original(Formula):
    def value(self, summary: Any, context: Context) -> Any:
        return self.args[0].value(_original(summary), context)


def _percentiles(value: Any, resampled: list[Any], level: float, absent: float) -> Any:
    if isinstance(value, dict):
        return {
            key: _percentiles(item, [each.get(key, {}) for each in resampled], level, absent)
            for key, item in value.items()
        }
    numbers = np.array([absent if each == {} else each for each in resampled], np.float64)
    numbers = np.sort(numbers[~np.isnan(numbers)])
    if not len(numbers) or math.isnan(value):
        return math.nan, math.nan
    if float(numbers[-1]) - float(numbers[0]) <= 1e-14 * abs(value) < math.inf:
        # If all replicates agree, the rows say nothing of how far other rows could differ.
        return math.nan, math.nan
    # Of B replicates, take quantile q at place q (B + 1), which covers at the stated level. The
    # usual q (B - 1) covers one percentage point too little at B = 200.
    tails = np.array([1.0 - level, 1.0 + level]) / 2
    places = np.clip(tails * (len(numbers) + 1) - 1, 0, len(numbers) - 1)
    ends = []
    for place in places.tolist():
        low, high = float(numbers[math.floor(place)]), float(numbers[math.ceil(place)])
        ends.append(low if low == high else low + (high - low) * (place % 1))
    return tuple(ends)


class Bootstrap(Resampled):
    """Gives any metric or suite a confidence interval, weighted rows included.

    It also takes the metrics that `Jackknife` refuses, but costs `replicates` times as much.
    Each row enters each replicate a Poisson number of times. `get()` is the plain value.

    Args:
        metric: An empty metric, suite or wrapper.
        replicates: How many resamples to keep; time and memory grow with it.
        seed: Makes the interval repeatable. Shards that will be merged must differ in it, or be
            made by `fresh(shard=i)`; without a seed they differ by themselves.

    >>> m = se.Bootstrap(se.MAE(), seed=0)
    >>> m.update(np.arange(100.0), np.zeros(100))
    >>> low, high = m.interval(0.95)
    >>> low < m.get() < high
    True
    """

    def __init__(self, metric: Accumulator, replicates: int = 200, seed: int | None = None) -> None:
        replicates = checks.whole("replicates", replicates, 2, 100_000)
        seed = None if seed is None else checks.whole("seed", seed, 0, 2**64)
        schema = self._take(metric, ROW_SEED)
        self._start(
            {"replicates": replicates, "seed": seed},
            schema.having(ROW_SEED, seed=seed),
            Replicates(self._inner._template, replicates),
            _Original((), self._inner._own_formula),
        )

    def interval(self, level: float = 0.95) -> Any:
        """The percentile interval `(low, high)`, or a dict of them where `get()` is a dict.

        Replicates in which the metric is undefined are left out. If all agree, it is NaN.
        """
        level = intervals.checked_level(level)
        read = self._inner._own_formula.value
        with self._state as state:
            summary: Any = state.covered(None)
            value = read(_original(summary), state.context)
            resampled = [read(part, state.context) for i, part in summary.parts.items() if i]
        # A pair of labels that a replicate lacks has weight 0 there; anything else is undefined.
        absent = 0.0 if self.bigger_is_better is None and isinstance(value, dict) else math.nan
        return _percentiles(value, resampled, level, absent)

    def _original(self, summary: Summary) -> Summary:
        return _original(summary)

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        return self._inner._pieces(_original(summary), context, now)
