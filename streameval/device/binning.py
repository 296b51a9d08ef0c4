"""The rows of a long batch as bins of the score histogram, in array code for a GPU.

A bin is a subtree of the keys' binary tree, as in `summaries.bins`. Rows are joined here only if
the host would have joined them too, and the host then merges the bins as it does a shard's.
"""

from __future__ import annotations

from typing import Any

from streameval.device import restating
from streameval.device.cuda import Transport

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
    sides = sides[order]
    positives = xp.cumsum(sides, 0)
    # The highest bit in which two neighbours differ says how large a subtree must be to hold both.
    apart = keys[:-1] ^ keys[1:]
    row = xp.arange(n - 1, device=keys.device)
    reach = _reach(transport, keys, sides, positives, apart, row, max_bins)
    below = keys[xp.clip(row - reach, 0, None)] ^ keys[:-1]
    above = keys[1:][xp.clip(row + reach, None, n - 2)] ^ keys[1:]
    # That subtree is too heavy for one bin if it also holds the row `reach` places below or above
    # the two. Flipping the sign bits makes the comparison unsigned.
    cuts = xp.minimum(below ^ SIGN, above ^ SIGN) < (apart ^ SIGN)
    bins = xp.arange(max_bins + 2, device=keys.device)
    # For each bin, the last row of the bin before it.
    last = xp.searchsorted(xp.cumsum(cuts, 0), bins)
    first, last = xp.where(bins > 0, xp.clip(last + 1, None, n - 1), 0)[:-1], last[1:]
    return xp.stack([keys[first], keys[last], last, positives[last]])


def _reach(
    transport: Transport, keys: Any, sides: Any, positives: Any, apart: Any, row: Any, max_bins: int
) -> Any:
    """Half as many rows as a bin may have at each row, or 0 if each score must have its own.

    Each score keeps its own bin while all of them fit in `max_bins`, and while positives or
    negatives may be rare, as in `Compaction`.
    """
    xp, n = transport.xp, len(keys)
    counted, new = (keys > -restating.END).sum(), apart != 0
    scores, of_positives = new.sum(), (sides[1:] * new).sum()
    one_sided = (positives[-1] == 0) | (positives[-1] == counted)
    plentiful = 4 * xp.minimum(of_positives, scores - of_positives) > max_bins
    of_all, of_those_above = restating.rows_for_each_in_a_bin(max_bins)
    most = counted // (2 * of_all) * ((scores > max_bins) & (one_sided | plentiful))
    return xp.minimum((n - 2 - row) // (2 * of_those_above + 1), most)
