"""Summaries that change the weights of rows before an inner summary sees them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval import native
from streameval.rows import block as blocks
from streameval.rows import clock as clocks
from streameval.rows import codec
from streameval.rows import recode as recoding
from streameval.rows.block import Block
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries.keyed import Keyed
from streameval.summaries.summary import Summary

LOG_2 = math.log(2.0)
HEADROOM = 8.0  # half-lives that weights may grow by before the state is rescaled
NEVER = -float("inf")

MASK = 2**64 - 1
GOLDEN, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
# Poisson(1) by inversion of 12 random bits, so that one 64-bit hash serves five replicates.
POISSON = np.searchsorted(
    np.cumsum(np.cumprod(1.0 / np.maximum(np.arange(16), 1))) * math.exp(-1.0),
    (np.arange(4096) + 0.5) / 4096,
).astype(np.float64)


def mixed(bits: int) -> int:
    """The SplitMix64 finaliser."""
    bits = ((bits ^ (bits >> 30)) * MIX_1) & MASK
    bits = ((bits ^ (bits >> 27)) * MIX_2) & MASK
    return bits ^ (bits >> 31)


class Reweighting(Keyed):
    """Copies rows into a spare block for `fold_copy`, which may then overwrite their weights."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        if block.capacity > 1:
            self._fold_copies(block, start, stop)
        # A block of one row is the reader's own. It needs no copy if its weight is put back.
        elif start < stop:
            weight, weighted = block.w.f64[0], block.weighted
            try:
                self.fold_row(block)
            finally:
                block.w.f64[0], block.weighted = weight, weighted

    def _fold_copies(self, block: Block, start: int, stop: int) -> None:
        step = max(1, blocks.STEP // block.width) * block.width
        copy = block.layout.take(step)
        copy.width = block.width
        while start < stop:
            n = min(stop - start, step)
            copy.copy_rows(0, block, start, n)
            copy.weighted = block.weighted
            self.fold_copy(copy, n)
            start += n
        block.layout.give(copy)

    def fold_copy(self, block: Block, n: int) -> None:
        raise NotImplementedError

    def fold_row(self, block: Block) -> None:
        self.fold_copy(block, 1)

    def rows(self) -> int:
        return self.parts[0].rows() if 0 in self.parts else 0

    def total_weight(self) -> float:
        return self.parts[0].total_weight() if 0 in self.parts else 0.0


class Replicates(Reweighting):
    """Part 0 holds the rows as they are, and `args[1]` more parts a Poisson resample each.

    The draws are a function of the row's seed, so batching and windows do not change them.
    """

    def fold_copy(self, block: Block, n: int) -> None:
        self.part(0).fold(block, 0, n)
        w, given = block.w.f64, block.extra(0).f64
        seeds, bits = block.extra(1).i64, block.extra(2).i64
        poisson = native.f64(POISSON, 0)
        for i in range(n):
            given[i], seeds[i] = w[i], mixed(block.row_seed.i64[i]) >> 1
        block.weighted = True
        replicates = self.args[1]
        for replicate in range(replicates):
            shift = 12 * (replicate % 5)
            if shift == 0:
                salt = replicate + 1
                salt = (salt * GOLDEN) & MASK
                for i in range(n):
                    bits[i] = mixed(salt ^ seeds[i]) >> 4
            for i in range(n):
                w[i] = given[i] * poisson[(bits[i] >> shift) & 4095]
            self.part(replicate + 1).fold(block, 0, n)

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        for replicate in range(self.args[1] + 1):
            self.part(replicate).reserve(block, start, stop, weighted or replicate > 0)

    def key_range(self, context: Context) -> range:
        return range(self.args[1] + 1)


class Decay(Reweighting):
    """Exponential decay. Part 0 holds the rows, each with the weight that it has at time `origin`.

    `args` are the inner summary, the half-life, and whether time is counted in rows.
    """

    def clear(self) -> None:
        Keyed.clear(self)
        self.windowed, self.grows = True, self.inner.grows
        self.half_life, self.by_rows = self.args[1], self.args[2]
        self.origin = self.newest = NEVER
        # The last result of `_growth`, its argument, and the factor from one row to the next.
        self.growth, self.after, self.ratio = 0.0, NEVER, 0.0

    def _factor(self, then: float, now: float) -> float:
        """What remains at `now` of a weight of 1 at `then`."""
        return math.exp(min(LOG_2 * ((then - now) / self.half_life), 700.0))

    def _growth(self, after: float) -> float:
        """The weight of a single row that comes this long after `origin`.

        By row count, it is the last row's weight times a constant. Every 32nd row starts again from
        `exp`, so that rounding errors cannot pile up, and a restored state gives the same bits.
        """
        whole = int(after) if self.by_rows and after > 0.0 else 0
        if whole & 31 and after == self.after + 1.0:
            self.growth *= self.ratio
        elif after != self.after:
            self.growth = self._factor(after, whole & 31)
            if self.by_rows:
                self.ratio = self._factor(1.0, 0.0)
            for _ in range(whole & 31):
                self.growth *= self.ratio
        self.after = after
        return self.growth

    def _reach(self, newest: float) -> None:
        self.newest = max(self.newest, newest)
        if newest - self.origin > HEADROOM * self.half_life:
            self._move(newest)

    def _move(self, origin: float) -> None:
        # Scaling a summary that grows could run out of memory half way, so scale a copy.
        if self.parts and self.inner.grows:
            scaled = self._scaled(self.part(0), self._factor(self.origin, origin))
            self.parts[0] = self.recent = scaled
        else:
            Keyed.scale(self, self._factor(self.origin, origin))
        self.origin = origin

    def _scaled(self, part: Summary, factor: float) -> Summary:
        copy = self.inner.fresh()
        copy.merge(part, recoding.SAME)
        copy.scale(factor)
        return copy

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        newest = max(self.newest, 0.0) + (stop - start) // block.width if self.by_rows else NEVER
        for i in range(start, start if self.by_rows else stop):
            newest = max(newest, block.t.f64[i])
        if self.parts and newest - self.origin > HEADROOM * self.half_life:
            self._move(newest)
        self.part(0).reserve(block, start, stop, True)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Decay = other
        if self.parts and theirs.parts:
            if not self.by_rows and theirs.newest - self.origin > HEADROOM * self.half_life:
                self._move(theirs.newest)
            self.part(0).reserve_for(theirs.part(0), recode)

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        return (clock is None or not self._forgotten(now)) and Keyed.mark_keys(
            self, live, clock, now
        )

    def fold_row(self, block: Block) -> None:
        t = max(self.newest, 0.0) + 1.0 if self.by_rows else block.t.f64[0]
        self._reach(t)
        block.w.f64[0] *= self._growth(t - self.origin)
        block.weighted = True
        (self.part(0) if self.recent is None else self.recent).fold(block, 0, 1)

    def fold_copy(self, block: Block, n: int) -> None:
        ages, w = block.extra(0), block.w.f64
        times, newest, before = ages.f64, NEVER, max(self.newest, 0.0)
        for i in range(n):
            times[i] = before + (i // block.width + 1) if self.by_rows else block.t.f64[i]
            newest = max(newest, times[i])
        self._reach(newest)
        for i in range(n):
            times[i] = LOG_2 * ((times[i] - self.origin) / self.half_life)
        ages.exp(n)
        for i in range(n):
            w[i] *= times[i]
        block.weighted = True
        self.part(0).fold(block, 0, n)

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Decay = other
        if not theirs.parts or theirs.newest == NEVER:  # `reserve` makes a part before any row
            return
        shift = recode.time(theirs.newest) - theirs.newest
        if self.by_rows:
            shift = max(self.newest, 0.0)
        if not self.parts:
            self.origin = theirs.origin + shift
        self._reach(theirs.newest + shift)
        if theirs.origin + shift - self.origin > HEADROOM * self.half_life:
            self._move(theirs.origin + shift)
        part = theirs.part(0)
        if theirs.origin + shift != self.origin:
            part = self._scaled(part, self._factor(theirs.origin + shift, self.origin))
        self.part(0).merge(part, recode)

    def unwindowed(self) -> Summary:
        return self.inner.unwindowed()

    def _forgotten(self, now: float) -> bool:
        return not self.by_rows and (now - self.newest) / self.half_life > clocks.FORGOTTEN

    def covered(self, clock: Clock, now: float) -> Summary:
        result = self.unwindowed()
        if self.parts:
            result.merge(self.part(0).covered(clock, now), recoding.SAME)
            factor = self._factor(self.origin, self.newest if self.by_rows else now)
            result.scale(0.0 if self._forgotten(now) else factor)
        return result

    def expire(self, clock: Clock, now: float) -> bool:
        if not self.parts:
            return True
        if not self.by_rows and (now - self.origin) / self.half_life > 8.0 * HEADROOM:
            self._move(now)  # Rescaling drops the inner groups whose weight has faded.
        return self.part(0).expire(clock, now) or self._forgotten(now)

    def key_range(self, context: Context) -> range:
        return range(1)

    def dump(self) -> Any:
        times = {"origin": codec.write_real(self.origin), "newest": codec.write_real(self.newest)}
        return {**Keyed.dump(self), **times}

    def load(self, data: Any, context: Context) -> None:
        Keyed.load(self, data, context)
        self.origin = codec.field(data, "origin", float)
        self.newest = codec.field(data, "newest", float)
        latest = 1e18 if self.by_rows else context.clock.latest
        sane = -1e15 <= self.origin <= 1e18 and -1e15 <= self.newest <= latest
        sane = sane and (self.newest - self.origin) / self.half_life <= 2 * HEADROOM
        codec.require(sane if self.parts else self.origin == self.newest == NEVER, "bad decay")
