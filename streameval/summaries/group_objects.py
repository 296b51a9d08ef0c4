"""Groups whose summaries have no fixed size, each of which is an object."""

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
from streameval.summaries import group as grouping
from streameval.summaries import groups, keyed
from streameval.summaries.group import Group
from streameval.summaries.group_table import GroupTable
from streameval.summaries.groups import Groups
from streameval.summaries.keyed import Keyed
from streameval.summaries.summary import Summary


def groups_of(inner: Summary, fields: frozenset[Field]) -> Groups:
    """Empty groups of `inner`, which reads these fields of a row."""
    if inner.span():
        return GroupTable(inner, fields, inner.span())
    return GroupObjects(inner, fields, grouping.layout_for(inner, fields))


class GroupObjects(Groups):
    """A `Group` for each code. `args[2]` is the layout of the rows that small ones keep."""

    def clear(self) -> None:
        Keyed.clear(self)
        self.layout: Any = self.args[2]
        # The same groups as `parts`, in a list. A lookup here costs one cache miss, and a dict
        # several.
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
            if part.total_weight() < groups.FADED:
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

    def unwindowed(self) -> Summary:
        return groups_of(self.inner.unwindowed(), self.args[1])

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
        codes, sizes = groups.read_codes(kept, context), codec.read_array(kept, "sizes", np.int64)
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
