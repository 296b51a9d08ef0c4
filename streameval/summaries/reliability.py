"""Weights tallied by bin of stated probability, for the calibration error."""

from __future__ import annotations

from typing import Any

from streameval.intake.scores import CONFIDENCE, HIT
from streameval.rows import _cells
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.counts import Tallies


def _bin_of(stated: float, bins: int) -> int:
    """A probability on an edge belongs to the bin below, with scikit-learn's edges."""
    index = int(stated * bins + 0.5)
    index -= stated <= index * (1.0 / bins)
    return max(0, min(index, bins - 1))


class Reliability(Tallies):
    """For each equal bin of stated probability: weight, total probability, and total hits."""

    def clear(self) -> None:
        Tallies.clear(self)
        self.bins: int = self.args[0]
        self.grows = True

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self.make_room(3 * self.bins)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        self.make_room(3 * self.bins)

    def fold(self, block: Block, start: int, stop: int) -> None:
        stated, hit, w = _cells.f64(block, CONFIDENCE), _cells.i64(block, HIT), block.w.f64
        self.extend(3 * self.bins)
        # Many rows go through a small table of plain sums first.
        while min(stop - start, block.room) > 16 * self.bins:
            end, table = min(stop, start + block.room), block.more_work.f64
            for i in range(self.size):
                table[i] = 0.0
            for i in range(start, end):
                at = 3 * _bin_of(stated[i], self.bins)
                table[at] += w[i]
                table[at + 1] += w[i] * stated[i]
                table[at + 2] += w[i] * hit[i]
            for i in range(self.size):
                summary.add(self.sums, 2 * i, table[i])
            start = end
        for i in range(start, stop):
            at = 6 * _bin_of(stated[i], self.bins)
            summary.add(self.sums, at + 2, w[i] * stated[i])
            if block.weighted:
                summary.add(self.sums, at, w[i])
                summary.add(self.sums, at + 4, w[i] * hit[i])
            else:
                self.sums[at] += 1.0
                self.sums[at + 4] += hit[i]

    def most(self, context: Context) -> int:
        return 3 * self.bins

    def fits(self, weight: float) -> bool:
        whole = self.size in (0, 3 * self.bins)
        return whole and summary.close_to(self.sum_of(0, 3), weight)
