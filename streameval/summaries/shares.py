"""The weight in each bin of a reference, for the measures of drift."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import binned
from streameval.rows import codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary

BIN = binned.BIN
STRIDE = binned.STRIDE


class BinWeights(Summary):
    """The weight in each bin. `args[0]` is the most bins that any column of the reference has.

    `column` is the column of the reference that these rows were binned by, or -1 before any came.
    `typical` is the weighted mean of the weights, so `total / typical` is Kish's effective number
    of rows. Unlike a sum of squared weights it cannot overflow.
    """

    def clear(self) -> None:
        self.size: int = self.args[0]
        self.array = np.zeros(self.size)
        self.weights = native.f64(self.array, 0)
        self.column, self.total, self.typical = -1, 0.0, 0.0

    def _note(self, weight: float, typical: float) -> None:
        if weight > 0.0:
            total = self.total + weight
            if typical != self.typical:
                self.typical = self.typical * (self.total / total) + typical * (weight / total)
            self.total = total

    def fold(self, block: Block, start: int, stop: int) -> None:
        codes, weights, last = block.column(BIN).i64, self.weights, self.size - 1
        if start < stop:
            self.column = codes[start] // STRIDE
        first = self.column * STRIDE
        if block.weighted:
            for i in range(start, stop):
                weights[max(0, min(codes[i] - first, last))] += block.w.f64[i]
                self._note(block.w.f64[i], block.w.f64[i])
        else:
            for i in range(start, stop):
                weights[max(0, min(codes[i] - first, last))] += 1.0
            self._note(stop - start, 1.0)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: BinWeights = other
        for i in range(self.size):
            self.weights[i] += theirs.weights[i]
        self.column = max(self.column, theirs.column)
        self._note(theirs.total, theirs.typical)

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.weights, self.size, factor)
        self.total, self.typical = self.total * factor, self.typical * factor

    def cells(self) -> int:
        return self.size

    def dump(self) -> Any:
        weights, typical = codec.write_array(self.array), codec.write_real(self.typical)
        total = codec.write_real(self.total)
        return {"column": self.column, "weights": weights, "total": total, "typical": typical}

    def load(self, data: Any, context: Context) -> None:
        weights = codec.read_array(data, "weights", np.float64)
        column = codec.field(data, "column", int) if data.get("column") != -1 else -1
        total, typical = codec.read_real(data.get("total")), codec.read_real(data.get("typical"))
        valid = len(weights) == self.size and (weights >= 0).all() and 0 <= typical < np.inf
        # The effective number of rows is at most the real one. Weights that decay has made tiny
        # have lost their precision, and are not checked.
        valid = valid and total <= max(2.0 * context.counted * typical, 1e-290)
        codec.require(valid and summary.close_to(weights.sum(), total), "the bins are damaged")
        codec.require(-(total == 0) <= column < len(context.schema.bins), "there is no such column")
        self.array[:] = weights
        self.column, self.total, self.typical = column, total, typical

    def fits(self, weight: float) -> bool:
        return summary.close_to(self.total, weight)
