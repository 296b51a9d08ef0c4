"""How a state follows its clock, and drops the panes and groups that have aged out."""

from __future__ import annotations

import math
from typing import Any

from streameval.core.lock import Lock
from streameval.intake.reader import Reader
from streameval.rows.block import Block
from streameval.rows.context import Context
from streameval.rows.recode import Recode
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary


class Ageing(Lock):
    """The base of `State`. Whoever calls these methods holds the lock."""

    def _start(self, schema: Schema, template: Summary) -> None:
        self._start_unlocked()
        self.schema, self.template = schema, template
        self.context, self.summary = Context(schema), template.fresh()
        none: Any = None
        self.join: Any = None
        self.reader: Reader = none
        self.swept = 0
        # The clock's cutoff at the last time that every group was known to have rows in its window.
        self.swept_to = -math.inf

    def now(self, now: Any) -> float:
        if self.context.clock is not None:
            return self.context.clock.reading(now)
        if now is not None:
            raise TypeError("now= is only for TimeWindow, Decayed(half_life=) and DelayedLabels")
        return 0.0

    def may_have_aged(self, context: Context) -> bool:
        """Whether any group can have left its window since all were last seen to be alive."""
        clock = context.clock
        if clock is None or self.schema.ordered:
            return self.summary.windowed
        return clock.cutoff(clock.now()) > max(self.swept_to, clock.earliest)

    def _require_room(self, block: Block, n: int, scratch: Summary | None) -> None:
        """Raise `too_many_groups` unless the new rows' times age out enough of the old groups."""
        draft, keys = self.context.draft, self.context.keys
        if self.may_have_aged(draft):
            now = 0.0 if draft.clock is None else draft.clock.latest
            live: set[int] = set()
            self.summary.mark_keys(live, draft.clock, now)
            if len(live) == keys.count and draft.clock is not None:
                self.swept_to = draft.clock.cutoff(min(now, self.context.clock.now()))
            if scratch is None:
                scratch = self.template.fresh()
                scratch.fold(block, 0, n)
            scratch.mark_keys(live, draft.clock, now)
            if len(live) <= keys.limit:
                return
        keys.require_room()

    def tidy(self, stamping: bool, memory: float) -> None:
        """Before a call, follow a wall clock that was set back, and perhaps drop old groups."""
        clock = self.context.clock
        if clock is not None:
            wall = clock.stamp()
            if wall < clock.latest and clock.was_set_back(
                wall, stamping, min(memory, clock.memory)
            ):
                self._set_back(wall)
        self.drop_old_groups()

    def drop_old_groups(self) -> None:
        keys = self.context.keys
        if keys is not None and keys.count > min(2 * self.swept + 64, max(keys.limit, self.swept)):
            self.sweep()

    def _set_back(self, wall: float) -> None:
        """Move what lies in the future back by as much as the clock went back."""
        clock, recode = self.context.clock, Recode()
        panes = clock.pane(clock.latest) - clock.pane(wall)
        recode.set_back(wall, clock.latest - wall, clock.pane(wall), panes)
        summary = self.template.fresh()
        summary.merge(self.summary, recode)
        join = None if self.join is None else self.join.set_back(recode, clock.latest)
        self.summary, self.join, self.swept_to = summary, join, -math.inf
        clock.latest, clock.earliest, clock.horizon = wall, -math.inf, -math.inf

    def sweep(self) -> None:
        """Drop what has aged out, and with it the keys of the groups that are gone."""
        if not self.summary.windowed:
            return
        context, now = self.context, self.now(None)
        self.begin_commit()
        try:
            self.summary.expire(context.clock, now)
        finally:
            self.end_commit()
        if context.keys is None:
            return
        live: set[int] = set()
        self.summary.mark_keys(live, None, now)
        if len(live) < context.keys.count:
            context, summary = Context(self.schema), self.template.fresh()
            context.adopt(self.context)
            summary.merge(self.summary, context.keep_keys(live))
            none: Any = None
            self.context, self.summary, self.reader = context, summary, none
        self.swept = len(live)
        if context.clock is not None:
            self.swept_to = context.clock.cutoff(now)
