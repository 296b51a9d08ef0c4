"""A score histogram for each class against the rest."""

from __future__ import annotations

import math
from typing import Any

from streameval import native
from streameval.intake.labels import TRUE_CODE
from streameval.intake.score_fields import CLASS_MATRIX
from streameval.rows import _cells, codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import histogram as histograms
from streameval.summaries import summary
from streameval.summaries.histogram import LEAN, Histogram
from streameval.summaries.summary import Summary


class ClassHistograms(Summary):
    """One histogram for each class against the rest.

    A row that gave a class no score, such as one from before the class appeared, scored it 0.
    """

    SUMS = ("weight",)

    def clear(self) -> None:
        self.grows = True
        self.histograms: list[Histogram] = []
        self.reserved: list[Histogram] = []  # empty ones, for classes that are about to appear
        self.weight = [0.0, 0.0]

    def lean(self) -> Summary:
        return type(self)(*self.args, LEAN)

    def _new(self, max_bins: int | None) -> Any:
        return Histogram(max_bins, LEAN) if LEAN in self.args else Histogram(max_bins)

    def _extend(self, classes: int) -> None:
        if classes <= len(self.histograms):
            return
        max_bins = self.args[0]
        if max_bins == "auto":
            max_bins = max(1024, min(262144 // classes, histograms.DEFAULT_BINS))
        while len(self.histograms) < classes:
            histogram = self.reserved.pop(0) if self.reserved else self._new(max_bins)
            histogram.add_zeros(self.weight[0] + self.weight[1])
            self.histograms.append(histogram)
        for histogram in self.histograms:
            histogram.max_bins, histogram.view = math.inf if max_bins is None else max_bins, None

    def _expecting(self, classes: int) -> list[Histogram]:
        while len(self.histograms) + len(self.reserved) < classes:
            self.reserved.append(self._new(histograms.DEFAULT_BINS))
        return self.histograms + self.reserved

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        for histogram in self._expecting(block.wide[CLASS_MATRIX].shape[1]):
            histogram.expect(stop - start, weighted)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: ClassHistograms = other
        codes = [recode.label(code) for code in range(len(theirs.histograms))]
        expecting = self._expecting(max(codes, default=-1) + 1)
        for code in range(len(codes)):
            histogram = expecting[codes[code]]
            histogram.reserve_for(theirs.histograms[code], recode)

    def fold(self, block: Block, start: int, stop: int) -> None:
        classes = block.wide[CLASS_MATRIX].shape[1]
        matrix, truth = native.f64(block.wide[CLASS_MATRIX], 0), _cells.i64(block, TRUE_CODE)
        scores, sides = block.work.f64, block.more_work.i64
        self._extend(classes)
        summary.add_weights(self.weight, block, start, stop)
        while start < stop:
            # Few enough rows to stay in the cache from one class to the next.
            n = min(stop - start, block.room, 512)
            for code in range(len(self.histograms)):
                for i in range(n):
                    scores[i] = matrix[(start + i) * classes + code] if code < classes else 0.0
                for i in range(n):
                    sides[i] = truth[start + i] == code
                histogram = self.histograms[code]
                histogram.add(block.work.i64, sides, 0, block, start, n)
            start += n

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: ClassHistograms = other
        codes = [recode.label(code) for code in range(len(theirs.histograms))]
        self._extend(max(codes, default=-1) + 1)
        for code in range(len(codes)):
            self.histograms[codes[code]].merge(theirs.histograms[code], recode)
        for code in set(range(len(self.histograms))).difference(codes):
            histogram = self.histograms[code]
            histogram.add_zeros(theirs.weight[0] + theirs.weight[1])
        summary.add_cells(self.weight, 0, theirs.weight, 0)

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.weight, 2, factor)
        for histogram in self.histograms:
            histogram.scale(factor)

    def cells(self) -> int:
        count = 0
        for histogram in self.histograms:
            count += histogram.cells()
        return count

    def dump(self) -> Any:
        return {**Summary.dump(self), "classes": [each.dump() for each in self.histograms]}

    def load(self, data: Any, context: Context) -> None:
        saved = codec.field(data, "classes", list)
        codec.require(len(saved) <= len(context.classes.labels), "a histogram has no class")
        self._extend(len(saved))
        Summary.load(self, data, context)
        for code in range(len(saved)):
            self.histograms[code].load(saved[code], context)

    def fits(self, weight: float) -> bool:
        fits = summary.close_to(self.weight[0] + self.weight[1], weight)
        for histogram in self.histograms:
            fits &= histogram.fits(weight)
        return fits
