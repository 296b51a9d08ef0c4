"""The quick way through a long batch of numbers whose keys are integers or categories.

Each task adds up its rows in short runs, as `kernels.scatter` describes. Only then do the runs get
their codes and join their groups, so the codebook and the table see one entry for many rows. As in
`bulk`, any unusual row ends the attempt, and leaves the rows to the reader.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.intake import coding
from streameval.intake.batch import Batch
from streameval.intake.numbers import Numbers, Values
from streameval.kernels import losses, scatter, sums
from streameval.kernels.threads import get_num_threads
from streameval.rows import block as blocks
from streameval.rows import recode as recoding
from streameval.rows.schema import LARGEST
from streameval.summaries import bulk, moments
from streameval.summaries.bulk import Floats, NumberJob
from streameval.summaries.group_table import GroupTable
from streameval.summaries.runs import Runs
from streameval.summaries.summary import Summary

SPAN = 1 << 21  # the most rows of one attempt, whose keys may have to be copied
STRIP = 512
MOST_TASKS = 16
CACHED = 1 << 16  # how many cells the nearer caches hold
MOST_SHARES = 4  # each share of the keys reads all the rows
# The strips of a thread's scratch, after the first, which holds terms.
SPARE, TRUTHS, PREDICTIONS, WEIGHTS, KEYS, PICKED, FOUND, PLACES, FIRSTS, STRIPS = range(1, 11)
# Where in a batch to sample its keys. The points are spaced as irregularly as random ones.
SAMPLE = np.modf(np.arange(4096) ** 2 * 0.6180339887498949)[0]


def fold(target: Summary, batch: Batch) -> int:
    """Fold a batch of more than `SPAN` rows into a scratch summary, one span at a time.

    It stops at the first span that has an unusual row, and returns how many rows it has folded.
    """
    done = 0
    while done < batch.n and batch.n > SPAN:
        runs = _runs_of(target, batch, done, min(SPAN, batch.n - done))
        if runs is None:
            break
        target.reserve_for(runs, recoding.SAME)
        target.merge(runs, recoding.SAME)
        done += min(SPAN, batch.n - done)
        native.check_signals()
    return done


def all_runs(template: Summary, batch: Batch) -> Summary | None:
    """The runs of a whole batch, to merge straight into the state, or None if it does not suit."""
    return _runs_of(template, batch, 0, batch.n) if blocks.CAPACITY < batch.n <= SPAN else None


def _runs_of(table: Any, batch: Batch, start: int, n: int) -> Summary | None:
    """The runs of n rows from `start` on, or None if the reader must take those rows.

    The job's arrays are sized by a sample of the keys. If they overflow, a larger job follows.
    """
    schema, by = batch.context.schema, batch.by
    if type(table) is not GroupTable or schema.flat not in ((Numbers,), (Values,)):
        return None
    if batch.wide or batch.t is not None or batch.extras or schema.ignore_label is not None:
        return None
    if not by.is_whole or by.ndim != 1 or by.missing is not None or by.values.dtype.kind == "b":
        return None
    keys = np.ascontiguousarray(by.values[start : start + n], np.int64)
    sample = np.sort(keys[(SAMPLE[: 2 * math.isqrt(n)] * n).astype(np.intp)])
    groups, span = _estimate_groups(sample), 2 * int(sample[len(sample) - 1]) + 64
    span = span if sample[0] >= 0 and span < 8 * groups + 8192 else 0
    if 5 * groups > n:  # runs would be too short to save any work
        return None
    while True:
        job = GroupJob()
        if not job.lay_out(table, batch):
            return None
        job.divide(keys, groups, span)
        if not job._aim(batch, start):
            return None
        job.held.append(keys)
        job.finish()
        if not job.outgrown:
            return None if job.refused else job.coded(batch)
        groups, span = 4 * groups + STRIP, 0


def _estimate_groups(sample: native.Array) -> int:
    """Chao's estimate of the number of distinct keys, from a sorted sample of them."""
    keys, distinct, once, twice, repeats = native.i64(sample, 0), 0, 0, 0, 1
    for i in range(sample.shape[0]):
        if i + 1 < sample.shape[0] and keys[i + 1] == keys[i]:
            repeats += 1
        else:
            distinct, once, twice = distinct + 1, once + (repeats == 1), twice + (repeats == 2)
            repeats = 1
    return distinct + once * (once - 1) // (2 * twice + 2)


