"""Shares the tasks of a large job among threads, with the GIL released."""

from __future__ import annotations

import contextlib
import operator
import os
import queue
import threading

import numpy as np

from streameval import intrinsics, native

# A job is shared among threads from this cost on. A cost is in bytes of input that a simple loss
# such as MAE would read in the same time.
SHARED_FROM = 1 << 21
IDLE_SECONDS = 1.0  # how long a helper waits for another job before it ends
# How many times a waiting thread polls before it sleeps. Interpreted code does not poll, since it
# would hold the GIL meanwhile.
SPINS = 40000 if native.is_compiled() else 0
NEXT_TASK, FINISHED, NEXT_SEAT, ASLEEP = 0, 8, 16, 24  # a job's counters, a cache line apart
BEGUN = np.zeros(1, np.int64)  # how many shared jobs there have been


class Pool:
    """The helper threads. The caller works too, so a job ends even if no helper ever comes."""

    def __init__(self) -> None:
        self.chosen: int | None = None
        self.forget()

    def forget(self) -> None:
        """A forked child has none of its parent's threads."""
        self.jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self.helpers: list[threading.Thread] = []
        self.avoided = -1

    def invite(self, job: Job, count: int) -> None:
        self.helpers = [helper for helper in self.helpers if helper.is_alive()]
        while len(self.helpers) < count:
            helper = threading.Thread(target=self.serve, name="streameval", daemon=True)
            try:
                helper.start()
            except RuntimeError:  # the system allows no more threads, or Python is exiting
                break
            self.helpers.append(helper)
            self.avoided = -1
        if intrinsics.current_core() != self.avoided:
            self._keep_off(intrinsics.current_core())
        for _ in self.helpers[:count]:
            self.jobs.put(job)

    def _keep_off(self, core: int) -> None:
        """Linux often wakes a helper on the caller's core, where the two would only take turns."""
        self.avoided = core
        others = os.sched_getaffinity(0) - {core}
        for helper in self.helpers if others else ():
            with contextlib.suppress(OSError):  # the helper has just ended, or a sandbox forbids it
                os.sched_setaffinity(helper.native_id or 0, others)

    def serve(self) -> None:
        while True:
            try:
                self.jobs.get(timeout=IDLE_SECONDS).help()
            except queue.Empty:
                return


POOL = Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.forget)


def set_num_threads(count: int | None) -> None:
    """Set how many threads may share a large batch, or with None go back to the default.

    The number of threads changes no bit of any result.
    """
    if count is not None and operator.index(count) < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    POOL.chosen = None if count is None else operator.index(count)


def get_num_threads() -> int:
    """How many threads may share a large batch.

    By default that is the number of cores that this process may use, or `OMP_NUM_THREADS` if less.
    """
    if POOL.chosen is not None:
        return POOL.chosen
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores or 1, int(limit)) if limit.isdecimal() and int(limit) else cores or 1


class Job:
    """Numbered tasks that may run in any order, on any thread.

    A subclass writes `run`. Ctrl-C can make the caller leave while a helper is still at work, so a
    job writes only to its own arrays, and keeps those that it reads in `held`.
    """

    def plan(self, tasks: int, cost: int, room: int) -> None:
        """Choose the number of threads, and give each `room` doubles of scratch.

        `cost` is in the unit of `SHARED_FROM`.
        """
        self.tasks, self.large = tasks, cost >= SHARED_FROM
        self.seats = min(get_num_threads(), tasks, 2 * cost // SHARED_FROM) if self.large else 1
        self.room = (room + 7) // 8 * 8
        counters, scratch = np.zeros(32, np.int64), np.empty(self.seats * self.room + 8)
        self.held = [counters, scratch]
        self.counters, self.begun = native.i64(counters, 0), native.i64(BEGUN, 0)
        self.scratch = native.f64(scratch, intrinsics.to_cache_line(scratch))

    def run(self, task: int, seat: int) -> None:
        """Do one task. `seat` numbers the thread that runs it, so that each has its own scratch."""

    def scratch_of(self, seat: int) -> native.F64:
        return intrinsics.after(self.scratch, seat * self.room)

    def finish(self) -> None:
        """Run every task."""
        if not self.large:
            for task in range(self.tasks):
                self.run(task, 0)
            return
        self.done = threading.Lock()
        self.done.acquire()
        self.number = intrinsics.fetch_add(self.begun, 0, 0) + 1
        if self.seats > 1:
            POOL.invite(self, self.seats - 1)
        saved = intrinsics.release_gil()
        intrinsics.fetch_add(self.begun, 0, 1)
        self._take_tasks()
        spins = SPINS
        while spins and intrinsics.fetch_add(self.counters, FINISHED, 0) < self.tasks:
            spins -= 1
        intrinsics.regain_gil(saved)
        if intrinsics.fetch_add(self.counters, FINISHED, 0) < self.tasks:
            intrinsics.fetch_add(self.counters, ASLEEP, 1)
            self.done.acquire()
        # A helper that comes late finds no task, and must not keep the caller's arrays alive.
        del self.held[2:]

    def help(self) -> None:
        """Take tasks as a helper, and then stay awake a moment in case another job follows.

        Waking a thread takes as long as counting a million rows. Staying awake without the GIL also
        leaves the GIL to the caller, which needs it next. A helper that has fallen behind does not
        linger, or it would reach each job only once the next had begun.
        """
        saved = intrinsics.release_gil()
        last = self._take_tasks()
        spins = SPINS
        while spins and intrinsics.fetch_add(self.begun, 0, 0) <= self.number:
            spins = 0 if last and intrinsics.fetch_add(self.counters, ASLEEP, 0) else spins - 1
        intrinsics.regain_gil(saved)
        if last:
            self.done.release()

    def _take_tasks(self) -> bool:
        """Run tasks until none is left, and say whether this thread finished the last."""
        seat, last = intrinsics.fetch_add(self.counters, NEXT_SEAT, 1), False
        while True:
            task = intrinsics.fetch_add(self.counters, NEXT_TASK, 1)
            if task >= self.tasks:
                return last
            self.run(task, seat)
            last = intrinsics.fetch_add(self.counters, FINISHED, 1) == self.tasks - 1
