"""A hash map from 64-bit integers to codes, for lookups without Python objects."""

from __future__ import annotations

import numpy as np

from streameval import native

EMPTY = int(np.iinfo(np.int64).min)  # never stored, so looking it up always misses
GOLDEN = 0x9E3779B97F4A7C15
MASK = 2**64 - 1


class IntMap:
    """Open addressing over one array of (key, value) pairs. A missing key gives -1."""

    def __init__(self) -> None:
        self.size = 0
        self._allocate(5)

    def _allocate(self, bits: int) -> None:
        slots = 1
        self.array = np.empty(2 * (slots << bits), np.int64)
        self.shift, self.last = 64 - bits, (slots << bits) - 1
        self.slots = native.i64(self.array, 0)
        self.clear()

    def clear(self) -> None:
        self.size = 0
        for slot in range(self.last + 1):
            self.slots[2 * slot] = EMPTY
            self.slots[2 * slot + 1] = -1

    def _slot(self, key: int) -> int:
        bits = key
        slot = ((bits * GOLDEN) & MASK) >> self.shift
        while self.slots[2 * slot] != key and self.slots[2 * slot] != EMPTY:
            slot = (slot + 1) & self.last
        return slot

    def get(self, key: int) -> int:
        return self.slots[2 * self._slot(key) + 1]

    def put(self, key: int, value: int) -> None:
        if key == EMPTY:
            return
        self.reserve(self.size)
        slot = self._slot(key)
        self.size += self.slots[2 * slot] == EMPTY
        self.slots[2 * slot] = key
        self.slots[2 * slot + 1] = value

    def reserve(self, size: int) -> None:
        # Sparse while small: a collision costs a mispredicted branch on every lookup.
        while (8 if size < 4096 else 2) * size > self.last:
            self._grow()

    def _grow(self) -> None:
        old = self.array
        slots = native.i64(old, 0)
        count = self.last + 1
        self._allocate(65 - self.shift)
        for slot in range(count):
            self.put(slots[2 * slot], slots[2 * slot + 1])

    def translate(self, keys: native.I64, out: native.I64, n: int) -> bool:
        """Look up n keys, and say whether all were found."""
        if self.size == 0:
            for i in range(n):
                out[i] = -1
            return n == 0
        signs = 0
        for i in range(n):
            value = self.get(keys[i])
            out[i] = value
            signs |= value
        return signs >= 0
