"""The total of the squared weights, from which clustering metrics find a typical row's weight."""

from __future__ import annotations

from typing import Any

from streameval.rows.block import Block
from streameval.rows.recode import Recode
from streameval.summaries import summary
from streameval.summaries.summary import Summary


class SquaredWeights(Summary):
    SUMS = ("squares",)

    def clear(self) -> None:
        self.squares = [0.0, 0.0]

    def fold(self, block: Block, start: int, stop: int) -> None:
        if not block.weighted:
            summary.add(self.squares, 0, stop - start)
        else:
            for i in range(start, stop):
                summary.add(self.squares, 0, block.w.f64[i] * block.w.f64[i])

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: SquaredWeights = other
        summary.add_cells(self.squares, 0, theirs.squares, 0)

    def scale(self, factor: float) -> None:
        summary.scale_cells(self.squares, 2, factor * factor)

    def fits(self, weight: float) -> bool:
        return self.squares[0] + self.squares[1] >= 0.0
