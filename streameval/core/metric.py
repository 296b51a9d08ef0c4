"""The base of single metrics: options, input rules and a formula."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.core.state import State
from streameval.intake.tables import TRUTHS, with_cells
from streameval.rows import scalars
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary, SummarySet


def _number_of(value: Any, what: str) -> float:
    """The value as a float that can be ranked. Raises for a dict, or for what is not a number."""
    if isinstance(value, dict):
        raise TypeError(f"{what} has several values, so they cannot be ranked as one")
    number = scalars.number(value)
    if math.isnan(number) and value == value:
        raise TypeError(f"is_better_than() takes a number, an accumulator or None, not {value!r}")
    return number


def summary_set(schema: Schema, parts: list[Summary]) -> SummarySet:
    """The set that holds these summaries of a metric or suite."""
    if TRUTHS not in schema.fields and not schema.soft:
        return SummarySet(parts)
    # Few metrics need this module, and importing it at the top would slow every import.
    from streameval.summaries import cells

    return cells.set_for_tables(parts, schema.soft)


class Metric(Accumulator):
    """One metric. A subclass names itself in `KEY`, and says which way is better.

    With `IDEAL`, the nearer to that value the better. The worse of `BOUNDS` stands in for an
    undefined value where a training framework needs a number.
    """

    KEY: ClassVar[str] = ""
    BIGGER_IS_BETTER: ClassVar[bool | None] = False
    IDEAL: ClassVar[float | None] = None
    BOUNDS: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    # Whether the metric is a smooth function of averages, which the jackknife requires.
    SMOOTH: ClassVar[bool] = True
    INPUTS: ClassVar[dict[str, Any]] = checks.NUMBER_INPUTS

    def __init__(
        self, options: dict[str, Any], inputs: Mapping[str, Any], schema: Schema, formula: Formula
    ) -> None:
        if inputs:
            checked = checks.inputs(type(self).__name__, inputs, self.INPUTS)
            if "multilabel" in checked and not schema.multilabel:
                raise ValueError(
                    f"{type(self).__name__} is for one class a row, so it has no multilabel form. "
                    "To have it for each tag, use PerColumn(metric) without multilabel="
                )
            schema = with_cells(schema) if "soft" in checked else schema
            options, schema = {**options, **checked}, schema._replace(**checked)
        summaries = summary_set(schema, list(formula.summaries))
        Accumulator.__init__(self, options, schema, summaries, formula)

    def _stem(self) -> str:
        return self.KEY

    @functools.cached_property
    def name(self) -> str:
        name, average = self._stem(), self._options.get("average", "binary")
        if average not in ("binary", None):
            name += f"_{average}"
        threshold = self._options.get("threshold")
        return name if threshold is None else f"{name}_at_{threshold:.15g}"

    @property
    def bigger_is_better(self) -> bool | None:
        return self.BIGGER_IS_BETTER if self.IDEAL is None else None

    def _shortfall(self, value: Any) -> float:
        number = _number_of(value, self.name)
        if self.IDEAL is not None:
            return abs(number - self.IDEAL)
        return -number if self.BIGGER_IS_BETTER else number

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        name = self.name
        if not isinstance(value, dict):
            yield name, (), value
            return
        for key, item in value.items():
            if isinstance(item, dict):
                yield from ((name, (key, other), number) for other, number in item.items())
            else:
                yield name, (key,), item

    def _parts(self, state: State) -> list[Any]:
        """This metric's summaries. The caller holds the lock."""
        return self._formula.parts(state.summary)

    def _metrics(self) -> dict[str, Any]:
        return {self.name: self}

    def _draw(self, name: str, ax: Any) -> Any:
        """Draw this metric's picture under `name` and return the axes, or None if it has none."""
        return None
