"""Finding where a series of pane values got worse than its reference panes.

Real panes vary by more than sampling explains, as weekdays and the mix of traffic do, so the
spread is learnt from the reference. Page's CUSUM proposes a run of bad panes, and a t test of that
run against the reference decides. The test allows for how little a short reference knows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from streameval.metrics.student import critical_value
from streameval.native import Array

MIN_PANES = 7
FALSE_ALERTS = 0.05  # the chance of any alert in a quiet year, over all the series together

# These are in standard deviations of a reference pane.
SLACK = 1.0  # only the part of a pane's deviation above this counts as evidence
CEILING = 4.0  # the most evidence that an alert keeps; it ends when good panes have used this up

FAR_OUT = 1.5  # one pane raises an alert alone at this many times the t test's critical value
MAX_CORRELATION = 0.3  # higher correlation between panes is mostly a weekly pattern


class Panes(NamedTuple):
    """How far each pane's value falls short of the best, and the rows behind it."""

    losses: Array
    rows: Array


class Run(NamedTuple):
    """A run of bad panes: the first, the one that raised the alert, the last, and if it ended."""

    first: int
    detected: int
    last: int
    over: bool


def _log(values: Any) -> Any:
    return np.log(np.maximum(values, 1e-300))


def _straightener(losses: Array, is_rate: bool) -> Callable[[Any], Any]:
    """A rising function that makes values like these close to normal.

    Losses and error rates have a long upper tail. The cube root suits most (Wilson and Hilferty,
    1931), and the logarithm those that still lean upwards after it is taken.
    """
    if losses.min() < 0.0:
        return np.asarray
    logs = _log(losses)
    heavy = not is_rate and losses.min() > 0.0 and np.power(logs - logs.mean(), 3).sum() > 0.0
    return _log if heavy else np.cbrt


def _deviations(reference: Panes, panes: Panes, is_rate: bool) -> tuple[Array, float]:
    """How much worse than the reference each pane is, in the reference's standard deviations.

    The second result is how much a reference pane is correlated with the next.
    """
    usual_rows = float(np.median(reference.rows))
    # Add one error to each pane of a rate, since the cube root exaggerates differences near 0.
    offset = 1.0 / usual_rows if is_rate else 0.0
    # Rates that are mostly perfect hardly show how much they can vary. They are taken to vary as
    # much as a rate can that rests on a quarter of the rows, as a recall may.
    mostly_perfect = is_rate and np.median(reference.losses) == 0.0
    straight = np.asarray if mostly_perfect else _straightener(reference.losses, is_rate)
    mean = np.average(reference.losses, weights=reference.rows) + offset
    centre = float(straight(mean))

    def scaled(some: Panes) -> Array:
        """A pane with fewer rows than usual is noisier, and so counts for less."""
        trust = np.sqrt(np.minimum(1.0, some.rows / usual_rows))
        return np.asarray((straight(some.losses + offset) - centre) * trust)

    usual = scaled(reference)
    spread = math.sqrt(usual @ usual / (len(usual) - 1))
    correlation = float(usual[1:] @ usual[:-1] / (usual @ usual)) if spread else 0.0
    if mostly_perfect:
        spread = max(spread, 1.0 / math.sqrt(usual_rows))
    # Values that differ only by rounding are the same.
    spread = max(spread, 1e-9 * abs(centre), 1e-9 if straight is _log else 1e-100)
    return np.clip(scaled(panes), -1e9 * spread, 1e9 * spread) / spread, correlation


def runs(reference: Panes, panes: Panes, is_rate: bool, tests: float) -> Iterator[Run]:
    """The runs of panes that are too bad for chance, given that a year has `tests` tests."""
    z, correlation = _deviations(reference, panes, is_rate)
    critical = critical_value(FALSE_ALERTS / tests, len(reference.rows) - 1)
    # Where a bad pane tends to follow a bad one, several of them prove less.
    correlation = min(max(correlation, 0.0), MAX_CORRELATION)
    inflation = 2.0 * correlation / (1.0 - correlation)

    def needed(length: int) -> float:
        """The mean deviation at which a run of this length raises an alert."""
        variance = (1.0 + inflation * (1.0 - 1.0 / length)) / length
        # The second term is the variance of the reference's own mean.
        return critical * math.sqrt(variance + (1.0 + inflation) / len(reference.rows))

    # Cap each deviation, so that one bad pane cannot pass the test alone but two in a row can.
    cap = min(1.05 * needed(2), 0.99 * needed(1))
    excess, start, found = 0.0, 0, None
    for i, deviation in enumerate(z.tolist()):
        excess = max(0.0, excess + min(deviation, cap) - SLACK)
        if not excess:
            if found:
                yield found._replace(over=True)
            start, found = i + 1, None
        elif found:
            if excess >= CEILING:
                excess, found = CEILING, found._replace(last=i)
        else:
            length = i + 1 - start
            if excess / length + SLACK > needed(length) or deviation > FAR_OUT * needed(1):
                # The change most likely began where the panes since then stand out the most.
                scores = np.cumsum(z[start : i + 1][::-1]) / np.sqrt(np.arange(1, length + 1))
                excess, found = CEILING, Run(i - int(scores.argmax()), i, i, False)
    if found:
        yield found


def undefined_runs(reference: Panes, panes: Panes, tests: float) -> Iterator[Run]:
    """The runs of panes with no value, too long for chance after a reference that always had one.

    Precision has none once a model stops predicting positives. A pane with few rows may lack a
    value for that reason alone, so it neither adds to a run nor ends one.
    """
    # By Laplace's rule of succession, this is the chance that the next `needed` panes have none.
    needed, chance = 0, 1.0
    while chance * tests > FALSE_ALERTS / 5:
        needed += 1
        chance *= needed / (len(reference.rows) + 1 + needed)
    large = panes.rows >= 0.5 * np.median(reference.rows)
    run: list[int] = []
    for i, loss in enumerate(panes.losses.tolist()):
        if not math.isnan(loss):
            if len(run) >= needed:
                yield Run(run[0], run[needed - 1], run[-1], True)
            run = []
        elif large[i]:
            run.append(i)
    if len(run) >= needed:
        yield Run(run[0], run[needed - 1], run[-1], False)
