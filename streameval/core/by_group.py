"""The loops that read every group of a `GroupBy`."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.core import _dicts
from streameval.core.formula import Formula
from streameval.core.state import State
from streameval.kernels import scatter
from streameval.rows import recode as recoding
from streameval.rows.context import Context
from streameval.rows.keys import Keys
from streameval.rows.recode import Recode
from streameval.summaries.group_table import GroupTable
from streameval.summaries.groups import Groups
from streameval.summaries.summary import Summary

AHEAD = 16


class ByGroup(Formula):
    """A dict, sorted by key, of the value of the formula `args[0]`."""

    def value(self, summary: Any, context: Context) -> Any:
        groups: Groups = summary
        formula: Formula = self.args[0]
        keys = context.keys
        codes = keys.in_order(groups.codes())
        integers, result, part = keys.integers(codes), _dicts.with_room(codes.shape[0]), None
        for i in range(codes.shape[0]):
            part = _group_at(groups, codes, i, part)
            whole = 0 if integers is None else native.i64(integers, 0)[i]
            # The keys 0 and 1 may be booleans.
            key = keys.label(native.i64(codes, 0)[i]) if 0 <= whole <= 1 else whole
            result[key] = formula.value(part, context)
        return result


def _group_at(groups: Groups, codes: native.Array, i: int, reuse: Summary | None) -> Any:
    """The group of `codes[i]`. Sorted keys jump about a table, so a later row is fetched too."""
    held = native.i64(codes, 0)
    if type(groups) is GroupTable and i + AHEAD < codes.shape[0]:
        table: GroupTable = groups
        place = [table._find(held[i + AHEAD])]
        scatter.fetch_rows(table.data, place, 1, table.stride)
    return groups.group(held[i], reuse)


def tabulate(
    groups: Any, formulas: list[Formula], context: Context
) -> tuple[native.Array, native.Array, native.Array]:
    """The groups' codes, their counts of rows, and each formula's values, all sorted by key."""
    codes = context.keys.in_order(groups.codes())
    n, part = codes.shape[0], groups.inner
    rows, values = np.empty(n, np.int64), np.empty((len(formulas), n))
    for i in range(n):
        part = _group_at(groups, codes, i, part if i else None)
        native.i64(rows, 0)[i] = part.rows()
        for index in range(len(formulas)):
            formula = formulas[index]
            native.f64(values, 0)[index * n + i] = formula.value(part, context)
    return codes, rows, values


def pooled(groups: Groups) -> Summary:
    """All the groups merged."""
    codes, total = np.sort(groups.codes()), groups.inner.fresh()
    held, part = native.i64(codes, 0), None
    for i in range(len(codes)):
        part = groups.group(held[i], part)
        total.merge(part, recoding.SAME)
    return total


def regrouped(source: State, names: tuple[str, ...], keys: list[Any]) -> State:
    """A copy of `source` in which the group with code i has the key `keys[i]`.

    Groups that get the same key are merged.
    """
    state = State(source.schema, source.template)
    context = state.context
    context.adopt(source.context)
    context.keys = context.codebooks["keys"] = Keys(source.context.keys.limit)
    codes = context.keys.admit_all(keys)
    context.keys.commit()
    context.key_names = names
    state.summary.merge(source.summary, Recode({"keys": codes}))
    return state
