"""The states of `Jackknife` and `Compare`: a summary for each bucket, and for each model."""

from __future__ import annotations

from typing import Any

from streameval.rows import codec
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.fields import BUCKET
from streameval.rows.recode import Recode
from streameval.summaries import keyed
from streameval.summaries.keyed import Keyed


class Buckets(Keyed):
    """A summary for each jackknife bucket. `args[1]` is the number of buckets."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        self._deal(block, start, stop, keyed.FOLD)

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        if self.inner.grows or len(self.parts) < self.args[1]:
            self._deal(block, start, stop, keyed.RESERVE_WEIGHTED if weighted else keyed.RESERVE)

    def _deal(self, block: Block, start: int, stop: int, step: int) -> None:
        """Route rows to their buckets. Neighbours seldom share one, so sorting always pays."""
        self.deal(block, block.column(BUCKET), start, stop, step, True)

    def recoded(self, key: int, recode: Recode) -> int:
        return recode.code("buckets", key)

    def key_range(self, context: Context) -> range:
        return range(self.args[1])


class ByModel(Keyed):
    """A summary for each model of a `Compare`.

    `args[1]` pairs the metric's fields with each model's copies of them. The two are swapped in the
    block while that model's summary reads it.
    """

    def fold(self, block: Block, start: int, stop: int) -> None:
        self._visit_all(block, start, stop, keyed.FOLD)

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self._visit_all(block, start, stop, keyed.RESERVE_WEIGHTED if weighted else keyed.RESERVE)

    def _visit_all(self, block: Block, start: int, stop: int, step: int) -> None:
        models = self.args[1]
        for model in range(len(models)):
            block.swap(models[model])
            try:
                self.visit(model, block, start, stop, step)
            finally:
                block.swap(models[model])

    def rows(self) -> int:
        return self.parts[0].rows() if 0 in self.parts else 0

    def total_weight(self) -> float:
        return self.parts[0].total_weight() if 0 in self.parts else 0.0

    def key_range(self, context: Context) -> range:
        return range(len(self.args[1]))

    def load(self, data: Any, context: Context) -> None:
        Keyed.load(self, data, context)
        whole = len(self.parts) == len(self.args[1])
        rows = {part.rows() for part in self.parts.values()}
        codec.require(whole and len(rows) == 1, "the models have different rows")
