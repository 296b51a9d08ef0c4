"""Gives codes to the distinct texts of Arrow and Polars columns, reading their memory in place."""

from __future__ import annotations

from typing import Any

import numpy as np

from streameval import native
from streameval.intake import _memory, arrow_stream
from streameval.rows import intmap

INLINE = 12  # the most bytes of a text that lie inside an Arrow string view
MASK = 2**64 - 1
ODD, OTHER_ODD = 0xC2B2AE3D27D4EB4F, 0x9FB21C651E98DF25  # multipliers that mix bits
SEED = hash(__name__) & MASK  # differs between processes, so that no input can aim for collisions
NO_TEXT = 0xFFFFFFFF  # the head of a null, which is a size that no text has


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
        self.encoded: list[Any] = []  # the long texts, as bytes
        self.words = np.empty(64, np.uint64)  # the head and the tail of each text
        self._make_slots(8)

    def _make_slots(self, bits: int) -> None:
        """A hash table of codes with open addressing, in which -1 is an empty slot."""
        self.slots, self.shift, self.last = (
            np.full(1 << bits, -1, np.int64),
            64 - bits,
            (1 << bits) - 1,
        )
        for code in range(len(self.texts)):
            self._enter(code)

    def _enter(self, code: int) -> None:
        slots, words = native.i64(self.slots, 0), _memory.u64(self.words)
        slot = mixed(words[2 * code], words[2 * code + 1]) >> self.shift
        while slots[slot] >= 0:
            slot = (slot + 1) & self.last
        slots[slot] = code

    def encode(self, column: Any) -> native.Array:
        """The codes of a column of text that has `__arrow_c_stream__`."""
        codes, done = np.empty(len(column), np.int64), 0
        for layout, length, offset, buffers in arrow_stream.chunks(column):
            if layout not in ("u", "U", "vu") or done + length > codes.shape[0]:
                raise TypeError(f"cannot read Arrow's format {layout!r} as a column of text")
            self.step = 16 if layout == "vu" else 8 if layout == "U" else 4
            self.validity, self.items = buffers[0], buffers[1]
            self.buffers = np.array(buffers[2:], np.uint64)
            start = 0
            while start < length:
                out = native.i64(codes, done + start)
                start += self._look_up(offset + start, min(1 << 20, length - start), out)
                native.check_signals()
            done += length
        return codes

    def _look_up(self, start: int, n: int, codes: native.I64) -> int:
        """Write the codes of up to n rows, and return how many. It stops after a new text."""
        items, validity, are_views = self.items, self.validity, self.step == 16
        slots, words = native.i64(self.slots, 0), _memory.u64(self.words)
        shift, last = self.shift, self.last
        for i in range(n):
            row, address, size = start + i, 0, 0
            if validity and not _memory.byte(validity + (row >> 3)) >> (row & 7) & 1:
                head, tail = NO_TEXT, 0
            elif are_views and _memory.int32(items + 16 * row) <= INLINE:
                head, tail = _memory.word(items + 16 * row), _memory.word(items + 16 * row + 8)
            else:
                address, size = self._locate(row)
                head, tail = _words_of(address, size)
            slot = mixed(head, tail) >> shift
            while True:
                code = codes[i] = slots[slot]
                if code < 0:
                    codes[i] = self._add(row, head, tail)
                    return i + 1
                alike = words[2 * code] == head and words[2 * code + 1] == tail
                if alike and (size <= INLINE or _memory.holds(address, size, self.encoded[code])):
                    break
                slot = (slot + 1) & last
        return n

    def _locate(self, row: int) -> tuple[int, int]:
        """The address and the size of a row's text."""
        at, data = self.items + self.step * row, _memory.u64(self.buffers)
        if self.step == 4:
            return data[0] + _memory.int32(at), _memory.int32(at + 4) - _memory.int32(at)
        if self.step == 8:
            return data[0] + _memory.word(at), _memory.word(at + 8) - _memory.word(at)
        if _memory.int32(at) <= INLINE:
            return at + 4, _memory.int32(at)
        return data[_memory.int32(at + 8)] + _memory.int32(at + 12), _memory.int32(at)

    def _add(self, row: int, head: int, tail: int) -> int:
        code, encoded = len(self.texts), None
        if head != NO_TEXT:
            address, size = self._locate(row)
            encoded = native.bytes_at(address, size)
        if 2 * code == self.words.shape[0]:
            self.words = np.concatenate((self.words, self.words))
        if 2 * intmap.slots_for(code + 1) > self.last:
            self._make_slots(66 - self.shift)
        words = _memory.u64(self.words)
        words[2 * code], words[2 * code + 1] = head, tail
        self.texts.append(None if encoded is None else encoded.decode())
        self.encoded.append(encoded if INLINE < head & NO_TEXT < NO_TEXT else None)
        self._enter(code)
        return code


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
