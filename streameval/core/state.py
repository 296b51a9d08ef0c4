"""Everything in an accumulator that changes, and how it is read, copied, merged and saved."""

from __future__ import annotations

from typing import Any

from streameval.core.counting import Counting
from streameval.core.formula import Formula
from streameval.rows import codec, context_codec
from streameval.rows import recode as recoding
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary, SummarySet


class State(Counting):
    """A context and a summary behind one lock. `with state as current:` is how to read them."""

    def become(self, other: State) -> None:
        """Take over the contents of a state that no one else has."""
        self.context, self.summary, self.reader = other.context, other.summary, other.reader
        self.queue, self.join, self.calls = other.queue, other.join, other.calls
        self.swept, self.swept_to = other.swept, other.swept_to

    def replace(self, other: State) -> None:
        self.acquire(True)
        self.become(other)
        self.release()

    def _catch_up(self) -> None:
        """Count what waits to be counted, unless this call has interrupted another."""
        if self.depth == 1 and self.queue is not None:
            self.queue.drain(self)
        if self.depth == 1 and self.join is not None:
            self.join.flush(self)

    def _current(self) -> State:
        """The state that a reader sees. With a join, it may be a copy with overdue rows too."""
        self._catch_up()
        if self.join is None:
            return self
        source = self if self.depth == 1 else self._copy()
        current: State = source.join.view(source)
        return current

    def __enter__(self) -> State:
        self.acquire(False)
        try:
            return self._current()
        except BaseException:
            self.release()
            raise

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.release()

    def read(self, formula: Formula, now: Any) -> Any:
        """One `get`."""
        self.acquire(False)
        try:
            if (
                now is None
                and self.queue is None
                and self.join is None
                and not self.summary.windowed
            ):
                return formula.value(self.summary, self.context)
            current = self._current()
            return formula.value(current.covered(now), current.context)
        finally:
            self.release()

    def covered(self, now: Any) -> Summary:
        """The summary with each window replaced by what it covers. Only to be read."""
        moment = self.now(now)
        if not self.summary.windowed:
            return self.summary
        self.begin_commit()  # windows keep what they work out for the next reading
        try:
            return self.summary.covered(self.context.clock, moment)
        finally:
            self.end_commit()

    def copy(self) -> State:
        self.acquire(False)
        try:
            self._catch_up()
            return self._copy()
        finally:
            self.release()

    def _copy(self) -> State:
        copy = self.without_join()
        copy.join = None if self.join is None else self.join.copy()
        return copy

    def without_join(self) -> State:
        """A copy that has the counted rows, and none of those that wait for a label."""
        copy = self.extract(self.schema, self.template, [self.summary])
        copy.context.counted = self.context.counted
        if copy.context.clock is not None:
            copy.context.clock.wall = self.context.clock.wall
        return copy

    def extract(self, schema: Schema, template: Summary, parts: list[Summary]) -> State:
        """A new state with a copy of this context, and the summaries in `parts` merged."""
        state = State(schema, template)
        state.context.adopt(self.context)
        for part in parts:
            state.summary.merge(part, recoding.SAME)
        state.context.counted = state.summary.rows() * max(1, state.context.width)
        return state

    def select(self, schema: Schema, template: Summary, slots: tuple[int, ...]) -> State:
        """A state of its own for one member of a suite."""
        state = State(schema, template)
        state.context.adopt(self.context)
        mine: Any = self.summary
        theirs: Any = state.summary
        source: SummarySet = mine
        target: SummarySet = theirs
        target.select(source, slots, recoding.SAME)
        return state

    def merge(self, others: list[State], are_copies: bool) -> bool:
        """Merge all of these states and return True, or merge none and return False.

        To avoid deadlock it never waits for a second lock. So it gives up if another state is in
        use or has a queue, and also if there is a join or a window. The caller then tries again
        with private copies, and sets `are_copies`.
        """
        if not are_copies and (self.join is not None or self.summary.windowed):
            return False
        for other in others if are_copies else []:
            other.sweep()
        self.acquire(True)
        try:
            self._catch_up()
            merged = self if self.join is None and len(others) == 1 else self.without_join()
            for other in others:
                if other.queue is not None or not other.claim(self.owner):
                    return False
                try:
                    merged._absorb(other)
                finally:
                    other.release()
            if self.join is not None:
                merged.join = self.join.merged(merged, [other.join for other in others])
            merged.queue, merged.calls = self.queue, self.calls
            self.become(merged)
        finally:
            self.release()
        return True

    def _absorb(self, other: State) -> None:
        keys = self.context.keys
        if keys is not None:
            most = keys.count + other.context.keys.count
            if most > min(2 * self.swept + 64, keys.limit):
                self.sweep()
        recode, keys = self.context.begin().absorb(other.context), self.context.keys
        if keys is not None:
            keys.require_room()
        self._commit(None, 0, other.summary, recode, False)

    def dump(self) -> dict[str, Any]:
        """The state as plain data. If it can be large it is copied first, to free the lock soon."""
        if self.summary.windowed or self.context.keys is not None or self.join is not None:
            state = self.copy()
            state.sweep()
            return _dumped(state)
        self.acquire(False)
        try:
            self._catch_up()
            return _dumped(self)
        finally:
            self.release()

    def load(self, data: Any) -> None:
        """As a new state, take what `dump` wrote."""
        context = self.context
        context_codec.load(context, codec.field(data, "context", dict))
        self.summary.load(codec.field(data, "state", dict), context)
        codec.require(self.summary.rows() <= context.counted, "the row counts do not agree")
        fits = context.keys is None or context.keys.count <= context.keys.limit
        codec.require(fits, "there are more groups than max_groups")
        if self.join is not None:
            self.join.load(codec.field(data, "waiting", dict), self)


def _dumped(state: State) -> dict[str, Any]:
    data = {"context": context_codec.dump(state.context), "state": state.summary.dump()}
    return data if state.join is None else {**data, "waiting": state.join.dump()}
