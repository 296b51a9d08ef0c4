"""The totals of short runs of rows, on their way from `bulk_groups` into a table of groups."""

from __future__ import annotations

import numpy as np

from streameval import intrinsics, native
from streameval.kernels import scatter, sums
from streameval.summaries import bulk, moments, summary
from streameval.summaries.summary import Summary

PIECE = 128  # how many runs to add at a time


class Runs(Summary):
    """What a `GroupJob` has added up. All that it is good for is to be merged into a `GroupTable`.

    Attributes:
        made: How many runs each task has made.
        lengths, totals: By task and run, how many rows it has, and its cells. With `weighted`, the
            first two of those hold how many of the weights are not 1, and their total.
        recipe: For each part, its term, how that was reduced, and its place among a run's cells.
        codes: The code of each run's key, for one task after another.
        places: Where the cells of each run's group start, once the table has reserved them.
    """

    def clear(self) -> None:
        self.made: native.Array = self.args[0]
        self.lengths: native.Array = self.args[1]
        self.totals: native.Array = self.args[2]
        self.recipe: native.Array = self.args[3]
        self.codes: native.Array = self.args[4]
        self.places: native.Array = np.empty_like(self.codes)
        self.weighted: bool = self.args[5]

    def add_to(self, cells: native.F64, stride: int, first: Summary | None) -> None:
        """`cells` are the table's, and `first` is the first part of its cursor."""
        places, left = native.i64(self.places, 0), self.places.shape[0]
        for task in range(self.made.shape[0]):
            run = task * self.totals.shape[1]
            stop = run + native.i64(self.made, 0)[task]
            while run < stop:
                n = min(PIECE, stop - run)
                left -= n
                scatter.fetch_rows(cells, intrinsics.after(places, n), min(PIECE, left), stride)
                self._add(run, n, cells, places, first)
                run, places = run + n, intrinsics.after(places, n)

    def _add(
        self, start: int, n: int, cells: native.F64, places: native.I64, part: Summary | None
    ) -> None:
        size, lengths = self.totals.shape[2], native.i64(self.lengths, start)
        runs, recipe = native.f64(self.totals, start * size), native.i64(self.recipe, 0)
        terms = [0.0] * 128
        for i in range(n):
            uneven = self.weighted and runs[i * size] > 0.0
            cells[places[i] + uneven] += lengths[i]
            if uneven:
                summary.add(cells, places[i] + 2, runs[i * size + 1])
        while part is not None:
            own, values = intrinsics.after(cells, part.place), intrinsics.after(runs, recipe[2])
            if recipe[1] == bulk.MOMENTS:
                for i in range(n):
                    run = intrinsics.after(values, i * size)
                    self._add_moments(intrinsics.after(own, places[i]), run, lengths[i])
            elif recipe[1] == bulk.LARGEST_TERM:
                for i in range(n):
                    own[places[i]] = max(own[places[i]], values[i * size])
            else:
                sums.gather(values, size, n, terms)
                summary.add_each(own, places, terms, n)
            part, recipe = part.next, intrinsics.after(recipe, 3)

    def _add_moments(self, cells: native.F64, run: native.F64, length: int) -> None:
        if self.weighted:  # the run has the same cells as the group
            weight, centre, offset, spread = run[0] + run[1], run[2], run[3], run[4] + run[5]
        else:
            weight, centre, offset = 1.0 * length, run[0], run[1] / length
            spread = max(run[2] - run[1] * offset, 0.0)
        mean, squares = intrinsics.after(cells, 2), intrinsics.after(cells, 4)
        moments.absorb(cells, mean, squares, weight, centre, offset, spread)