class GroupJob(NumberJob):
    """Few groups are shared out by rows, and many by keys, so that each task has few runs.

    A task finds a key's counter in a plain array if keys lie below `span`, and in a hash table if
    that is 0. It has room for `capacity` runs, each with its key, its length and `size` cells.
    """

    def lay_out(self, table: GroupTable, batch: Batch) -> bool:
        """Give each part its cells in a run. Returns False if a part cannot be added up in runs."""
        self.width = 1
        if not self._describe(table.new_cursor().parts()):
            return False
        self.weighted = batch.w is not None
        self.size = 2 if self.weighted else 0
        for i in range(self.parts):
            way, self.recipe[3 * i + 2] = self.recipe[3 * i + 1], self.size
            if way == bulk.CO_MOMENTS:
                return False
            self.size += 1 if way != bulk.MOMENTS else 6 if self.weighted else 3
        return True

    def divide(self, keys: native.Array, groups: int, span: int) -> None:
        """Plan the tasks and their memory."""
        self.keys, self.n, self.span = native.i64(keys, 0), keys.shape[0], span
        self.outgrown, self.share_bits, tasks = False, 0, 2
        if 32 * groups > self.n:
            # Groups are many, so tasks share out the keys. One task then has all the rows of a
            # group, and the result does not depend on the number of tasks.
            self.share_bits = min(MOST_SHARES, get_num_threads()).bit_length() - 1
            tasks = 1 << self.share_bits
        while tasks < MOST_TASKS and 2 * tasks * max(2 * scatter.RUN * groups, 32768) <= self.n:
            tasks *= 2
        self.plan(tasks, 4 * self.n * self.cost, STRIPS * STRIP)
        groups = min(groups >> self.share_bits, self.n)
        # The hash table is kept sparse while it is small, and always has room for one more strip.
        self.slot_bits = max(4 * STRIP, min(8 * groups, 32767), 3 * groups).bit_length()
        # If keys are shared out, one task may get nearly all the rows.
        rows = self.n if self.share_bits else self.n // tasks
        self.capacity = rows // scatter.RUN + 2 * groups + 2 * STRIP
        self.each = span or 2 << self.slot_bits
        self.array = np.empty((tasks, self.capacity, self.size))
        self.runs = np.empty((2, tasks, self.capacity), np.int64)
        self.counts = np.zeros(tasks, np.int64)
        tables = np.empty(self.seats * self.each, np.int64)
        self.held.append(tables)
        self.results, self.tables = native.f64(self.array, 0), native.i64(tables, 0)
        self.owners, self.made = native.i64(self.runs, 0), native.i64(self.counts, 0)

    def run(self, task: int, seat: int) -> None:
        """For each strip: pick this task's rows, find their runs, clear the new runs, and add."""
        counters, scratch = intrinsics.after(self.tables, seat * self.each), self.scratch_of(seat)
        owners = intrinsics.after(self.owners, task * self.capacity)
        cells = intrinsics.after(self.results, task * self.capacity * self.size)
        found, firsts = _integers(scratch, FOUND), _integers(scratch, FIRSTS)
        places, empty = _integers(scratch, PLACES), 0 if self.span else scatter.NO_KEY
        for i in range(self.each // 2):
            counters[2 * i], counters[2 * i + 1] = empty, 0
        start, stop, runs, keys = 0, self.n, 0, 0
        if not self.share_bits:
            start, stop = task * self.n // self.tasks, (task + 1) * self.n // self.tasks
        while start < stop and not (self.refused or self.outgrown):
            n = rows = min(STRIP, stop - start)
            given = intrinsics.after(self.keys, start)
            if self.share_bits:
                n = scatter.pick(given, rows, self.share_bits, task, _integers(scratch, PICKED))
                scatter.take(given, _integers(scratch, PICKED), n, _integers(scratch, KEYS))
                given = _integers(scratch, KEYS)
            _fetch(intrinsics.after(self.keys, start + rows), STRIP)
            added = self._find(given, n, counters, scratch)
            if added < 0 and not self.span:  # a key equals `scatter.NO_KEY`
                self.refused = True
                return
            if added < 0 or runs + n > self.capacity or 4 * (keys + added) > 3 << self.slot_bits:
                self.outgrown = True
                return
            _fetch_floats(self.y, start + rows)
            opened = scatter.join_runs(counters, found, n, runs, self.size, places, firsts)
            if runs * self.size > CACHED:
                scatter.fetch_rows(cells, places, n, self.size)
            for i in range(opened):
                owners[runs + i] = found[firsts[i]]
            for i in range(runs * self.size, (runs + opened) * self.size):
                cells[i] = 0.0
            _fetch_floats(self.p, start + rows)
            if not self._add_rows(start, rows, n, opened, cells, scratch):
                self.refused = True
            start, runs, keys = start + STRIP, runs + opened, keys + added
        # `owners` has so far held the place of each run's counter, and now gets the run's key.
        lengths = intrinsics.after(owners, self.tasks * self.capacity)
        for run in range(runs):
            at = owners[run]
            lengths[run] = min(scatter.RUN, counters[at] - run * scatter.RUN)
            owners[run] = at if self.span else counters[at - 1]
        self.made[task] = runs

    def _find(self, keys: native.I64, n: int, counters: native.I64, scratch: native.F64) -> int:
        """Find each key's counter. Returns how many are new to the hash table, or -1 on failure."""
        found, copy = _integers(scratch, FOUND), _integers(scratch, KEYS)
        if self.span:
            return 0 if sums.copy_codes(keys, found, n, self.span) else -1
        if not self.share_bits:  # another thread may be changing the caller's array
            sums.copy_codes(keys, copy, n, 0)
        bits, left = self.share_bits + self.slot_bits, _integers(scratch, FIRSTS)
        return scatter.find_counters(counters, bits, self.each - 1, copy, n, found, left)

    def _column(
        self, floats: Floats, start: int, rows: int, n: int, scratch: native.F64, strip: int
    ) -> native.F64:
        """The values of this task's n rows, among the `rows` from `start` on."""
        out = intrinsics.after(scratch, strip * STRIP)
        values = floats.doubles(start, rows, out)
        if not self.share_bits:
            return values
        scatter.take(values, _integers(scratch, PICKED), n, out)
        return out

    def _add_rows(
        self, start: int, rows: int, n: int, opened: int, cells: native.F64, scratch: native.F64
    ) -> bool:
        """Check this task's n rows of a strip, and add them to the cells of their runs."""
        y = self._column(self.y, start, rows, n, scratch, TRUTHS)
        p = self._column(self.p, start, rows, n, scratch, PREDICTIONS)
        valid = sums.all_within(y, n, self.y_low, self.y_high)
        valid = valid and sums.all_within(p, n, self.p_low, self.p_high)
        terms, spare = scratch, intrinsics.after(scratch, SPARE * STRIP)
        places, firsts, w = _integers(scratch, PLACES), _integers(scratch, FIRSTS), self.ones
        if self.weighted:
            w = self._column(self.w, start, rows, n, scratch, WEIGHTS)
            valid = valid and sums.all_within(w, n, 5e-324, LARGEST)
            for i in range(n):
                cells[places[i]] += w[i] != 1.0
                cells[places[i] + 1] += w[i]
        for part in range(self.parts if valid else 0):
            term, way = self.recipe[3 * part], self.recipe[3 * part + 1]
            own = intrinsics.after(cells, self.recipe[3 * part + 2])
            losses.terms(term, self.a[part], y, p, n, terms, spare)
            if way == bulk.MOMENTS and self.weighted:
                moments.absorb_each(own, places, terms, w, n)
            elif way == bulk.MOMENTS:
                # A run's centre is its first value. Its rows weigh alike, so even if that value is
                # an outlier, the squares add up to no more than RUN times the spread.
                for i in range(opened):
                    own[places[firsts[i]]] = terms[firsts[i]]
                scatter.add_deviations(own, places, terms, n)
            elif way == bulk.LARGEST_TERM:
                for i in range(n):
                    own[places[i]] = max(own[places[i]], terms[i])
            else:
                for i in range(n if self.weighted and way == bulk.SUM else 0):
                    terms[i] *= w[i]
                scatter.add_terms(own, places, terms, n)
        return valid

    def coded(self, batch: Batch) -> Summary | None:
        """The runs with the codes of their keys, or None if some key cannot have one."""
        keys = np.concatenate([self.runs[0, task, : self.made[task]] for task in range(self.tasks)])
        codes = coding.admit_keys(batch.context.keys, keys, batch.by.categories)
        if codes is None:
            return None
        batch.context.counted += self.n
        return Runs(self.counts, self.runs[1], self.array, self.recipes, codes, self.weighted)


def _fetch(items: native.I64, n: int) -> None:
    for i in range(0, n, 8):  # each cache line
        native.prefetch(items, i)


def _fetch_floats(floats: Floats, start: int) -> None:
    """Ask for the next strip of a column, so that it arrives while this strip is being added."""
    if floats.step == 1 and native.is_compiled():
        if floats.single:
            _fetch(intrinsics.as_i64(intrinsics.after(floats.f32, start)), STRIP // 2)
        else:
            _fetch(intrinsics.as_i64(intrinsics.after(floats.f64, start)), STRIP)


def _integers(scratch: native.F64, strip: int) -> native.I64:
    return intrinsics.as_i64(intrinsics.after(scratch, strip * STRIP))
