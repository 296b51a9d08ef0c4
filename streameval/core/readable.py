"""How an accumulator is shown: as flat values, a line of text, a table or a picture.

Each metric and wrapper overrides the few private methods in which it differs. They import
`streameval.display` when they are called, so that `import streameval` stays quick.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from streameval.core import saving
from streameval.core.engine import Engine

if TYPE_CHECKING:
    from streameval.display.table import Table


class Readable(Engine):
    """The part of `Accumulator` that only reads."""

    # Whether `str()` shows a table even when the value is a single number.
    ALWAYS_A_TABLE: ClassVar[bool] = False
    OWN_OPTIONS: ClassVar[bool] = False  # True if a user's class chooses the options' names

    @property
    def name(self) -> str:
        """A short name that shows the options that matter, such as `"f1_macro"`."""
        raise NotImplementedError

    @property
    def n(self) -> int:
        """How many rows the value covers."""
        with self._state as state:
            return state.covered(None).rows()

    @property
    def total_weight(self) -> float:
        """The total weight of those rows."""
        with self._state as state:
            return state.covered(None).total_weight()

    @property
    def counted(self) -> int:
        """How many rows were ever counted, including those that have left a window."""
        with self._state as state:
            return state.context.counted

    @property
    def skipped(self) -> int:
        """How many invalid rows were dropped under `on_invalid="skip"`."""
        with self._state as state:
            return state.context.skipped

    def _uncounted(self) -> dict[str, int]:
        """How many rows came and are not in the value, by the reason."""
        return {"skipped": self.skipped}

    def snapshot(self, now: Any = None) -> Any:
        raise NotImplementedError

    def _leaves(self, value: Any) -> Iterator[tuple[str, tuple[Any, ...], float]]:
        """Each number in a value, with its metric's name and the keys that lead to it."""
        raise NotImplementedError

    def _flat(self, value: Any, prefix: str) -> dict[str, float]:
        flat: dict[str, float] = {}
        for name, path, number in self._leaves(value):
            key = "/".join([prefix + name, *map(str, path)])
            # Two keys, such as 1 and "1", can give the same name, and both values must be kept.
            while key in flat:
                key += "'"
            flat[key] = number
        return flat

    def flat(self, prefix: str = "") -> dict[str, float]:
        """The value as `{name: float}` for a logger, with nested keys joined by `/`."""
        return self._flat(self.get(), prefix)

    def _call(self) -> str:
        """The constructor call, with the options that differ from their defaults."""
        import inspect
        import reprlib

        parameters = inspect.signature(type(self).__init__).parameters
        shown = [
            value._call() if isinstance(value, Readable) else f"{name}={reprlib.repr(value)}"
            for name, value in self._options.items()
            if (self.OWN_OPTIONS or name not in saving.UNSAVED)
            and (name not in parameters or parameters[name].default != value)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _remark(self) -> str:
        """What else the repr says about the rows."""
        return ""

    def _rows(self, n: int) -> str:
        others = (f", {why}={rows:,}" for why, rows in self._uncounted().items() if rows)
        return f"n={n:,}{''.join(others)}"

    def __repr__(self) -> str:
        try:
            value, rows = self.get(), self._rows(self.n)
        except (RuntimeError, TypeError):
            return object.__repr__(self)
        return f"{self._call()}: {_brief(value)} ({rows}{self._remark()})"

    def __str__(self) -> str:
        several = isinstance(self.get(), dict) or self.snapshot().ALWAYS_A_TABLE
        return self.table().text() if several else repr(self)

    def _repr_html_(self) -> str:
        return self.table().html()

    def table(self) -> Table:
        """What it covers now, with a row for each group or column, or else for each value."""
        now: Readable = self.snapshot()
        return now._table(f"{self._call()} ({self._rows(now.n)})")

    def _table(self, title: str) -> Table:
        """The table of a snapshot."""
        from streameval.display.table import Table

        return Table(title, ["metric", "value"], list(self.flat().items()))

    def report(self) -> Table:
        """A row for each class, with the accuracy beside that of always answering the majority."""
        pooled = self._pooled()
        report = pooled._report(self._rows(pooled.n))
        if report is None:
            raise ValueError(
                f"report() needs counts by class, and {self.name} keeps none. Use a label metric "
                'such as F1(average="macro") or ConfusionMatrix, or a suite that has one'
            )
        return report

    def _pooled(self) -> Readable:
        """A plain metric or suite with all the rows that this now covers."""
        pooled: Readable = self.snapshot()
        return pooled

    def _report(self, rows: str) -> Table | None:
        """The report of a plain metric or suite, if it keeps counts by class."""
        return None

    def plot(self, ax: Any = None, name: str | None = None) -> Any:
        """Draw the picture that suits this accumulator with matplotlib, and return the axes.

        Args:
            ax: The axes to draw on; by default, new ones.
            name: Which member of a suite, or which value of a group or pane, to draw.
        """
        if not self.n:
            raise ValueError(f"{self.name} has no rows to draw")
        return self._plot(ax, name)

    def _plot(self, ax: Any, name: str | None) -> Any:
        """Draw the metric called `name`, or else the first metric that has a picture."""
        from streameval.display.canvas import unknown

        metrics = self.snapshot()._metrics()
        if name is not None and name not in metrics:
            raise unknown(name, metrics)
        for each in metrics if name is None else [name]:
            if (drawn := metrics[each]._draw(each, ax)) is not None:
                return drawn
        raise ValueError(
            f"{name or self.name} has nothing to draw. Use ROCAUC, AveragePrecision, "
            "CalibrationError, ConfusionMatrix or MedianAE, or put any metric in a TimeWindow, "
            "GroupBy or PerColumn"
        )

    def _metrics(self) -> dict[str, Any]:
        """The single metrics at the centre of this accumulator, by name."""
        raise NotImplementedError


def _brief(value: Any) -> str:
    if not isinstance(value, dict):
        return f"{value:.6g}"
    shown = [f"{key!r}: {_brief(item)}" for key, item in list(value.items())[:10]]
    return "{" + ", ".join(shown + ["..."] * (len(value) > 10)) + "}"
