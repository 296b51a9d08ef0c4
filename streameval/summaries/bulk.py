"""The quick way through a long batch of plain arrays: in place, on several threads, with no blocks.

It is only an attempt. If any row is unusual, nothing is folded, and the reader takes the same rows
block by block, which names the row at fault or leaves it out.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import intrinsics, kernels, native
from streameval.intake.batch import Batch
from streameval.intake.labels import IS_POSITIVE, PRED_CODE, PRED_POSITIVE, TRUE_CODE, Labels
from streameval.intake.numbers import Numbers, Values
from streameval.intake.source import Source
from streameval.kernels import losses, sums
from streameval.kernels.threads import Job
from streameval.rows.block import Block
from streameval.rows.schema import LARGEST, REGRESSION
from streameval.summaries import summary
from streameval.summaries.keyed import Columns
from streameval.summaries.moments import CoMoments, Moments
from streameval.summaries.summary import Summary, SummarySet
from streameval.summaries.totals import Correct, LargestError, MissedZeros, PairTotal

SPAN = 1 << 24  # the most items of one attempt, so that Ctrl-C is soon noticed
TASK = 16  # how many strips of `kernels.STRIP` items one task takes
MOST_COLUMNS = 256
MOST_LABELS = 128
SUM, COUNT, LARGEST_TERM, MOMENTS, CO_MOMENTS = range(5)  # the ways to reduce a part's terms
ONES = np.ones(kernels.STRIP)


def fold(target: Summary, batch: Batch, block: Block, start: int, stop: int) -> bool:
    """Fold items `start` to `stop` into a scratch summary and return True, or else do nothing."""
    schema = batch.context.schema
    if batch.wide or schema.ignore_label is not None or batch.extras:
        return False
    done = False
    if type(target) is SummarySet and schema.flat == (Labels,):
        # The first block is left to the reader, which brings in the labels.
        done = start > 0 and LabelJob().attempt(target, batch, block, start, stop - start)
    elif schema.flat in ((Numbers,), (Values,)):
        done = NumberJob().attempt(target, batch, start, stop - start)
    if done:
        batch.context.counted += stop - start
    return done


def _array(source: Source, n: int) -> Any:
    """The source's array, if it holds all n items with no mask, categories or bfloat16."""
    plain = source.missing is None and source.categories is None and not source.bfloat
    return source.values if plain and source.size == n else None


class Floats:
    """The caller's float32 or float64 array, from some item on. Its items lie `step` apart."""

    def point(self, job: Job, source: Source, n: int, start: int) -> bool:
        values = _array(source, n)
        if values is None:
            return False
        self.step = (
            1 if native.holds_f32(values) or native.holds_f64(values) else native.step_of(values)
        )
        if not self.step:
            return False
        job.held.append(values)
        self.single, start = values.itemsize == 4, start * self.step
        if self.single:
            self.f32 = native.f32(values, start)
        else:
            self.f64 = native.f64(values, start)
        return True

    def doubles(self, at: int, n: int, spare: native.F64) -> native.F64:
        if self.single:
            singles = intrinsics.after(self.f32, at * self.step)
            sums.gather(singles, self.step, n, spare)
        else:
            doubles = intrinsics.after(self.f64, at * self.step)
            if self.step == 1:
                return doubles
            sums.gather(doubles, self.step, n, spare)
        return spare


