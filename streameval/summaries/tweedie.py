"""The Tweedie deviance, written so that close values do not cancel."""

from __future__ import annotations

import math

from streameval.rows.block import Block
from streameval.summaries.totals import Total

INF = float("inf")


def far_deviance(y: float, p: float, power: float) -> float:
    """Half the deviance by way of logarithms, for rows whose powers would overflow."""
    one, two = 1.0 - power, 2.0 - power
    rise = two * (math.log(y) - math.log(p)) if y > 0.0 else -INF
    if rise > 700.0:
        size = two * math.log(y) - math.log(math.fabs(one * two))
    else:
        shape = (math.expm1(rise) - two * ((y - p) / p)) / (one * two)
        if not shape > 0.0:
            return 0.0
        size = two * math.log(p) + math.log(shape)
    return math.exp(size) if size < 709.0 else INF


class TweedieLoss(Total):
    """The unit deviance for a power other than 0, from (y - p) / p and log(y / p)."""

    def terms(self, block: Block, start: int, n: int) -> None:
        y, p, out = block.y.f64, block.p.f64, block.work.f64
        for i in range(n):
            smaller = min(y[start + i], p[start + i]) if y[start + i] > 0.0 else INF
            out[i] = min(math.fabs(y[start + i] - p[start + i]) / smaller, 1e308)
        block.work.log1p(n)
        for i in range(n):
            out[i] = math.copysign(out[i], y[start + i] - p[start + i])
        if self.a == 1.0:
            for i in range(n):
                out[i] = y[start + i] * out[i] - (y[start + i] - p[start + i])
        elif self.a == 2.0:
            for i in range(n):
                out[i] = (y[start + i] - p[start + i]) / p[start + i] - out[i]
        else:
            self._other_powers(block, start, n)
        for i in range(n):
            out[i] = 2.0 * out[i] if out[i] > 0.0 else 0.0  # rounding can dip below zero

    def _other_powers(self, block: Block, start: int, n: int) -> None:
        y, p, out, size = block.y.f64, block.p.f64, block.work.f64, block.more_work.f64
        one, two = 1.0 - self.a, 2.0 - self.a
        for i in range(n):
            size[i] = p[start + i]
        block.more_work.log(n)
        for i in range(n):
            out[i], size[i] = min(two * out[i], 301.0), min(two * size[i], 301.0)
        block.work.expm1(n)
        block.more_work.exp(n)
        for i in range(n):
            if out[i] < 1e130 and 1e-130 < size[i] < 1e130:
                rise = out[i] if y[start + i] > 0.0 else -1.0
                excess = (y[start + i] - p[start + i]) / p[start + i]
                out[i] = size[i] * (rise - two * excess) / (one * two)
            else:
                out[i] = far_deviance(y[start + i], p[start + i], self.a)
