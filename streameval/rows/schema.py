"""What an accumulator asks of its input."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import UTC, tzinfo
from functools import cached_property
from typing import Any, NamedTuple

from streameval.rows.errors import SKIP_HINT, Flaw
from streameval.rows.fields import ABSENT, KEY, ROW_SEED, Field, T

LARGEST = 1e100  # squares of such values, times such weights, still fit in a float
MAX_CLASSES = 1_000_000
ROUNDING = 1e-4  # how far outside [0, 1] a probability may lie, and is then clipped


class Range(NamedTuple):
    """The closed interval that a number must lie in, and the flaw of one that does not."""

    low: float
    high: float
    flaw: Flaw

    def within(self, other: Range) -> Range:
        """The numbers that both ranges allow."""
        if other.low <= self.low and self.high <= other.high:
            return self
        if self.low <= other.low and other.high <= self.high:
            return other
        flaw = other.flaw._replace(problem=f"{self.flaw.problem}, and {other.flaw.problem}")
        return Range(max(self.low, other.low), min(self.high, other.high), flaw)


def _numbers(low: float, high: float, problem: str) -> Range:
    return Range(low, high, Flaw("out_of_range", problem))


SCORE = _numbers(-math.inf, math.inf, "it must be a number")
REGRESSION = _numbers(-LARGEST, LARGEST, "it must be a finite number, at most 1e100 in size")
WEIGHT = _numbers(0.0, LARGEST, "a weight must be a number from 0 to 1e100")
LOGITS_HINT = (
    "Logits need from_logits=True. Divide percentages by 100 and rows of votes by their sum, and "
    f"take the exp of log probabilities. {SKIP_HINT}"
)
# To skip such rows would leave out the model's worst predictions.
CLIP_HINT = "Clip a prediction that is too low to the lowest value that you would use"
PROBABILITY = Range(
    -ROUNDING,
    1.0 + ROUNDING,
    Flaw("not_a_probability", "it must be a probability in [0, 1]", LOGITS_HINT),
)


def above(low: float) -> Range:
    """Regression values strictly above `low`."""
    problem = f"this metric needs a number above {low:g} and at most 1e100"
    flaw = Flaw("out_of_range", problem, f"{CLIP_HINT}. {SKIP_HINT}")
    return Range(math.nextafter(low, math.inf), LARGEST, flaw)


def at_least(low: float) -> Range:
    """Regression values from `low` up."""
    return _numbers(low, LARGEST, f"this metric needs a number from {low:g} to 1e100")


class Window(NamedTuple):
    """How a time window cuts time into panes. `panes` is 0 when every pane is kept.

    With a `calendar`, panes differ in length. `period` is then the usual length, and a run of panes
    is at most `slack` seconds shorter or longer than usual.
    """

    period: float
    panes: int
    lag: float
    origin: float
    zone: tzinfo = UTC
    calendar: Any = None
    slack: float = 0.0

    @property
    def step(self) -> float:
        return self.period / (self.panes or 1)


class _Declared(NamedTuple):
    """Which kinds of input an accumulator takes, and which fields they are to fill.

    A metric sets the first group of attributes, the user's input options are the second, and each
    wrapper around the metric adds to the third.

    Attributes:
        flat: The kinds that read a batch with one prediction a row. In a suite, several may.
        wide: The kind that reads a batch with a vector of predictions a row.
        codebooks: The codebooks that those kinds need, by name.
        extras: The further keywords of `update` that are taken, such as `"scale"`.
        binary: Whether there must be just two classes, one of them positive.
        probabilities: Whether scores must be probabilities or logits, not just ranked.
        ordinal: Whether the result depends on the order of the classes.
        quantiles: The quantile that each column of a forecast stands for, if that is known.
        bins: The bins of each column of the reference that values are compared with.
        elementwise: Whether arrays of several axes are pooled, with each element a row.
        ordered: Whether the result depends on the order of rows.
        models: The names of the models that a `Compare` has. For each, `model_fields` pairs the
            metric's fields with that model's copies, which `model_kind` fills.
    """

    flat: tuple[Any, ...]
    wide: Any
    fields: frozenset[Field]
    codebooks: frozenset[str] = frozenset()
    extras: frozenset[str] = frozenset()
    y_range: Range = REGRESSION
    p_range: Range = SCORE
    binary: bool = False
    probabilities: bool = False
    ordinal: bool = False
    elementwise: bool = False
    losses: tuple[Callable[[Any, Any], Any], ...] = ()
    quantiles: tuple[float, ...] = ()
    bins: tuple[Any, ...] = ()

    on_invalid: str = "raise"
    ignore_label: Any = None
    flatten: bool = False
    labels: Any = None
    class_axis: int | None = None
    from_logits: bool = False
    pos_label: Any = None
    multilabel: bool = False
    soft: bool = False

    column_names: tuple[Any, ...] | None = None
    max_groups: int = 0
    window: Window | None = None
    half_life: float = math.inf
    ttl: float = math.inf
    max_ahead: float = 0.0
    ahead_is_default: bool = True
    wall: Callable[[], float] | None = None
    seed: int | None = None
    ordered: bool = False
    buckets: int = 0
    models: tuple[Any, ...] = ()
    model_fields: tuple[tuple[tuple[Field, Field], ...], ...] = ()
    model_kind: Any = None


class Schema(_Declared):
    """A `_Declared` with its derived properties, cached since every new state reads them."""

    @cached_property
    def ignored(self) -> tuple[Any, ...]:
        """The values of `ignore_label`, which is one value or a list."""
        given = self.ignore_label
        return () if given is None else tuple(given) if type(given) is list else (given,)

    @cached_property
    def per_column(self) -> bool:
        return ABSENT in self.fields

    @cached_property
    def grouped(self) -> bool:
        return KEY in self.fields

    @cached_property
    def timed(self) -> bool:
        return T in self.fields

    @cached_property
    def resampled(self) -> bool:
        return ROW_SEED in self.fields

    @cached_property
    def takes(self) -> frozenset[str]:
        """The names of the forms that `y_pred` may have."""
        flat = {kind.TAKES for kind in self.flat}
        if "number" in flat:
            return frozenset({"number"})
        # One value cannot be both a label and a score.
        forms = [*(flat if len(flat) == 1 else ()), self.wide and self.wide.TAKES]
        return frozenset(filter(None, forms))

    @cached_property
    def unary(self) -> bool:
        """Whether rows are values alone, with no prediction."""
        return self.wide is None and self.flat[0].TAKES is None

    def having(self, *fields: Field, **changes: Any) -> Schema:
        """This schema with more fields, and other attributes changed."""
        return self._replace(fields=self.fields.union(fields), **changes)

    def joined(self, other: Schema) -> Schema:
        """The schema for feeding both from one input. A row is valid only if both allow it."""
        if self.quantiles and other.quantiles and self.quantiles != other.quantiles:
            raise ValueError(
                "members read the same columns, so they must have the same quantiles or level. "
                "Give each forecast a suite of its own"
            )
        if self.bins and other.bins and self.bins != other.bins:
            raise ValueError("members read the same bins, so they must have the same reference")
        flat = self.flat + tuple(kind for kind in other.flat if kind not in self.flat)
        return self.having(
            *other.fields,
            flat=flat if self.flat and other.flat else (),
            wide=self.wide if self.wide is other.wide else None,
            codebooks=self.codebooks | other.codebooks,
            extras=self.extras | other.extras,
            y_range=self.y_range.within(other.y_range),
            p_range=self.p_range.within(other.p_range),
            binary=self.binary or other.binary,
            probabilities=self.probabilities or other.probabilities,
            ordinal=self.ordinal or other.ordinal,
            elementwise=self.elementwise and other.elementwise,
            losses=self.losses + other.losses,
            quantiles=self.quantiles or other.quantiles,
            bins=self.bins or other.bins,
        )
