"""What an accumulator asks of its input."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

LARGEST = 1e100  # squares of such values, times such weights, still fit in a float
MAX_CLASSES = 1_000_000


class Range(NamedTuple):
    """The closed interval that a number must lie in, and how to say so."""

    low: float
    high: float
    text: str

    def within(self, other: Range) -> Range:
        """The numbers that both ranges allow."""
        if other.low <= self.low and self.high <= other.high:
            return self
        if self.low <= other.low and other.high <= self.high:
            return other
        text = f"{self.text}, and {other.text}"
        return Range(max(self.low, other.low), min(self.high, other.high), text)


FINITE = Range(-sys.float_info.max, sys.float_info.max, "it must be a finite number")
REGRESSION = Range(-LARGEST, LARGEST, "it must be a finite number, at most 1e100 in size")
PROBABILITY = Range(0.0, 1.0, "it must be a probability in [0, 1] (logits need from_logits=True)")
WEIGHT = Range(0.0, LARGEST, "a weight must be a number from 0 to 1e100")


def above(low: float) -> Range:
    """Regression values strictly above `low`."""
    text = f"this metric needs a number above {low:g} and at most 1e100"
    return Range(math.nextafter(low, math.inf), LARGEST, text)


def at_least(low: float) -> Range:
    """Regression values from `low` up."""
    return Range(low, LARGEST, f"this metric needs a number from {low:g} to 1e100")


class Window(NamedTuple):
    """How a time window cuts time into panes. `panes` is 0 when every pane is kept."""

    period: float
    panes: int
    lag: float
    origin: float


class Schema(NamedTuple):
    """The columns to prepare from the input, and the options that say how to read it.

    `needs` names columns of `Block`. A metric fills in the first fields, and each wrapper around
    it adds its own.
    """

    needs: frozenset[str]
    y_range: Range = REGRESSION
    p_range: Range = FINITE
    binary: bool = False
    probabilities: bool = False
    elementwise: bool = False
    losses: tuple[Callable[[Any, Any], Any], ...] = ()

    on_invalid: str = "raise"
    ignore_label: Any = None
    labels: Any = None
    class_axis: int | None = None
    from_logits: bool = False
    pos_label: Any = None

    column_names: tuple[Any, ...] | None = None
    max_groups: int = 0
    window: Window | None = None
    max_ahead: float = 0.0
    ahead_is_default: bool = True
    wall: Callable[[], float] | None = None
    seed: int | None = None
    ordered: bool = False

    def needing(self, *columns: str, **changes: Any) -> Schema:
        """These rules with more columns, and other fields changed."""
        return self._replace(needs=self.needs.union(columns), **changes)

    def joined(self, other: Schema) -> Schema:
        """Schema under which a row is valid only if both allow it."""
        return self.needing(
            *other.needs,
            y_range=self.y_range.within(other.y_range),
            p_range=self.p_range.within(other.p_range),
            binary=self.binary or other.binary,
            probabilities=self.probabilities or other.probabilities,
            elementwise=self.elementwise and other.elementwise,
        )
