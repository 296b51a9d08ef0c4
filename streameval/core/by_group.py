"""The loops that read every group of a `GroupBy`.

They visit the groups in memory order, which is quickest, and then sort the results by key.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.core import _dicts
from streameval.core.formula import Formula
from streameval.core.state import State
from streameval.rows import codebook
from streameval.rows import recode as recoding
from streameval.rows.context import Context
from streameval.rows.keys import Keys
from streameval.rows.recode import Recode
from streameval.summaries.groups import Groups
from streameval.summaries.summary import Summary


class ByGroup(Formula):
    """A dict, sorted by key, of the value of the formula `args[0]`."""

    def value(self, summary: Any, context: Context) -> Any:
        groups: Groups = summary
        formula: Formula = self.args[0]
        codes, keys = _codes_of(groups), context.keys
        n = codes.shape[0]
        # Floats and integer keys wait in arrays, which are far quicker to read out of order.
        floats, others, integers = np.empty(n), None, keys.integers(codes)
        held, numbers, part = native.i64(codes, 0), native.f64(floats, 0), None
        for i in range(n):
            part = groups.group(held[i], part)
            value = formula.value(part, context)
            if type(value) is float:
                numbers[i] = value
            else:
                others = others or [None] * n
                others[i] = value
        places, result = sorting(codes, context), _dicts.with_room(n)
        if not codebook.ascends(places):
            floats, integers = floats[places], None if integers is None else integers[places]
        for place in range(n):
            i, number = native.i64(places, 0)[place], native.f64(floats, 0)[place]
            whole = 0 if integers is None else native.i64(integers, 0)[place]
            key = keys.label(held[i]) if 0 <= whole <= 1 else whole  # 0 and 1 may be booleans
            result[key] = number if others is None or others[i] is None else others[i]
        return result


def _codes_of(groups: Groups) -> native.Array:
    codes = groups.codes()
    return codes if codebook.ascends(codes) else np.sort(codes)


def sorting(codes: native.Array, context: Context) -> native.Array:
    """The positions that sort an ascending array of codes by their group keys."""
    ordered = context.keys.in_order(codes)
    return ordered if len(codes) == context.keys.count else np.searchsorted(codes, ordered)


def tabulate(
    groups: Any, formulas: list[Formula], context: Context
) -> tuple[native.Array, native.Array, native.Array]:
    """The groups' codes, their counts of rows, and each formula's values, all sorted by key."""
    codes = _codes_of(groups)
    n = codes.shape[0]
    rows, values = np.empty(n, np.int64), np.empty((len(formulas), n))
    held, part = native.i64(codes, 0), groups.inner
    for i in range(n):
        found: Any = groups.group(held[i], part if i else None)
        part = found
        native.i64(rows, 0)[i] = part.rows()
        for index in range(len(formulas)):
            formula = formulas[index]
            native.f64(values, 0)[index * n + i] = formula.value(part, context)
    places = sorting(codes, context)
    if codebook.ascends(places):
        return codes, rows, values
    return codes[places], rows[places], values.take(places, 1)


def pooled(groups: Groups) -> Summary:
    """All the groups merged."""
    codes, total = _codes_of(groups), groups.inner.fresh()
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
