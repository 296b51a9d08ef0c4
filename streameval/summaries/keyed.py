"""Summaries that hold one inner summary for each group, pane or column."""

from __future__ import annotations

import math
from typing import Any

from streameval import native
from streameval.rows import block as blocks
from streameval.rows import codec
from streameval.rows import recode as recoding
from streameval.rows.block import Block, Column
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.summaries.summary import Summary

FOLD, RESERVE, RESERVE_WEIGHTED = 0, 1, 2  # what is to be done with the rows of a part


def sort_rows(keys: native.I64, start: int, stop: int, ends: native.I64, order: native.I64) -> None:
    """A stable counting sort, so that each part folds one run of rows. `ends` is scratch.

    Keys too far apart to count are sorted by their high bits, which still visits parts in the
    order that they lie in memory.
    """
    low = high = shift = 0
    for i in range(start, stop):
        high |= keys[i]
    # 0 and the OR of the keys are quick bounds. Find the exact ones only if those are too wide.
    if not 0 <= high < stop - start:
        low = high = keys[start]
        for i in range(start, stop):
            low, high = min(low, keys[i]), max(high, keys[i])
    while (high >> shift) - (low >> shift) >= min(blocks.CAPACITY, 16 * (stop - start)):
        shift += 1
    low >>= shift
    span = (high >> shift) - low + 1
    for key in range(span):
        ends[key] = 0
    for i in range(start, stop):
        ends[(keys[i] >> shift) - low] += 1
    first = 0
    for key in range(span):
        first, ends[key] = first + ends[key], first
    for i in range(start, stop):
        key = (keys[i] >> shift) - low
        first = ends[key]
        order[first], ends[key] = i, first + 1


def sorted_copy(block: Block, column: Column, start: int, stop: int) -> Block | None:
    """The rows in order of their keys, in a spare block of their layout.

    Returns None if memory runs out, since a commit must not fail. The rows then stay unsorted.
    """
    try:
        grouped = block.layout.take(stop - start)
        order = grouped.extra(1)
        sort_rows(column.i64, start, stop, grouped.extra(0).i64, order.i64)
        grouped.gather(block, order, stop - start)
    except MemoryError:
        return None
    return grouped


