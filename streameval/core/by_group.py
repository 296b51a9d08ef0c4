"""The loops that read every group of a `GroupBy`."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.core.formula import Formula
from streameval.rows import recode as recoding
from streameval.rows.context import Context
from streameval.summaries.groups import Groups
from streameval.summaries.summary import Summary


def in_order(groups: Groups, context: Context) -> native.Array:
    """The codes of the groups, sorted by their keys."""
    return context.keys.in_order(groups.codes())


class ByGroup(Formula):
    """A dict, by key, of the value of the formula `args[0]`."""

    def value(self, summary: Any, context: Context) -> Any:
        groups: Groups = summary
        formula: Formula = self.args[0]
        codes, keys, values = in_order(groups, context), context.keys.labels, {}
        order, part = native.i64(codes, 0), None
        for i in range(codes.shape[0]):
            part = groups.group(order[i], part)
            values[keys[order[i]]] = formula.value(part, context)
        return values


def tabulate(
    groups: Groups, codes: native.Array, formulas: list[Formula], context: Context
) -> tuple[native.Array, native.Array, native.Array]:
    """The listed groups' counts of rows, their weights, and a row of numbers for each formula."""
    n = codes.shape[0]
    rows, weights, values = np.empty(n, np.int64), np.empty(n), np.empty((len(formulas), n))
    order, part = native.i64(codes, 0), None
    for i in range(n):
        part = groups.group(order[i], part)
        held: Summary = part or groups.inner
        native.i64(rows, 0)[i], native.f64(weights, 0)[i] = held.rows(), held.total_weight()
        for index in range(len(formulas)):
            formula = formulas[index]
            native.f64(values, 0)[index * n + i] = formula.value(held, context)
    return rows, weights, values


def pooled(groups: Groups) -> Summary:
    """All the groups merged."""
    codes, total = np.sort(groups.codes()), groups.inner.fresh()
    order, part = native.i64(codes, 0), None
    for i in range(len(codes)):
        part = groups.group(order[i], part)
        total.merge(part, recoding.SAME)
    return total
