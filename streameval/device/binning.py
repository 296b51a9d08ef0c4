"""The rows of a long batch as bins of the score histogram, in array code for a GPU.

A bin is a subtree of the keys' binary tree, as in `summaries.bins`. Rows are joined here only if
the host would have joined them too, and the host then merges the bins as it does a shard's.
"""

from __future__ import annotations

from typing import Any

from streameval.device import programs, restating
from streameval.device.cuda import Transport
from streameval.device.programs import Results

SIGN = -(2**63)


def binned(transport: Transport, keys: Any, sides: Any, max_bins: int) -> Any:
    """Sort rows into bins, and return an array of four rows with max_bins + 1 columns.

    For each bin it has the lowest key, the highest key, the position of the last row, and the
    number of positives up to that row.

    Rows that do not count have the key `-END`, and so are in the first bin. Columns that are left
    over repeat the last row. If no bin ends at the last row, there were too many bins.
    """
    xp, n = transport.xp, len(keys)
    keys, order = transport.sort(keys)
    census = programs.run(transport, _census, {"keys": keys, "order": order, "sides": sides}, {})
    of_all, of_those_above = restating.rows_for_each_in_a_bin(max_bins)
    sizes = {"max_bins": max_bins, "of_all": of_all, "of_those_above": of_those_above}
    given = {"keys": keys, "counts": census.cells.sum(0), **sizes}
    starts = programs.run(transport, _starts, given, {}).columns["starts"]
    first = xp.searchsorted(starts.cumsum(0), xp.arange(1, max_bins + 3, device=keys.device))
    first, last = first[:-1].clip(None, n - 1), first[1:] - 1
    positives = census.columns["sides"].cumsum(0)
    return xp.stack([keys.take(first), keys.take(last), last, positives.take(last)])


def _key(ops: Any, given: dict[Any, Any], offset: Any) -> Any:
    """The key this many rows further on, or the one at that end of the batch."""
    row = ops.row + offset
    return ops.at(given["keys"], ops.where(row < 0, 0, ops.where(row < ops.n, row, ops.n - 1)))


def _census(ops: Any, given: dict[Any, Any]) -> Results:
    """Puts the sides in the order of the sorted keys, and counts what `_reach` needs."""
    keys, sides = given["keys"], ops.at(given["sides"], given["order"])
    positive, new = sides == 1, keys != _key(ops, given, -1)
    counts = [keys > -restating.END, positive, new, new & positive]
    cells = [ops.count(ops.exists & rows) for rows in counts]
    return Results(cells, {}, None, {"sides": sides})


def _starts(ops: Any, given: dict[Any, Any]) -> Results:
    """Marks the first row of each bin."""
    key, previous, reach = given["keys"], _key(ops, given, -1), _reach(ops, given)
    # The highest bit in which two neighbours differ says how large a subtree must be to hold both.
    # That subtree is too heavy for one bin if it also holds the row `reach` places below or above
    # the two. Flipping the sign bits makes the comparison unsigned.
    apart = key ^ previous ^ SIGN
    below = _key(ops, given, -1 - reach) ^ previous ^ SIGN
    above = _key(ops, given, reach) ^ key ^ SIGN
    starts = (below < apart) | (above < apart) | (ops.row == 0)
    return Results([], {}, None, {"starts": ops.whole(starts)})


def _reach(ops: Any, given: dict[Any, Any]) -> Any:
    """Half as many rows as a bin may have at each row, or 0 if each score must have its own.

    Each score keeps its own bin while all of them fit in `max_bins`, and while positives or
    negatives may be rare, as in `Compaction`.
    """
    counts = [ops.whole(ops.at(given["counts"], i)) for i in range(4)]
    rows, positives, scores, of_positives = counts
    max_bins, one_sided = given["max_bins"], (positives == 0) | (positives == rows)
    plentiful = (4 * of_positives > max_bins) & (4 * (scores - of_positives) > max_bins)
    joins = (scores > max_bins) & (one_sided | plentiful)
    most = ops.where(joins, rows // (2 * given["of_all"]), 0)
    near_the_top = (ops.n - 1 - ops.row) // (2 * given["of_those_above"] + 1)
    return ops.where(near_the_top < most, near_the_top, most)
