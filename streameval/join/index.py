"""A hash index from an id to its latest prediction and its latest label."""

from __future__ import annotations

import numpy as np

from streameval import native

GOLDEN = 0x9E3779B97F4A7C15
MASK = 2**64 - 1
MOST = 2**31 - 2


class Index:
    """Open addressing over pairs of cells: an id or its hash, and each side's slot in 31 bits.

    Ids whose hashes are equal have a place each. Only the newest entry may be emptied again.
    """

    def __init__(self) -> None:
        self.size = 0
        self._hold(np.zeros(32, np.int64), 4)

    def _hold(self, array: native.Array, bits: int) -> None:
        self.array, self.cells = array, native.i64(array, 0)
        self.bits = bits
        self.last: int = array.shape[0] // 2 - 1

    def reserve(self, n: int) -> None:
        """Make room for n more ids."""
        bits, places = self.bits, self.last + 1
        while 4 * (self.size + n) > 3 * places:
            bits, places = bits + 1, 2 * places
        if bits == self.bits:
            return
        if self.size + n > MOST // 4:
            raise MemoryError("too many rows wait for their other half")
        kept, old, count = self.array, self.cells, self.last + 1
        self._hold(np.zeros(2 * places, np.int64), bits)
        for place in range(count):
            if old[2 * place + 1]:
                new = self.home(old[2 * place])
                while self.cells[2 * new + 1]:
                    new = (new + 1) & self.last
                self.cells[2 * new], self.cells[2 * new + 1] = old[2 * place], old[2 * place + 1]
        del kept  # the old cells had to live until here

    def home(self, id: int) -> int:
        bits = id
        place: int = ((bits * GOLDEN) & MASK) >> (64 - self.bits)
        return place

    def prefetch(self, id: int) -> None:
        native.prefetch(self.cells, 2 * self.home(id))

    def find(self, id: int, place: int) -> int:
        """The first place from this one on that has the id or is empty."""
        place &= self.last
        while self.cells[2 * place + 1] and self.cells[2 * place] != id:
            place = (place + 1) & self.last
        return place

    def is_empty(self, place: int) -> bool:
        return not self.cells[2 * place + 1]

    def head(self, place: int, side: int) -> int:
        """The slot of one side's latest half, or -1."""
        return ((self.cells[2 * place + 1] >> (31 * side)) & 0x7FFFFFFF) - 1

    def set_head(self, place: int, id: int, side: int, slot: int) -> None:
        before = self.cells[2 * place + 1]
        after = before + ((slot - self.head(place, side)) << (31 * side))
        self.cells[2 * place], self.cells[2 * place + 1] = id, after
        self.size += (after != 0) - (before != 0)
