"""Gives codes to the distinct texts of Arrow and Polars columns, reading their memory in place."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import intrinsics, native
from streameval.intake import _memory, arrow_stream
from streameval.kernels.threads import Job
from streameval.rows import intmap

INLINE = 12  # the most bytes of a text that lie inside an Arrow string view
MASK = 2**64 - 1
ODD, OTHER_ODD = 0xC2B2AE3D27D4EB4F, 0x9FB21C651E98DF25  # multipliers that mix bits
SEED = hash(__name__) & MASK  # differs between processes, so that no input can aim for collisions
NO_TEXT = 0xFFFFFFFF  # the head of a null, which is a size that no text has
STRIP, TASK = 256, 8192  # rows
MANY = 1 << 15  # more slots than the nearest caches hold


def mixed(head: int, tail: int) -> int:
    """A hash of two 64-bit words. Slots come from its high bits, which are the best mixed."""
    bits = head ^ (((tail ^ SEED) * ODD) & MASK)
    return ((bits ^ (bits >> 32)) * OTHER_ODD) & MASK


class TextCodes:
    """Gives each text its place in `texts`, where a null is None. New texts go at the end.

    A text is first made into two words, its head and its tail, as in an Arrow string view. They
    hold its size and up to `INLINE` bytes, so a short text equals another if its words do. A long
    text has a hash for its tail, and is compared whole.
    """

    def __init__(self) -> None:
        self.texts: list[str | None] = []
        self.encoded: list[bytes] = []  # the long texts, which `words` points into
        self.words = np.empty(96, np.uint64)  # the head, tail and address of each text
        self._make_slots(8)

    def _make_slots(self, bits: int) -> None:
        """A hash table of codes with open addressing, in which -1 is an empty slot."""
        self.slots = np.full(1 << bits, -1, np.int64)
        self.shift, self.last = 64 - bits, (1 << bits) - 1
        for code in range(len(self.texts)):
            self._enter(code)

    def _enter(self, code: int) -> None:
        slots, words = native.i64(self.slots, 0), _memory.u64(self.words)
        slot = mixed(words[3 * code], words[3 * code + 1]) >> self.shift
        while slots[slot] >= 0:
            slot = (slot + 1) & self.last
        slots[slot] = code

    def encode(self, column: Any) -> native.Array:
        """The codes of a column of text that has `__arrow_c_stream__`."""
        codes, done, step = np.empty(len(column), np.int64), 0, TASK
        chunks = arrow_stream.chunks(column)
        for chunk in chunks:
            if chunk.format not in ("u", "U", "vu") or done + chunk.length > len(codes):
                raise TypeError(f"cannot read Arrow's format {chunk.format!r} as a column of text")
            start = 0
            while start < chunk.length:
                n, known, job = min(step, chunk.length - start), len(self.texts), TextJob()
                job.aim(chunk, start, n, native.i64(codes, done + start))
                job.point(self)
                # While `chunks` is held, it does not release the chunk's memory.
                held: list[Any] = [chunks, codes, self.slots, self.words, self.encoded]
                job.held += held
                job.finish()
                self._add_new(job)
                # New texts are added on one thread, so jobs stay short while many are coming.
                step = min(1 << 20, step * (1 if 4 * (len(self.texts) - known) > n else 4))
                start += n
                native.check_signals()
            done += chunk.length
        return codes

    def _add_new(self, job: TextJob) -> None:
        for i in range(job.n if job.missed else 0):
            if job.codes[i] < 0 and job.look_up(i) < 0:
                job.codes[i] = self._add(job, job.first + i)

    def _add(self, job: TextJob, row: int) -> int:
        code, text = len(self.texts), None
        head, tail = job.words_at(row)
        if 3 * code == self.words.shape[0]:
            self.words = np.concatenate((self.words, self.words))
        if 2 * intmap.slots_for(code + 1) > self.last:
            self._make_slots(66 - self.shift)
        words = _memory.u64(self.words)
        words[3 * code], words[3 * code + 1] = head, tail
        if head != NO_TEXT:
            address, size = job.locate(row)
            if size >= NO_TEXT - 1:  # its head would not tell its size
                raise ValueError("a label or key cannot be 4 GB long")
            encoded = native.bytes_at(address, size)
            text = encoded.decode()
            if size > INLINE:
                self.encoded.append(encoded)
                words[3 * code + 2] = _memory.address_of(encoded)
        self.texts.append(text)
        self._enter(code)
        job.point(self)
        return code


class TextJob(Job):
    """Writes the code of each of n rows of a chunk, or -1 where the text is new."""

    def aim(self, chunk: Any, start: int, n: int, codes: native.I64) -> None:
        self.plan((n + TASK - 1) // TASK, 64 * n, 0)
        self.first, self.n, self.codes, self.missed = chunk.offset + start, n, codes, False
        self.step = 16 if chunk.format == "vu" else 8 if chunk.format == "U" else 4
        self.validity, self.items = chunk.buffers[0], chunk.buffers[1]
        self.buffers = np.array(chunk.buffers[2:], np.uint64)
        self.data = _memory.u64(self.buffers)

    def point(self, known: TextCodes) -> None:
        self.slots, self.words = native.i64(known.slots, 0), _memory.u64(known.words)
        self.shift, self.last, self.has_long = known.shift, known.last, len(known.encoded) > 0

    def run(self, task: int, seat: int) -> None:
        start, end = task * TASK, min(task * TASK + TASK, self.n)
        while start < end:
            stop = min(start + STRIP, end)
            if self.last > MANY:
                self._fetch(start, stop)
            guessed = self.step == 16 and not (self.validity or self.has_long)
            if guessed:
                self._guess(start, stop)
            for i in range(start, stop):
                if not (guessed and self.codes[i] >= 0) and self.look_up(i) < 0:
                    self.missed = True
            start = stop

    def _fetch(self, start: int, stop: int) -> None:
        """Ask for the rows' slots, then for their words, and then for their long texts."""
        at, slots, words = self.codes, self.slots, self.words
        for i in range(start, stop):
            head, tail = self.words_at(self.first + i)
            at[i] = mixed(head, tail) >> self.shift
            native.prefetch(slots, at[i])
        for i in range(start, stop):
            at[i] = 3 * max(slots[at[i]], 0)
            native.prefetch(intrinsics.as_i64(words), at[i] + 1)
        for i in range(start, stop if self.has_long else start):
            _memory.prefetch(words[at[i] + 2])

    def _guess(self, start: int, stop: int) -> None:
        """Write the code of each view whose text is in its first slot, and -1 for the others.

        All known texts must be short. A view is then one of them just if it has the same words.
        """
        codes, slots, words, shift = self.codes, self.slots, self.words, self.shift
        views = self.items + 16 * self.first
        for i in range(start, stop):
            head, tail = _memory.word(views + 16 * i), _memory.word(views + 16 * i + 8)
            code = slots[mixed(head, tail) >> shift]
            at = 3 * max(code, 0)
            codes[i] = code | -((words[at] ^ head) | (words[at + 1] ^ tail) != 0)

    def look_up(self, i: int) -> int:
        """Write the code of the job's row i, and return it."""
        head, tail = self.words_at(self.first + i)
        slot = mixed(head, tail) >> self.shift
        while True:
            code = self.codes[i] = self.slots[slot]
            if code < 0:
                return code
            if self.words[3 * code] == head and self.words[3 * code + 1] == tail:
                if not INLINE < head & NO_TEXT < NO_TEXT:
                    return code
                address, size = self.locate(self.first + i)
                if _memory.are_equal(address, self.words[3 * code + 2], size):
                    return code
            slot = (slot + 1) & self.last

    def words_at(self, row: int) -> tuple[int, int]:
        if self.validity and not _memory.byte(self.validity + (row >> 3)) >> (row & 7) & 1:
            return NO_TEXT, 0
        view = self.items + 16 * row
        if self.step == 16 and _memory.int32(view) <= INLINE:
            return _memory.word(view), _memory.word(view + 8)
        address, size = self.locate(row)
        return _words_of(address, size)

    def locate(self, row: int) -> tuple[int, int]:
        """The address and the size of a row's text."""
        at, data = self.items + self.step * row, self.data
        if self.step == 4:
            return data[0] + _memory.int32(at), _memory.int32(at + 4) - _memory.int32(at)
        if self.step == 8:
            return data[0] + _memory.word(at), _memory.word(at + 8) - _memory.word(at)
        if _memory.int32(at) <= INLINE:
            return at + 4, _memory.int32(at)
        return data[_memory.int32(at + 8)] + _memory.int32(at + 12), _memory.int32(at)


def _words_of(address: int, size: int) -> tuple[int, int]:
    """The head and the tail of a text. No byte outside it is read."""
    if size < 4:
        first = 0
        for i in range(size):
            first += _memory.byte(address + i) * (1 << 8 * i)
        return first << 32 | size, 0
    first = _memory.int32(address) & NO_TEXT
    if size < 8:
        tail = (_memory.int32(address + size - 4) & NO_TEXT) >> 8 * (8 - size)
    else:
        tail = _memory.word(address + size - 8)
        if size <= INLINE:
            tail >>= 8 * (INLINE - size)
        for i in range(0, size - 8 if size > INLINE else 0, 8):
            tail = mixed(_memory.word(address + i), tail)
    return first << 32 | min(size, NO_TEXT - 1), tail
