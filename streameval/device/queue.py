"""The queue of batches on their way from a GPU, so that `update` need not wait for one."""

from __future__ import annotations

from collections import deque
from itertools import starmap
from typing import Any, NamedTuple, Protocol

from streameval.device.cuda import Cuda, Event, Transport
from streameval.device.partials import NeedsRows, Partial
from streameval.device.staging import Stager
from streameval.rows.context import Context
from streameval.rows.errors import InputError, InvalidRow
from streameval.rows.schema import Schema
from streameval.summaries.summary import Summary

MAX_BATCHES = 256
MAX_BYTES = 1 << 28


class Owner(Protocol):
    """The state whose batches a queue holds."""

    context: Context

    def count(self, *arguments: Any) -> None:
        """Count the whole of a batch that is on the host, or raise and count none of it."""


class Pending(NamedTuple):
    """One queued update. `start` and `stop` are the queue's running total of bytes around it."""

    call: int
    arguments: list[Any] | Partial
    fetched: list[Any]
    events: list[Event]
    start: int
    stop: int
    counted: list[None]
    source: Any = None  # device arrays that must not be freed until the events have passed

    def has_arrived(self) -> bool:
        return all(event.query() for event in self.events)


def _late(error: InputError, where: str) -> InputError:
    return InputError(error.code, error.problem, f"{error.remedy}. {where}".removeprefix(". "))


class Queue:
    """Counts updates in the order they were made, each once its rows are on the host.

    The accumulator's lock is held around every call. Ctrl-C may come between any two steps, so a
    batch leaves the queue only after it is recorded as counted or refused. For the same reason the
    queue's size is worked out from its batches, and is not kept in a counter.
    """

    def __init__(
        self, schema: Schema, template: Summary, transport: Transport | None = None
    ) -> None:
        self.transport: Transport = transport or Cuda()
        self.stager = Stager(schema, template, self.transport)
        self.wall = schema.wall
        self.batches: deque[Pending] = deque()
        self.refused: dict[int, Exception] = {}

    def submit(self, state: Owner, call: int, arguments: list[Any]) -> None:
        """Take one update, count those that have arrived, and report any that was refused."""
        self.transport.untraced(self._submit, state, call, arguments)

    def drain(self, state: Owner) -> None:
        """Wait for every batch and count it, and report any that was refused."""
        if self.batches or self.refused:
            self.transport.untraced(self._drain, state)

    def _submit(self, state: Owner, call: int, arguments: list[Any]) -> None:
        if self.batches or self.stager.has_device_arrays(*arguments):
            staged = self.stager.stage(state.context, *arguments)
            start = self.batches[-1].stop if self.batches else 0
            self.batches.append(self._pending(call, staged, start, start + self.stager.size))
        else:
            state.count(*arguments)
        while self.batches and (self._is_over_full() or self.batches[0].has_arrived()):
            self._count_oldest(state)
        if self.refused:
            self._report(call)

    def _drain(self, state: Owner) -> None:
        while self.batches:
            self._count_oldest(state)
        if self.refused:
            self._report(None)

    def _pending(self, call: int, staged: list[Any] | Partial, start: int, stop: int) -> Pending:
        events = self.transport.mark(self.stager.devices)
        if self.wall is not None and isinstance(staged, list):
            # Rows without `t=` must get the time of this call, and not the later one at which they
            # are counted. This is the `wall` of `State.count`.
            now = self.wall()
            staged.append(lambda: now)
        return Pending(call, staged, self.stager.fetched, events, start, stop, [])

    def _is_over_full(self) -> bool:
        """Whether too many batches or bytes are queued. A single batch of any size is allowed."""
        batches = self.batches
        size = batches[-1].stop - batches[0].start
        return len(batches) > MAX_BATCHES or (len(batches) > 1 and size > MAX_BYTES)

    def _count_oldest(self, state: Owner) -> None:
        batch = self.batches[0]
        if not batch.counted and batch.call not in self.refused:
            for event in batch.events:
                event.synchronize()
            staged = batch.arguments
            try:
                arguments = staged if isinstance(staged, list) else staged.arguments()
                # Python raises a pending Ctrl-C as soon as a call returns. `extend` and `starmap`
                # run in C, so they make the call and record its success with no such gap, and the
                # batch cannot be counted twice.
                batch.counted.extend(starmap(state.count, [arguments]))
            except Exception as error:
                if batch.counted:
                    raise
                if isinstance(staged, Partial) and isinstance(error, NeedsRows | InputError):
                    self._fetch_rows(batch, staged)
                    return
                self.refused[batch.call] = error
            if isinstance(staged, Partial):
                self.stager.reducer.note(succeeded=True)
        self.batches.popleft()
        self.transport.release(batch.fetched)

    def _fetch_rows(self, batch: Pending, partial: Partial) -> None:
        """Fetch the rows of the oldest batch, whose partial state failed. It stays first in line.

        The copy may run on another CUDA stream than the one that made the rows, and that stream
        could reuse their memory too soon. `source` keeps them alive until the copy is done.
        """
        self.stager.reducer.note(succeeded=False)
        rows = self.stager.stage_rows(partial)
        pending = self._pending(batch.call, rows, batch.start, batch.stop)
        self.batches[0] = pending._replace(source=partial.given)
        self.transport.release(batch.fetched)

    def _report(self, call: int | None) -> None:
        (first, cause), *others = self.refused.items()
        if first == call:  # the caller's own batch, so the error needs no explaining
            self.refused = {}
            raise cause
        where = f"This was update {first:,} of this accumulator, which was left out whole"
        if others:
            numbers = ", ".join(str(number) for number, _ in others)
            where += f". Also refused and left out: update {numbers}"
        where += ". Every other update is kept"
        error: Exception
        if isinstance(cause, InvalidRow):
            error = _late(cause, where).at(cause.argument, cause.row, cause.value)
        elif isinstance(cause, InputError):
            error = _late(cause, where)
        else:
            kind = TypeError if isinstance(cause, TypeError) else ValueError
            error = kind(f"{cause}. {where}")
        self.refused = {}
        raise error from cause
