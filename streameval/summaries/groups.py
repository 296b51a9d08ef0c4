"""The state of a `GroupBy`: one array if the inner summary has a fixed size, and else objects."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.rows import block_codec, codec
from streameval.rows import recode as recoding
from streameval.rows.block import Block
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.fields import Field
from streameval.rows.intmap import IntMap
from streameval.rows.recode import Recode
from streameval.summaries import group as grouping
from streameval.summaries import keyed
from streameval.summaries.group import Group
from streameval.summaries.keyed import Keyed
from streameval.summaries.summary import Summary, SummarySet

FADED = 1e-270  # a group goes once decay leaves it a weight too small for a float to hold well
PIECE = 512  # rows to scatter at once: the cells that they touch stay in the nearest caches
MANY = 8192  # more groups than the nearest caches hold
NO_CELLS = np.empty(0)


def groups_of(inner: Summary, fields: frozenset[Field]) -> Groups:
    """Empty groups of `inner`, which reads these fields of a row."""
    if inner.span():
        return GroupTable(inner, fields, inner.span())
    return GroupObjects(inner, fields, grouping.layout_for(inner, fields))


def read_codes(data: Any, context: Context) -> native.Array:
    codes = codec.read_array(data, "codes", np.int64)
    known = ((codes >= 0) & (codes < len(context.keys.labels))).all()
    codec.require(known and (codes[1:] > codes[:-1]).all(), "a group has an unknown key")
    return codes


class Groups(Keyed):
    """By the code of the group's key. `args` are the arguments of `groups_of`, and one more."""

    def codes(self) -> native.Array:
        """The codes of the groups that are held, in no particular order."""
        raise NotImplementedError

    def group(self, code: int, reuse: Summary | None) -> Summary | None:
        """A group's summary, only to be read. It may overwrite `reuse`, an earlier result."""
        raise NotImplementedError

    def put(self, code: int, part: Summary) -> None:
        """Take a summary as a new group's."""
        raise NotImplementedError

    def unwindowed(self) -> Summary:
        return groups_of(self.inner.unwindowed(), self.args[1])

    def recoded(self, key: int, recode: Recode) -> int:
        return recode.key(key)

    def key_range(self, context: Context) -> range:
        return range(len(context.keys.labels))


class GroupObjects(Groups):
    """A `Group` for each code. `args[2]` is the layout of the rows that small ones keep."""

    def clear(self) -> None:
        Keyed.clear(self)
        self.layout: Any = self.args[2]
        # The parts again, for a lookup with one cache miss where a dict has several.
        self.by_code: list[Any] = []

    def part(self, key: int) -> Summary:
        return self._group(key)

    def _group(self, key: int) -> Group:
        group: Any = self.by_code[key] if key < len(self.by_code) else None
        if group is None:
            group = self.parts.get(key)
            if group is None:
                group = Group.__new__(Group)
                group.hold(self.inner, self.layout)
                self.parts[key] = group
            if key < 16 * len(self.parts) + 64:
                while len(self.by_code) <= key:
                    self.by_code.append(None)
                self.by_code[key] = group
        found: Group = group
        return found

    def drop(self, key: int) -> None:
        Keyed.drop(self, key)
        if key < len(self.by_code):
            self.by_code[key] = None

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start != 1:
            self.route(block, block.key, start, stop, keyed.FOLD)
        else:
            group = self._group(block.key.i64[start])
            part: Summary = group if group.whole is None else group.whole
            part.fold(block, start, stop)

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        step = keyed.RESERVE_WEIGHTED if weighted else keyed.RESERVE
        self.route(block, block.key, start, stop, step)

    def scale(self, factor: float) -> None:
        Keyed.scale(self, factor)
        for key, part in list(self.parts.items()):
            if part.total_weight() < FADED:
                self.drop(key)

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        alive = False
        for key, part in self.parts.items():
            if clock is None or part.mark_keys(None, clock, now):
                alive = True
                if live is not None:
                    live.add(key)
        return alive

    def codes(self) -> native.Array:
        return np.fromiter(self.parts, np.int64, len(self.parts))

    def group(self, code: int, reuse: Summary | None) -> Summary | None:
        return self._group(code).opened() if code in self.parts else None

    def put(self, code: int, part: Summary) -> None:
        self._group(code).become(part)

    def covered(self, clock: Clock, now: float) -> Summary:
        if not self.windowed:
            return self
        result: Any = self.unwindowed()
        for key in self.parts:
            group = self._group(key)
            if group.whole is None:
                self._cover_rows(key, result, clock.first_pane(now), clock.last_pane(now))
                continue
            part = group.whole.covered(clock, now)
            if part.total_weight() > 0.0:
                result.put(key, part)
        covered: Summary = result
        return covered

    def _cover_rows(self, key: int, result: Groups, first: int, last: int) -> None:
        """Give `result` those of a small group's rows that lie in these panes."""
        group = self._group(key)
        block = group.unpacked(recoding.SAME)
        picked, n, weight = block.extra(0), 0, 0.0
        for i in range(group.held):
            if first <= block.pane.i64[i] <= last:
                picked.i64[n], n, weight = i, n + 1, weight + block.w.f64[i]
        if weight > 0.0:
            if n < group.held:
                block.gather(block, picked, n)
            result.visit(key, block, 0, n, keyed.FOLD)
        group.layout.give(block)

    def dump(self) -> Any:
        keys, parts = [], []
        small: list[int] = []
        sizes: list[int] = []
        for key in sorted(self.parts):
            group = self._group(key)
            if group.whole is not None:
                keys.append(key)
                parts.append(group.whole.dump())
            elif group.held:
                small.append(key)
                sizes.append(group.held)
        if not small:
            return {"keys": keys, "parts": parts}
        block, at = Block(self.layout, sum(sizes)), 0
        for key in small:
            group = self._group(key)
            group.unpack(block, at, recoding.SAME)
            at += group.held
        kept = {
            "codes": codec.write_array(np.array(small, np.int64)),
            "sizes": codec.write_array(np.array(sizes, np.int64)),
            "rows": block_codec.dump_rows(block, at),
        }
        return {"keys": keys, "parts": parts, "small": kept}

    def load(self, data: Any, context: Context) -> None:
        Keyed.load(self, data, context)
        if "small" not in data:
            return
        kept = data["small"]
        codes, sizes = read_codes(kept, context), codec.read_array(kept, "sizes", np.int64)
        fits = self.layout is not None and len(codes) == len(sizes) > 0
        fits = fits and bool(((sizes > 0) & (sizes < 2**31)).all())
        codec.require(fits and self.parts.keys().isdisjoint(codes.tolist()), "a group is invalid")
        rows, fields = codec.field(kept, "rows", dict), frozenset(self.layout.fields)
        block, at = block_codec.load_rows(rows, int(sizes.sum()), 1, context, fields), 0
        for key, size in zip(codes.tolist(), sizes.tolist(), strict=True):
            group = self._group(key)
            group.append(block, at, at + size)
            at += size
            ahead = self.windowed and group.newest_pane() > context.clock.pane(context.clock.latest)
            if ahead:
                raise codec.Damaged("a row is later than the clock")

    def load_part(self, key: int, data: Any, context: Context) -> None:
        part = self.inner.fresh()
        part.load(data, context)
        self.put(key, part)


