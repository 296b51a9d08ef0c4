"""Confidence intervals for any smooth metric, at the cost of about one update."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Self

from streameval.compose.wrapper import Resampled, Wrapper
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.metrics import intervals, jackknife
from streameval.rows.annotated import Annotated, notes_of
from streameval.rows.context import Context
from streameval.rows.fields import BUCKET
from streameval.rows.schema import Schema
from streameval.summaries.buckets import Buckets
from streameval.summaries.summary import Summary


class _Read(Formula):
    """A formula whose value is `args[0](summary, context)`."""

    def value(self, summary: Any, context: Context) -> Any:
        return self.args[0](summary, context)


def filled(buckets: Any) -> list[Any]:
    """The summaries of the buckets that hold rows, in the order of the buckets' numbers."""
    return [part for _, part in sorted(buckets.parts.items()) if part.total_weight() > 0.0]


class Bucketed(Wrapper):
    """What `Jackknife` and `Compare` share: rows dealt to buckets, around a metric or suite."""

    ALWAYS_A_TABLE = True

    def _take_metric(self, metric: Accumulator, buckets: int) -> Schema:
        schema, name = self._take(metric), type(self).__name__
        if isinstance(metric, Wrapper):
            advice = f"put {type(metric).__name__} around the {name}"
            if isinstance(metric, Bucketed | Resampled):
                advice = f"it has intervals of its own, so leave {type(metric).__name__} out"
            raise TypeError(f"{name} takes a metric or a suite; {advice}")
        self._rough = [key for key, m in self._inner._metrics().items() if not m.SMOOTH]
        buckets = checks.whole("buckets", buckets, 2, 1024)
        return schema.having(BUCKET, buckets=buckets, extras=schema.extras | {"unit"})

    def _merged(self, parts: list[Summary]) -> Summary:
        return jackknife.merged(self._inner._template, parts)

    def _replicated(self, parts: list[Summary], context: Context) -> Any:
        """The metric's value on these buckets, with each number `Replicated`."""
        read, total = self._inner._own_formula.value, self._merged(parts)
        others = jackknife.without_each(self._inner._template, parts)
        replicates = [read(other, context) for other in others]
        for values in replicates:
            for name in self._rough:
                del values[name]
        return jackknife.replicated(read(total, context), replicates, total.rows())

    def _annotate(self, summary: Summary, context: Context) -> Any:
        """The value, with each number `Annotated`."""
        raise NotImplementedError

    def _annotated(self) -> Self:
        other = self.fresh()
        formula = _Read((), self._annotate)
        Accumulator.__init__(other, self._options, self._schema, self._template, formula)
        return other

    def _with_notes(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        """The metric's `_leaves`, each followed by its interval or difference if it has one."""
        for name, path, number in self._inner._leaves(value):
            yield name, path, float(number)
            for note, item in notes_of(number).items():
                yield f"{name}_{note}", path, item


def refusal(name: str) -> ValueError:
    return ValueError(
        f"the jackknife does not hold for {name}, which is not a smooth function of averages over "
        "the rows. Bootstrap(metric) takes it; in Compare, it may be a later member of a suite"
    )


class Jackknife(Bucketed, Resampled):
    """Gives a metric or suite a confidence interval, at the cost of about one more update.

    Each row goes to one bucket, and the interval comes from leaving out each bucket in turn. Rows
    with the same `update(..., unit=)`, such as those of one user, share a bucket, so they need
    not be independent. `get()` is the plain value. Groups and windows go around it.

    Args:
        metric: An empty metric or suite. Extremes, quantiles and counts are refused.
        buckets: More give steadier ends to the interval; memory grows with it.

    >>> m = se.Jackknife(se.MAE())
    >>> m.update(np.arange(1000.0), np.zeros(1000), unit=np.arange(1000) // 10)
    >>> low, high = m.interval(0.95)
    >>> low < m.get() < high
    True
    """

    def __init__(self, metric: Accumulator, buckets: int = 32) -> None:
        schema = self._take_metric(metric, buckets)
        if self._rough:
            raise refusal(self._rough[0])
        template = Buckets(self._inner._template.lean(), schema.buckets)
        self._start({"buckets": schema.buckets}, schema, template, _Pooled((), self._inner))

    def interval(self, level: float = 0.95, sequential: bool = False) -> Any:
        """The interval `(low, high)`, or a dict of them where `get()` is a dict.

        It is NaN with fewer than two buckets, if they all agree, or if the metric is undefined
        without one of them.

        Args:
            level: How likely the interval is to hold the true value.
            sequential: Widen it so that the level holds for all looks together, however many.
        """
        alpha, sequential = (
            1.0 - intervals.checked_level(level),
            checks.flag("sequential", sequential),
        )
        with self._state as state:
            value = self._replicated(filled(state.summary), state.context)
        return jackknife.for_each(lambda number: number.interval(alpha, sequential), value)

    def _original(self, summary: Summary) -> Summary:
        return self._merged(filled(summary))

    def _annotate(self, summary: Summary, context: Context) -> Any:
        def annotated(number: jackknife.Replicated) -> Annotated:
            low, high = number.interval()
            return Annotated.of(number.value, low=low, high=high)

        return jackknife.for_each(annotated, self._replicated(filled(summary), context))

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        return self._with_notes(value)

    def _plot(self, ax: Any, name: str | None, alerts: Sequence[dict[str, Any]] = ()) -> Any:
        from streameval.display import canvas, slices

        values = self._inner._flat(self._annotated()._with(self._state).get(), "")
        name = next(iter(self._metrics())) if name is None else name
        drawn = [key for key in values if key == name or key.startswith(f"{name}/")]
        if not drawn:
            raise canvas.unknown(name, self._metrics())
        points = [slices.Point(key, values[key], None) for key in drawn]
        ax = slices.bars(points, name, "", ax)
        ax.set_title(f"{name}, with its 95% interval", **canvas.LITERAL)
        return ax


class _Pooled(Formula):
    def value(self, summary: Any, context: Context) -> Any:
        total = jackknife.merged(self.args[0]._template, filled(summary))
        return self.args[0]._own_formula.value(total, context)