class NumberJob(Job):
    """Reduces each strip of rows to a few numbers for each part, which are then added in order."""

    def attempt(self, target: Any, batch: Batch, start: int, n: int) -> bool:
        by_column = type(target) is Columns
        inner = target.inner if by_column else target
        self.n, self.width, self.weighted = n, batch.width, batch.w is not None
        if type(inner) is not SummarySet or self.width > MOST_COLUMNS:
            return False
        template: SummarySet = inner
        if not self._describe(template.parts()) or (self.width > 1 and self.weighted):
            return False
        self.strip = kernels.STRIP // self.width * self.width
        self.strips = (n + self.strip - 1) // self.strip
        self.plan((self.strips + TASK - 1) // TASK, n * self.cost, 6 * kernels.STRIP)
        if not self._aim(batch, start):
            return False
        self.array = np.empty(self.strips * self.size)
        self.results = native.f64(self.array, 0)
        self.finish()
        if self.refused:
            return False
        for column in range(self.width):
            self._absorb(Columns.part(target, column) if by_column else target, column)
        return True

    def _aim(self, batch: Batch, start: int) -> bool:
        """Point at the batch's arrays and note their valid ranges, unless they are not plain."""
        self.y, self.p, self.w = Floats(), Floats(), Floats()
        if not (
            self.y.point(self, batch.y, batch.n, start)
            and self.p.point(self, batch.p, batch.n, start)
            and (not self.weighted or self.w.point(self, batch.w, batch.n, start))
        ):
            return False
        schema = batch.context.schema
        y_range, p_range = schema.y_range, schema.y_range if schema.unary else schema.p_range
        self.y_low, self.y_high = y_range.low, y_range.high
        self.p_low, self.p_high = p_range.low, p_range.high
        self.unbounded = y_range is REGRESSION and p_range is REGRESSION
        self.ones, self.refused, self.uneven = native.f64(ONES, 0), False, False
        return True

    def _describe(self, parts: list[Summary]) -> bool:
        """Write each part's recipe: its term, how that is reduced, and where the result goes.

        Returns False if a part has no such recipe, so that the batch must be read in blocks.
        """
        self.parts, self.size, self.cost = len(parts), 1, 4  # the first result is the weight
        self.recipes, self.parameters = np.zeros(3 * len(parts), np.int64), np.zeros(len(parts))
        self.recipe, self.a = native.i64(self.recipes, 0), native.f64(self.parameters, 0)
        for i in range(self.parts):
            part: Any = parts[i]
            if isinstance(part, PairTotal):
                total: PairTotal = part
                term, size, self.a[i] = total.term, self.width, total.a
                way = {LargestError: LARGEST_TERM, MissedZeros: COUNT}.get(type(part), SUM)
            elif type(part) is Moments:
                moments: Moments = part
                term, size, way = moments.term, kernels.MOMENTS, MOMENTS
            elif type(part) is CoMoments:
                term, size, way = kernels.TRUTH, 2 * kernels.MOMENTS + 1, CO_MOMENTS
            else:
                return False
            if way > COUNT and self.width > 1:
                return False
            self.recipe[3 * i], self.recipe[3 * i + 1], self.recipe[3 * i + 2] = (
                term,
                way,
                self.size,
            )
            self.size += size
            self.cost += 32 if term in (kernels.SQUARED_LOG, kernels.TWEEDIE) else 4
        return True

    def run(self, task: int, seat: int) -> None:
        for strip in range(task * TASK, min(task * TASK + TASK, self.strips)):
            if self.refused or not self._run_strip(strip, self.scratch_of(seat)):
                self.refused = True

    def _run_strip(self, strip: int, scratch: native.F64) -> bool:
        at, out = strip * self.strip, intrinsics.after(self.results, strip * self.size)
        n, w = min(self.strip, self.n - at), self.ones
        out[0] = n // self.width
        if self.weighted:
            w = self.w.doubles(at, n, intrinsics.after(scratch, 3 * kernels.STRIP))
            if not sums.all_within(w, n, 5e-324, LARGEST):
                return False
            if not (self.uneven or sums.all_within(w, n, 1.0, 1.0)):
                self.uneven = True
            out[0] = sums.total(w, n)
        if self.y.single and self.p.single and self.y.step == self.p.step == 1:
            y32, p32 = intrinsics.after(self.y.f32, at), intrinsics.after(self.p.f32, at)
            return _reduce(self, y32, p32, w, n, out, scratch)
        y = self.y.doubles(at, n, intrinsics.after(scratch, 4 * kernels.STRIP))
        p = self.p.doubles(at, n, intrinsics.after(scratch, 5 * kernels.STRIP))
        return _reduce(self, y, p, w, n, out, scratch)

    def _absorb(self, target: Any, column: int) -> None:
        summaries: SummarySet = target
        summaries.n += self.n // self.width
        summaries.weighted |= self.uneven
        for strip in range(self.strips):
            summary.add(summaries.weight, 0, self.results[strip * self.size])
        for i in range(self.parts):
            part: Any = summaries.part(i)
            way = self.recipe[3 * i + 1]
            for strip in range(self.strips):
                at = strip * self.size + self.recipe[3 * i + 2] + column
                if way == MOMENTS:
                    Moments.take(part, intrinsics.after(self.results, at))
                elif way == CO_MOMENTS:
                    CoMoments.take(part, intrinsics.after(self.results, at))
                else:
                    total: PairTotal = part
                    total.take(self.results[at])


def _reduce(
    job: NumberJob,
    y: intrinsics.Reals,
    p: intrinsics.Reals,
    w: native.F64,
    n: int,
    results: native.F64,
    terms: native.F64,
) -> bool:
    """Check one strip and write its results. `terms` is scratch for three strips."""
    if not job.unbounded and not (
        sums.all_within(y, n, job.y_low, job.y_high)
        and sums.all_within(p, n, job.p_low, job.p_high)
    ):
        return False
    spare = intrinsics.after(terms, kernels.STRIP)
    checked = not job.unbounded
    for i in range(job.parts):
        term, way = job.recipe[3 * i], job.recipe[3 * i + 1]
        out = intrinsics.after(results, job.recipe[3 * i + 2])
        if job.width == 1 and way <= COUNT:
            weighted, largest = job.weighted and way == SUM, 0.0 if checked else LARGEST
            out[0] = losses.total(term, job.a[i], y, p, w, weighted, largest, n, terms, spare)
            if out[0] != out[0]:
                return False
            checked = True
            continue
        losses.terms(term, job.a[i], y, p, n, terms, spare)
        if job.width > 1:
            sums.add_rows(terms, n, job.width, out)
        elif way == LARGEST_TERM:
            out[0] = sums.largest(terms, w, n)
        elif way == MOMENTS:
            sums.moments(terms, w, n, results[0], out)
        else:
            losses.terms(kernels.PREDICTION, 0.0, y, p, n, spare, spare)
            sums.co_moments(terms, spare, w, n, results[0], out)
    return checked or sums.total_size(y, p, n) <= LARGEST


class LabelJob(Job):
    """Counts each (truth, prediction) pair of small integer labels.

    Each pair is then folded as one row, whose weight is its count.
    """

    def attempt(self, target: Any, batch: Batch, block: Block, start: int, n: int) -> bool:
        y, p, context = _array(batch.y, batch.n), _array(batch.p, batch.n), batch.context
        weighted = batch.w is not None
        if y is None or p is None or weighted or y.dtype != p.dtype:
            return False
        self.bytes = y.dtype.kind in "biu" and y.itemsize == 1
        contiguous = y.flags.c_contiguous and p.flags.c_contiguous
        if not (contiguous if self.bytes else native.holds_i64(y) and native.holds_i64(p)):
            return False
        labels = 2 if context.classes is None else context.classes.size()
        # Accuracy asks only whether two labels are equal, however many classes there are.
        only_equality = [type(part) for part in SummarySet.parts(target)] == [Correct]
        self.classes = context.classes.staged_identity if only_equality else 0
        # The first block seldom has the highest of many classes. So labels up to `most`, at most
        # twice as many, are let through and admitted afterwards.
        self.most = self.classes
        if only_equality and self.classes == labels and not context.schema.probabilities:
            self.most += min(self.classes, context.classes.room())
        if self.bytes:  # a negative int8 must not pass for a class
            self.classes = self.most = min(self.classes, MOST_LABELS)
        labels = 2 if self.classes > 1 else labels
        if labels > MOST_LABELS:
            return False
        self.shift = 1
        while 1 << self.shift < labels:
            self.shift += 1
        self.start, self.stop, self.cells = start, start + n, 2 << 2 * self.shift
        step = TASK * kernels.STRIP
        self.plan((n + step - 1) // step, n * (4 if self.bytes else 16), 2 * kernels.STRIP)
        self.held += [y, p]
        if self.bytes:
            self.y8, self.p8 = intrinsics.u8(y), intrinsics.u8(p)
        else:
            self.y, self.p = native.i64(y, 0), native.i64(p, 0)
        # Each thread has a table of its own, with a cache line between one and the next.
        self.array = np.zeros((self.seats, self.cells + 8), np.int64)
        self.tables, self.refused = native.i64(self.array, 0), False
        self.finish()
        if self.most > self.classes and not self.refused:
            context.classes.count_to(self.array[:, self.cells].max())
        return not self.refused and self._absorb(target, batch, block)

    def run(self, task: int, seat: int) -> None:
        table = intrinsics.after(self.tables, seat * (self.cells + 8))
        cells = intrinsics.as_i64(self.scratch_of(seat))
        for strip in range(task * TASK, task * TASK + TASK):
            at = self.start + strip * kernels.STRIP
            n = min(kernels.STRIP, self.stop - at)
            if n <= 0 or self.refused:
                return
            if self.bytes:
                y8, p8 = intrinsics.after(self.y8, at), intrinsics.after(self.p8, at)
                small = _count(self, y8, p8, n, cells, table)
            else:
                y, p = intrinsics.after(self.y, at), intrinsics.after(self.p, at)
                small = _count(self, y, p, n, cells, table)
            if not small:
                self.refused = True

    def _absorb(self, target: Any, batch: Batch, block: Block) -> bool:
        """Fold the pairs, unless one has a label that no earlier row has brought in."""
        classes, sides, n = batch.context.classes, batch.context.sides, 0
        for column in block.everything:
            column.own()
        pairs = block.extra(1).i64
        for pair in range(self.cells // 2):
            count = 0
            for seat in range(self.seats):
                at = seat * (self.cells + 8) + 2 * pair
                count += self.tables[at] + self.tables[at + 1]
            pairs[n], block.w.f64[n] = pair, count
            n += count > 0
        for field in {TRUE_CODE, PRED_CODE, IS_POSITIVE, PRED_POSITIVE} & {*block.layout.fields}:
            codebook = classes if field in (TRUE_CODE, PRED_CODE) else sides
            shift = self.shift if field in (TRUE_CODE, IS_POSITIVE) else 0
            codes = block.column(field).i64
            for i in range(n):
                codes[i] = codebook.look_up((pairs[i] >> shift) & ((1 << self.shift) - 1))
                if codes[i] < 0:
                    return False
        summaries: SummarySet = target
        rows, weighted, block.weighted = summaries.n, summaries.weighted, True
        summaries.fold(block, 0, n)
        summaries.n, summaries.weighted = rows + self.stop - self.start, weighted
        return True


def _count(
    job: LabelJob, y: native.I64, p: native.I64, n: int, cells: native.I64, table: native.I64
) -> bool:
    if job.classes <= 1:
        return sums.count_pairs(y, p, n, job.shift, cells, table)
    # The cell after a thread's table holds its highest label plus 1, once that exceeds `classes`.
    if sums.count_equal(y, p, n, max(job.classes, table[job.cells]), table):
        return True
    for i in range(n):
        truth, prediction = y[i], p[i]
        if not (0 <= truth < job.most and 0 <= prediction < job.most):
            return False
        table[job.cells] = max(table[job.cells], max(truth, prediction) + 1)
    return True
