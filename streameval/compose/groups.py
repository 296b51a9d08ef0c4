"""One accumulator for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from streameval.compose.wrapper import KeyedWrapper, Pieces, Wrapper, across, average
from streameval.core import by_group, tabular
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator, key_columns
from streameval.core.state import State
from streameval.native import Array
from streameval.rows import scalars
from streameval.rows.context import Context
from streameval.rows.fields import KEY
from streameval.summaries.group_objects import groups_of
from streameval.summaries.summary import Summary


def _spread(values: list[float]) -> float:
    return max(values) - min(values) if len(values) > 1 else math.nan


class GroupBy(KeyedWrapper):
    """One accumulator for each key given in `update(..., by=key)`.

    `by` is one key, one for each row, or a dict of those for keys of several columns. A missing
    key is the group None. `get()` is a dict by key, sorted.

    Args:
        metric: An empty metric, suite or wrapper.
        max_groups: A call that would make more groups than this is refused whole. Groups that
            have aged out of a window do not count.

    >>> g = se.GroupBy(se.MAE())
    >>> g.update([1.0, 2.0, 3.0], [1.0, 1.0, 1.0], by=["fr", "de", "fr"])
    >>> g.get(), g["fr"].n, g.total().get()
    ({'de': 1.0, 'fr': 1.0}, 2, 1.0)
    """

    def __init__(self, metric: Accumulator, max_groups: int = 1_000_000) -> None:
        max_groups = checks.whole("max_groups", max_groups, 1, 2**40)
        schema = self._take(metric, KEY, "; for several keys pass a dict as by=")
        self._start(
            {"max_groups": max_groups},
            schema.having(KEY, max_groups=max_groups),
            groups_of(self._inner._template, schema.fields),
            by_group.ByGroup((), self._inner._own_formula),
        )

    def __getitem__(self, key: Any) -> Any:
        """A copy of one group."""

        def group(state: State) -> list[Summary]:
            summary: Any = state.summary
            keys, wanted = state.context.keys, scalars.key(key)
            part = summary.group(max(keys.find(wanted), keys.find((wanted,))), None)
            if (
                part is None
                or not part.covered(state.context.clock, state.now(None)).total_weight()
            ):
                raise KeyError(key)
            return [part]

        return self._one(group)

    def total(self, by: str | Sequence[str] | None = None) -> Any:
        """All the groups merged. If each has a window of rows, it merges what they now cover.

        Args:
            by: Merge only the groups that agree in these of the named keys, and give a `GroupBy`.
                With one name, not in a list, its keys are plain values and not tuples.

        >>> g = se.GroupBy(se.MAE())
        >>> g.update([1.0, 2.0, 6.0], [0.0] * 3, by={"city": ["a", "b", "a"], "day": [1, 1, 2]})
        >>> g.total(by="city").get()
        {'a': 3.5, 'b': 2.0}
        """
        if not self._inner.mergeable:
            return self.snapshot().total(by)
        if by is None:
            return self._copy_of(lambda state: [by_group.pooled(state.summary)])
        wanted = [by] if isinstance(by, str) else list(by)
        with self._state as state:
            names, keys = state.context.key_names, state.context.keys.labels
            if names is None:
                return self.fresh()
            if not wanted or len(set(wanted).intersection(names)) < len(wanted):
                held = (
                    f"each of {list(names)} at most once" if names else "a dict of keys in update"
                )
                raise ValueError(f"cannot total by={by!r}: it takes {held}")
            kept = tuple(name for name in names if name in wanted)
            places = [names.index(name) for name in kept]
            if isinstance(by, str):
                return self._with(by_group.regrouped(state, (), [key[places[0]] for key in keys]))
            coarser = [tuple(key[place] for place in places) for key in keys]
            return self._with(by_group.regrouped(state, kept, coarser))

    def _values(self, min_rows: int) -> dict[Any, Any]:
        """The value of each group that now covers at least this many rows."""
        if checks.whole("min_rows", min_rows, 0, 2**62) <= 1:
            return dict(self.get())
        with self._state as state:
            covered, context = state.covered(None), state.context
            _, rows, _ = by_group.tabulate(covered, [], context)
            values = self._own_formula.value(covered, context).items()
        return {key: value for (key, value), n in zip(values, rows, strict=True) if n >= min_rows}

    def mean(self, min_rows: int = 1) -> Any:
        """The plain average of the groups' values, such as the AUC of each user.

        Groups whose value is NaN, or that have fewer than `min_rows` rows, are left out.
        """
        return across(list(self._values(min_rows).values()) or [self._inner.get()], average)

    def gap(self, min_rows: int = 1) -> Any:
        """The highest value of a group minus the lowest, of those that `mean` would take.

        It is NaN unless there are two such groups.
        """
        return across(list(self._values(min_rows).values()) or [self._inner.get()], _spread)

    def worst(self, k: int = 5, min_rows: int = 1) -> dict[Any, Any]:
        """The `k` worst groups and their values, worst first, of those that `mean` would take.

        A suite is judged by its first member. Small groups reach extremes by chance, so raise
        `min_rows` to see the ones that are worth a look.

        >>> g = se.GroupBy(se.MAE())
        >>> g.update([9.0, 1.0, 1.0, 2.0, 4.0], [0.0] * 5, by=["a", "b", "b", "c", "c"])
        >>> g.worst(2), g.worst(1, min_rows=2)
        ({'a': 9.0, 'c': 3.0}, {'c': 3.0})
        """
        k, values = checks.whole("k", k, 1, 2**62), self._values(min_rows)
        shortfalls = {key: self._inner._shortfall(value) for key, value in values.items()}
        defined = [key for key, shortfall in shortfalls.items() if not math.isnan(shortfall)]
        defined.sort(key=shortfalls.__getitem__, reverse=True)
        return {key: values[key] for key in defined[:k]}

    def columns(self, now: Any = None) -> dict[str, Array]:
        inner, empty = self._inner, self._inner.get()
        formulas = list(inner._own_formula.args[0].values()) if inner.members else []
        numbers = empty.values() if formulas else [empty]
        if isinstance(inner, Wrapper) or not all(isinstance(x, float) for x in numbers):
            return super().columns(now)
        with self._state as state:
            context = state.context
            codes, rows, values = by_group.tabulate(
                state.covered(now), formulas or [inner._own_formula], context
            )
            columns = dict(zip(key_columns(context), _key_arrays(codes, context), strict=True))
        columns["n"] = rows
        for name, column in zip(inner._flat(empty, ""), values, strict=True):
            columns[name + "_" * (name in columns)] = column
        return columns

    def _unwrapped(self) -> Any:
        return self.snapshot().total()

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        names = key_columns(context)
        groups: Any = summary
        for code in context.keys.in_order(groups.codes()).tolist():
            key, part = context.keys.label(code), groups.group(code, None)
            keys = dict(zip(names, key if context.key_names else (key,), strict=True))
            for columns, leaf, piece in self._inner._pieces(part, context, now):
                if piece.total_weight():
                    yield {**keys, **columns}, leaf, piece


def _key_arrays(codes: Array, context: Context) -> list[Array]:
    """An array for each column of these groups' keys."""
    integers = context.keys.integers(codes)
    booleans = integers is not None and any(
        type(context.keys.label(code)) is bool for code in codes[(integers == 0) | (integers == 1)]
    )
    if integers is not None and not booleans and not context.key_names:
        return [integers]
    keys = list(map(context.keys.labels.__getitem__, codes.tolist()))
    if not context.key_names:
        return [tabular.as_array(keys)]
    places = range(len(context.key_names))
    return [tabular.as_array(list(map(itemgetter(place), keys))) for place in places]
