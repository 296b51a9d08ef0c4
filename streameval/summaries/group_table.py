"""Groups whose summaries have a fixed size, held as the rows of one array."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.kernels import scatter, sums
from streameval.rows import block as blocks
from streameval.rows import codec
from streameval.rows import recode as recoding
from streameval.rows.block import Block
from streameval.rows.clock import Clock
from streameval.rows.context import Context
from streameval.rows.intmap import IntMap
from streameval.rows.recode import Recode
from streameval.summaries import groups, keyed
from streameval.summaries.groups import Groups
from streameval.summaries.keyed import Keyed
from streameval.summaries.runs import Runs
from streameval.summaries.summary import Summary, SummarySet

MANY = 8192  # more groups than the nearest caches hold
# With more than MANY groups, rows go in pieces of this size, and the cells of the next piece are
# prefetched meanwhile.
PIECE = 64
NO_CELLS = np.empty(0)


class GroupTable(Groups):
    """A row of `args[2]` cells for each code, in order of arrival. A row of zeros is no group.

    To merge, scale or read a group, its cells are fetched into a cursor, an ordinary summary.
    """

    def clear(self) -> None:
        Keyed.clear(self)
        none: Any = None
        self.stride: int = self.args[2]
        self.size = 0
        self.in_order = 0  # the codes below this are their own rows, as is usual
        self.later = IntMap()  # the rows of the other codes
        self.cursor: SummarySet = none
        self.array: native.Array = NO_CELLS
        self.keys: native.Array = NO_CELLS  # each row's code

    def new_cursor(self) -> SummarySet:
        inner: Any = self.inner
        template: SummarySet = inner
        return template.cursor()

    def _find(self, code: int) -> int:
        """Where a code's cells start. It is negative if there are none."""
        return self.stride * (code if 0 <= code < self.in_order else self.later.get(code))

    def _place(self, code: int) -> int:
        """Where a code's cells start. A new one gets a row of zeros."""
        place = self._find(code)
        return place if place >= 0 else self._add(code)

    def _add(self, code: int) -> int:
        if self.size == self.keys.shape[0]:
            self._make_room(self.size + self.size // 4 + 8)
        if code == self.size == self.in_order:
            self.in_order += 1
        else:
            self.later.put(code, self.size)
        native.i64(self.keys, 0)[self.size] = code
        self.size += 1
        return (self.size - 1) * self.stride

    def _make_room(self, size: int) -> None:
        if self.cursor is None:
            self.array, self.keys, self.cursor = np.empty(0), np.empty(0), self.new_cursor()
        if self.array.shape[0] < min(size * self.stride, 1 << 23) and size * self.stride >= 1 << 19:
            # A new array of this size gets huge pages from NumPy, which speed up a scatter.
            larger = np.zeros(size * self.stride)
            larger[: self.array.shape[0]] = self.array
            self.array = larger
        else:  # Resizing in place lets the system remap the memory, where a copy would double it.
            self.array.resize(size * self.stride, refcheck=False)
        self.data = native.f64(self.array, 0)
        self.keys.resize(size, refcheck=False)

    def _holds(self, place: int) -> bool:
        return self.data[place] + self.data[place + 1] > 0.0

    def _locate(self, keys: native.I64, n: int, places: native.I64) -> None:
        stride = self.stride
        if not scatter.locate(keys, places, n, self.in_order, stride):
            self.later.translate_from(self.in_order, keys, places, n)
            for i in range(n):
                places[i] = places[i] * stride if places[i] >= 0 else self._place(keys[i])

    def reserve(self, block: Block, start: int, stop: int, weighted: bool) -> None:
        if stop - start > blocks.CAPACITY:  # so many rows may bring many groups: grow just once
            self._expect(intrinsics.after(block.key.i64, start), stop - start, 1)
        while start < stop:
            keys = intrinsics.after(block.key.i64, start)
            self._locate(keys, min(stop - start, block.room), block.work.i64)
            start += block.room

    def fold(self, block: Block, start: int, stop: int) -> None:
        if stop - start == 1 and not block.weighted:
            only = [self._place(block.key.i64[start])]
            self.data[only[0]] += 1.0
            part = self.cursor.first
            while part is not None:
                part.scatter(block, start, 1, intrinsics.after(self.data, part.place), only)
                if part.next is None:
                    break
                part = part.next
        else:
            self._fold_pieces(block, start, stop)

    def _expect(self, given: native.I64, n: int, repeats: int) -> None:
        """Add a row for every code up to the highest of n, if there are `repeats` for each new row.

        Each code is then its own row number, and needs no lookup.
        """
        codes = sums.highest(given, n) + 1
        if self.in_order == self.size < codes <= self.size + n // repeats:
            if codes > self.keys.shape[0]:
                self._make_room(max(codes, self.size + self.size // 4))
            keys = native.i64(self.keys, 0)
            for code in range(self.size, codes):
                keys[code] = code
            self.in_order = self.size = codes

    def _fold_pieces(self, block: Block, start: int, stop: int) -> None:
        keys, places = block.key.i64, [0] * 512
        if self.size == 0:
            self._expect(intrinsics.after(keys, start), stop - start, 16)
        while start < stop:
            end = start + 1
            while end < stop and keys[end] == keys[start]:
                end += 1
            if end - start >= 32:  # a run of one key is quicker to fold than to scatter
                self.visit(keys[start], block, start, end, keyed.FOLD)
            else:
                end = min(stop, start + min(512, block.room))
                self._locate(intrinsics.after(keys, start), end - start, places)
                self._scatter(block, start, end - start, places)
            start = end

    def _scatter(self, block: Block, start: int, n: int, places: native.I64) -> None:
        step, at = PIECE if self.size > MANY else n, 0
        scatter.fetch_rows(self.data, places, min(n, step) if self.size > MANY else 0, self.stride)
        while at < n:
            own, coming = intrinsics.after(places, at), intrinsics.after(places, at + step)
            scatter.fetch_rows(self.data, coming, min(step, n - at - step), self.stride)
            self.cursor.scatter(block, start + at, min(step, n - at), self.data, own)
            at += step

    def visit(self, key: int, block: Block, start: int, stop: int, step: int) -> None:
        place = self._place(key)
        self.cursor.fetch(self.data, place)
        self.cursor.fold(block, start, stop)
        self.cursor.store(self.data, place)

    def reserve_for(self, other: Any, recode: Recode) -> None:
        if type(other) is Runs:
            runs: Runs = other
            codes, n = native.i64(runs.codes, 0), runs.codes.shape[0]
            self._expect(codes, n, 1)
            self._locate(codes, n, native.i64(runs.places, 0))
        else:
            theirs: GroupTable = other
            if self.size == 0 < theirs.size:
                self._make_room(theirs.size)
            for row in range(theirs.size):
                if theirs._holds(row * self.stride):
                    self._place(recode.key(native.i64(theirs.keys, 0)[row]))

    def merge(self, other: Any, recode: Recode) -> None:
        """`other` may also be `Runs`, for which `reserve_for` has been called."""
        if type(other) is Runs:
            runs: Runs = other
            runs.add_to(self.data, self.stride, self.cursor.first)
            return
        theirs: GroupTable = other
        if self.size == 0 < theirs.size:
            self._make_room(theirs.size)
        for row in range(theirs.size):
            if theirs._holds(row * self.stride):
                code = recode.key(native.i64(theirs.keys, 0)[row])
                self._merge_row(self._place(code), theirs.data, row * self.stride, theirs.cursor)

    def _merge_row(self, place: int, cells: native.F64, source: int, other: SummarySet) -> None:
        if self._holds(place):
            self.cursor.fetch(self.data, place)
            other.fetch(cells, source)
            self.cursor.merge(other, recoding.SAME)
            self.cursor.store(self.data, place)
        else:
            for i in range(self.stride):
                self.data[place + i] = cells[source + i]

    def scale(self, factor: float) -> None:
        for row in range(self.size):
            place = row * self.stride
            self.cursor.fetch(self.data, place)
            self.cursor.scale(factor)
            self.cursor.store(self.data, place)
            for i in range(self.stride if self.cursor.total_weight() < groups.FADED else 0):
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
        place = self._find(code)
        if place < 0 or not self._holds(place):
            return None
        cursor: Summary = self.new_cursor() if reuse is None else reuse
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
            place = self._find(keys[row])
            for i in range(self.stride):
                out[row * self.stride + i] = self.data[place + i]
        return {"codes": codec.write_array(codes), "cells": codec.write_array(cells)}

    def load(self, data: Any, context: Context) -> None:
        if isinstance(data, dict) and "parts" in data:  # saved when these groups were objects
            Keyed.load(self, data, context)
            self.parts.clear()
            return
        codes, cells = groups.read_codes(data, context), codec.read_array(data, "cells", np.float64)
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
