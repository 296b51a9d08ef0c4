"""Confidence intervals from the values that a metric takes without each bucket in turn."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from streameval.metrics import student
from streameval.rows.recode import Recode
from streameval.summaries.summary import Summary

SAME = Recode()
TIGHTEST_AT = 5000  # the number of rows at which a sequential interval is widened least


def merged(template: Summary, parts: list[Summary]) -> Summary:
    total = template.fresh()
    for part in parts:
        total.merge(part, SAME)
    return total


def without_each(outside: Summary, parts: list[Summary]) -> Iterator[Summary]:
    """For each part, the merge of `outside` and all the other parts.

    The list is halved recursively, so that few merged summaries exist at a time.
    """
    if len(parts) <= 1:
        yield from [outside] * len(parts)
        return
    first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    yield from without_each(merged(outside, [outside, *second]), first)
    yield from without_each(merged(outside, [outside, *first]), second)


class Replicated(NamedTuple):
    """A number, what it is without each bucket in turn, and how many rows it covers."""

    value: float
    replicates: list[float]
    rows: int

    def apply(self, function: Callable[[float], float]) -> Replicated:
        return Replicated(function(self.value), list(map(function, self.replicates)), self.rows)

    def minus(self, other: Replicated) -> Replicated:
        """The difference from a number with the same buckets, whose errors partly cancel."""
        pairs = zip(self.replicates, other.replicates, strict=True)
        return Replicated(self.value - other.value, [a - b for a, b in pairs], self.rows)

    def interval(self, alpha: float = 0.05, sequential: bool = False) -> tuple[float, float]:
        """An interval that misses with probability `alpha`, over all looks if `sequential`.

        If all the buckets agree, the rows do not show how far others can differ, and it is NaN.
        """
        reach = self._reach(alpha, sequential)
        if reach < math.inf and self._spread() <= 1e-14 * abs(self.value):
            reach = math.nan
        return self.value - reach, self.value + reach

    def is_surely_positive(self, alpha: float) -> bool:
        """Whether the number is above 0, with a chance of error of `alpha` over all looks."""
        return self.value > self._reach(alpha, True)

    def _spread(self) -> float:
        buckets = len(self.replicates)
        if buckets < 2 or not all(map(math.isfinite, [self.value, *self.replicates])):
            return math.nan
        mean = math.fsum(each / buckets for each in self.replicates)
        return math.hypot(*[each - mean for each in self.replicates])

    def _reach(self, alpha: float, sequential: bool) -> float:
        buckets, spread = len(self.replicates), self._spread()
        if math.isnan(spread):
            return math.nan
        tail = _sequential_tail(alpha, self.rows) if sequential else alpha
        # The first few rows often agree by chance. If all buckets agree, a sequential interval
        # stays infinite until that many coin tosses would be unlikely to agree too.
        alike = spread <= 1e-9 * abs(self.value)
        critical = student.critical_value(tail, buckets - 1)
        if math.isinf(critical) or (sequential and alike and 0.5 ** (buckets - 1) > tail):
            return math.inf
        return critical * spread * math.sqrt(1.0 - 1.0 / buckets)


def _sequential_tail(alpha: float, rows: int) -> float:
    """The normal tail beyond the normal-mixture boundary of Howard et al. (2021)."""
    size = -2.0 * math.log(alpha)
    rho = TIGHTEST_AT / (size + math.log1p(size))
    z = math.sqrt((rows + rho) * (math.log1p(rows / rho) + size) / rows)
    return math.erfc(z / math.sqrt(2.0))


def replicated(value: Any, replicates: list[Any], rows: int) -> Any:
    """A value of the same form, with each number `Replicated`. A key that one lacks is NaN."""
    if not isinstance(value, dict):
        return Replicated(value, [math.nan if each == {} else each for each in replicates], rows)
    return {
        key: replicated(item, [each.get(key, {}) for each in replicates], rows)
        for key, item in value.items()
    }


def for_each(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """Apply a function to each number of a value, and to those in the same place in the others.

    A number that one of the others lacks is left out.
    """
    if not isinstance(value, dict):
        return function(value, *others)
    return {
        key: for_each(function, item, *[other[key] for other in others])
        for key, item in value.items()
        if all(key in other for other in others)
    }
