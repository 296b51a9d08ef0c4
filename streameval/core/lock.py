"""The lock of one accumulator, which survives Ctrl-C, signal handlers and forks."""

from __future__ import annotations

import os
import time

from streameval import native

AGAIN = "this accumulator cannot be changed from inside one of its own calls"


class Process:
    """What all locks need to know about forks."""

    def __init__(self) -> None:
        self.commits = self.forks_waiting = self.generation = 0
        self.survivor = 0  # the one thread that the latest fork carried over

    def before_fork(self) -> None:
        """Wait until no state is half changed, and keep it so until the fork is over."""
        native.lock()
        self.forks_waiting += 1
        native.unlock()
        while self.commits:
            time.sleep(5e-5)

    def in_parent(self) -> None:
        native.lock()
        self.forks_waiting -= 1
        native.unlock()

    def in_child(self) -> None:
        self.commits = self.forks_waiting = 0
        self.generation, self.survivor = self.generation + 1, native.thread_id()


PROCESS = Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=PROCESS.before_fork,
        after_in_parent=PROCESS.in_parent,
        after_in_child=PROCESS.in_child,
    )


class Lock:
    """A flag that is tested and set under the GIL, since a real lock costs more than a row.

    Only compiled code takes and releases it, so Ctrl-C cannot come between `acquire` and the `try`
    that follows. Its holder may take it again to read, as a signal handler does, and then sees the
    last committed state. No handler runs during a commit, which calls no Python code.
    """

    def _start_unlocked(self) -> None:
        self.owner = self.depth = self.starving = self.generation = 0
        self.committing = False

    def acquire(self, to_change: bool) -> None:
        me = native.thread_id()
        if self.starving or not self.claim(me):
            self._wait(me, to_change)

    def claim(self, me: int) -> bool:
        """Take the lock if it is free."""
        native.lock()
        free = not self.owner
        if free:
            self.owner, self.depth, self.generation = me, 1, PROCESS.generation
        native.unlock()
        return free

    def claim_to_commit(self) -> bool:
        """As `acquire` and `begin_commit` together, but False if either would have to wait."""
        if self.starving or PROCESS.forks_waiting or not self.claim(native.thread_id()):
            return False
        self.committing = True
        PROCESS.commits += 1
        return True

    def _wait(self, me: int, to_change: bool) -> None:
        # After a fork, the threads that held the lock or waited for it are gone, except for the one
        # that forked.
        if self.generation != PROCESS.generation:
            self.generation, self.starving = PROCESS.generation, 0
            self.owner = self.owner if self.owner == PROCESS.survivor else 0
        if self.owner == me:
            if to_change or self.committing:
                raise RuntimeError(AGAIN)
            self.depth += 1
            return
        tries = 0
        try:
            while not ((tries >= 16 or not self.starving) and self.claim(me)):
                time.sleep(0.0 if tries < 4 else 5e-5)
                tries += 1
                # After 16 tries this thread is starving. Newcomers then wait, so that a busy writer
                # cannot keep the lock from it.
                self.starving += tries == 16
        finally:
            self.starving = max(0, self.starving - (tries >= 16))

    def release(self) -> None:
        if self.committing:
            self.end_commit()
        self.depth -= 1
        if self.depth == 0:
            self.owner = 0

    def begin_commit(self) -> None:
        """From here to `end_commit` or `release`, the process does not fork."""
        while not self.committing:
            if PROCESS.forks_waiting:
                time.sleep(5e-5)
            native.lock()
            self.committing = not PROCESS.forks_waiting
            PROCESS.commits += self.committing
            native.unlock()

    def end_commit(self) -> None:
        native.lock()
        PROCESS.commits -= self.committing
        self.committing = False
        native.unlock()
