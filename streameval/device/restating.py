"""Writes states that a device has computed into summaries, whose fields only C code can reach."""

from __future__ import annotations

import math

import numpy as np

from streameval import native
from streameval.rows import recode as recoding
from streameval.summaries import bins as binning
from streameval.summaries import totals
from streameval.summaries.compaction import Compaction
from streameval.summaries.counts import Tallies
from streameval.summaries.histogram import Histogram
from streameval.summaries.summary import Summary, SummarySet

# Compiled, `bins` and `totals` hide these constants from Python, so they are exported here.
END, EPSILON = binning.END, totals.EPSILON


def rows_for_each_in_a_bin(max_bins: int) -> tuple[int, int]:
    """Two ratios from `Compaction`, by which a bin of k rows is allowed.

    There must be k times the first number of rows in all, and k times the second above the bin.
    """
    compaction = Compaction(max_bins, 0.0)
    return math.ceil(1.0 / compaction.share), math.ceil(1.0 / compaction.top_share)


def set_rows(summaries: SummarySet, n: int, weighted: bool) -> None:
    summaries.n, summaries.weighted = n, weighted


def set_cells(part: Summary, tiles: native.Array, at: int) -> int:
    """Merge the states that start at column `at` of each tile, and return the next column."""
    tile, cells = part.fresh(), native.f64(tiles, 0)
    part.clear()
    for i in range(tiles.shape[0]):
        tile.fetch(cells, i * tiles.shape[1] + at)
        part.merge(tile, recoding.SAME)
    return at + part.span()


def set_tallies(part: Tallies, values: native.Array) -> None:
    part.clear()
    part.extend(values.shape[0])
    part.array[: 2 * values.shape[0] : 2] = values


def set_bins(part: Histogram, binned: native.Array, n: int) -> bool:
    """Take what `binning.binned` made of n rows of weight 1, and say whether it holds them all."""
    places, columns = binned.shape[1], native.i64(binned, 0)
    bins = binning.bins_from(np.empty(2 * places, np.int64), np.empty(2 * places))
    bins.size = rows = positives = 0
    for i in range(places):
        low, high = columns[i], columns[places + i]
        more, more_positives = (
            columns[2 * places + i] + 1 - rows,
            columns[3 * places + i] - positives,
        )
        if more > 0 and low != -binning.END:
            bins.push(low, high, more_positives, more - more_positives)
        rows, positives = rows + more, positives + more_positives
    part.clear()
    part.bins, part.squares[0], part.heaviest = bins.trimmed(), positives, min(positives, 1)
    return rows == n