class Keyed(Summary):
    """A summary for each integer key, made on demand from the empty summary in `args[0]`."""

    def clear(self) -> None:
        self.inner: Summary = self.args[0]
        self.windowed, self.grows = self.inner.windowed, True
        self.parts: dict[int, Summary] = {}
        # The part last used, which has the key `recent_key`. The next row usually needs it too.
        self.recent: Summary | None = None
        self.recent_key = 0

    def part(self, key: int) -> Summary:
        if self.recent is None or key != self.recent_key:
            part = self.parts.get(key)
            if part is None:
                part = self.parts[key] = self.inner.fresh()
            self.recent, self.recent_key = part, key
            return part
        return self.recent

    def drop(self, key: int) -> None:
        self.recent = None
        del self.parts[key]

    def route(self, block: Block, column: Column, start: int, stop: int, step: int) -> None:
        """Take each row to the part that its key names, keeping their order within a part."""
        keys = column.i64
        changes = 0
        for i in range(start + 1, min(stop, start + 256)):
            changes += keys[i] != keys[i - 1]
        self.deal(block, column, start, stop, step, changes > 16)

    def deal(
        self, block: Block, column: Column, start: int, stop: int, step: int, mixed: bool
    ) -> None:
        """As `route`. Rows whose keys are `mixed` are sorted first, unless they are few."""
        grouped = sorted_copy(block, column, start, stop) if mixed and stop - start > 64 else None
        if grouped is None:
            self._route_runs(block, column.i64, start, stop, step)
        else:
            keys = grouped.like(block, column).i64
            self._route_runs(grouped, keys, 0, stop - start, step)
            block.layout.give(grouped)

    def _route_runs(self, block: Block, keys: native.I64, start: int, stop: int, step: int) -> None:
        while start < stop:
            key, end = keys[start], start + 1
            while end < stop and keys[end] == key:
                end += 1
            self.visit(key, block, start, end, step)
            start = end

    def visit(self, key: int, block: Block, start: int, stop: int, step: int) -> None:
        if step == FOLD:
            self.part(key).fold(block, start, stop)
        else:
            self.part(key).reserve(block, start, stop, step == RESERVE_WEIGHTED)

    def reserve_by(
        self, block: Block, column: Column, start: int, stop: int, weighted: bool
    ) -> None:
        if self.inner.grows:
            self.route(block, column, start, stop, RESERVE_WEIGHTED if weighted else RESERVE)
            return
        keys = column.i64
        for i in range(start, stop):
            if i == start or keys[i] != keys[i - 1]:
                self.part(keys[i])

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: Keyed = other
        for key, part in theirs.parts.items():
            self.part(self.recoded(key, recode)).reserve_for(part, recode)

    def drop_empty(self) -> None:
        for part in self.parts.values():
            part.drop_empty()
        while self.parts:  # new parts are the last ones
            key = next(reversed(self.parts))
            part = self.parts[key]
            if part.rows():
                break
            self.drop(key)

    def recoded(self, key: int, recode: Recode) -> int:
        return key

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: Keyed = other
        for key, part in theirs.parts.items():
            self.part(self.recoded(key, recode)).merge(part, recode)

    def scale(self, factor: float) -> None:
        for part in self.parts.values():
            part.scale(factor)

    def unwindowed(self) -> Summary:
        return type(self)(self.inner.unwindowed(), *self.args[1:])

    def covered(self, clock: Clock, now: float) -> Summary:
        if not self.windowed:
            return self
        result: Any = self.unwindowed()
        for key, part in self.parts.items():
            part = part.covered(clock, now)
            if part.total_weight() > 0.0:
                result.parts[key] = part
        covered: Summary = result
        return covered

    def expire(self, clock: Clock, now: float) -> bool:
        if self.inner.windowed:
            for key, part in list(self.parts.items()):
                if part.expire(clock, now):
                    self.drop(key)
        return not self.parts

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        alive = False
        for part in self.parts.values():
            alive |= part.mark_keys(live, clock, now)
        return alive

    def rows(self) -> int:
        count = 0
        for part in self.parts.values():
            count += part.rows()
        return count

    def total_weight(self) -> float:
        mass = 0.0
        for part in self.parts.values():
            mass += part.total_weight()
        return mass

    def cells(self) -> int:
        count = 0
        for part in self.parts.values():
            count += 16 + part.cells()
        return count

    def key_range(self, context: Context) -> range:
        raise NotImplementedError

    def dump(self) -> Any:
        keys = sorted(self.parts)
        return {"keys": keys, "parts": [self.parts[key].dump() for key in keys]}

    def load(self, data: Any, context: Context) -> None:
        keys, saved = codec.field(data, "keys", list), codec.field(data, "parts", list)
        codec.require(len(keys) == len(saved), "a part is missing")
        allowed = self.key_range(context)
        for key, part in zip(keys, saved, strict=True):
            known = type(key) is int and key in allowed and key not in self.parts
            codec.require(known, "a part has an unknown or repeated key")
            self.load_part(key, part, context)

    def load_part(self, key: int, data: Any, context: Context) -> None:
        self.part(key).load(data, context)


