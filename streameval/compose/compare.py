"""Several models on the same rows: their values, their differences, and whether one has won."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from streameval.compose.jackknife import Bucketed, filled, refusal
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.intake.models import Models
from streameval.metrics import intervals, jackknife
from streameval.metrics.jackknife import Replicated
from streameval.rows import fields
from streameval.rows.annotated import Annotated, notes_of
from streameval.rows.context import Context
from streameval.summaries.buckets import Buckets, ByModel
from streameval.summaries.summary import Summary

if TYPE_CHECKING:
    from streameval.display.table import Table

MAX_MODELS = 100


def _of_model(buckets: Summary, index: int) -> list[Summary]:
    return [bucket.parts[index] for bucket in filled(buckets)]


class Compare(Bucketed):
    """One metric or suite for each of several models, which predict the same rows.

    `update` takes `y_pred` as a dict or a data frame with an entry for each model, and `unit=` as
    `Jackknife` does. A row that is invalid for one model is left out for all. `get()` is a dict by
    model. Groups, windows and `DelayedLabels` go around it.

    Args:
        metric: An empty metric or suite. A suite is judged by its first member.
        models: The models' names. The first is the one that the others are measured against.
        buckets: As for `Jackknife`.

    >>> race = se.Compare(se.MAE(), ["old", "new"])
    >>> y = np.arange(1000.0) % 7
    >>> race.update(y, {"old": 0.5 * y, "new": 0.75 * y})
    >>> race.difference(), race.winner()
    ({'new': -0.74925}, 'new')
    """

    def __init__(self, metric: Accumulator, models: Sequence[int | str], buckets: int = 32) -> None:
        schema = self._take_metric(metric, buckets)
        names = checks.labels("models", models)
        if not 2 <= len(names) <= MAX_MODELS:
            raise ValueError(f"models must name from 2 to {MAX_MODELS} models, not {len(names)}")
        if schema.unary:
            raise ValueError(
                f"{self.name} takes no predictions, so there are no models to compare. For a loss "
                "of your own, subclass MeanLoss"
            )
        if self._rough and self._rough[0] == next(iter(self._inner._metrics())):
            raise refusal(self._rough[0])
        own = sorted(self._inner._schema.fields, key=lambda field: field.name)
        copies = ((), *(fields.copies(own, index) for index in range(1, len(names))))
        schema = schema.having(
            *(copy for pairs in copies for _, copy in pairs),
            models=tuple(names),
            model_fields=copies,
            model_kind=Models,
        )
        template = Buckets(ByModel(self._inner._template.lean(), copies), schema.buckets)
        formula = _Values((), self._inner, names)
        self._start({"models": names, "buckets": schema.buckets}, schema, template, formula)

    @property
    def models(self) -> list[Any]:
        """The models' names."""
        return list(self._schema.models)

    def __getitem__(self, model: Any) -> Any:
        """A copy of one model's metric or suite."""
        if model not in self.models:
            raise KeyError(f"{model!r} is not one of the models, which are {self.models}")
        return self._copy_of(lambda state: _of_model(state.summary, self.models.index(model)))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.models)

    def difference(self) -> dict[Any, Any]:
        """Each later model's value minus the first model's."""
        (_, first), *others = self.get().items()
        return {name: jackknife.for_each(lambda a, b: a - b, each, first) for name, each in others}

    def interval(self, level: float = 0.95, sequential: bool = False) -> dict[Any, Any]:
        """The interval `(low, high)` of each number in `difference()`.

        Args:
            level: How likely each interval is to hold the true difference.
            sequential: Widen it so that the level holds for all looks together, however many.
        """
        alpha, sequential = (
            1.0 - intervals.checked_level(level),
            checks.flag("sequential", sequential),
        )
        (_, first), *others = self._read().items()

        def interval(number: Replicated, base: Replicated) -> tuple[float, float]:
            return number.minus(base).interval(alpha, sequential)

        return {name: jackknife.for_each(interval, each, first) for name, each in others}

    def winner(self, level: float = 0.95) -> Any:
        """The model that is better than every other, or None while it is too early to say.

        It may be asked after every row. The chance that it ever names a model that is not the
        best is at most `1 - level`, whatever the number of models.
        """
        return self._winner(self._read(), 1.0 - intervals.checked_level(level))

    def _read(self) -> dict[Any, Any]:
        with self._state as state:
            return self._by_model(state.summary, state.context)

    def _by_model(self, summary: Summary, context: Context) -> dict[Any, Any]:
        return {
            name: self._replicated(_of_model(summary, index), context)
            for index, name in enumerate(self.models)
        }

    def _winner(self, values: dict[Any, Any], alpha: float) -> Any:
        member, judge = next(iter(self._inner._metrics().items()))
        losses = {}
        for name, value in values.items():
            number = value[member] if self._inner.members else value
            if isinstance(number, dict):
                raise TypeError(f'{member} has several values; use average="macro" for a winner')
            losses[name] = number.apply(judge._shortfall)
        best = min(losses, key=lambda name: losses[name].value)
        each = alpha / (len(losses) - 1)
        lead = losses.pop(best)
        wins = all(other.minus(lead).is_surely_positive(each) for other in losses.values())
        return best if wins else None

    def _annotate(self, summary: Summary, context: Context) -> Any:
        return _with_differences(self._by_model(summary, context))

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        for model, item in value.items():
            for name, path, number in self._with_notes(item):
                yield name, (model, *path), number

    def _shortfall(self, value: Any) -> float:
        raise TypeError(
            "Compare has a value for each model; ask for its winner(), or rank m[model]"
        )

    def _unwrapped(self) -> Any:
        raise ValueError("each model has a report of its own; ask for one, as m[model].report()")

    def _verdict(self, values: dict[Any, Any]) -> str:
        try:
            winner = self._winner(values, 0.05)
        except TypeError:
            return ""
        judge = next(iter(self._inner._metrics()))
        return f"No winner yet by {judge}." if winner is None else f"Winner by {judge}: {winner}."

    def _table(self, title: str) -> Table:
        from streameval.display.table import Table

        values = self._read()
        rows: dict[str, list[list[Any]]] = {}
        for model, value in _with_differences(values).items():
            for name, number in self._inner._flat(value, "").items():
                notes: list[Any] = [*notes_of(number).values()] or [None] * 3
                rows.setdefault(name, []).append([name, model, float(number), *notes])
        header = ["metric", "model", "value", "difference", "low", "high"]
        remarks = [f"Differences from {self.models[0]}, with 95% intervals for a single look."]
        remarks += filter(None, [self._verdict(values)])
        return Table(title, header, [row for each in rows.values() for row in each], 2, (), remarks)

    def _plot(self, ax: Any, name: str | None, alerts: Sequence[dict[str, Any]] = ()) -> Any:
        from streameval.display import canvas, differences

        values = self._read()
        flat = {m: self._inner._flat(v, "") for m, v in _with_differences(values).items()}
        first = flat.pop(self.models[0])
        name = next(iter(first)) if name is None else name
        if name not in first:
            raise canvas.unknown(name, first)
        found = {
            m: [*notes_of(v.get(name, 0.0)).values()] or [math.nan] * 3 for m, v in flat.items()
        }
        return differences.forest(found, name, self.models[0], self._verdict(values), ax)


class _Values(Formula):
    def value(self, summary: Any, context: Context) -> Any:
        metric, names = self.args
        totals = (
            jackknife.merged(metric._template, _of_model(summary, i)) for i in range(len(names))
        )
        values = (metric._own_formula.value(total, context) for total in totals)
        return dict(zip(names, values, strict=True))


def _with_differences(values: dict[Any, Any]) -> dict[Any, Any]:
    """The values as numbers, with those of the later models `Annotated` by their differences."""

    def annotated(number: Any, base: Any) -> Any:
        if isinstance(number, dict):
            return {key: annotated(item, (base or {}).get(key)) for key, item in number.items()}
        if base is None or base is number:
            return number.value
        difference = number.minus(base)
        low, high = difference.interval()
        return Annotated.of(
            number.value, difference=difference.value, difference_low=low, difference_high=high
        )

    first = next(iter(values.values()))
    return {name: annotated(value, first) for name, value in values.items()}
