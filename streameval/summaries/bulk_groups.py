"""The quick way through a long batch of numbers in groups whose keys are small whole numbers.

Such a key, or a category's position in its list, is directly the number of its group's row in a
table. Each task adds its share of the rows to a table of its own, and the tables are merged in
order. As in `bulk`, any unusual row ends the attempt, and leaves the rows to the reader.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.intake.batch import Batch
from streameval.intake.numbers import Numbers, Values
from streameval.kernels import losses, scatter, sums
from streameval.rows.errors import InputError
from streameval.rows.keys import Keys
from streameval.rows.schema import LARGEST
from streameval.summaries import bulk, moments, summary
from streameval.summaries.bulk import NumberJob
from streameval.summaries.group_table import GroupTable
from streameval.summaries.summary import Summary

SPAN = 1 << 21  # the most rows of one attempt, whose keys may have to be copied
STRIP = 1024
MOST_TASKS = 16


def fold(target: Summary, batch: Batch) -> int:
    """Fold a batch's first rows, and if possible all, into a scratch summary. Returns how many."""
    schema, by, done = batch.context.schema, batch.by, 0
    if type(target) is not GroupTable or schema.flat not in ((Numbers,), (Values,)):
        return 0
    if batch.wide or batch.t is not None or batch.extras or schema.ignore_label is not None:
        return 0
    if not by.is_whole or by.ndim != 1 or by.missing is not None or by.values.dtype.kind == "b":
        return 0
    while done < batch.n and GroupJob().attempt(target, batch, done, min(SPAN, batch.n - done)):
        batch.context.counted += min(SPAN, batch.n - done)
        done += min(SPAN, batch.n - done)
        native.check_signals()
    return done


class GroupJob(NumberJob):
    """Each task's table has a row of cells for each of the keys from 0 to below `groups`."""

    def attempt(self, target: Any, batch: Batch, start: int, n: int) -> bool:
        table: GroupTable = target
        keys = np.ascontiguousarray(batch.by.values[start : start + n], np.int64)
        if batch.by.categories is not None:
            highest = len(batch.by.categories) - 1
        else:
            highest = int(keys.view(np.uint64).max())  # a negative key is then a very large one
        if not 0 <= highest < min(n // 4, batch.context.keys.room()) or not self._lay_out(table):
            return False
        self.n, self.groups, self.weighted, tasks = n, highest + 1, batch.w is not None, 1
        # A task costs a merge of its whole table, so it must have far more rows than groups.
        while tasks < MOST_TASKS and 2 * tasks * max(64 * self.groups, 32768) <= n:
            tasks *= 2
        self.plan(tasks, 4 * n * self.cost, 6 * STRIP)
        if not self._aim(batch, start):
            return False
        self.held.append(keys)
        self.array = np.empty(tasks * self.groups * self.stride)
        self.keys, self.results = native.i64(keys, 0), native.f64(self.array, 0)
        self.finish()
        codes = None if self.refused else self._codes(batch.context.keys, batch.by.categories)
        if codes is not None:
            table.take_rows(self.array, codes)
        return codes is not None

    def _lay_out(self, table: GroupTable) -> bool:
        """As `_describe`, with each part's place among the cells of a group."""
        parts, self.width = table.new_cursor().parts(), 1
        if not self._describe(parts):
            return False
        self.stride = table.stride
        for i in range(self.parts):
            part: Summary = parts[i]
            self.recipe[3 * i + 2] = part.place
            if self.recipe[3 * i + 1] == bulk.CO_MOMENTS:
                return False
        return True

    def run(self, task: int, seat: int) -> None:
        cells = intrinsics.after(self.results, task * self.groups * self.stride)
        for i in range(self.groups * self.stride):
            cells[i] = 0.0
        at, stop = task * self.n // self.tasks, (task + 1) * self.n // self.tasks
        while at < stop and not self.refused:
            if not self._scatter(at, min(STRIP, stop - at), cells, self.scratch_of(seat)):
                self.refused = True
            at += STRIP

    def _scatter(self, at: int, n: int, cells: native.F64, scratch: native.F64) -> bool:
        """Check n rows, and add them to their groups' cells."""
        y = self.y.doubles(at, n, intrinsics.after(scratch, 2 * STRIP))
        p = self.p.doubles(at, n, intrinsics.after(scratch, 3 * STRIP))
        if self.unbounded:
            valid = sums.total_size(y, p, n) <= LARGEST
        else:
            valid = sums.all_within(y, n, self.y_low, self.y_high)
            valid = valid and sums.all_within(p, n, self.p_low, self.p_high)
        w = self.ones
        if self.weighted:
            w = self.w.doubles(at, n, intrinsics.after(scratch, 4 * STRIP))
            valid = valid and sums.all_within(w, n, 5e-324, LARGEST)
        places = intrinsics.as_i64(intrinsics.after(scratch, 5 * STRIP))
        keys = intrinsics.after(self.keys, at)
        if not (valid and scatter.locate(keys, places, n, self.groups, self.stride)):
            return False
        summary.count_each(cells, places, w, self.weighted, n)
        terms, spare = scratch, intrinsics.after(scratch, STRIP)
        for part in range(self.parts):
            term, way = self.recipe[3 * part], self.recipe[3 * part + 1]
            own = intrinsics.after(cells, self.recipe[3 * part + 2])
            losses.terms(term, self.a[part], y, p, n, terms, spare)
            if way == bulk.MOMENTS:
                moments.absorb_each(own, places, terms, w, n)
            elif way == bulk.LARGEST_TERM:
                for i in range(n):
                    own[places[i]] = max(own[places[i]], terms[i])
            else:
                for i in range(n if self.weighted and way == bulk.SUM else 0):
                    terms[i] *= w[i]
                summary.add_each(own, places, terms, n)
        return True

    def _codes(self, keys: Keys, categories: list[Any] | None) -> native.Array | None:
        """The code of each row of the tables, or -1 where it is empty. New keys come in order."""
        array = np.empty(self.tasks * self.groups, np.int64)
        codes = native.i64(array, 0)
        for key in range(self.groups):
            code = -1
            for task in range(self.tasks):
                row = task * self.groups + key
                rows = self.results[row * self.stride] + self.results[row * self.stride + 1]
                if rows > 0.0 and code < 0:
                    code = _admit(keys, categories, key)
                    if code < 0:
                        return None
                codes[row] = code if rows > 0.0 else -1
        return array


def _admit(keys: Keys, categories: list[Any] | None, key: int) -> int:
    """The code of an integer key, or of the category at that position. An invalid key gives -1."""
    if categories is None:
        return keys.admit_whole(key)
    known = keys.by_place(categories)
    if known.get(key) < 0:
        with suppress(InputError):
            known.put(key, keys.admit(categories[key]))
    return known.get(key)
