"""Runs the kernel for class scores over an array on the host, on several threads if it is large."""

from __future__ import annotations

import numpy as np

from streameval import intrinsics, kernels, native
from streameval.kernels import class_scores, sums
from streameval.kernels.threads import Job

TASK_ITEMS = 16384
SINGLE_FROM = 16
"""From this many classes, logits that came in 32 bits or fewer get a single-precision exp."""


class ScoreJob(Job):
    def statistics(
        self,
        values: native.Array,
        start: int,
        rows: int,
        classes: int,
        own: native.I64,
        wanted: int,
    ) -> native.Array:
        """The (STATS, rows) statistics of contiguous scores, from row `start` on.

        The scores are float64, float32, or else the bits of bfloat16.
        """
        self.rows, self.classes, self.wanted = rows, classes, wanted
        # Scores are widened `part` rows at a time, so that the copy stays in the nearest cache.
        part = max(1, kernels.STRIP // classes)
        self.part = part - part % kernels.LANES or part  # short rows are taken `LANES` at a time
        self.step = self.part * max(1, TASK_ITEMS // (self.part * classes))
        self.size = 8 if native.holds_f64(values) else 4 if native.holds_f32(values) else 2
        cost = rows * (classes * (8 if wanted & kernels.WITH_SOFTMAX else 4) + 128)
        self.widens = wanted & kernels.WITH_SOFTMAX != 0 and classes < SINGLE_FROM
        widened = 2 * self.part * classes if self.size == 2 or self.widens else 0
        self.plan((rows + self.step - 1) // self.step, cost, kernels.STRIP + widened)
        if self.size == 8:
            self.f64 = native.f64(values, start * classes)
        elif self.size == 4:
            self.f32 = native.f32(values, start * classes)
        else:
            self.bits = intrinsics.after(intrinsics.u16(values), start * classes)
        stats, columns = np.empty((kernels.STATS, rows)), np.empty(rows, np.int64)
        self.held += [values, stats, columns]
        self.stats, self.own = native.f64(stats, 0), native.i64(columns, 0)
        for i in range(rows if wanted & kernels.WITH_OWN else 0):
            self.own[i] = own[i]
        self.finish()
        return stats

    def run(self, task: int, seat: int) -> None:
        first = task * self.step
        stop = min(first + self.step, self.rows)
        while first < stop:
            self._reduce(first, min(self.part, stop - first), self.scratch_of(seat))
            first += self.part

    def _reduce(self, first: int, n: int, terms: native.F64) -> None:
        classes, at = self.classes, first * self.classes
        own, out = intrinsics.after(self.own, first), intrinsics.after(self.stats, first)
        doubles = intrinsics.after(terms, kernels.STRIP)
        if self.size == 8:
            doubles = intrinsics.after(self.f64, at)
        else:
            if self.size == 4:
                singles = intrinsics.after(self.f32, at)
            else:
                singles = intrinsics.as_f32(intrinsics.after(doubles, n * classes))
                class_scores.from_bfloat(intrinsics.after(self.bits, at), n * classes, singles)
            if not self.widens:
                spare = intrinsics.as_f32(terms)
                class_scores.reduce(singles, n, classes, own, self.wanted, out, self.rows, spare)
                return
            sums.widen(singles, n * classes, doubles)
        class_scores.reduce(doubles, n, classes, own, self.wanted, out, self.rows, terms)
