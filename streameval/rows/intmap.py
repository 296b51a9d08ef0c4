"""A map from 64-bit integers to codes, for lookups without Python objects."""

from __future__ import annotations

import numpy as np

from streameval import native

EMPTY = int(np.iinfo(np.int64).min)  # never stored, so looking it up always misses
MASK = 2**64 - 1
AHEAD = 64  # how many lookups ahead to ask for a slot's memory
NO_VALUES = np.empty(1, np.int64)


class IntMap:
    """Maps integer keys to values that are not negative. A missing key gives -1.

    The keys from 0 to below `span` index a plain array, which widens whenever that takes no more
    memory than hashing them. All others are in a hash table of (key, value) pairs with open
    addressing.
    """

    def __init__(self) -> None:
        self.size = self.hashed = self.span = 0
        self._hold(NO_VALUES, np.empty(64, np.int64), 5)
        self.clear()

    def _hold(self, values: native.Array, array: native.Array, bits: int) -> None:
        self.values, self.direct = values, native.i64(values, 0)
        self.array, self.slots = array, native.i64(array, 0)
        self.bits, self.last = bits, array.shape[0] // 2 - 1

    def clear(self) -> None:
        self.size = 0
        for key in range(self.span):
            self.direct[key] = -1
        self._clear_slots()

    def _clear_slots(self) -> None:
        self.hashed, slots = 0, self.slots
        for slot in range(self.last + 1):
            slots[2 * slot], slots[2 * slot + 1] = EMPTY, -1

    def copy(self) -> IntMap:
        copy = IntMap()
        copy._hold(self.values.copy(), self.array.copy(), self.bits)
        copy.size, copy.hashed, copy.span = self.size, self.hashed, self.span
        return copy

    def _slot(self, key: int) -> int:
        slot = native.spread(key, self.bits)
        while self.slots[2 * slot] != key and self.slots[2 * slot] != EMPTY:
            slot = (slot + 1) & self.last
        return slot

    def get(self, key: int) -> int:
        if 0 <= key < self.span:
            return self.direct[key]
        return self.slots[2 * self._slot(key) + 1]

    def put(self, key: int, value: int) -> None:
        if key != EMPTY:
            self.reserve(self.size)
            self.size += self._write(key, value)

    def _write(self, key: int, value: int) -> bool:
        """Set a key's value where there is room for it, and say whether the key is new."""
        if 0 <= key < self.span:
            new = self.direct[key] < 0
            self.direct[key] = value
            return new
        slot = self._slot(key)
        new = self.slots[2 * slot] == EMPTY
        self.slots[2 * slot], self.slots[2 * slot + 1] = key, value
        self.hashed += new
        return new

    def remove(self, key: int) -> None:
        if self.get(key) < 0:
            return
        self.size -= 1
        if 0 <= key < self.span:
            self.direct[key] = -1
            return
        # Colliding keys may have been pushed past the freed slot, where a lookup would now miss
        # them. So every key up to the next empty slot is inserted again.
        slot, removed = self._slot(key), key
        while self.slots[2 * slot] != EMPTY:
            key, value = self.slots[2 * slot], self.slots[2 * slot + 1]
            self.slots[2 * slot], self.slots[2 * slot + 1] = EMPTY, -1
            self.hashed -= 1
            if key != removed:
                self._write(key, value)
            slot = (slot + 1) & self.last

    def reserve(self, size: int) -> None:
        """Make room for this many keys in all."""
        if slots_for(self.hashed + size - self.size) > self.last:
            span, moved = self._widest()
            self._resize(span, self.hashed - moved + size - self.size)

    def _resize(self, span: int, hashed: int) -> None:
        """Widen the plain array to `span`, and make a hash table with room for `hashed` keys."""
        old, old_slots, count = self.array, self.slots, self.last + 1
        bits, places = 5, 32
        while slots_for(hashed) >= places:
            bits, places = bits + 1, 2 * places
        values = self.values
        if span > self.span:
            values = np.empty(span, np.int64)
            direct = native.i64(values, 0)
            for key in range(span):
                direct[key] = self.direct[key] if key < self.span else -1
        self._hold(values, np.empty(2 * places, np.int64), bits)
        self.span = span
        self._clear_slots()
        for slot in range(count):
            if old_slots[2 * slot] != EMPTY:
                self._write(old_slots[2 * slot], old_slots[2 * slot + 1])
        del old  # `old` kept the memory behind `old_slots` alive until here.

    def _widest(self) -> tuple[int, int]:
        """The largest `span` worth its memory, and how many hashed keys would move into it."""
        span = 32
        while span <= 2 * slots_for(self.size):
            span *= 2
        while span > max(self.span, slots_for(self.size) // 4):
            moved = 0
            for slot in range(self.last + 1):
                moved += (self.slots[2 * slot] >= 0) & (self.slots[2 * slot] < span)
            filled = self.size - self.hashed + moved
            if moved and 4 * slots_for(filled) >= span:
                return span, moved
            span = span // 2 if moved else 0
        return self.span, 0

    def translate(self, keys: native.I64, out: native.I64, n: int) -> bool:
        """Look up n keys, and say whether all were found."""
        if self.size:
            return self.translate_from(0, keys, out, n)
        for i in range(n):
            out[i] = -1
        return n == 0

    def translate_from(self, first: int, keys: native.I64, out: native.I64, n: int) -> bool:
        """As `translate`, but each key from 0 to below `first` is its own value."""
        signs, direct, span, own = 0, self.direct, self.span, first
        slots, bits, last, empty = self.slots, self.bits, self.last, EMPTY
        ahead = n - AHEAD if last > 8192 else 0
        for i in range(n):
            key = keys[i]  # read once, since another thread may be changing the caller's array
            if (key & MASK) < span:
                value = direct[key]
            else:
                if i < ahead:
                    native.prefetch(slots, 2 * native.spread(keys[i + AHEAD], bits))
                slot = native.spread(key, bits)
                # The second slot is so often needed that a branch for it would be mispredicted.
                slot = (slot + ((slots[2 * slot] != key) & (slots[2 * slot] != empty))) & last
                while slots[2 * slot] != key and slots[2 * slot] != empty:
                    slot = (slot + 1) & last
                value = slots[2 * slot + 1]
            # A key below `first` replaces the value. This uses a mask, since a branch on the key
            # would often be mispredicted.
            if own:
                value ^= (value ^ key) & -((key & MASK) < own)
            out[i] = value
            signs |= value
        return signs >= 0

    def get_all(self, keys: native.Array) -> native.Array:
        given, values = np.ascontiguousarray(keys, np.int64), np.empty(len(keys), np.int64)
        self.translate(native.i64(given, 0), native.i64(values, 0), len(keys))
        return values

    def put_all(self, keys: native.Array, values: native.Array) -> None:
        """As `put` for two contiguous int64 arrays, but it makes room for all the keys at once."""
        n, highest = keys.shape[0], int(keys.max())
        if keys.min() < 0 or highest >= max(self.span, 2 * slots_for(self.size - self.hashed + n)):
            self.reserve(self.size + n)
        elif highest >= self.span:
            self._resize(1 << highest.bit_length(), self.hashed)
        given, codes = native.i64(keys, 0), native.i64(values, 0)
        for i in range(n):
            if i + AHEAD < n:
                native.prefetch(self.slots, 2 * native.spread(given[i + AHEAD], self.bits))
            if given[i] != EMPTY:
                self.size += self._write(given[i], codes[i])


def unknown(keys: native.Array, values: native.Array) -> native.Array:
    """The distinct keys whose values are -1, in rising order."""
    new = keys[values < 0].astype(np.int64, copy=False)
    new.sort()
    distinct: native.Array = new[np.append(True, new[1:] != new[: len(new) - 1])]
    return distinct


def slots_for(keys: int) -> int:
    # A small table is kept sparse, since a collision costs a mispredicted branch on every lookup.
    return min(8 * keys, max(32767, 2 * keys))
