"""Quantiles of Student's t distribution, far into the tail."""

from __future__ import annotations

import functools
import math


def _series(x: float, a: float, b: float) -> float:
    """The incomplete beta function I(x; a, b), over its factor x^a (1 - x)^b / B(a, b)."""
    total = term = 1.0 / a
    n = 0
    while term > 1e-17 * total:
        term *= x * (a + b + n) / (a + 1.0 + n)
        total, n = total + term, n + 1
    return total


def _log_tail(t: float, df: int) -> tuple[float, float]:
    """The logarithm of P(|T| > t), and its derivative by the logarithm of t."""
    a, odds = df / 2.0, t * t / df
    beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    factor = 0.5 * math.log(odds) - (a + 0.5) * math.log1p(odds) - beta
    if t < 3.0:  # here the series of the complement is the shorter one
        tail = math.log1p(-math.exp(factor) * _series(odds / (1.0 + odds), 0.5, a))
    else:
        tail = factor + math.log(_series(1.0 / (1.0 + odds), a, 0.5))
    return tail, -2.0 * math.exp(factor - tail)


@functools.lru_cache(maxsize=256)
def critical_value(tail: float, df: int) -> float:
    """The t for which P(|T| > t) is `tail`. Below a tail of 1e-100 it is infinite."""
    if not 1e-100 <= tail < 1.0:
        return math.inf if tail < 1.0 else 0.0
    # Newton's method. Between the logarithms the curve is concave, so any start converges.
    t = math.sqrt(-2.0 * math.log(tail))
    for _ in range(100):
        found, slope = _log_tail(t, df)
        step = (math.log(tail) - found) / slope
        t *= math.exp(step)
        if abs(step) < 1e-10:
            break
    return t
