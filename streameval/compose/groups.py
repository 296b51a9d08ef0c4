"""One accumulator for each group of rows."""

from __future__ import annotations

from typing import Any

from streameval.compose.wrapper import KeyedWrapper, Pieces
from streameval.core import by_group
from streameval.core import options as checks
from streameval.core.accumulator import Accumulator, key_columns
from streameval.core.state import State
from streameval.rows import scalars
from streameval.rows.context import Context
from streameval.rows.fields import KEY
from streameval.summaries.groups import groups_of
from streameval.summaries.summary import Summary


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

    def total(self) -> Any:
        """All the groups merged; of windows that count rows, what they now cover."""
        if not self._inner.mergeable:
            return self.snapshot().total()
        return self._copy_of(lambda state: [by_group.pooled(state.summary)])

    def _unwrapped(self) -> Any:
        return self.snapshot().total()

    def _pieces(self, summary: Summary, context: Context, now: float) -> Pieces:
        names = key_columns(context)
        groups: Any = summary
        for code in by_group.in_order(groups, context).tolist():
            key, part = context.keys.labels[code], groups.group(code, None)
            keys = dict(zip(names, key if context.key_names else (key,), strict=True))
            for columns, leaf, piece in self._inner._pieces(part, context, now):
                if piece.total_weight():
                    yield {**keys, **columns}, leaf, piece