class Columns(Keyed):
    """A summary for each column. `rows` and `total_weight` are those of the fullest column."""

    def fold(self, block: Block, start: int, stop: int) -> None:
        self._route_columns(block, start, stop, FOLD)

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        if self.inner.grows:
            self._route_columns(block, start, stop, RESERVE_WEIGHTED if weighted else RESERVE)
        else:
            for column in range(block.width):
                self.part(column)

    def recoded(self, key: int, recode: Recode) -> int:
        return recode.code("columns", key)

    def _route_columns(self, block: Block, start: int, stop: int, step: int) -> None:
        width, absent = block.width, block.absent.i64
        rows = (stop - start) // width
        single = block.layout.take(rows)
        picked = single.extra(0)
        for column in range(width):
            n, index = 0, picked.i64
            for row in range(rows):
                index[n] = start + row * width + column
                n += absent[start + row * width + column] == 0
            if n:
                single.gather(block, picked, n)
                single.width = 1
                self.visit(column, single, 0, n, step)
        block.layout.give(single)

    def rows(self) -> int:
        return max([0] + [part.rows() for part in self.parts.values()])

    def total_weight(self) -> float:
        return max([0.0] + [part.total_weight() for part in self.parts.values()])

    def key_range(self, context: Context) -> range:
        return range(context.width)


class Panes(Keyed):
    """A summary for each pane of time. `args[1]` is how many of the newest panes must be kept."""

    def clear(self) -> None:
        Keyed.clear(self)
        self.windowed = True
        self.reach = self.args[1]
        # A cached merge of the panes from `first` to just before `last`, which the last reading
        # covered. New rows seldom fall in them, so the next reading can reuse it.
        self.earlier: Summary | None = None
        self.first = self.last = 0

    def part(self, key: int) -> Summary:
        if key < self.last:
            self.earlier = None
        return Keyed.part(self, key)

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1:
            self.part(block.pane.i64[start]).fold(block, start, stop)
        else:
            self.route(block, block.pane, start, stop, FOLD)
        self._forget()

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        self.reserve_by(block, block.pane, start, stop, weighted)

    def recoded(self, key: int, recode: Recode) -> int:
        return recode.pane(key)

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        alive = False
        for key, part in self.parts.items():
            if clock is None or key >= clock.first_pane(now):
                alive |= part.mark_keys(live, clock, now)
        return alive

    def merge(self, other: Any, recode: Recode) -> None:
        Keyed.merge(self, other, recode)
        self._forget()

    def _forget(self) -> None:
        if len(self.parts) > 1.25 * self.reach:
            self._drop_before(max(self.parts) - int(self.reach))

    def _drop_before(self, first: int) -> None:
        for key in list(self.parts):
            if key < first:
                self.drop(key)

    def scale(self, factor: float) -> None:
        Keyed.scale(self, factor)
        self.earlier = None

    def unwindowed(self) -> Summary:
        return self.inner.unwindowed()

    def within(self, clock: Clock, now: float) -> list[int]:
        """The panes that the window covers, oldest first."""
        first, last = clock.first_pane(now), clock.last_pane(now)
        return sorted([key for key in self.parts if first <= key <= last])

    def covered(self, clock: Clock, now: float) -> Summary:
        first, last = clock.first_pane(now), clock.last_pane(now)
        if self.earlier is None or self.inner.windowed or first != self.first or last != self.last:
            self.earlier = None
            earlier = self.unwindowed()
            for key in self.within(clock, now):
                if key < last:
                    part = self.parts[key]
                    earlier.merge(part.covered(clock, now), recoding.SAME)
            self.earlier, self.first, self.last = earlier, first, last
        result = self.unwindowed()
        result.merge(self.earlier, recoding.SAME)
        if last in self.parts:
            part = self.parts[last]
            result.merge(part.covered(clock, now), recoding.SAME)
        return result

    def expire(self, clock: Clock, now: float) -> bool:
        self.earlier = None
        self._drop_before(clock.first_pane(now))
        return Keyed.expire(self, clock, now)

    def key_range(self, context: Context) -> range:
        return range(-(2**62), context.clock.pane(context.clock.latest) + 1)


def reach_of(count: int, lag: float, step: float) -> float:
    """How many panes a window of `count` panes must keep; all of them if `count` is 0."""
    return count + lag / step + 2.0 if count else math.inf
