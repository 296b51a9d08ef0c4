"""Weights tallied by pair of true and predicted label: a sparse contingency table."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake.labels import PRED_CODE
from streameval.rows import codec
from streameval.rows import recode as recoding
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.intmap import IntMap
from streameval.rows.recode import Recode
from streameval.summaries import counts, summary
from streameval.summaries.counts import Tallies

# This exceeds the limit on classes, so truth * PAIR + pred_code is unique to a pair.
PAIR = 1 << 20
NO_PAIRS = np.empty(0, np.int64)


def truth_of(pair: int) -> int:
    return pair >> 20


def prediction_of(pair: int) -> int:
    return pair & (PAIR - 1)


class Pairs(Tallies):
    """The weight of each (true, predicted) pair that has occurred.

    `args[0]`, if given, is the field of predictions that have a codebook of their own.
    """

    def clear(self) -> None:
        Tallies.clear(self)
        self.grows = True
        self.field = self.args[0] if self.args else PRED_CODE
        self.places = IntMap()
        self.pair_array: native.Array = NO_PAIRS
        self.pairs = native.i64(NO_PAIRS, 0)  # the pair of each tally
        self.shown: Any = None  # The confusion matrix caches the layout of its latest reading here.

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        limit = counts.code_limit(block, self.field, start, stop)
        self._expect(min(self.size + stop - start, max(self.size, limit * limit)))

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Pairs = other
        size = self.size
        for i in range(theirs.size):
            size += self._find(self._recoded(theirs.pairs[i], recode), i) < 0
        self._expect(size)

    def _expect(self, size: int) -> None:
        self.make_room(size)
        self.places.reserve(size)
        if size > self.pair_array.shape[0]:
            larger = np.empty(self.array.shape[0] // 2, np.int64)
            pairs = native.i64(larger, 0)
            for i in range(self.size):
                pairs[i] = self.pairs[i]
            self.pair_array, self.pairs = larger, pairs

    def _recoded(self, pair: int, recode: Recode) -> int:
        if recode is recoding.SAME:
            return pair
        truth, pred = recode.label(truth_of(pair)), prediction_of(pair)
        pred = recode.code(self.field.codebook, pred) if self.args else recode.label(pred)
        return truth * PAIR + pred

    def _find(self, pair: int, guess: int) -> int:
        """The place of a pair, or -1. `guess` is tried first, as copies share their places."""
        return guess if guess < self.size and self.pairs[guess] == pair else self.places.get(pair)

    def _append(self, pair: int) -> int:
        place = self.size
        if place == self.pair_array.shape[0]:
            self._expect(place + 1)
        self.places.put(pair, place)
        self.pairs[place], self.size = pair, place + 1
        return place

    def add_pair(self, truth: int, pred_code: int, weight: float) -> None:
        place = self.places.get(truth * PAIR + pred_code)
        if place < 0:
            place = self._append(truth * PAIR + pred_code)
        summary.add(self.sums, 2 * place, weight)

    def add_pairs(
        self, block: Block, codes: native.I64, start: int, pred_code: native.I64, at: int, n: int
    ) -> None:
        """Add n pairs. All are looked up first, so that the lookups do not wait for each other."""
        places, w = block.more_work.i64, block.w.f64
        for i in range(n):
            places[i] = codes[start + i] * PAIR + pred_code[at + i]
        self.places.translate(places, places, n)
        for i in range(n):
            if places[i] < 0:
                self.add_pair(codes[start + i], pred_code[at + i], w[start + i])
            else:
                summary.add(self.sums, 2 * places[i], w[start + i])

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Pairs = other
        if self.size == 0:
            self._expect(theirs.size)
        for i in range(theirs.size):
            pair = self._recoded(theirs.pairs[i], recode)
            place = self._find(pair, i)
            if place < 0:
                place = self._append(pair)
            summary.add_cells(self.sums, 2 * place, theirs.sums, 2 * i)

    def weight_of(self, truth: int, pred_code: int) -> float:
        place = self.places.get(truth * PAIR + pred_code)
        return 0.0 if place < 0 else self.tally(place)

    def entries(self) -> tuple[native.Array, native.Array, native.Array]:
        """The true codes, predicted codes and weights of the pairs."""
        truth, pred_code = np.divmod(self.pair_array[: self.size], PAIR)
        return truth, pred_code, self.values()

    def most(self, context: Context) -> int:
        return self.size

    def dump(self) -> Any:
        return {**Tallies.dump(self), "pairs": codec.write_array(self.pair_array[: self.size])}

    def load(self, data: Any, context: Context) -> None:
        self._load_pairs(codec.read_array(data, "pairs", np.int64), context)
        self.load_sums(data, context)

    def _load_pairs(self, saved: native.Array, context: Context) -> None:
        classes = len(context.classes.labels)
        predicted = len(context.codebooks[self.field.codebook].labels)
        pairs = native.i64(saved, 0)
        self._expect(saved.shape[0])
        for i in range(saved.shape[0]):
            known = 0 <= pairs[i] < classes * PAIR and prediction_of(pairs[i]) < predicted
            codec.require(known and self.places.get(pairs[i]) < 0, "a pair of labels is unknown")
            self._append(pairs[i])

    def fits(self, weight: float) -> bool:
        return summary.close_to(self.sum_of(0, 1), weight)
