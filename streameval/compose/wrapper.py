"""What all wrappers share: a template, and the interface passed through to it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from streameval.compose.suite import part
from streameval.core import saving
from streameval.core.accumulator import Accumulator
from streameval.core.formula import Formula
from streameval.core.readable import Readable
from streameval.rows.context import Context
from streameval.rows.fields import Field
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary

if TYPE_CHECKING:
    from streameval.display.table import Table

Pieces = Iterator[tuple[dict[str, Any], Accumulator, Summary]]


def across(values: list[Any], reduce: Callable[[list[float]], float]) -> Any:
    """Apply `reduce` to the values that are not NaN. If they are dicts, do so for each key."""
    if not isinstance(values[0], dict):
        defined = [value for value in values if not math.isnan(value)]
        return reduce(defined) if defined else math.nan
    keys = {key: None for value in values for key in value}
    return {key: across([value[key] for value in values if key in value], reduce) for key in keys}


def average(values: list[float]) -> float:
    return sum(values) / len(values)


class Wrapper(Accumulator):
    """An accumulator around another. It takes that one as a template, and never changes it."""

    OUTERMOST: ClassVar[bool] = False
    BY_COLUMN: ClassVar[bool] = False
    _inner: Accumulator

    def _take(self, metric: Accumulator, field: Field | None = None, advice: str = "") -> Schema:
        """Keep an empty copy of `metric` and return its schema. Raises if that has `field` already.

        `field` is the one that this kind of wrapper adds, so that it cannot be nested in itself.
        """
        name = type(self).__name__
        self._inner = part(metric, name)
        if getattr(metric, "OUTERMOST", False):
            raise ValueError(f"{type(metric).__name__} must be outermost: put {name} inside it")
        schema: Schema = self._inner._schema
        if field in schema.fields:
            raise ValueError(f"a nest of wrappers can hold only one {name}{advice}")
        return schema

    def _start(
        self,
        options: dict[str, Any],
        schema: Schema,
        empty: Summary,
        formula: Formula | None = None,
    ) -> None:
        options = {"metric": self._inner, **options}
        Accumulator.__init__(self, options, schema, empty, formula or self._inner._own_formula)
        self._without_windows: Accumulator | None = None
        self._with_intervals: Accumulator | None = None

    @property
    def inner(self) -> Accumulator:
        """An empty copy of what this wraps."""
        return self._inner.fresh()

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def bigger_is_better(self) -> bool | None:
        return self._inner.bigger_is_better

    @property
    def late(self) -> int:
        """How many rows were already older than the time window when they came."""
        with self._state as state:
            return state.context.late

    def _limits(self) -> dict[str, int]:
        own = {name: self._options[name] for name in saving.LIMITS if name in self._options}
        return own | self._inner._limits()

    def _uncounted(self) -> dict[str, int]:
        return {**super()._uncounted(), "late": self.late}

    def _shortfall(self, value: Any) -> float:
        return self._inner._shortfall(value)

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        return self._inner._leaves(value)

    def _unwindowed(self) -> Accumulator:
        if not self._template.windowed:
            return self
        if self._without_windows is None:
            options = {**self._options, "metric": self._inner._unwindowed()}
            self._without_windows = self._from_options(options)
        return self._without_windows

    def _in_a_mean(self) -> Self:
        return self._from_options({**self._options, "metric": self._inner._in_a_mean()})

    def _annotated(self) -> Accumulator:
        if not self._schema.buckets:
            return self
        if self._with_intervals is None:
            options = {**self._options, "metric": self._inner._annotated()}
            self._with_intervals = self._from_options(options)
        return self._with_intervals

    def _copy_of(self, parts: Any) -> Any:
        """A copy of the inner accumulator, holding the summaries that `parts(state)` picks."""
        inner = self._inner
        with self._state as state:
            return inner._with(state.extract(inner._schema, inner._template, parts(state)))

    def _metrics(self) -> dict[str, Any]:
        return self._inner._metrics()

    def _unwrapped(self) -> Readable:
        """What this wrapper holds, as one accumulator with fewer wrappers around it."""
        raise NotImplementedError

    def _pooled(self) -> Readable:
        return self._unwrapped()._pooled()

    def _table(self, title: str) -> Table:
        from streameval.display import records

        return records.table(self.records(), self.key_names, title)

    def _shows_series(self) -> bool:
        """Whether it is printed with a line for each pane. Groups get a line each instead."""
        return self._schema.window is not None and not self._schema.grouped

    def __str__(self) -> str:
        return self.table().text() if self._shows_series() else super().__str__()

    def table(self) -> Table:
        """What it covers now, with a row for each group, or else each pane, column or value."""
        from streameval.display import records

        if not (self._shows_series() and (found := self.records())):
            return super().table()
        now = self.snapshot()
        return records.series(found, now.records(), f"{self._call()} ({self._rows(now.n)})")

    def alerts(self, reference: Any, now: Any = None) -> list[dict[str, Any]]:
        """A record for each stretch of time in which a metric was worse than it used to be.

        The nest must have a `TimeWindow`. The pane that is still being filled is not judged, nor
        is a group that has too few reference panes.

        Args:
            reference: A time, before which the panes were good, or another window with the same
                metric and step, all of whose panes were.
            now: Read at a later time, such as the end of the last pane.

        Returns:
            Dicts in the order of detection. `metric` and `group` say what got worse. The bad panes
            run from `since` to `until`, and were enough to tell at `detected`. They hold `n` rows,
            and their mean is `value` where the reference's is `expected`. `active` is true until
            the metric has recovered.

        Raises:
            ValueError: There are fewer than seven reference panes.
        """
        from streameval.compose import alerts

        return alerts.find(self, reference, now)

    def plot(self, ax: Any = None, name: str | None = None, *, reference: Any = None) -> Any:
        """Draw the picture that suits this accumulator with matplotlib, and return the axes.

        Args:
            ax: The axes to draw on; by default, new ones.
            name: Which member of a suite, or which value of a group or pane, to draw.
            reference: Mark the `alerts(reference)`.
        """
        if reference is None or not self.n:
            return super().plot(ax, name)
        return self._plot(ax, name, self.alerts(reference))

    def _plot(self, ax: Any, name: str | None, alerts: Sequence[dict[str, Any]] = ()) -> Any:
        from streameval.display import records

        found, window = self.records(), self._schema.window
        by_column = any(isinstance(layer, Wrapper) and layer.BY_COLUMN for layer in self.layers)
        if not (found and (by_column or records.keys_of(found, self.key_names))):
            return self._unwrapped().plot(ax, name)
        name = next(iter(self._metrics())) if name is None else name
        step = window.step if window else 0.0
        metric = self._metrics().get(name)
        shortfall = None if metric is None or metric.bigger_is_better is None else metric._shortfall
        parts = "model" if self._schema.models else "class"
        return records.plot(
            found, self.key_names, name, by_column, step, ax, shortfall, alerts, parts
        )


class Windowed(Wrapper):
    """A wrapper that decides which rows count, and leaves the form of the value as it is."""

    def _unwindowed(self) -> Accumulator:
        return self._inner._unwindowed()

    def _unwrapped(self) -> Any:
        return self.snapshot()

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        return self._unwindowed()._pieces(summary.covered(context.clock, now), context, now)

    def __getitem__(self, key: Any) -> Any:
        """A copy of one member, group or column of what is now covered."""
        return self.snapshot()[key]

    __iter__ = None


class Resampled(Wrapper):
    """A wrapper whose value is the plain one, and which adds an interval."""

    ALWAYS_A_TABLE = True

    def _original(self, summary: Summary) -> Summary:
        """The inner summary, with the rows as they came. Only to be read."""
        raise NotImplementedError

    def interval(self, level: float = 0.95) -> Any:
        raise NotImplementedError

    def original(self) -> Any:
        """A copy of the inner accumulator, with the rows as they came."""
        return self._copy_of(lambda state: [self._original(state.summary)])

    def __getitem__(self, key: Any) -> Any:
        """A copy of one member, group or column of `original()`."""
        return self.original()[key]

    __iter__ = None

    def _unwrapped(self) -> Any:
        return self.original()

    def _table(self, title: str) -> Table:
        from streameval.display.table import Table

        ends: dict[str, Any] = self._inner._flat(self.interval(), "")
        rows = [[name, value, *ends[name]] for name, value in self.flat().items()]
        return Table(title, ["metric", "value", "low", "high"], rows, notes=["95% intervals."])


class KeyedWrapper(Wrapper):
    """A wrapper whose value is a dict of the inner values."""

    def _shortfall(self, value: Any) -> float:
        pooled = ", or its total(), which pools the rows," * self._schema.grouped
        raise TypeError(
            f"{type(self).__name__} has several values; rank its mean(){pooled} instead"
        )

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        for key, item in value.items():
            keys = key if isinstance(key, tuple) else (key,)
            for name, path, number in self._inner._leaves(item):
                yield name, (*keys, *path), number

    def _one(self, parts: Any) -> Any:
        one = self._copy_of(parts)
        # Skipped and late rows are counted only for the whole wrapper, so the copy of one group or
        # column must not show them as its own.
        one._state.context.skipped = one._state.context.late = 0
        return one

    def __iter__(self) -> Iterator[Any]:
        yield from self.get()