class GroupTable(Groups):
    """A row of `args[2]` cells for each code, in order of arrival. A row of zeros is no group.

    To merge, scale or read a group, its cells are fetched into a cursor, an ordinary summary.
    """

    def clear(self) -> None:
        Keyed.clear(self)
        none: Any = None
        self.stride: int = self.args[2]
        self.size = 0
        self.places = IntMap()  # where each code's cells start
        self.cursor: SummarySet = none
        self.array: native.Array = NO_CELLS
        self.keys: native.Array = NO_CELLS  # each row's code

    def _new_cursor(self) -> SummarySet:
        inner: Any = self.inner
        template: SummarySet = inner
        return template.cursor()

    def _place(self, code: int) -> int:
        """Where a code's cells start. A new one gets a row of zeros."""
        place = self.places.get(code)
        if place < 0:
            if self.size == self.keys.shape[0]:
                self._make_room(self.size + self.size // 4 + 8)
            place = self.size * self.stride
            self.places.put(code, place)
            native.i64(self.keys, 0)[self.size] = code
            self.size += 1
        return place

    def _make_room(self, size: int) -> None:
        if self.cursor is None:
            self.array, self.keys, self.cursor = np.empty(0), np.empty(0), self._new_cursor()
        # The system moves the pages of a large array, where a copy would double the memory.
        self.array.resize(size * self.stride, refcheck=False)
        self.data = native.f64(self.array, 0)
        self.keys.resize(size, refcheck=False)

    def _holds(self, place: int) -> bool:
        return self.data[place] + self.data[place + 1] > 0.0

    def _locate(self, block: Block, start: int, n: int, places: native.I64) -> None:
        keys = block.key.i64
        for i in range(n):
            places[i] = keys[start + i]
        if not self.places.translate(places, places, n):
            for i in range(n):
                if places[i] < 0:
                    places[i] = self._place(keys[start + i])

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        while start < stop:
            self._locate(block, start, min(stop - start, block.room), block.work.i64)
            start += block.room

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1:
            only = [self._place(block.key.i64[start])]
            self.cursor.scatter(block, start, 1, self.data, only)
        else:
            self._fold_pieces(block, start, stop)

    def _fold_pieces(self, block: Block, start: int, stop: int) -> None:
        keys, places = block.key.i64, [0] * 512
        while start < stop:
            end = start + 1
            while end < stop and keys[end] == keys[start]:
                end += 1
            if end - start >= 32:  # a run of one key is quicker to fold than to scatter
                self.visit(keys[start], block, start, end, keyed.FOLD)
            else:
                end = min(stop, start + min(PIECE, block.room))
                self._locate(block, start, end - start, places)
                cells = native.i64(self.array, 0)
                for i in range(end - start if self.size > MANY else 0):
                    native.prefetch(cells, places[i])
                self.cursor.scatter(block, start, end - start, self.data, places)
            start = end

    def visit(self, key: int, block: Block, start: int, stop: int, step: int) -> None:
        place = self._place(key)
        self.cursor.fetch(self.data, place)
        self.cursor.fold(block, start, stop)
        self.cursor.store(self.data, place)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        theirs: GroupTable = other
        if self.size == 0 < theirs.size:
            self._make_room(theirs.size)
        for row in range(theirs.size):
            if theirs._holds(row * self.stride):
                self._place(recode.key(native.i64(theirs.keys, 0)[row]))

    def merge(self, other: Any, recode: Recode) -> None:
        theirs: GroupTable = other
        if self.size == 0 < theirs.size:
            self._make_room(theirs.size)
        for row in range(theirs.size):
            source = row * self.stride
            if not theirs._holds(source):
                continue
            place = self._place(recode.key(native.i64(theirs.keys, 0)[row]))
            if self._holds(place):
                self.cursor.fetch(self.data, place)
                theirs.cursor.fetch(theirs.data, source)
                self.cursor.merge(theirs.cursor, recode)
                self.cursor.store(self.data, place)
            else:
                for i in range(self.stride):
                    self.data[place + i] = theirs.data[source + i]

    def scale(self, factor: float) -> None:
        for row in range(self.size):
            place = row * self.stride
            self.cursor.fetch(self.data, place)
            self.cursor.scale(factor)
            self.cursor.store(self.data, place)
            for i in range(self.stride if self.cursor.total_weight() < FADED else 0):
                self.data[place + i] = 0.0

    def expire(self, clock: Clock, now: float) -> bool:
        return not self.mark_keys(None, clock, now)

    def mark_keys(self, live: set[int] | None, clock: Clock | None, now: float) -> bool:
        alive = False
        for row in range(self.size):
            if self._holds(row * self.stride):
                if live is None:
                    return True
                alive = True
                live.add(native.i64(self.keys, 0)[row])
        return alive

    def rows(self) -> int:
        count = 0
        for row in range(self.size):
            rows = self.data[row * self.stride] + self.data[row * self.stride + 1]
            count += int(rows)
        return count

    def total_weight(self) -> float:
        weight = 0.0
        for row in range(self.size):
            place = row * self.stride
            weight += self.data[place] + (self.data[place + 2] + self.data[place + 3])
        return weight

    def cells(self) -> int:
        return self.size * self.stride

    def codes(self) -> native.Array:
        codes, n = np.empty(self.size, np.int64), 0
        keys, out = native.i64(self.keys, 0), native.i64(codes, 0)
        for row in range(self.size):
            out[n] = keys[row]
            n += self._holds(row * self.stride)
        return codes[:n]

    def group(self, code: int, reuse: Summary | None) -> Summary | None:
        place = self.places.get(code)
        if place < 0 or not self._holds(place):
            return None
        cursor: Summary = self._new_cursor() if reuse is None else reuse
        cursor.fetch(self.data, place)
        return cursor

    def put(self, code: int, part: Summary) -> None:
        place = self._place(code)
        self.cursor.fetch(self.data, place)
        self.cursor.merge(part, recoding.SAME)
        self.cursor.store(self.data, place)

    def dump(self) -> Any:
        codes = np.sort(self.codes())
        cells = np.empty(len(codes) * self.stride)
        out, keys = native.f64(cells, 0), native.i64(codes, 0)
        for row in range(len(codes)):
            place = self.places.get(keys[row])
            for i in range(self.stride):
                out[row * self.stride + i] = self.data[place + i]
        return {"codes": codec.write_array(codes), "cells": codec.write_array(cells)}

    def load(self, data: Any, context: Context) -> None:
        if isinstance(data, dict) and "parts" in data:  # saved when these groups were objects
            Keyed.load(self, data, context)
            self.parts.clear()
            return
        codes, cells = read_codes(data, context), codec.read_array(data, "cells", np.float64)
        codec.require(len(cells) == len(codes) * self.stride, "a group lacks cells")
        table = cells.reshape(len(codes), self.stride)
        counts = table[:, :2]
        possible = ((counts >= 0) & (counts < 2**53) & (counts == np.floor(counts))).all()
        possible = possible and counts.any(axis=1).all() and counts.sum() < 2**62
        codec.require(possible, "the row counts do not agree")
        codec.require(np.isfinite(table[:, 3::2]).all(), "a sum is not one")
        self._make_room(len(codes))
        self.array[:] = cells
        for code in codes.tolist():
            place = self._place(code)
            self.cursor.fetch(self.data, place)
            if not self.cursor.fits(self.cursor.total_weight()):
                raise codec.Damaged("a summary does not fit the rows' weight")

    def load_part(self, key: int, data: Any, context: Context) -> None:
        part = self.parts[key] = self.inner.fresh()
        part.load(data, context)
        self.put(key, part)
